import numpy as np
import pytest
from sklearn import metrics as peer

from netwinnow.scoring.curves import roc_area
from netwinnow.scoring.metrics import Metric, Metrics, confusion_matrix


def test_metrics_and_roc_area_equal_scikit_learns():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 500)
    scores = (truth + rng.normal(size=500)).round(1)
    predicted = (scores > 0.3).astype(int)
    ours = Metrics.of(confusion_matrix(truth, predicted, 2), positive=1)
    assert ours.accuracy == pytest.approx(peer.accuracy_score(truth, predicted))
    assert ours.macro_recall == pytest.approx(peer.balanced_accuracy_score(truth, predicted))
    assert (ours.precision, ours.recall, ours.f1) == pytest.approx(
        peer.precision_recall_fscore_support(truth, predicted, average="binary")[:3]
    )
    assert ours.false_alarm_rate == pytest.approx(predicted[truth == 0].mean())
    assert roc_area(scores[truth == 1], np.sort(scores[truth != 1])) == pytest.approx(
        peer.roc_auc_score(truth, scores)
    )


def test_rare_classes_count_and_stray_rows_do_not():
    confusion = np.array([[9000, 0, 0], [20, 20, 0], [3, 0, 0]])
    assert Metric()(confusion) == pytest.approx((30 * 1 + 30 * 0.5 + 3 * 0) / 63)


@pytest.mark.parametrize("name", ["accuracy", "class-recall", "f1", "precision"])
def test_standard_error_matches_simulation(name):
    confusion, metric = np.array([[1800, 200], [90, 210]]), Metric(name)
    rng = np.random.default_rng(0)
    draws = [
        metric(np.array([rng.multinomial(row.sum(), row / row.sum()) for row in confusion]))
        for _ in range(2000)
    ]
    assert metric.standard_error(confusion) == pytest.approx(np.std(draws), rel=0.07)
