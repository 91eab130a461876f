import numpy as np
import pytest
import scikit_posthocs
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from netwinnow.errors import InputError
from netwinnow.scoring import significance as sig

# Conover, Practical Nonparametric Statistics (1999), page 375: seven stores by five brands.
CONOVER = np.array(
    [
        (5, 4, 7, 10, 12),
        (1, 3, 1, 0, 2),
        (16, 12, 22, 22, 35),
        (5, 4, 3, 5, 4),
        (10, 9, 7, 13, 10),
        (19, 18, 28, 37, 58),
        (10, 7, 6, 8, 7),
    ],
    float,
)
PAIRWISE = (sig.quade_post_hoc, sig.friedman_post_hoc, lambda scores: sig.corrected_t_tests(scores, 0.25))


def test_quade_gives_conovers_figures():
    found = sig.quade(CONOVER)
    assert found.degrees_of_freedom == (4, 24)
    assert (found.statistic, found.p_value) == pytest.approx((3.8293, 0.01519), rel=2e-4)
    published = [0.2087, 0.8401, 0.1477, 0.0416, 0.2874, 0.0102, 0.0021, 0.1021, 0.0269, 0.5172]
    assert sig.quade_post_hoc(CONOVER)[np.triu_indices(5, 1)] == pytest.approx(published, abs=6e-5)


@pytest.mark.parametrize("seed", range(5))
def test_rank_tests_agree_with_scipy_and_scikit_posthocs(seed):
    scores = np.random.default_rng(seed).integers(0, 6, (8, 4)) + np.arange(4.0)
    found, expected = sig.friedman(scores), stats.friedmanchisquare(*scores.T)
    assert (found.statistic, found.p_value) == pytest.approx(tuple(expected))
    assert sig.quade_post_hoc(scores) == pytest.approx(scikit_posthocs.posthoc_quade(scores).to_numpy())
    assert sig.friedman_post_hoc(scores) == pytest.approx(
        scikit_posthocs.posthoc_siegel_friedman(scores, p_adjust=None).to_numpy()
    )
    pairs = np.triu_indices(4, 1)
    adjusted = scikit_posthocs.posthoc_quade(scores, p_adjust="holm").to_numpy()
    assert sig.holm(sig.quade_post_hoc(scores)[pairs]) == pytest.approx(adjusted[pairs])


def test_the_critical_difference_is_where_nemenyis_test_turns_significant():
    scores = np.random.default_rng(0).normal(np.arange(5) / 2, size=(12, 5))
    ranks = sig.mean_ranks(scores)
    p_value = scikit_posthocs.posthoc_nemenyi_friedman(scores).to_numpy()[0, 4]
    assert sig.critical_difference(12, 5, p_value) == pytest.approx(ranks[0] - ranks[4], rel=1e-4)


def test_the_corrected_t_test_is_the_paired_one_with_a_wider_error():
    scores = np.random.default_rng(1).normal((0.9, 0.91), 0.01, (10, 2))
    plain = stats.ttest_rel(*scores.T)
    assert sig.corrected_t_tests(scores, 0)[0, 1] == pytest.approx(plain.pvalue)
    corrected = abs(plain.statistic) / np.sqrt(1 + 10 / 9)
    assert sig.corrected_t_tests(scores, 1 / 9)[0, 1] == pytest.approx(2 * stats.t.sf(corrected, 9))
    low, high = plain.confidence_interval()
    reach = sig.corrected_reach(scores[:, 0] - scores[:, 1], 1 / 9)
    assert reach == pytest.approx((high - low) / 2 * np.sqrt(1 + 10 / 9))


@pytest.mark.parametrize("n_methods", [2, 4])
def test_ties_everywhere_are_no_evidence(n_methods):
    scores = np.full((5, n_methods), 0.3)
    scores[:, 0] = 0.1 + 0.2  # not quite 0.3
    assert sig.quade(scores).p_value == sig.friedman(scores).p_value == 1
    assert all((test(scores) == 1).all() for test in PAIRWISE)


def test_blocks_that_agree_perfectly_get_the_sign_tests_answer():
    scores = np.linspace(0.5, 0.9, 6)[:, None] + [0, 0.01]
    expected = stats.binomtest(6, 6).pvalue
    assert sig.quade(scores) == sig.Omnibus(None, (1, 5), pytest.approx(expected))
    assert sig.quade_post_hoc(scores)[0, 1] == pytest.approx(expected)
    assert sig.corrected_t_tests(scores, 0.2)[0, 1] == 0


@given(arrays(float, array_shapes(min_dims=2, max_dims=2, min_side=2), elements=st.sampled_from([0, 0.5, 1])))
def test_every_p_value_is_a_probability(scores):
    for found in (sig.quade(scores), sig.friedman(scores)):
        assert 0 <= found.p_value <= 1
        assert found.statistic is None or np.isfinite(found.statistic)
    for test in PAIRWISE:
        p_values = test(scores)
        assert ((p_values >= 0) & (p_values <= 1) & (p_values == p_values.T)).all()
        assert (np.diag(p_values) == 1).all()


@pytest.mark.parametrize("scores", [np.ones((1, 3)), np.ones((3, 1)), np.full((3, 3), np.nan)])
def test_too_little_to_test_is_refused(scores):
    for test in (sig.quade, sig.friedman, *PAIRWISE):
        with pytest.raises(InputError, match="two or more"):
            test(scores)
