"""Label-free bins, fine enough for trees: one byte for each value."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netwinnow.arrays import Array, Bools, Floats, Int32s, UInt8s, UInt32s
from netwinnow.data.hashing import group_keys
from netwinnow.data.table import Schema, Table
from netwinnow.jit import kernel, lean_kernel
from netwinnow.threads import thread_map

MISSING = 0
MAX_BINS = 255  # beside the one for gaps
_SHARE_FOR_GAPS = 0.15


class Binned(NamedTuple):
    """A table as bins. `codes[column, row]` is below `n_bins[column]`, which counts the missing bin."""

    codes: UInt8s
    n_bins: Int32s
    categorical: Bools


@dataclass(frozen=True, eq=False)
class Bins:
    """Each column's rising cuts. A value equal to a cut goes to the lower bin, and the first bin is 1.

    Categories are cut like their codes, so the rarest of very many share the last bin.
    """

    cuts: tuple[Floats, ...]

    def apply(self, table: Table) -> UInt8s:
        """Bin a table that has the training schema, as `codes[row, column]`."""
        codes = np.empty((len(self.cuts), len(table)), np.uint8)
        for column, cuts in enumerate(self.cuts):
            assign_bins(table.values(column), cuts, codes[column])
        return codes.T  # a node reads one column for many rows

    def as_binned(self, codes: UInt8s, schema: Schema) -> Binned:
        """`codes[column, row]` with what a grower must know about them."""
        n_bins = np.array([len(cuts) + 2 for cuts in self.cuts], np.int32)
        return Binned(codes, n_bins, np.array([feature.categories is not None for feature in schema]))

    def check(self, schema: Schema) -> None:
        if len(self.cuts) != len(schema) or any(
            cuts.ndim != 1 or len(cuts) >= MAX_BINS for cuts in self.cuts
        ):
            raise ValueError("the bins do not fit the features")


def fit_bins(table: Table, n_jobs: int | None = None) -> tuple[Bins, Binned]:
    """Learn bins from a table, and bin it. A numeric column gets a bin for each value where they fit."""
    codes = np.empty((len(table.schema), len(table)), np.uint8)

    def bin_column(column: int) -> Floats:
        values = table.values(column)
        groups = group_keys(values.view(np.uint64))
        distinct = values[groups.first_row]
        if (categories := table.schema[column].categories) is not None:
            cuts: Floats = np.arange(0.5, min(len(categories), MAX_BINS) - 1, dtype=float)
        else:
            cuts = _numeric_cuts(distinct, groups.sizes)
        bin_of_group = np.empty(len(distinct), np.uint8)
        assign_bins(distinct, cuts, bin_of_group)
        _spread(bin_of_group, groups.of_row, codes[column])
        return cuts

    bins = Bins(tuple(thread_map(bin_column, range(len(codes)), n_jobs if codes.size > 200_000 else 1)))
    return bins, bins.as_binned(codes, table.schema)


def _numeric_cuts(distinct: Floats, counts: Int32s) -> Floats:
    known = np.flatnonzero(~np.isnan(distinct))
    order = known[np.argsort(distinct[known])]
    values = distinct[order]
    cuts = midpoints(values[:-1], values[1:])
    return cuts if len(cuts) < MAX_BINS else cuts[_worthiest_cuts(np.nan_to_num(values), counts[order])]


def midpoints(lower: Floats, upper: Floats) -> Floats:
    """Cuts that part each pair, even of neighbouring floats or infinities: `lower <= cut < upper`."""
    middle = np.nan_to_num(lower) / 2 + np.nan_to_num(upper) / 2
    return np.where((lower <= middle) & (middle < upper), middle, lower)


def _worthiest_cuts(values: Floats, counts: Int32s) -> Array:
    """Space cuts by the root of the counts, so that a heavy tail keeps its detail beside a common value.

    A share goes to wide gaps on a log scale, as a rare class often lies apart and would else share a bin.
    """
    roots = np.sqrt(counts)
    mass, gaps = roots[:-1] + roots[1:], np.minimum(np.diff(np.arcsinh(values)), 1.0)
    worth = (1 - _SHARE_FOR_GAPS) * mass / mass.sum() + _SHARE_FOR_GAPS * gaps / (gaps.sum() or 1.0)
    for _ in range(8):  # no place needs more than one cut, so pass its surplus on
        worth = np.minimum(worth * ((MAX_BINS - 1) / worth.sum()), 1.0)
    return np.flatnonzero(np.diff(np.floor(np.cumsum(worth) + 0.5), prepend=0))


@kernel
def assign_bins(values: Floats, cuts: Floats, bins: UInt8s | UInt32s) -> None:
    """Binary search on a block of rows in step: no branch to mispredict, and the compiler vectorises it."""
    below = np.empty(256, np.uint64)
    for start in range(0, len(values), len(below)):
        block, written = values[start : start + len(below)], bins[start : start + len(below)]
        below[:] = 0
        width = len(cuts)
        while width > 0:
            step = (width + 1) // 2
            probes = cuts[step - 1 :]
            for i in range(len(block)):
                below[i] += np.uint64(step) & (np.uint64(0) - np.uint64(probes[below[i]] < block[i]))
            width -= step
        for i in range(len(block)):
            written[i] = MISSING if np.isnan(block[i]) else below[i] + np.uint64(1)


@lean_kernel
def _spread(bin_of_group: UInt8s, group_of_row: Array, bins: UInt8s) -> None:
    for row in range(len(bins)):
        bins[row] = bin_of_group[group_of_row[row]]
