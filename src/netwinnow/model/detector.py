"""A classifier with all that it takes to use it on new traffic."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from netwinnow.arrays import Array, Bools, Floats, Ints
from netwinnow.classifiers.base import Classifier
from netwinnow.data.dataset import Origin
from netwinnow.data.table import Schema
from netwinnow.model.profile import Profile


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
    """

    classifier: Classifier
    spec: str
    benign: tuple[str, ...]
    origin: Origin
    profile: Profile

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
        probabilities = self.classifier.predict_proba(X)
        codes, is_attack = probabilities.argmax(axis=1), ~np.isin(self.classes, self.benign)
        if is_attack.all():
            return Verdicts(codes, probabilities.max(axis=1), np.zeros(len(codes), bool))
        return Verdicts(codes, probabilities[:, is_attack].sum(axis=1), is_attack[codes])

    def predict(self, X: Any) -> Array:
        return self.classes[self.judge(X).codes]

    def predict_proba(self, X: Any) -> Floats:
        return self.classifier.predict_proba(X)
