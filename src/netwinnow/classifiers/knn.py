"""Nearest neighbours with a mixed distance (Aha, Kibler and Albert 1991)."""

from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np

from netwinnow.arrays import Floats, Int32s, UInt16s
from netwinnow.classifiers.base import Classifier, require, within
from netwinnow.classifiers.blocks import in_blocks
from netwinnow.classifiers.kdtree import CATEGORICAL, KDTree, build_tree, check_tree, count_neighbours
from netwinnow.classifiers.sieve import Sieve
from netwinnow.data.hashing import group_keys
from netwinnow.data.labels import Labels
from netwinnow.data.table import Schema, Table
from netwinnow.specs import check_count, check_flag

_LARGEST = 1e150  # its square is still finite; anything beyond counts as an infinity
_UNKNOWN_CATEGORY = -2.0  # for queries, so that it does not match a training gap
_TRIAL_ROWS, _SIEVED_ROWS = 16, 256
_SIEVE_COST = 0.08  # about as much as measuring this share of the points exactly


@dataclass(frozen=True, eq=False)
class Scales:
    """Each feature's finite range in training, and the unit that it is measured in."""

    lows: Floats
    highs: Floats
    units: Floats

    def apply(self, table: Table) -> Floats:
        """`points[feature, row]`. An infinity counts as the end of the range, and a categorical gap is -1."""
        points, lows, highs = table.matrix(), self.lows[:, None], self.highs[:, None]
        categorical = np.array([feature.categories is not None for feature in table.schema])
        codes = np.nan_to_num(points[categorical], nan=-1)
        np.copyto(points, highs, where=points >= _LARGEST)
        np.copyto(points, lows, where=points <= -_LARGEST)
        with np.errstate(all="ignore"):
            points -= lows
            points /= self.units[:, None]
        points[categorical] = codes
        return np.clip(points, -_LARGEST, _LARGEST, out=points)


@dataclass(frozen=True, eq=False)
class NeighbourModel:
    """The distinct training rows, each with its class and its number of copies."""

    scales: Scales
    tree: KDTree
    labels: UInt16s
    copies: Int32s
    n_neighbors: int
    n_classes: int

    def probabilities(self, table: Table, n_jobs: int | None) -> Floats:
        distinct = group_keys(table.row_hashes())
        asked = table.take(distinct.first_row)
        sieve = self._sieve_for(asked)
        # A few rows of many features are worth threads too.
        rows = min(max(len(asked) // 8, _SIEVED_ROWS), 2048)
        return in_blocks(partial(self._predict, sieve), asked, self.n_classes, n_jobs, rows)[distinct.of_row]

    def _sieve_for(self, asked: Table) -> Sieve | None:
        """A sieve if it pays on a few of the rows. The answers are the same either way."""
        if len(asked) < 8 * _TRIAL_ROWS:
            return None
        trial = self._queries(asked.take(slice(None, None, len(asked) // _TRIAL_ROWS)))
        _, by_boxes = self._count(None, trial)
        if by_boxes <= _SIEVE_COST:
            return None
        sieve = Sieve(self.tree)
        return sieve if self._count(sieve, trial)[1] + _SIEVE_COST < by_boxes else None

    def _predict(self, sieve: Sieve | None, block: Table) -> Floats:
        queries = self._queries(block)
        parts = np.split(queries, range(_SIEVED_ROWS, len(queries), _SIEVED_ROWS)) if sieve else [queries]
        votes = np.vstack([self._count(sieve, part)[0] for part in parts]) + 1 / self.copies.sum()
        return votes / votes.sum(axis=1, keepdims=True)

    def _queries(self, block: Table) -> Floats:
        queries = self.scales.apply(block).T.copy()
        queries[(queries == -1) & (self.tree.spans == CATEGORICAL)] = _UNKNOWN_CATEGORY
        return queries

    def _count(self, sieve: Sieve | None, queries: Floats) -> tuple[Floats, float]:
        """Each query's neighbours by class, and the share of all distances that had to be measured."""
        floors = sieve.floors(queries) if sieve else np.empty((0, 0), np.float32)
        votes = np.zeros((len(queries), self.n_classes))
        measured = count_neighbours(
            self.tree, self.labels, self.copies, queries, floors, self.n_neighbors, votes
        )
        return votes, measured / (len(queries) * len(self.labels))

    def check(self, schema: Schema, n_classes: int) -> None:
        check_tree(self.tree, len(schema))
        require(
            self.scales.lows.shape == self.scales.highs.shape == self.scales.units.shape == (len(schema),)
            and self.labels.shape == self.copies.shape == self.tree.points.shape[1:]
            and self.n_classes == n_classes
            and within(self.labels, n_classes)
            and (self.copies > 0).all()
            and 0 < self.n_neighbors <= self.copies.sum(),
            "the neighbours",
        )


class KNN(Classifier[NeighbourModel]):
    """Exact Euclidean neighbours. All rows tied with the last neighbour vote too, as in Weka's IBk.

    Two different categories are 1 apart, as is a categorical gap from anything. A numeric gap is as far
    from a value as the training range allows. Unlike in Weka, later rows never widen that range.

    Args:
        n_neighbors: How many rows vote.
        scale: Whether each number is divided by its training range. RapidMiner's k-NN does not scale.
    """

    model_type = NeighbourModel

    n_neighbors: int = 1
    _: KW_ONLY
    scale: bool = True

    def learn(self, table: Table, labels: Labels) -> NeighbourModel:
        check_count("n_neighbors", self.n_neighbors)
        check_flag("scale", self.scale)
        distinct = group_keys(table.row_hashes() + labels.codes)
        rows = table.take(distinct.first_row)
        lows, highs = np.array([_finite_range(rows.values(c)) for c in range(len(table.schema))]).T.copy()
        # An endless unit takes a feature that never varied out of the distance.
        units = np.where(lows < highs, highs - lows if self.scale else 1.0, np.inf)
        categorical = [feature.categories is not None for feature in table.schema]
        scales = Scales(lows, highs, units)
        tree, order = build_tree(
            scales.apply(rows), np.where(categorical, CATEGORICAL, (highs - lows) / units)
        )
        own_labels, k = labels.codes[distinct.first_row[order]], min(int(self.n_neighbors), len(table))
        return NeighbourModel(scales, tree, own_labels, distinct.sizes[order], k, len(labels.names))


def _finite_range(values: Floats) -> tuple[float, float]:
    finite = values[np.abs(values) < _LARGEST]
    return (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
