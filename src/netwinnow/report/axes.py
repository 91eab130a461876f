"""The axes of charts: where a value lies on one, and its round numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from netwinnow.arrays import Floats

_MOST_TICKS = 7


@dataclass(frozen=True)
class Axis:
    """From `low` to `high`, spaced evenly in `warp(value)`. The `rounds` in that range may be ticks."""

    title: str
    low: float
    high: float
    rounds: Sequence[float] | Floats
    warp: Callable[[Floats], Floats] = np.asarray
    is_rate: bool = False

    def share(self, values: ArrayLike) -> Floats:
        """From 0 to 1. A value beyond an end lies at that end."""
        low, high = self.warp(np.array([self.low, self.high]))
        return (self.warp(np.clip(values, self.low, self.high)) - low) / (high - low)

    def ticks(self) -> list[tuple[float, str]]:
        """The share and the label of each."""
        last = min(self.high, 1 + 1e-9) if self.is_rate else self.high
        inside = [value for value in self.rounds if self.low <= value <= last]
        return [
            (float(self.share(value)), f"{100 * value:.8g}%" if self.is_rate else f"{value:,.8g}")
            for value in inside[:: 1 + (len(inside) - 1) // _MOST_TICKS or 1]
        ]


def linear(title: str, values: ArrayLike, whole: bool = False) -> Axis:
    """A little wider than the values. `whole` keeps the ticks to whole numbers."""
    finite = np.extract(np.isfinite(values), values).tolist() or [0]
    low, high = min(finite), max(finite)
    margin = 0.05 * (high - low) if high - low > 1e-6 else 0.5 if whole else 0.01
    low, high = low - margin, high + margin
    least = max((high - low) / _MOST_TICKS, whole)
    step = next(step for step in np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least)) if step >= least)
    return Axis(title, low, high, step * np.arange(low // step, high // step + 2))


def logarithmic(title: str, low: float, high: float) -> Axis:
    digits = (1,) if high > 100 * low else (1, 2, 5)
    return Axis(
        title, low, high, [digit * 10.0**power for power in range(-9, 10) for digit in digits], np.log
    )


def rates(title: str, values: ArrayLike) -> Axis:
    return replace(linear(title, values), is_rate=True)


def scores(title: str, values: ArrayLike, bounds: ArrayLike) -> Axis:
    """Near 100% the differences that matter are in the errors left, so there those are spaced evenly."""
    most, fewest = 1 - np.min(values), 1 - np.max(values)
    if not 1e-9 < 8 * fewest < most < 0.5:  # a perfect score may be off by rounding
        return rates(title, np.append(values, bounds))
    rounds = [1 - digit * 10.0**-power for power in range(1, 7) for digit in (3, 1)]
    return Axis(title, 1 - most * 1.4, 1 - fewest / 1.6, rounds, lambda s: -np.log(1 - s), is_rate=True)


def rare_rates(title: str, smallest: float) -> Axis:
    """From 0 to 100%, and logarithmic from about `smallest` on."""
    decades = 10.0 ** np.arange(np.ceil(np.log10(np.clip(smallest, 1e-5, 0.01))), 1)
    return Axis(title, 0, 1, [0, *decades], lambda rate: np.log1p(3 * rate / decades[0]), is_rate=True)
