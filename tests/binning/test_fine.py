import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from netwinnow.binning.fine import MAX_BINS, fit_bins
from netwinnow.binning.patterns import merge_rows
from netwinnow.data.inputs import as_table


@given(st.lists(st.floats(), min_size=1, max_size=40))
def test_few_values_get_a_bin_each_in_order(values):
    values = np.array(values)
    table = as_table(values[:, None])
    bins, binned = fit_bins(table)
    codes, known = binned.codes[0], ~np.isnan(values)
    assert np.array_equal(codes == 0, ~known)
    assert np.array_equal(
        np.unique(codes[known], return_inverse=True)[1], np.unique(values[known], return_inverse=True)[1]
    )
    assert np.array_equal(bins.apply(table)[:, 0], codes)


def test_a_heavy_tail_keeps_its_detail_beside_a_common_value():
    values = np.concatenate([np.zeros(200_000), np.random.default_rng(0).lognormal(8, 3, 2000)])
    bins, binned = fit_bins(as_table(values[:, None]))
    assert 240 < len(bins.cuts[0]) < MAX_BINS
    assert np.array_equal(binned.codes[0], 1 + np.searchsorted(bins.cuts[0], values))


def test_the_rarest_of_many_categories_share_a_bin():
    table = as_table(pl.DataFrame({"host": [f"h{i}" for i in range(400)] + ["h399"] * 5})).learn_categories()
    codes = fit_bins(table)[1].codes[0]
    assert codes[-1] == 1
    assert (codes == MAX_BINS).sum() == 400 - 254


def test_merged_patterns_are_the_distinct_rows():
    rng = np.random.default_rng(0)
    _, binned = fit_bins(as_table(rng.integers(0, 2, (20_000, 14))))
    labels, columns = rng.integers(0, 3, 20_000).astype(np.uint16), np.arange(1, 14)
    patterns, of_row = merge_rows(binned, labels, columns)
    rows = np.column_stack([binned.codes[columns].T, labels])
    assert np.array_equal(np.column_stack([patterns.codes, patterns.labels])[of_row], rows)
    assert len(patterns.labels) == len(np.unique(rows, axis=0))
