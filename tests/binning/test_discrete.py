import numpy as np
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import netwinnow as nw
from netwinnow.binning.contingency import Tables, count_pairs, count_sparse, measure_sparse, measure_tables
from netwinnow.binning.discrete import Discrete
from netwinnow.data.inputs import as_labels, as_table
from tests.naive import selection as naive


@parametrize_with_checks([nw.MDLDiscretizer()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_tables_of_parts_add_up_to_those_of_the_whole():
    n_bins, pairs = np.array([3, 50, 200]), np.array([[0, 1], [1, 2], [2, 0]])
    codes = np.random.default_rng(0).integers(1, n_bins[:, None], (3, 2503)).astype(np.uint8)
    first, second = (count_pairs(part.copy(), n_bins, pairs) for part in np.split(codes, [1100], axis=1))
    merged = measure_tables(Tables(first.cells + second.cells, first.shapes))
    for (a, b), found in zip(codes[pairs], merged, strict=True):
        entropies = [naive.entropy(a), naive.entropy(b)]
        assert found[:3] == pytest.approx([*entropies, sum(entropies) - naive.entropy(a, b)])
        assert found == pytest.approx(measure_sparse(count_sparse(a, b)))


def test_columns_of_very_many_categories():
    codes = np.random.default_rng(0).integers(0, [[2], [127], [300], [5000], [5000]], (5, 9000))
    X = pl.DataFrame(np.char.add("c", codes[1:].astype(str)), orient="col")
    found = Discrete.of(as_table(X).learn_categories(), as_labels(codes[0])).against(3, np.arange(5)).su
    assert found == pytest.approx([naive.su(column, codes[4]) for column in np.roll(codes, -1, axis=0)])


def test_the_discretizer_keeps_text_gaps_and_the_kind_of_frame(make_frame):
    X = make_frame({"bytes": np.arange(40.0), "service": ["a", "b"] * 20})
    later = make_frame({"service": ["new", "a", "b"], "extra": [1, 2, 3], "bytes": [19.5, np.nan, np.inf]})
    discretizer = nw.MDLDiscretizer().fit(X, np.arange(40) >= 20)
    binned = discretizer.transform(later)
    assert type(binned) is type(X)
    assert list(binned.columns) == ["bytes", "service"]
    np.testing.assert_equal(binned["bytes"].to_numpy(), [0, np.nan, 1])
    assert list(binned["service"]) == ["new", "a", "b"]
    assert list(discretizer.set_params(encode="interval").transform(later)["bytes"])[::2] == [
        "(-inf, 19.5]",
        "(19.5, inf]",
    ]
