"""A training table in MDL bins: what the rankers, CFS and consistency count over."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netwinnow.arrays import Array, Floats, Ints
from netwinnow.binning.contingency import (
    Association,
    SparseTable,
    Tables,
    count_pairs,
    count_sparse,
    measure_sparse,
    measure_tables,
)
from netwinnow.binning.fine import MISSING
from netwinnow.binning.mdl import count_values
from netwinnow.data.labels import Labels
from netwinnow.data.table import Table
from netwinnow.threads import spans, thread_map

MAX_CELLS = 1 << 22  # in the tables that one thread holds at a time
_WORTH_A_THREAD = 500_000  # values


class Countable(ABC):
    """Binned columns whose pairs can be counted, wherever the rows are. The class is the last column."""

    n_bins: Ints
    n_jobs: int | None

    @property
    @abstractmethod
    def n_rows(self) -> int: ...

    @abstractmethod
    def count(self, pairs: Ints) -> Tables: ...

    @abstractmethod
    def count_sparse(self, pair: Ints) -> SparseTable: ...

    @property
    def n_features(self) -> int:
        return len(self.n_bins) - 1

    @cached_property
    def with_class(self) -> Association:
        """Of each feature with the class."""
        return self.against(self.n_features, np.arange(self.n_features))

    def against(self, column: int, others: Ints) -> Association:
        return self.associate(np.column_stack([others, np.full(len(others), column)]))

    def associate(self, pairs: Ints) -> Association:
        """Of each pair of columns. Tables are counted, measured and dropped, a few at a time."""
        found = np.empty((len(pairs), len(Association._fields)))
        cells = self.n_bins[pairs].prod(axis=1)
        for place in np.flatnonzero(cells > MAX_CELLS):
            found[place] = measure_sparse(self.count_sparse(pairs[place]))
        dense = np.flatnonzero(cells <= MAX_CELLS)

        def measure(span: slice) -> None:
            places = dense[span]
            for part in np.split(places, np.flatnonzero(np.diff(cells[places].cumsum() // MAX_CELLS)) + 1):
                found[part] = measure_tables(self.count(pairs[part]))

        thread_map(measure, spans(len(dense), self.n_jobs, 1 + _WORTH_A_THREAD // self.n_rows), self.n_jobs)
        return Association(*found.T.copy())


@dataclass(frozen=True, eq=False)
class Discrete(Countable):
    """Rows in memory. `codes[column, row]` is below `n_bins[column]`, and 0 for a gap."""

    codes: Array
    n_bins: Ints
    n_jobs: int | None = None

    @classmethod
    def of(cls, table: Table, labels: Labels, n_jobs: int | None = None) -> "Discrete":
        n_features, n_classes = len(table.schema), len(labels.names)
        codes = np.empty((n_features + 1, len(table)), np.uint8)
        too_wide: dict[int, Array] = {}

        def bin_column(column: int) -> int:
            if column == n_features:
                bins, n_bins = labels.codes + 1, n_classes + 1
            elif (categories := table.schema[column].categories) is not None:
                bins, n_bins = table.stored(column) + 1, len(categories) + 1
            else:
                bins, n_bins = _mdl_bins(table.values(column), labels)
            if n_bins > 256:
                too_wide[column] = bins
            else:
                codes[column] = bins
            return n_bins

        n_bins = thread_map(bin_column, range(len(codes)), n_jobs if codes.size > _WORTH_A_THREAD else 1)
        widened = codes.astype(np.min_scalar_type(max(n_bins) - 1), copy=False)
        for column, bins in too_wide.items():
            widened[column] = bins
        return cls(widened, np.array(n_bins), n_jobs)

    @property
    def n_rows(self) -> int:
        return int(self.codes.shape[1])

    def count(self, pairs: Ints) -> Tables:
        return count_pairs(self.codes, self.n_bins, pairs)

    def count_sparse(self, pair: Ints) -> SparseTable:
        return count_sparse(*self.codes[pair])


def _mdl_bins(values: Floats, labels: Labels) -> tuple[Array, int]:
    counted, place_of_row = count_values(values, labels.codes, len(labels.names))
    places = counted.places()
    bins = np.arange(1, len(places) + 2, dtype=np.min_scalar_type(len(places) + 1))
    bin_of_place = np.repeat(bins, np.diff(places, prepend=0, append=len(counted.values)))
    return np.append(bin_of_place, bins.dtype.type(MISSING)).take(place_of_row), len(bins) + 1
