"""What all classifiers share. Each one only learns a model: a frozen dataclass of plain arrays."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np

from netwinnow.arrays import Array, Floats
from netwinnow.data.labels import Labels
from netwinnow.data.learner import Learner
from netwinnow.data.table import Schema, Table
from netwinnow.errors import InputError


class Model(Protocol):
    """A fitted classifier. Its annotated fields are what the model file stores."""

    def probabilities(self, table: Table, n_jobs: int | None) -> Floats:
        """Class probabilities for a table that has the training schema."""

    def check(self, schema: Schema, n_classes: int) -> None:
        """Raise ValueError unless it is safe to predict with: a loaded model may hold anything."""


M = TypeVar("M", bound=Model, covariant=True)


class Classifier(Learner, ABC, Generic[M]):
    """Takes text columns, gaps and infinities. A category that training did not have counts as a gap."""

    model_type: ClassVar[type[Model]]

    @abstractmethod
    def learn(self, table: Table, labels: Labels) -> M:
        """A model of input that is already checked. The classifier itself does not become fitted."""

    def __sklearn_tags__(self) -> Any:
        """With these, scikit-learn's scorers take a plain learner too."""
        from sklearn.utils import ClassifierTags

        return replace(
            super().__sklearn_tags__(), estimator_type="classifier", classifier_tags=ClassifierTags()
        )

    def fit(self, X: Any, y: Any) -> Self:
        table, labels = self._training_data(X, y)
        if not any_feature_varies(table):
            raise InputError("No feature is usable: each has the same value in every row.")
        self.classes_ = labels.names
        self.model_ = self.learn(table, labels)
        return self

    def restore(self, schema: Schema, classes: Array, model: Any) -> Self:
        """Become fitted from stored parts."""
        model.check(schema, len(classes))
        self._remember_schema(schema, named=True)
        self.classes_, self.model_ = classes, model
        return self

    def conform(self, X: Any) -> Table:
        """The input as a table of the training schema, which is what the model takes."""
        return self._later_data(X)

    def predict_proba(self, X: Any) -> Floats:
        table = self.conform(X)
        return self.model_.probabilities(table, self.n_jobs)

    def predict(self, X: Any) -> Array:
        """The likeliest class; the first of `classes_` wins a tie."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def require(sound: object, what: str) -> None:
    """For a model's `check`."""
    if not sound:
        raise ValueError(f"{what} are not valid")


def bounded(*arrays: Array | float, limit: float = 1e30) -> bool:
    """Whether all values are numbers small enough that sums and products of a few stay finite."""
    return all((np.abs(array) <= limit).all() for array in arrays)


def within(indices: Array, length: int) -> bool:
    return bool(((indices >= 0) & (indices < length)).all())


def marks_spans(starts: Array, n_spans: int, length: int) -> bool:
    """Whether `starts` cuts `range(length)` into `n_spans` spans, with the end as its last entry."""
    in_order = starts.shape == (n_spans + 1,) and (starts[1:] >= starts[:-1]).all()
    return bool(in_order and starts[0] == 0 and starts[-1] == length)


def any_feature_varies(table: Table) -> bool:
    return any(_varies(table.values(column)) for column in range(len(table.schema)))


def _varies(values: Floats) -> bool:
    return bool((~np.isnan(values) if np.isnan(values[0]) else values != values[0]).any())
