"""How a method does on attack families that it has never seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netwinnow import progress
from netwinnow.arrays import Array, Bools, Floats
from netwinnow.data.dataset import Dataset
from netwinnow.data.labels import Labels
from netwinnow.scoring.metrics import FULL_WEIGHT_ROWS
from netwinnow.scoring.thresholds import rows_needed, threshold_for
from netwinnow.workflows.arming import Armourer
from netwinnow.workflows.assessment import FamilyRecall
from netwinnow.workflows.training import baseline_features, fit_selector

USUAL_RATE = 0.01
_MOST_BENIGN_ROWS, _MOST_FAMILY_ROWS = 15_000, 1500


@dataclass(frozen=True)
class UnseenScore:
    """Means over families, where one of under 30 rows weighs in proportion to its size."""

    recall: float
    roc_auc: float
    families: tuple[FamilyRecall, ...]


@dataclass(frozen=True)
class LeftOutFamilies:
    """Recalls are at `false_alarm_rate` on the held-out benign rows, so they compare rankings fairly."""

    folds: int
    rows: int
    false_alarm_rate: float
    selected: UnseenScore
    all_features: UnseenScore


@dataclass(frozen=True)
class SeenAndUnseen:
    """The share of a test file's attack rows that raised an alert, by whether training had their family."""

    seen_rows: int
    seen_recall: float | None
    unseen_rows: int
    unseen_recall: float | None
    unseen_families: tuple[str, ...]


def _families(data: Dataset) -> Labels:
    return data.labels if data.families is None else data.families


def seen_and_unseen(training: Dataset, test: Dataset, predicted: Labels) -> SeenAndUnseen | None:
    """None unless both sides name their families."""
    if not training.benign or (training.target == "binary" and None in (training.families, test.families)):
        return None
    families, is_attack = _families(test), ~test.labels.among(training.benign)
    seen, alerts = families.among(_families(training).names.tolist()), ~predicted.among(training.benign)

    def caught(rows: Bools) -> tuple[int, float | None]:
        return int(rows.sum()), float(alerts[rows].mean()) if rows.any() else None

    new_names = tuple(families.take(is_attack & ~seen).present().names.tolist())
    return SeenAndUnseen(*caught(is_attack & seen), *caught(is_attack & ~seen), new_names)


def leave_families_out(armourer: Armourer, method: str, n_folds: int) -> LeftOutFamilies | None:
    """Deal the attack families into folds, and select and train without each fold's families in turn.

    It works on a sample that caps the benign rows and each family. None if the data has under two attack
    families, or too few benign rows.
    """
    data, settings = armourer.data, armourer.settings
    families, rng = _families(data), np.random.default_rng(settings.seed)
    attack_names = rng.permutation(np.flatnonzero(families.take(data.is_attack).counts()))
    n_folds = min(n_folds, len(attack_names))
    benign = rng.permutation(np.flatnonzero(~data.is_attack))[:_MOST_BENIGN_ROWS]
    if n_folds < 2 or len(benign) // n_folds < rows_needed(0.05):
        return None
    rates = (armourer.false_alarms, USUAL_RATE, 0.05)
    rate = next(rate for rate in rates if rate and len(benign) // n_folds >= rows_needed(rate))
    attacks = [
        rng.permutation(np.flatnonzero(data.is_attack & (families.codes == name)))[:_MOST_FAMILY_ROWS]
        for name in attack_names
    ]
    rows = np.concatenate([benign, *attacks])
    fold_of_row = np.concatenate(
        [np.arange(len(benign)), np.repeat(np.arange(len(attacks)), list(map(len, attacks)))]
    )
    fold_of_row %= n_folds
    outcomes: tuple[list[tuple[FamilyRecall, float]], ...] = [], []
    for fold in range(n_folds):
        progress.advance("Leaving families out", fold, n_folds)
        training, held_out = np.sort(rows[fold_of_row != fold]), rows[fold_of_row == fold]
        selected = fit_selector(data, training, method, settings).features_
        for features, outcome in zip((selected, baseline_features(data, settings)), outcomes, strict=True):
            scores = (
                armourer.with_novelty(training, features).detector.judge(data.table.take(held_out)).scores
            )
            outcome += _judge_families(scores, data.is_attack[held_out], families.take(held_out), rate)
    return LeftOutFamilies(n_folds, len(rows), rate, _pooled(outcomes[0]), _pooled(outcomes[1]))


def _judge_families(
    scores: Floats, is_attack: Bools, families: Labels, rate: float
) -> list[tuple[FamilyRecall, float]]:
    """Each attack family's recall, and its ROC area against the benign rows."""
    benign = np.sort(scores[~is_attack])
    threshold, outcome = threshold_for(benign, rate), []
    for code in np.unique(families.codes[is_attack]):
        own: Array = scores[is_attack & (families.codes == code)]
        below = np.searchsorted(benign, own, "left") + np.searchsorted(benign, own, "right")
        recall = FamilyRecall(str(families.names[code]), len(own), float(np.mean(own > threshold)))
        outcome.append((recall, float(below.mean() / (2 * len(benign)))))
    return outcome


def _pooled(outcome: Sequence[tuple[FamilyRecall, float]]) -> UnseenScore:
    weights = [min(family.rows, FULL_WEIGHT_ROWS) for family, _ in outcome]
    recall, area = np.average([(family.recall, area) for family, area in outcome], axis=0, weights=weights)
    families = sorted((family for family, _ in outcome), key=lambda family: (-family.rows, family.family))
    return UnseenScore(float(recall), float(area), tuple(families))
