"""What all selectors share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import narwhals.stable.v2 as narwhals
import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from netwinnow.arrays import Bools
from netwinnow.binning.discrete import Countable, Discrete
from netwinnow.binning.merged import MergedCounts
from netwinnow.data.inputs import TableEstimator, as_labels, column_names
from netwinnow.data.labels import Labels, positive_class
from netwinnow.data.table import Table, locate
from netwinnow.errors import InputError
from netwinnow.scoring.metrics import Metric
from netwinnow.selection.constraints import Constraints, FeatureList


@dataclass(frozen=True, eq=False)
class Problem:
    """The training rows, what is known about them, and which subsets are allowed.

    With `merged`, the rows are only a sample, and the counts are those of all rows.
    """

    table: Table
    labels: Labels
    families: Labels | None
    groups: Labels | None
    constraints: Constraints
    n_jobs: int | None = None
    merged: MergedCounts | None = None

    @cached_property
    def discrete(self) -> Discrete:
        return Discrete.of(self.table, self.labels, self.n_jobs)

    @property
    def countable(self) -> Countable:
        return self.merged or self.discrete

    def metric(self, name: str) -> Metric:
        return Metric(name, positive_class(self.labels.names))


class Selector(SelectorMixin, TableEstimator, ABC):
    """Chooses columns. `transform` returns the kind of table that it is given."""

    max_features: int | None
    keep: FeatureList
    drop: FeatureList

    @abstractmethod
    def choose_from(self, problem: Problem) -> Bools:
        """The mask of the chosen columns. `fit` calls this once the input is checked."""

    def needs_rows(self) -> bool:
        """False if counts are enough, so that `fit_counts` works."""
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any, family: Any = None, groups: Any = None) -> Self:
        """Choose features. `family` is each row's attack type, and `groups` its file, site or period."""
        table, labels = self._training_data(X, y)
        extras = [None if extra is None else as_labels(extra) for extra in (family, groups)]
        if any(extra is not None and len(extra) != len(table) for extra in extras):
            raise InputError(
                f"family and groups must each have one value for each of the {len(table):,} rows."
            )
        return self._fit(table, labels, extras[0], extras[1])

    def fit_counts(self, merged: MergedCounts) -> Self:
        """Choose features from the counts of files that no one process holds."""
        if self.needs_rows():
            raise InputError(f"{self!r} needs the rows themselves. Use fit.")
        return self._fit(*self._training_data(merged.sample.table, merged.sample.labels), None, None, merged)

    def _fit(
        self,
        table: Table,
        labels: Labels,
        families: Labels | None,
        groups: Labels | None,
        merged: MergedCounts | None = None,
    ) -> Self:
        constraints = Constraints.of(table.names, self.max_features, self.keep, self.drop)
        n_jobs = getattr(self, "n_jobs", None)
        self.support_ = self.choose_from(
            Problem(table, labels, families, groups, constraints, n_jobs, merged)
        )
        self.features_ = [table.names[column] for column in np.flatnonzero(self.support_)]
        return self

    def transform(self, X: Any) -> Any:
        columns = self.get_support(indices=True).tolist()
        names = column_names(X)
        if names is not None and hasattr(self, "feature_names_in_"):
            columns = locate(names, tuple(self.schema_[column] for column in columns))
        else:
            self._later_data(X)  # checks the shape
        if isinstance(X, Table):
            return X.select(columns)
        frame = narwhals.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, narwhals.DataFrame):
            return frame[:, columns].to_native()
        return check_array(X, dtype=None, ensure_all_finite=False)[:, columns]

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "support_")
        return self.support_
