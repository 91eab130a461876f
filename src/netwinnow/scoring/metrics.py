"""Scores from a confusion matrix, whose rows are true classes and whose columns are predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from netwinnow.arrays import Array, Floats, Ints
from netwinnow.errors import InputError, choose

FULL_WEIGHT_ROWS = 30
DEFAULT_METRIC = "class-recall"
_CELLS_AT_ONCE = 1 << 20


def confusion_matrix(truth: Array, predicted: Array, n_classes: int, weights: Array | None = None) -> Ints:
    cells = np.bincount(truth.astype(np.int64) * n_classes + predicted, weights, n_classes**2)
    return cells.astype(np.int64).reshape(n_classes, n_classes)


def _ratio(part: Array, whole: Array) -> Floats:
    return part / np.where(whole > 0, whole, 1)


def _hits(confusion: Array) -> Array:
    return np.diagonal(confusion, axis1=-2, axis2=-1)


def _recalls(confusion: Array) -> Floats:
    return _ratio(_hits(confusion), confusion.sum(axis=-1))


def _precisions(confusion: Array) -> Floats:
    return _ratio(_hits(confusion), confusion.sum(axis=-2))


def _f1s(confusion: Array) -> Floats:
    return _ratio(2 * _hits(confusion), confusion.sum(axis=-1) + confusion.sum(axis=-2))


def _mean_recall(confusion: Array, full_weight: int) -> Floats:
    weights = np.minimum(confusion.sum(axis=-1), full_weight)
    return _ratio((weights * _recalls(confusion)).sum(axis=-1), weights.sum(axis=-1))


def _of_attacks(per_class: Callable[[Array], Floats]) -> Callable[[Array, int], Floats]:
    """The attack class's value where there are two classes, else the mean over classes that have rows."""

    def score(confusion: Array, positive: int) -> Floats:
        if confusion.shape[-1] == 2:
            return per_class(confusion)[..., positive]
        has_rows = confusion.sum(axis=-1) > 0
        return _ratio((per_class(confusion) * has_rows).sum(axis=-1), has_rows.sum(axis=-1))

    return score


_FORMULAS: dict[str, Callable[[Array, int], Floats]] = {
    "class-recall": lambda confusion, _: _mean_recall(confusion, FULL_WEIGHT_ROWS),
    "macro-recall": lambda confusion, _: _mean_recall(confusion, 1),
    "accuracy": lambda confusion, _: _ratio(_hits(confusion).sum(axis=-1), confusion.sum(axis=(-2, -1))),
    "f1": _of_attacks(_f1s),
    "precision": _of_attacks(_precisions),
    "recall": _of_attacks(_recalls),
}


@dataclass(frozen=True)
class Metric:
    """A score to maximise.

    The default, `class-recall`, is the mean recall of the classes, where a class of under 30 rows weighs in
    proportion to its size: rare classes count, and stray rows do not.
    """

    name: str = DEFAULT_METRIC
    positive: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise InputError(f"The metric must be a name, not {self.name!r}.")
        object.__setattr__(self, "name", self.name.replace("_", "-"))
        choose("metric", self.name, _FORMULAS)

    def __call__(self, confusion: Array) -> float:
        return float(_FORMULAS[self.name](confusion, self.positive))

    def slopes(self, confusion: Array) -> Floats:
        """What the score gains as one row moves from the diagonal to each cell; exact for the recalls."""
        slopes, score = np.zeros(confusion.shape), self(confusion)
        present = np.flatnonzero(confusion.any(axis=1))
        for labels in np.array_split(present, 1 + len(present) * confusion.size // _CELLS_AT_ONCE):
            wrong = np.arange(len(confusion)) != labels[:, None]
            mistakes = (confusion[labels] + 1e-9) * wrong  # the row goes wrong as the class's others do
            nudged = np.tile(confusion.astype(np.float64), (len(labels), 1, 1))
            nudged[np.arange(len(labels)), labels] += mistakes / mistakes.sum(axis=1, keepdims=True) - ~wrong
            slopes[labels] = wrong * (_FORMULAS[self.name](nudged, self.positive) - score)[:, None]
        return slopes

    def standard_error(self, confusion: Array, independent_rows: Array | None = None) -> float:
        """By the delta method, with each row of a class right or wrong at random.

        `independent_rows` gives, for each class, how many rows are not copies of another.
        """
        sizes = confusion.sum(axis=1)
        draws = sizes if independent_rows is None else independent_rows
        recalls = (_recalls(confusion) * draws + 0.5) / (draws + 1)  # a perfect score is uncertain too
        worth_of_class = np.abs(self.slopes(confusion)).max(axis=1) * sizes
        return float(np.sqrt(_ratio(worth_of_class**2 * recalls * (1 - recalls), draws).sum()))


@dataclass(frozen=True)
class Metrics:
    """Rates as fractions. Those from `precision` on need two classes, and are None where undefined."""

    rows: int
    accuracy: float
    macro_recall: float
    class_recall: float
    precision: float | None = None
    recall: float | None = None
    specificity: float | None = None
    f1: float | None = None
    false_alarm_rate: float | None = None
    roc_auc: float | None = None

    @classmethod
    def of(cls, confusion: Ints, positive: int, roc_auc: float | None = None) -> "Metrics":
        def rate(name: str) -> float:
            return Metric(name, positive)(confusion)

        general = (int(confusion.sum()), rate("accuracy"), rate("macro-recall"), rate("class-recall"))
        if len(confusion) != 2:
            return cls(*general)
        has_attacks, has_benign = confusion[positive].any(), confusion[1 - positive].any()
        false_alarms = float(_ratio(confusion[1 - positive, positive], confusion[1 - positive].sum()))
        return cls(
            *general,
            precision=rate("precision"),
            recall=rate("recall") if has_attacks else None,
            specificity=1 - false_alarms if has_benign else None,
            f1=rate("f1"),
            false_alarm_rate=false_alarms if has_benign else None,
            roc_auc=roc_auc,
        )
