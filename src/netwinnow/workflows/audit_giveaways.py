"""Single columns that nearly give the label away, as a port or a TTL does in a small testbed."""

from dataclasses import dataclass

import numpy as np

from netwinnow.arrays import Array, Floats, Ints
from netwinnow.data.dataset import Dataset

_NEARLY = 0.75  # of the way from guessing to a perfect score
_SAMPLE_ROWS, _SAMPLE_CELLS = 10_000, 2_000_000
_SMALLEST_CLASS = 10
_RESOLUTIONS = (8, 32, 512)


@dataclass(frozen=True)
class Giveaways:
    """Scores are the mean recall of the classes, by two-fold cross-validation of a look-up table.

    Attributes:
        chance: What guessing scores.
        features: Those that come close to a perfect score alone, best first.
        row_order: The score of a row's position in the data, if that does too. `time` likewise.
    """

    chance: float
    features: dict[str, float]
    row_order: float | None = None
    time: float | None = None


def find_giveaways(data: Dataset) -> Giveaways:
    """Classes with fewer than ten rows take no part."""
    table, counts = data.table, data.labels.counts()
    judged = np.flatnonzero(counts >= _SMALLEST_CLASS)
    if len(judged) < 2:
        return Giveaways(1 / len(counts), {})
    size = min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // len(table.schema), 2000))
    rng, quota = np.random.default_rng(0), max(size // len(judged), 2 * _SMALLEST_CLASS)
    by_class = np.split(np.argsort(data.labels.codes, kind="stable"), np.cumsum(counts)[:-1])
    chosen = [rng.choice(by_class[code], min(quota, counts[code]), replace=False) for code in judged]
    rows, classes = np.concatenate(chosen), np.repeat(np.arange(len(chosen)), [len(own) for own in chosen])
    chance = 1 / len(judged)

    def telling(values: Array, ordered: bool = True) -> float | None:
        score = _score(values.astype(np.float64), classes, ordered)
        return score if score >= chance + _NEARLY * (1 - chance) else None

    sample = table.take(rows)
    scores = {
        f.name: telling(sample.values(place), f.categories is None) for place, f in enumerate(table.schema)
    }
    found = sorted(((name, score) for name, score in scores.items() if score), key=lambda pair: -pair[1])
    return Giveaways(
        chance, dict(found), telling(rows), None if data.time is None else telling(data.time[rows])
    )


def _score(values: Floats, classes: Ints, ordered: bool) -> float:
    """The best of several look-up tables: few bins find a threshold in few rows, and many find single ports."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - counts // 2 - 1
    binnings = [codes] if not ordered or len(counts) <= _RESOLUTIONS[-1] else []
    if ordered:
        binnings += [(ranks * n // len(values))[codes] for n in _RESOLUTIONS if n < len(counts)]
    return max(_cross_validate(bins, classes, ordered) for bins in binnings)


def _cross_validate(bins: Ints, classes: Ints, ordered: bool) -> float:
    n_bins, n_classes = int(bins.max()) + 1, int(classes[-1]) + 1
    halves = np.arange(len(bins)) % 2  # the rows of each class are together, in random order
    cells = np.bincount((halves * n_bins + bins) * n_classes + classes, minlength=2 * n_bins * n_classes)
    shares = cells.reshape(2, n_bins, n_classes) / np.bincount(classes)
    recall, places = 0.0, np.arange(n_bins)
    for learnt, held_out in (shares, shares[::-1]):
        answers = learnt.argmax(axis=1)
        if ordered:  # an empty bin answers as its nearest neighbour does
            seen = np.flatnonzero(learnt.any(axis=1))
            answers = answers[seen[np.searchsorted((seen[:-1] + seen[1:]) / 2, places)]]
        recall += held_out[places, answers].sum()
    return recall / n_classes
