"""Scoring a subset by cross-validating any classifier on it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from netwinnow.arrays import Floats, Ints, UInt16s
from netwinnow.classifiers.base import Classifier, any_feature_varies
from netwinnow.data.labels import Labels
from netwinnow.data.table import Table
from netwinnow.scoring.folds import copy_proof_folds, distinct_rows
from netwinnow.scoring.metrics import Metric, confusion_matrix
from netwinnow.selection.objectives.base import Objective
from netwinnow.specs import check_count

Scorer = Callable[[Any, Any, Any], float]

_MAX_INDICATORS = 100


class WrapperObjective(Objective):
    """The metric of the pooled out-of-fold predictions, or a scikit-learn scorer's mean over the folds.

    Copies of a row share a fold. An estimator that is not ours gets a matrix of numbers: see `_as_numbers`.
    """

    def __init__(
        self, table: Table, labels: Labels, estimator: Any, judge: Metric | Scorer, n_folds: int, seed: int
    ) -> None:
        check_count("folds", n_folds, least=2)
        self._table, self._labels, self._estimator, self._judge = table, labels, estimator, judge
        rows, copies, twins = distinct_rows(table.row_hashes(), labels.codes, n_folds)
        self._rows = np.repeat(rows, copies)
        self._folds = np.repeat(copy_proof_folds(twins, labels.codes[rows], n_folds, seed), copies)

    def score(self, columns: Ints) -> float:
        if isinstance(self._judge, Metric):
            return self._judge(self.confusion(columns))
        names = self._labels.names
        return float(np.mean([self._judge(model, X, names[y]) for model, X, y in self._trials(columns)]))

    def confusion(self, columns: Ints) -> Ints:
        names = self._labels.names
        predictions = ((y, np.searchsorted(names, model.predict(X))) for model, X, y in self._trials(columns))
        return np.sum([confusion_matrix(*pair, len(names)) for pair in predictions], axis=0)

    def _trials(self, columns: Ints) -> Iterator[tuple[Any, Any, UInt16s]]:
        """For each fold: the estimator fitted on the others, and the fold's features and classes."""
        table = self._table.select(columns)
        for fold in np.flatnonzero(np.bincount(self._folds)):
            train, test = self._rows[self._folds != fold], self._rows[self._folds == fold]
            yield (
                *self._fit(table.take(train), self._labels.take(train), table.take(test)),
                self._labels.codes[test],
            )

    def _fit(self, train: Table, labels: Labels, test: Table) -> tuple[Any, Any]:
        if np.count_nonzero(labels.counts()) < 2 or not any_feature_varies(train):
            from sklearn.dummy import DummyClassifier  # many estimators refuse to learn nothing

            return DummyClassifier().fit(np.zeros(len(labels)), labels.to_numpy()), np.zeros(len(test))
        if isinstance(self._estimator, Classifier):
            return replace(self._estimator).fit(train, labels), test
        from sklearn.base import clone
        from sklearn.utils import get_tags

        keep_gaps = get_tags(self._estimator).input_tags.allow_nan
        blocks = [_as_numbers(train, test, column, keep_gaps) for column in range(len(train.schema))]
        X_train, X_test = (np.hstack(side) for side in zip(*blocks, strict=True))
        return clone(self._estimator).fit(X_train, labels.to_numpy()), X_test


def _as_numbers(train: Table, test: Table, column: int, keep_gaps: bool) -> list[Floats]:
    """One column of both tables, prepared by the training rows alone.

    Categories become indicators of the commonest. An infinity becomes the end of the finite range, and a
    gap the median unless the estimator takes gaps.
    """
    sides = [table.values(column)[:, None] for table in (train, test)]
    finite = sides[0][np.isfinite(sides[0])]
    if not len(finite):
        return [np.zeros_like(side) for side in sides]
    if train.schema[column].categories is not None:
        codes, counts = np.unique(finite, return_counts=True)
        commonest = codes[np.argsort(-counts, kind="stable")[:_MAX_INDICATORS]]
        return [(side == commonest).astype(np.float64) for side in sides]
    gap = np.nan if keep_gaps else np.median(finite)
    return [np.nan_to_num(side, nan=gap, neginf=finite.min(), posinf=finite.max()) for side in sides]
