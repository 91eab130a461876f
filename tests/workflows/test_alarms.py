import numpy as np
import polars as pl
import pytest

import netwinnow as nw
from netwinnow.data.synthetic import RELEVANT

QUICK = {"method": "features:" + "+".join(RELEVANT), "classifier": "forest[n_estimators=30]", "folds": 2}


def labelled(data):
    return data.X.with_columns(label=data.family)


@pytest.fixture(scope="module")
def fresh():
    return nw.synthetic_flows(20_000, seed=5)


@pytest.fixture(scope="module")
def without_scans(fresh):
    training = labelled(nw.synthetic_flows(6000)).filter(pl.col("label") != "port-scan")
    return nw.run(training, test=labelled(fresh), false_alarms=0.02, **QUICK)


def test_the_promised_rate_is_realised(without_scans):
    for key in ("cv", "cv_all_features", "test", "test_all_features"):
        judged = getattr(without_scans, key)
        assert judged.false_alarm_rate == pytest.approx(0.02, abs=0.01)
        point = next(point for point in without_scans.operating_points[key] if point.promised == 0.02)
        assert (point.realised, point.recall) == pytest.approx((judged.false_alarm_rate, judged.recall))


def test_novelty_catches_a_family_that_no_feature_was_trained_on(without_scans, fresh):
    split = without_scans.test_families
    assert (split.unseen_families, split.unseen_rows) == (("port-scan",), (fresh.family == "port-scan").sum())
    assert split.seen_recall > 0.99
    assert split.unseen_recall > 0.5
    scans = fresh.X.filter(fresh.family == "port-scan")
    assert (without_scans.detector.classifier.predict(scans) == "attack").mean() < 0.05


def test_a_left_out_family_is_really_left_out():
    rng = np.random.default_rng(0)
    family = rng.choice(["normal", "a", "b", "c"], 4000, p=[0.7, 0.1, 0.1, 0.1])
    # Each family sits in a narrow band of its own feature, amid the benign values.
    columns = {name: np.where(family == name, 50, rng.integers(0, 100, 4000)) for name in "abc"}
    result = nw.run(pl.DataFrame(columns).with_columns(label=family), method="all", folds=2)
    assert result.cv.recall > 0.9
    assert {entry.family for entry in result.left_out_families.selected.families} == set("abc")
    assert result.left_out_families.selected.recall < 0.1


def test_with_many_classes_the_threshold_picks_the_side(fresh):
    result = nw.run(nw.synthetic_flows(4000, target="label"), false_alarms=0.05, family_folds=0, **QUICK)
    predicted = result.detector.predict(fresh.X)
    assert np.mean(predicted[fresh.y == "normal"] != "normal") == pytest.approx(0.05, abs=0.02)
    assert np.mean(predicted[fresh.y == "attack"] == fresh.family[fresh.y == "attack"]) > 0.97


def test_refusals(flows):
    with pytest.raises(nw.InputError, match="needs 29,956 benign rows"):
        nw.run(flows, false_alarms=0.0001)
    with pytest.raises(nw.InputError, match="--normal"):
        nw.run(flows.X.with_columns(label=np.where(flows.y == "attack", "web", "mail")), false_alarms=0.01)


def test_calibration_restores_the_promise_on_shifted_traffic(without_scans, fresh, cli):
    shifted = fresh.X.filter(fresh.y == "normal").with_columns(pl.col("bytes_out") * 2.5)
    assert without_scans.detector.judge(shifted).alerts.mean() > 0.05
    shifted[:6000].write_csv("ours.csv")
    nw.save_model(without_scans.detector, "old.nwm")
    outcome = cli(
        "calibrate", "old.nwm", "ours.csv", "--false-alarms", 0.01, "--out", "new.nwm", "--json"
    ).json
    detector = nw.load_model("new.nwm")
    assert detector.judge(shifted[6000:]).alerts.mean() == pytest.approx(0.01, abs=0.005)
    known = fresh.X.filter(~np.isin(fresh.family, ["normal", "port-scan"]))
    assert detector.judge(known).alerts.mean() == pytest.approx(outcome["recall"], abs=0.08)


def test_a_threshold_that_cannot_fire_is_refused(without_scans, fresh):
    scores = without_scans.detector.judge(fresh.X).scores
    worst = fresh.X[[int(scores.argmax())] * 400]
    with pytest.raises(nw.InputError, match="could never fire"):
        nw.calibrate(without_scans.detector, worst, 0.01)


def test_halves_of_kddtest_plus_keep_the_promise(shared, train20):
    detector = nw.run(train20, folds=2, family_folds=0).detector
    test = nw.read(shared / "data/nsl-kdd/KDDTest+.txt")
    benign = test.X.filter(test.y == "normal")
    one, other = benign[::2], benign[1::2]
    assert 0.005 <= nw.calibrate(detector, one, 0.01).detector.judge(other).alerts.mean() <= 0.015
    assert nw.calibrate(detector, one, 0.001).recall > 0
