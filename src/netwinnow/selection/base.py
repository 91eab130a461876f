"""What all selectors share."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from netwinnow.arrays import Bools
from netwinnow.binning.discrete import Countable, Discrete
from netwinnow.data.inputs import as_labels
from netwinnow.data.labels import Labels, positive_class
from netwinnow.data.learner import Learner
from netwinnow.data.table import Table
from netwinnow.errors import InputError
from netwinnow.scoring.metrics import Metric
from netwinnow.selection.constraints import Constraints, FeatureList

if TYPE_CHECKING:
    from netwinnow.binning.merged import MergedCounts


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
    merged: "MergedCounts | None" = None

    @cached_property
    def discrete(self) -> Discrete:
        return Discrete.of(self.table, self.labels, self.n_jobs)

    @property
    def countable(self) -> Countable:
        return self.merged or self.discrete

    def metric(self, name: str) -> Metric:
        return Metric(name, positive_class(self.labels.names))


class Selector(Learner, ABC):
    """Chooses columns.

    Args:
        max_features: The most features to return.
        keep: Features that must be in the subset.
        drop: Features that must not be.

    Attributes:
        features_: The chosen names.
        support_: The same as a mask.
    """

    _: KW_ONLY
    max_features: int | None = None
    keep: FeatureList = None
    drop: FeatureList = None

    @abstractmethod
    def choose_from(self, problem: Problem) -> Bools:
        """The mask of the chosen columns. `fit` calls this once the input is checked."""

    def needs_rows(self) -> bool:
        """False if counts are enough, so that `fit_counts` works."""
        return True

    def fit(self, X: Any, y: Any, family: Any = None, groups: Any = None) -> Self:
        """Choose features. `family` is each row's attack type, and `groups` its file, site or period."""
        table, labels = self._training_data(X, y)
        extras = [None if extra is None else as_labels(extra) for extra in (family, groups)]
        if any(extra is not None and len(extra) != len(table) for extra in extras):
            raise InputError(
                f"family and groups must each have one value for each of the {len(table):,} rows."
            )
        return self._fit(table, labels, extras[0], extras[1])

    def fit_counts(self, merged: "MergedCounts") -> Self:
        """Choose features from the counts of files that no one process holds."""
        if self.needs_rows():
            raise InputError(f"This {type(self).__name__} needs the rows themselves. Use fit.")
        return self._fit(*self._training_data(merged.sample.table, merged.sample.labels), None, None, merged)

    def _fit(
        self,
        table: Table,
        labels: Labels,
        families: Labels | None,
        groups: Labels | None,
        merged: "MergedCounts | None" = None,
    ) -> Self:
        constraints = Constraints.of(table.names, self.max_features, self.keep, self.drop)
        self.support_ = self.choose_from(
            Problem(table, labels, families, groups, constraints, self.n_jobs, merged)
        )
        self.features_ = [table.names[column] for column in np.flatnonzero(self.support_)]
        return self
