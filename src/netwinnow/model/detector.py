"""A classifier with all that it takes to use it on new traffic."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from netwinnow.arrays import Array, Bools, Floats, Ints
from netwinnow.classifiers.base import Classifier, Model
from netwinnow.classifiers.tree.predictor import TreeModel
from netwinnow.data.dataset import Origin
from netwinnow.data.table import Schema
from netwinnow.model.alarm import Alarm
from netwinnow.model.profile import Profile

# Novelty mostly orders the rows that the classifier is sure of. Surprise only breaks the ties that remain.
_NOVELTY_WEIGHT, _SURPRISE_WEIGHT = 0.2, 0.001


class Verdicts(NamedTuple):
    """For each row: its class as a position in `classes`, how much it looks like an attack, and if it is one.

    Where no class is known to be benign, the score is the winning class's probability and nothing alerts.
    """

    codes: Ints
    scores: Floats
    alerts: Bools


@dataclass(frozen=True, eq=False)
class Detector:
    """Scores frames by column name; other columns are ignored.

    Attributes:
        spec: The classifier's name and parameters, as the command line writes them.
        benign: The classes that are not attacks.
        origin: What made the features that it was trained on.
        profile: How those features were spread, over the benign rows if there were any.
        novelty: How unlike benign traffic a row is. With it, the score is five parts the classifier's
            probability of an attack and one part novelty; without it, that probability alone.
        alarm: When to alert, where there are benign classes.
        n_jobs: Threads for scoring.
    """

    classifier: Classifier[Model]
    spec: str
    benign: tuple[str, ...]
    origin: Origin
    profile: Profile
    novelty: TreeModel | None = None
    alarm: Alarm | None = None
    n_jobs: int | None = None

    @property
    def schema(self) -> Schema:
        return self.classifier.schema_

    @property
    def features(self) -> list[str]:
        return [feature.name for feature in self.schema]

    @property
    def classes(self) -> Array:
        return self.classifier.classes_

    def judge(self, X: Any) -> Verdicts:
        table = self.classifier.conform(X)
        probabilities = self.classifier.predict_proba(table)
        is_attack = ~np.isin(self.classes, self.benign)
        if is_attack.all():
            return Verdicts(
                probabilities.argmax(axis=1), probabilities.max(axis=1), np.zeros(len(table), bool)
            )
        scores = np.minimum(probabilities[:, is_attack].sum(axis=1), 1)
        if self.novelty:
            scores += _NOVELTY_WEIGHT * self.novelty.probabilities(table, self.n_jobs)[:, 1]
            scores += _SURPRISE_WEIGHT * self.profile.surprise(table)
            scores /= 1 + _NOVELTY_WEIGHT + _SURPRISE_WEIGHT
        if self.alarm and self.alarm.promise:  # the threshold picks the side, and the classifier the class
            alerts = scores > self.alarm.promise.threshold
            probabilities = np.where(alerts[:, None] == is_attack, probabilities, -1)
        codes = probabilities.argmax(axis=1)
        return Verdicts(codes, scores, is_attack[codes])

    def describe(self) -> str | None:
        """The classifier in words, where it has such a form."""
        return self.classifier.describe() if hasattr(self.classifier, "describe") else None

    def predict(self, X: Any) -> Array:
        return self.classes[self.judge(X).codes]

    def predict_proba(self, X: Any) -> Floats:
        return self.classifier.predict_proba(X)
