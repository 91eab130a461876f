"""Thresholds that promise a false-alarm rate. A row alerts if its score is strictly above the threshold."""

import math

import numpy as np

from netwinnow.arrays import Floats
from netwinnow.errors import InputError

CONFIDENCE = 0.95


def rows_needed(rate: float) -> int:
    """The fewest benign rows that could show the rate with confidence, if none of them alerted."""
    if isinstance(rate, bool) or not isinstance(rate, int | float) or not 0 < rate < 1:
        raise InputError(
            f"The false-alarm rate must be a fraction between 0 and 1, as 0.01 for 1%, not {rate!r}."
        )
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-rate))


def check_enough_rows(n_benign: int, rate: float, where: str = "there are") -> None:
    if n_benign < (needed := rows_needed(rate)):
        lowest = (
            f", or ask for {-math.expm1(math.log(1 - CONFIDENCE) / n_benign) * 1.01:.3g} or more"
            if n_benign > 3
            else ""
        )
        raise InputError(
            f"A false-alarm rate of {rate:g} needs {needed:,} benign rows, and {where} {n_benign:,}. Give more{lowest}."
        )


def _rank(n_benign: int, rate: float) -> int:
    return max(1, math.floor(rate * (n_benign + 1)))


def threshold_for(benign_scores: Floats, rate: float) -> float:
    """The conformal threshold: a new benign row like these exceeds it with probability `rate` at most.

    That holds for any number of rows and any scores. Ties only make alerts rarer.
    """
    place = len(benign_scores) - _rank(len(benign_scores), rate)
    return float(np.partition(benign_scores, place)[place])


def rate_bound(n_benign: int, rate: float) -> float:
    """What one such threshold's true rate stays below, with CONFIDENCE over the draw of the benign rows."""
    from scipy.special import betaincinv  # slow to import, and detection does without it

    rank = _rank(n_benign, rate)
    return float(betaincinv(rank, n_benign + 1 - rank, CONFIDENCE))
