import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from netwinnow.binning.discrete import Discrete
from netwinnow.binning.distinct import Distinct, count_classes
from netwinnow.binning.fine import fit_bins
from netwinnow.data.inputs import as_labels, as_table

CELLS = st.sampled_from([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0]) | st.floats()


@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=CELLS))
def test_each_column_agrees_with_numpy(matrix):
    distinct, labels = Distinct.of(matrix.copy()), np.arange(matrix.shape[1], dtype=np.uint16) % 2
    for column, cells in enumerate(matrix):
        values, sizes = np.unique(cells[~np.isnan(cells)], return_counts=True)
        places, counts = np.searchsorted(values, cells), np.zeros((len(values) + 1, 2))
        np.add.at(counts, (places, labels), 1)
        assert distinct.values[column, : distinct.n_known[column]].tolist() == values.tolist()
        assert distinct.sizes[column, : len(values)].tolist() == sizes.tolist()
        assert distinct.place_of_group[column, distinct.group_of_row[column]].tolist() == places.tolist()
        assert count_classes(distinct, column, labels, 2).tolist() == counts.tolist()


def test_a_column_gets_the_same_bins_in_a_block_as_alone():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 900)
    X = (rng.lognormal(size=(900, 250)) + y[:, None]).round(2) // rng.choice([0.01, 1, 50], 250)
    X[rng.random(X.shape) < 0.02] = np.nan
    table, labels = as_table(X), as_labels(y)
    fine, coarse = fit_bins(table)[1].codes, Discrete.of(table, labels).codes
    for column in range(250):
        alone = table.select([column])
        assert np.array_equal(fine[column], fit_bins(alone)[1].codes[0])
        assert np.array_equal(coarse[column], Discrete.of(alone, labels).codes[0])
