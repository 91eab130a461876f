"""C4.5's choice among the features' best splits (Quinlan 1993, with the corrections of 1996)."""

import numpy as np

from netwinnow.arrays import Floats, Int32s, UInt16s, UInt32s
from netwinnow.classifiers.tree.histogram import Histogram
from netwinnow.classifiers.tree.splitting import NO_SPLIT, ONE_BIT, Split, Splitter, node_cost, order_bins
from netwinnow.jit import inline_kernel

GAIN, RATIO = 0, 1  # the columns of `merits[feature]`
_SLACK = 1e-3  # bits a row by which a gain may fall short of the mean


@inline_kernel
def least_side(totals: Int32s, categorical: bool, min_leaf: int) -> int:
    """The weight that a split must leave on each side. Large nodes may not shave slivers off a number."""
    weight = 0
    for count in totals:
        weight += count
    return min_leaf if categorical else max(min_leaf, min(-(-weight // (10 * len(totals))), 25))


@inline_kernel
def rate_split(
    splitter: Splitter,
    histogram: Histogram,
    split: Split,
    categorical: bool,
    totals: Int32s,
    classes: UInt16s,
    min_leaf: int,
) -> tuple[float, float]:
    """The gain in bits a row, less the bits that name the cut, and its ratio to the split's own entropy."""
    if split.cost == NO_SPLIT:
        return 0.0, 0.0
    counts, n_log_n = histogram.counts[split.feature], splitter.n_log_n
    occupied = histogram.occupied[split.feature][: histogram.n_occupied[split.feature]]
    order_bins(splitter, counts, occupied, categorical, classes, split.ordering)
    weight, moved, n_left, n_cuts = 0, 0, 0, 0
    for label in classes:
        weight += totals[label]
    for place in range(len(occupied) - 1):
        for label in classes:
            moved += counts[splitter.order[place], label]
        n_cuts += min_leaf <= moved <= weight - min_leaf
        if place < split.n_left_bins:
            n_left = moved
    gain = (node_cost(n_log_n, totals) - split.cost) / ONE_BIT - np.log2(n_cuts)
    own_entropy = (n_log_n[weight] - n_log_n[n_left] - n_log_n[weight - n_left]) / ONE_BIT
    return (gain / weight, gain / own_entropy) if gain > 1e-6 else (0.0, 0.0)


@inline_kernel
def best_ratio(merits: Floats, features: UInt32s, min_ratio: float) -> int:
    """The first feature of highest ratio among those of at least average gain, or -1 if none will do."""
    total, n_useful = 0.0, 0
    for feature in features:
        total += merits[feature, GAIN]
        n_useful += merits[feature, GAIN] > 0
    best, highest = -1, 0.0
    for feature in features:
        if merits[feature, RATIO] > highest and merits[feature, GAIN] >= total / n_useful - _SLACK:
            best, highest = np.int64(feature), merits[feature, RATIO]  # type: ignore[assignment]
    return best if highest >= min_ratio else -1
