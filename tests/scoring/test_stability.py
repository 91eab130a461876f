import numpy as np
import pytest

from netwinnow.scoring.stability import as_selections, fahad_optimality, fahad_stability, nogueira_stability


def test_nogueira_equals_the_authors_example():
    found = nogueira_stability(as_selections(["ab", "abc", "ac", "abe"], "abcde"))
    assert (found.value, found.variance) == pytest.approx((1 / 3, 0.01))
    assert (found.low, found.high) == pytest.approx((1 / 3 - 0.196, 1 / 3 + 0.196), abs=1e-4)


def test_equal_subsets_score_one_and_random_ones_zero():
    assert nogueira_stability(as_selections(["ab"] * 3, "abcde")).low == pytest.approx(1)
    assert abs(nogueira_stability(np.random.default_rng(0).random((200, 40)) < 0.3).value) < 0.01


@pytest.mark.parametrize("subsets", [["ab"], ["abc", "abc"], ["", ""]])
def test_nogueira_is_undefined_without_a_choice(subsets):
    assert nogueira_stability(as_selections(subsets, "abc")) is None


def test_fahads_measures():
    assert fahad_stability(as_selections(["ab", "ab"], "abcd")) == pytest.approx(0.5)
    assert fahad_stability(as_selections(["ab", "cd"], "abcd")) == pytest.approx(0)
    assert fahad_optimality([np.array([[9, 1], [1, 1]]), np.array([[1, 1], [0, 0]])]) == pytest.approx(0.6)
