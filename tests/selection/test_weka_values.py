"""Against the values that Weka 3.6.14 gives."""

import json

import pytest

import netwinnow as nw

SYARIF = [3, 4, 5, 6, 12, 16, 18, 25, 26, 29, 30, 31, 36, 37, 38]


@pytest.fixture(scope="module", params=["iris", "labor", "vote", "hypothyroid", "KDDTrain+_20Percent"])
def case(request, shared):
    (path,) = (shared / "data").glob(f"*/{request.param}.arff")
    data = nw.read(path, target="label")
    return data.X, data.y, json.loads((shared / f"reference/{request.param}.json").read_text())


def merit(X, y, features):
    return nw.SubsetSelector(keep=features, max_features=len(features)).fit(X, y).score_


def test_cuts(case):
    X, y, weka = case
    cuts = dict(zip(X.columns, nw.MDLDiscretizer().fit(X, y).cuts_, strict=True))
    for name, expected in weka["mdl_cuts_better_encoding"].items():
        assert cuts[name].tolist() == pytest.approx(expected, rel=1e-6), name


@pytest.mark.parametrize("score", ["chi2", "info-gain", "gain-ratio", "su"])
def test_scores(case, score):
    X, y, weka = case
    scores = dict(zip(X.columns, nw.RankSelector(score).fit(X, y).scores_, strict=True))
    assert scores == pytest.approx(weka["scores"][score], rel=1e-6, abs=1e-12)


def test_merits(case):
    X, y, weka = case
    for found in weka["cfs"].values():
        assert merit(X, y, found["features"]) == pytest.approx(found["merit"], rel=1e-8)


def test_best_first_and_the_locally_predictive_step(case):
    X, y, weka = case
    found = weka["cfs"]["best-first"]
    assert nw.SubsetSelector(locally_predictive=False).fit(X, y).features_ == found["features"]
    whole = nw.SubsetSelector().fit(X, y)
    assert whole.features_ == found["with_locally_predictive"]
    assert whole.score_ == merit(X, y, whole.features_)


def test_syarifs_features(train20):
    assert merit(train20.X, train20.y, [number - 1 for number in SYARIF]) == pytest.approx(0.553898, abs=1e-6)
