"""Columns that spell the label another way: by a telling name and nearly, or by any name and exactly."""

import numpy as np

from netwinnow.arrays import Array, Bools
from netwinnow.data.decimals import Stored, unpacked
from netwinnow.data.labels import BENIGN_NAMES, MAX_CLASSES, Labels
from netwinnow.data.leaks import ENOUGH_ROWS, SAMPLE_ROWS
from netwinnow.data.names import fold, name_words
from netwinnow.data.table import Feature

_LABEL_WORDS = frozenset(
    "alert anomalous anomaly attack benign cat category class evil family gt incident intrusion label labels "  # noqa: SIM905
    "malicious malware normal outcome result scenario subcategory tactic tag target technique threat truth type "
    "verdict".split()
)
_FEWEST_OTHERS = 100  # rows of the sample that are not in its commonest class


class LabelCopies:
    def __init__(self, classes: Labels, benign_rows: Bools) -> None:
        self._classes, self._benign_rows = classes, benign_rows
        # A sample clears most columns, but it would clear a copy too if it missed the rare attacks.
        step = 1 + len(classes) // SAMPLE_ROWS
        sides = (classes.codes, benign_rows) if benign_rows.any() else (classes.codes,)
        while step > 1 and min(_others(np.bincount(side[::step])) for side in sides) < _FEWEST_OTHERS:
            step = step * 2 // 3
        self._sample = slice(None, None, step)

    def include(self, feature: Feature, values: Stored) -> bool:
        is_named = not _LABEL_WORDS.isdisjoint(name_words(feature.name))
        return all(
            self._fits(feature, is_named, unpacked(values[rows]), rows)
            for rows in (self._sample, slice(None))
        )

    def _fits(self, feature: Feature, is_named: bool, values: Array, rows: slice) -> bool:
        most = MAX_CLASSES
        if feature.categories is None and not is_named:  # it can only be the classes, numbered
            most = max(len(self._classes.names), 2)
            if values.min().item() not in (-1, 0, 1) or values.max().item() > most:
                return False
        distinct, _ = np.unique(values, return_counts=True)  # with counts it sorts, which is quicker
        if not 1 < len(distinct) <= min(most, len(values) // 2):
            return False
        codes = np.searchsorted(distinct, values)
        by_class, by_side = (
            _crossed(codes, self._classes.codes[rows]),
            _crossed(codes, self._benign_rows[rows]),
        )
        if is_named:
            return any(map(_nearly_tells, (by_side, by_class, by_class.T)))
        enough = len(codes) >= ENOUGH_ROWS and _others(by_class.sum(axis=0)) >= 5
        if feature.categories is None:
            return enough and (_one_to_one(by_class) or _one_to_one(by_side))
        # One word for all benign rows, and for no other.
        plain = any(fold(word) in BENIGN_NAMES for word in feature.categories)
        apart = by_side.shape[1] == 2 and np.count_nonzero(by_side[:, 1]) == 1 and _errors(by_side) == 0
        return bool((plain and _nearly_tells(by_side)) or (enough and (apart or _one_to_one(by_class))))


def _others(sizes: Array) -> int:
    return int(sizes.sum() - sizes.max())


def _crossed(codes: Array, other: Array) -> Array:
    width = int(other.max()) + 1
    counts = np.bincount(codes * width + other, minlength=(int(codes.max()) + 1) * width).reshape(-1, width)
    return counts[:, counts.any(axis=0)]


def _errors(counts: Array) -> int:
    return int(counts.sum() - counts.max(axis=1).sum())


def _nearly_tells(counts: Array) -> bool:
    """Whether the row of a table of counts gives its column, with a twentieth of the errors of a blind guess."""
    return counts.shape[1] > 1 and 20 * _errors(counts) <= _others(counts.sum(axis=0))


def _one_to_one(counts: Array) -> bool:
    return bool(np.count_nonzero(counts) == counts.shape[0] == counts.shape[1])
