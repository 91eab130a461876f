"""Training rows as weighted patterns, and parting their weight for pruning."""

import numpy as np

from netwinnow.arrays import Array, Int32s, UInt16s
from netwinnow.binning.fine import Bins, fit_bins
from netwinnow.binning.patterns import Patterns, merge_rows
from netwinnow.data.table import Table


def bin_and_merge(table: Table, labels: UInt16s, n_jobs: int | None) -> tuple[Bins, Patterns, Int32s]:
    """The bins, the distinct binned rows, and how many rows each of them stands for."""
    bins, binned = fit_bins(table, n_jobs)
    patterns, pattern_of_row = merge_rows(binned, labels, np.arange(len(table.schema)))
    return bins, patterns, np.bincount(pattern_of_row).astype(np.int32)


def hold_out(weights: Int32s, labels: Array, share: float, rng: np.random.Generator) -> Int32s:
    """A random `share` of each class's rows, as the weight taken from each pattern."""
    order = rng.permutation(len(weights))
    order = order[np.argsort(labels[order], kind="stable")]
    held_out = np.empty_like(weights)
    held_out[order] = np.diff((np.cumsum(weights[order]) * share).astype(np.int64), prepend=0)
    return held_out
