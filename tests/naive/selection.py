"""Plain, slow versions of the selection kernels."""

from itertools import pairwise

import numpy as np


def entropy(*columns):
    _, counts = np.unique(np.column_stack(columns), axis=0, return_counts=True)
    return float(-(counts / counts.sum()) @ np.log2(counts / counts.sum()))


def mdl_cuts(values, labels, better_encoding):
    labels, values = labels[~np.isnan(values)], values[~np.isnan(values)]
    candidates = [(low + high) / 2 for low, high in pairwise(np.unique(values))]
    if not candidates:
        return []

    def cost(cut):
        return round(sum(side.mean() * entropy(labels[side]) for side in (values <= cut, values > cut)), 11)

    cut = min(candidates, key=cost)
    sides = values <= cut, values > cut
    k = len(set(labels))
    charge = np.log2(len(candidates) if better_encoding else len(values) - 1) + np.log2(3**k - 2)
    charge += sum(len(set(labels[side])) * entropy(labels[side]) for side in sides) - k * entropy(labels)
    if entropy(labels) - cost(cut) <= max(charge / len(values), 1e-10):
        return []
    left, right = (mdl_cuts(values[side], labels[side], better_encoding) for side in sides)
    return [*left, cut, *right]
