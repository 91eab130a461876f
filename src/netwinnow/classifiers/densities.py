"""How likely a number is in each class: a normal curve or a kernel estimate, kept as a table of logarithms.

As in Weka, values are rounded to the feature's precision, the mean distance between its distinct values, and
a likelihood is the mass within half a precision. The table makes a kernel estimate as cheap as one normal.
It is exact for a narrow curve, and otherwise is interpolated between 16 or more points to a deviation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from netwinnow.arrays import Array, Floats, Ints
from netwinnow.binning.mdl import ValueCounts
from netwinnow.classifiers.base import bounded, marks_spans, require, within
from netwinnow.jit import lean_kernel

_FLOOR = 1e-75  # no single feature rules a class out
_REACH = 19  # deviations; beyond them the mass is below the floor
_POINTS = 16
_NARROWEST = 1 / 6  # a deviation, in precisions
_LARGEST = 1e300


class _Curve(NamedTuple):
    """Log masses at `first`, `first + stride` and so on, in precisions."""

    first: float
    stride: float
    logs: Floats


class Density(NamedTuple):
    """One feature's curves. `ends` are its lowest and highest finite values, which stand in for infinities."""

    column: int
    precision: float
    ends: tuple[float, float]
    curves: list[_Curve]

    @classmethod
    def fit(cls, column: int, counted: ValueCounts, kernel: bool) -> "Density | None":
        """None if the feature has fewer than two finite values."""
        finite = counted.values[np.abs(counted.values) < _LARGEST]
        if len(finite) < 2:
            return None
        precision = max((finite[-1] - finite[0]) / (len(finite) - 1), 1 / _LARGEST)
        rounded = np.rint(np.clip(counted.values, finite[0], finite[-1]) / precision)
        curves = []
        for counts in counted.counts.T:
            weights = counts if counts.any() else counted.counts.sum(axis=1)  # all gaps: assume nothing
            curves.append(
                (_kernel_curve if kernel else _normal_curve)(rounded[weights > 0], weights[weights > 0])
            )
        return cls(column, precision, (finite[0], finite[-1]), curves)


class _Grids(NamedTuple):
    precisions: Floats  # [term]
    ends: Floats  # [term, 2]
    firsts: Floats  # [term, class]
    strides: Floats  # [term, class]


@dataclass(frozen=True, eq=False)
class Densities:
    """Curves laid end to end in `logs`, by term and then by class."""

    columns: Ints
    grids: _Grids
    starts: Ints
    logs: Floats

    @classmethod
    def of(cls, terms: Sequence[Density], n_classes: int) -> "Densities":
        curves = [curve for term in terms for curve in term.curves]
        grids = _Grids(
            np.array([term.precision for term in terms], float),
            np.array([term.ends for term in terms], float).reshape(-1, 2),
            np.array([curve.first for curve in curves], float).reshape(-1, n_classes),
            np.array([curve.stride for curve in curves], float).reshape(-1, n_classes),
        )
        return cls(
            np.array([term.column for term in terms], np.int64),
            grids,
            np.cumsum([0, *(len(curve.logs) for curve in curves)], dtype=np.int64),
            np.concatenate([np.empty(0), *(curve.logs for curve in curves)]),
        )

    def add_to(self, totals: Floats, values: Floats) -> None:
        """Add the log likelihoods of `values[column, row]` to `totals[class, row]`."""
        _add_curves(
            values, self.columns, self.grids, self.starts, self.logs, np.empty(values.shape[1]), totals
        )

    def check(self, n_features: int, n_classes: int) -> None:
        n_terms = self.columns.size
        require(
            self.columns.ndim == self.logs.ndim == 1
            and within(self.columns, n_features)
            and [part.shape for part in self.grids] == [(n_terms,), (n_terms, 2), *2 * [(n_terms, n_classes)]]
            and marks_spans(self.starts, n_terms * n_classes, len(self.logs))
            and bounded(self.logs),
            "the likelihood curves",
        )


def _normal_curve(values: Floats, weights: Array) -> _Curve:
    mean = np.average(values, weights=weights)
    deviation = max(np.sqrt(np.average((values - mean) ** 2, weights=weights)), _NARROWEST)
    stride, offsets = _grid_around(deviation)
    centre = np.rint(mean)
    return _Curve(centre + offsets[0], stride, _floored_log(_mass(offsets + (centre - mean), deviation)))


def _kernel_curve(values: Floats, weights: Array) -> _Curve:
    deviation = max((values[-1] - values[0]) / np.sqrt(weights.sum()), _NARROWEST)
    stride, offsets = _grid_around(deviation)
    beyond, below = np.modf((values - values[0]) / stride)  # a value is shared between two grid points
    shares = np.bincount(np.r_[below, below + 1].astype(int), np.r_[weights * (1 - beyond), weights * beyond])
    mass = np.convolve(shares / weights.sum(), _mass(offsets, deviation))
    return _Curve(values[0] + offsets[0], stride, _floored_log(mass))


def _grid_around(deviation: float) -> tuple[float, Floats]:
    stride = max(1.0, deviation // _POINTS)
    half = int(_REACH * deviation / stride) + 2
    return stride, np.arange(-half, half + 1, dtype=np.float64) * stride


def _mass(offsets: Floats, deviation: float) -> Floats:
    below = -np.abs(offsets)  # the upper tail would be lost to rounding
    return ndtr((below + 0.5) / deviation) - ndtr((below - 0.5) / deviation)


def _floored_log(mass: Floats) -> Floats:
    return np.log(np.maximum(mass, _FLOOR))


@lean_kernel
def _add_curves(
    values: Floats, columns: Ints, grids: _Grids, starts: Ints, logs: Floats, rounded: Floats, totals: Floats
) -> None:
    for term in range(len(columns)):
        own_values, precision = values[columns[term]], grids.precisions[term]
        low, high = grids.ends[term, 0], grids.ends[term, 1]
        for row in range(len(rounded)):
            value = own_values[row]
            rounded[row] = np.rint(
                (high if value >= _LARGEST else low if value <= -_LARGEST else value) / precision
            )
        for label in range(len(totals)):
            index = term * len(totals) + label
            curve, own_totals = logs[starts[index] : starts[index + 1]], totals[label]
            first, per_stride = grids.firsts[term, label], 1 / grids.strides[term, label]
            for row in range(len(rounded)):
                place = (rounded[row] - first) * per_stride
                if 0 <= place < len(curve) - 1:
                    point = np.uint32(np.int32(place))
                    own_totals[row] += curve[point] + (place - point) * (
                        curve[point + np.uint32(1)] - curve[point]
                    )
                elif not np.isnan(place):
                    own_totals[row] += np.log(_FLOOR)
