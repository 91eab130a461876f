import numpy as np
import polars as pl
import pytest
from scipy.special import log_softmax
from sklearn.naive_bayes import CategoricalNB

import netwinnow as nw
from tests.naive import classifiers as naive


@pytest.mark.parametrize("form", ["normal", "kernel"])
@pytest.mark.parametrize(("digits", "tolerance"), [(0, 1e-9), (6, 0.02)], ids=["exact", "interpolated"])
def test_the_tables_are_the_curves(form, digits, tolerance):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 3000)
    values, queries = np.round(rng.gamma(2 + y, 2), digits), np.linspace(-2, 25, 30)
    logs = [
        [naive.log_likelihood(values, values[y == c], q, form == "kernel") for c in range(3)] for q in queries
    ]
    expected = log_softmax(logs + np.log(np.bincount(y) + 1), axis=1)
    found = np.log(nw.NaiveBayes(form).fit(values[:, None], y).predict_proba(queries[:, None]))
    assert found == pytest.approx(expected, abs=tolerance, rel=tolerance)


def test_counted_features_equal_scikit_learn_s():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 600)
    codes = np.column_stack([rng.binomial(3, 0.3 + 0.3 * y), rng.random(600) < 0.1 + 0.8 * y])
    X = pl.DataFrame({"text": codes[:, 0].astype(str), "number": 7.5 * codes[:, 1]})
    peer = CategoricalNB(class_prior=(np.bincount(y) + 1) / 602).fit(codes, y)
    assert nw.NaiveBayes("discretized").fit(X, y).predict_proba(X) == pytest.approx(peer.predict_proba(codes))


def test_a_row_of_gaps_gets_the_priors_or_no_vote():
    X, y, gaps = [[1, "a"], [2, "b"], [3, "a"]], [0, 1, 1], [[np.nan, None]]
    assert nw.NaiveBayes().fit(X, y).predict_proba(gaps)[0] == pytest.approx([0.4, 0.6])
    assert nw.VFI().fit(X, y).predict_proba(gaps)[0] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("weighted", [False, True])
def test_votes_on_and_between_boundaries(weighted):
    rng = np.random.default_rng(1)
    y = rng.integers(0, 3, 200)
    X, queries = rng.integers(0, 9, (200, 2)) + 3 * y[:, None], rng.integers(-2, 32, (80, 2)) / 2
    votes = np.array([[naive.interval_vote(X[:, f], y, query[f]) for f in range(2)] for query in queries])
    bits = -(votes * np.log2(votes + 1e-300)).sum(axis=2, keepdims=True)
    doubtful = (bits > 0).all(axis=(1, 2)) | (not weighted)  # a sure vote's weight hangs on the smoothing
    expected = (votes * (np.maximum(1, (bits + 1e-300) ** -0.6) if weighted else 1)).sum(axis=1)[doubtful]
    found = nw.VFI(weighted=weighted).fit(X, y).predict_proba(queries)[doubtful]
    assert len(found) > 15
    assert found == pytest.approx(expected / expected.sum(axis=1, keepdims=True), abs=1e-6)
