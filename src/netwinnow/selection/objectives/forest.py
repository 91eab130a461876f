"""GOA's goodness: how well a small random forest does on the rows that its trees did not draw."""

import numpy as np

from netwinnow.arrays import Ints
from netwinnow.binning.fine import fit_bins
from netwinnow.binning.patterns import merge_rows
from netwinnow.classifiers.forest import Urn, grow_forest, root_of
from netwinnow.classifiers.tree.grower import Growth
from netwinnow.data.labels import Labels
from netwinnow.data.table import Table
from netwinnow.scoring.folds import distinct_rows
from netwinnow.scoring.metrics import Metric, confusion_matrix
from netwinnow.selection.objectives.base import Objective

_HEAPS = 5  # that the copies of a class with hardly any distinct rows are parted into


class ForestObjective(Objective):
    """The metric of the out-of-bag votes. Copies of a row are drawn or left out together."""

    def __init__(
        self, table: Table, labels: Labels, metric: Metric, n_trees: int, seed: int, n_jobs: int | None
    ) -> None:
        self._metric, self._n_trees, self._seed = metric, n_trees, seed
        rows, self._copies, _ = distinct_rows(table.row_hashes(), labels.codes, _HEAPS)
        _, self._binned = fit_bins(table.take(rows), n_jobs)
        self._labels, self._n_classes = labels.codes[rows], len(labels.names)

    def score(self, columns: Ints) -> float:
        urn = Urn(*merge_rows(self._binned, self._labels, columns), self._copies, self._n_classes)
        growth = Growth(features_per_node=root_of(len(columns)))
        _, votes = grow_forest(urn, self._n_trees, growth, self._seed, n_jobs=1, out_of_bag=True)
        weights = self._copies * votes.any(axis=1)
        return self._metric(
            confusion_matrix(self._labels, np.argmax(votes, axis=1), self._n_classes, weights)
        )
