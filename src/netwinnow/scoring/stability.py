"""How much selections agree. `selections[run, feature]` is true where a run chose a feature."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from netwinnow.arrays import Array, Bools, Floats


@dataclass(frozen=True)
class Stability:
    """Nogueira's estimate: 1 for equal subsets, about 0 for random ones. `low` to `high` is its interval."""

    value: float
    low: float
    high: float
    variance: float


def as_selections(subsets: Iterable[Collection[str]], names: Sequence[str]) -> Bools:
    return np.array([[name in chosen for name in names] for chosen in map(set, subsets)], bool)


def nogueira_stability(selections: Bools, confidence: float = 0.95) -> Stability | None:
    """Nogueira, Sechidis and Brown (2018), with their normal interval, which is cut off at 1.

    It is undefined, and so None, for a single run and where the runs chose every feature or none.
    """
    if len(selections) < 2 or selections.all() or not selections.any():
        return None
    n_runs, support, sizes = len(selections), selections.mean(axis=0), selections.mean(axis=1)
    share = sizes.mean()
    chance = share * (1 - share)
    value = float(1 - n_runs / (n_runs - 1) * np.mean(support * (1 - support)) / chance)
    overlap = (selections * support).mean(axis=1)
    influence = (overlap - sizes * share + value / 2 * (2 * sizes * share - sizes - share + 1)) / chance
    variance = float(4 * influence.var() / n_runs)
    reach = NormalDist().inv_cdf((1 + confidence) / 2) * variance**0.5
    return Stability(value, value - reach, min(value + reach, 1.0), variance)


def relative_uncertainty(weights: Floats) -> float:
    """The entropy of these shares over the most that it could be: 1 if all are equal, or if there is one."""
    if len(weights) <= 1:
        return 1.0
    shares = weights[weights > 0] / weights.sum()
    return min(float(shares @ np.log(1 / shares) / np.log(len(weights))), 1.0)


def fahad_stability(selections: Bools) -> float:
    """Our reading of Fahad's measure: one minus the relative uncertainty of how often features are chosen.

    It is 0 if all features are chosen equally often. Unlike Nogueira's, it favours small subsets: runs that
    all choose the same k of d features score 1 - log k / log d.
    """
    return 1 - relative_uncertainty(selections.sum(axis=0, dtype=float))


def fahad_optimality(confusions: Iterable[Array]) -> float:
    """Our reading of Fahad's measure: the mean recall of the classes present, averaged over data sets.

    Each data set gives one `confusion[true, predicted]`.
    """

    def goodness(confusion: Array) -> float:
        rows = confusion.sum(axis=1)
        return float(np.mean(np.diag(confusion)[rows > 0] / rows[rows > 0]))

    return float(np.mean([goodness(confusion) for confusion in confusions]))
