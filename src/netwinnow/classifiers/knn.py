"""Nearest neighbours with a mixed distance (Aha, Kibler and Albert 1991)."""

from dataclasses import dataclass

import numpy as np

from netwinnow.arrays import Floats, Int32s, UInt16s
from netwinnow.classifiers.base import Classifier, require, within
from netwinnow.classifiers.blocks import as_matrix, in_blocks
from netwinnow.classifiers.kdtree import CATEGORICAL, KDTree, build_tree, check_tree, count_neighbours
from netwinnow.data.hashing import group_keys
from netwinnow.data.labels import Labels
from netwinnow.data.table import Schema, Table
from netwinnow.specs import check_count, check_flag

_LARGEST = 1e150  # its square is still finite; anything beyond counts as an infinity
_UNKNOWN_CATEGORY = -2.0  # for queries, so that it does not match a training gap


@dataclass(frozen=True, eq=False)
class Scales:
    """Each feature's finite range in training, and the unit that it is measured in."""

    lows: Floats
    highs: Floats
    units: Floats

    def apply(self, table: Table) -> Floats:
        """`points[feature, row]`. An infinity counts as the end of the range."""
        points = as_matrix(table)
        for values, feature, low, high, unit in zip(
            points, table.schema, self.lows, self.highs, self.units, strict=True
        ):
            if feature.categories is None:
                values[values >= _LARGEST], values[values <= -_LARGEST] = high, low
                with np.errstate(all="ignore"):
                    np.clip((values - low) / unit, -_LARGEST, _LARGEST, out=values)
        return points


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
        return in_blocks(self._predict, asked, self.n_classes, n_jobs, rows=2048)[distinct.of_row]

    def _predict(self, block: Table) -> Floats:
        queries = self.scales.apply(block)
        queries[(queries == -1) & (self.tree.spans == CATEGORICAL)[:, None]] = _UNKNOWN_CATEGORY
        votes = np.full((len(block), self.n_classes), 1 / self.copies.sum())
        count_neighbours(self.tree, self.labels, self.copies, queries.T.copy(), self.n_neighbors, votes)
        return votes / votes.sum(axis=1, keepdims=True)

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


class KNN(Classifier):
    """Exact Euclidean neighbours. All rows tied with the last neighbour vote too, as in Weka's IBk.

    Two different categories are 1 apart, as is a categorical gap from anything. A numeric gap is as far
    from a value as the training range allows. Unlike in Weka, later rows never widen that range.

    Args:
        n_neighbors: How many rows vote.
        scale: Whether each number is divided by its training range. RapidMiner's k-NN does not scale.
    """

    model_type = NeighbourModel

    def __init__(self, n_neighbors: int = 1, *, scale: bool = True, n_jobs: int | None = None) -> None:
        self.n_neighbors = n_neighbors
        self.scale = scale
        self.n_jobs = n_jobs

    def _learn(self, table: Table, labels: Labels) -> NeighbourModel:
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
