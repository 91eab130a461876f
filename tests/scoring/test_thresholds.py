import numpy as np
import pytest

from netwinnow.errors import InputError
from netwinnow.scoring.thresholds import check_enough_rows, rate_bound, threshold_for


def test_the_promise_and_its_bound_hold_over_many_draws():
    # With uniform scores, the true rate of a threshold is one minus the threshold.
    draws = np.random.default_rng(0).random((4000, 399))
    true_rates = np.array([1 - threshold_for(scores, 0.01) for scores in draws])
    assert true_rates.mean() == pytest.approx(0.01, abs=0.0003)
    assert np.mean(true_rates <= rate_bound(399, 0.01)) == pytest.approx(0.95, abs=0.015)


def test_ties_make_alerts_rarer_and_never_commoner():
    scores = np.repeat([0.0, 0.5, 1.0], [950, 45, 5])
    assert np.mean(scores > threshold_for(scores, 0.02)) == 0.005


def test_too_few_rows_are_refused_with_a_rate_that_would_do():
    with pytest.raises(InputError, match=r"needs 2,995 benign rows.* 500\. .*0\.00603 or more"):
        check_enough_rows(500, 0.001)
    check_enough_rows(500, 0.00603)


@pytest.mark.parametrize("rate", [0, 1, 5, -0.1, float("nan"), "1%"])
def test_a_rate_is_a_fraction(rate):
    with pytest.raises(InputError, match="fraction between 0 and 1"):
        check_enough_rows(1000, rate)
