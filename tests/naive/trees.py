"""Slow and obvious twins of the tree kernels."""

from itertools import combinations

import numpy as np

from netwinnow.classifiers.tree.nodes import FIRST_SET, LEAF, MISSING_RIGHT


def entropy_cost(labels, weights):
    counts = np.bincount(labels, weights)
    counts = counts[counts > 0]
    return float(-(counts * np.log2(counts / counts.sum())).sum())


def split_cost(left, labels, weights):
    return entropy_cost(labels[left], weights[left]) + entropy_cost(labels[~left], weights[~left])


def all_splits(codes, categorical):
    """Every way to send rows left: any set of categories, or a cut with gaps on either side."""
    seen = np.unique(codes).tolist()
    if categorical:
        return [np.isin(codes, chosen) for size in range(1, len(seen)) for chosen in combinations(seen, size)]
    splits = [left for cut in seen for left in (codes <= cut, (codes <= cut) & (codes != 0))]
    return [left for left in splits if 0 < left.sum() < len(codes)]


def goes_left(nodes, node, code):
    rule = int(nodes.rule[node])
    if rule >= FIRST_SET:
        return not np.unpackbits(nodes.sets[rule - FIRST_SET], bitorder="little")[code]
    return rule < MISSING_RIGHT if code == 0 else code <= rule % MISSING_RIGHT


def path_of(nodes, row):
    path = [0]
    while nodes.feature[node := path[-1]] != LEAF:
        path.append(nodes.child[node] + (not goes_left(nodes, node, int(row[nodes.feature[node]]))))
    return path
