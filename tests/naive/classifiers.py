"""Slow and obvious twins of the classifiers' kernels."""

from itertools import pairwise

import numpy as np
from scipy.stats import norm

from netwinnow.binning.mdl import mdl_cuts
from netwinnow.classifiers.tree.nodes import LEAF
from tests.naive.trees import entropy_cost, goes_left, split_cost


def log_likelihood(train, own, query, kernel):
    """Of one number in one class, whose values are `own`."""
    precision = np.ptp(train) / (len(set(train)) - 1)
    own, query = np.rint(own / precision) * precision, np.rint(query / precision) * precision
    centres, deviation = (own, np.ptp(own) / np.sqrt(len(own))) if kernel else (own.mean(), own.std())
    curve, apart = norm(0, max(deviation, precision / 6)), np.abs(query - centres)
    return np.log(max(np.mean(curve.sf(apart - precision / 2) - curve.sf(apart + precision / 2)), 1e-75))


def interval_vote(values, y, query):
    """VFI's plain vote for one number."""
    ends = {end(values[y == label]) for label in set(y) for end in (np.min, np.max)}
    edges = [-np.inf, *sorted(ends), np.inf]
    cells = [
        np.bincount(y, ((low < values) & (values < high)) + np.isin(values, (low, high)) / 2)
        for low, high in pairwise(edges)
        if low <= query <= high
    ]
    vote = np.mean(cells, axis=0) / np.bincount(y)
    return vote / vote.sum()


def neighbour_votes(X, y, query, categorical, k, scale):
    squares = np.zeros(len(X))
    for values, own, is_category in zip(X.T, query, categorical, strict=True):
        low, high = np.nanmin(values), np.nanmax(values)
        if is_category:
            squares += values != own
            continue
        apart = np.abs(values - own)
        known = np.where(np.isnan(values), own, values)
        apart = np.where(np.isnan(apart), np.maximum(known - low, high - known), apart)
        squares += (np.nan_to_num(apart, nan=high - low) / (high - low if scale else 1)) ** 2
    return np.bincount(y[squares <= np.sort(squares)[k - 1] * (1 + 1e-9)], minlength=y.max() + 1)


def gain_ratio_choice(codes, labels, weights, n_classes):
    """C4.5's feature for numeric columns without gaps, or LEAF."""
    total, merits = weights.sum(), {}
    least = max(2, min(total / 10 / n_classes, 25))
    for feature, column in enumerate(codes.T):
        sides = [column <= cut for cut in np.unique(column)]
        sides = [left for left in sides if least <= weights[left].sum() <= total - least]
        if sides:
            left = min(sides, key=lambda left: round(split_cost(left, labels, weights), 6))
            gain = entropy_cost(labels, weights) - split_cost(left, labels, weights) - np.log2(len(sides))
            if gain > 1e-6:
                merits[feature] = gain / total, round(gain / entropy_cost(left.astype(int), weights), 6)
    if not merits:
        return LEAF
    mean = np.mean([gain for gain, _ in merits.values()])
    return max((f for f in merits if merits[f][0] >= mean - 1e-3), key=lambda f: merits[f][1])


def nested(nodes, node=0):
    """A tree as (node, left, right), and a leaf as None."""
    if nodes.feature[node] == LEAF:
        return None
    return node, nested(nodes, nodes.child[node]), nested(nodes, nodes.child[node] + 1)


class Pruner:
    """Recursive pruning of nested trees. A pruned tree is judged by how it groups the rows."""

    def __init__(self, nodes, patterns):
        self.nodes, self.codes, self.labels = nodes, patterns.codes, patterns.labels

    def part(self, tree, rows):
        column = self.codes[rows, self.nodes.feature[tree[0]]]
        left = np.array([goes_left(self.nodes, tree[0], int(code)) for code in column], bool)
        return rows[left], rows[~left]

    def groups(self, tree, rows):
        if tree is None:
            return [rows]
        left, right = self.part(tree, rows)
        return self.groups(tree[1], left) + self.groups(tree[2], right)

    def counts(self, rows, weights):
        return np.bincount(self.labels[rows], weights[rows], self.labels.max() + 1)

    def by_errors(self, tree, rows, growing, judging):
        def errors(tree):
            groups = self.groups(tree, rows)
            right = sum(self.counts(g, judging)[self.counts(g, growing).argmax()] for g in groups)
            return judging[rows].sum() - right

        if tree is None:
            return None
        sides = zip(tree[1:], self.part(tree, rows), strict=True)
        tree = (tree[0], *(self.by_errors(child, own, growing, judging) for child, own in sides))
        return None if errors(None) <= errors(tree) else tree

    def pessimistically(self, tree, rows, weights):
        def estimate(tree):
            return sum(upper_errors(self.counts(group, weights)) for group in self.groups(tree, rows))

        if tree is None:
            return None
        left, right = self.part(tree, rows)
        tree = (
            tree[0],
            self.pessimistically(tree[1], left, weights),
            self.pessimistically(tree[2], right, weights),
        )
        heavier = tree[2] if weights[right].sum() > weights[left].sum() else tree[1]
        if estimate(None) <= min(estimate(tree), estimate(heavier)) + 0.1:
            return None
        return (
            self.pessimistically(heavier, rows, weights)
            if estimate(heavier) <= estimate(tree) + 0.1
            else tree
        )


def upper_errors(counts):
    n, z = counts.sum(), 0.6744897501960817
    if counts.max() == n:
        return n * (1 - 0.25 ** (1 / n))
    f = (n - counts.max() + 0.5) / n
    return n * (f + z * z / 2 / n + z * np.sqrt(f / n - f * f / n + z * z / 4 / n / n)) / (1 + z * z / n)


def bayes_errors(codes, labels, folds, n_categories):
    """Refit for each fold on cuts from all rows. `n_categories` is 0 for a number, and code 0 is a gap."""
    scores, classes = np.zeros((len(labels), labels.max() + 1)), np.unique(labels)
    steps = []
    for column, n_values in zip(codes.T, n_categories, strict=True):
        values = np.where(column == 0, np.nan, column.astype(float))
        if not n_values:
            cuts = mdl_cuts(values, labels, labels.max() + 1, better_encoding=False)
            values, n_values = np.where(column == 0, np.nan, np.searchsorted(cuts, values)), len(cuts) + 1
        if len(set(values[column > 0])) > 1:
            steps.append((values, n_values))
    for row in range(len(labels)):
        for label in classes:
            own = (folds != folds[row]) & (labels == label)
            scores[row, label] = np.log(own.sum() + 1) + sum(
                np.log((np.sum(values[own] == values[row]) + 1) / (np.sum(values[own] >= 0) + n_values))
                for values, n_values in steps
                if values[row] >= 0
            )
    return int(np.sum(classes[scores[:, classes].argmax(axis=1)] != labels))
