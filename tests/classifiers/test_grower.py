import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from netwinnow.binning.patterns import Patterns
from netwinnow.classifiers.tree.grower import Grower, Growth
from netwinnow.classifiers.tree.nodes import LEAF, find_leaves
from tests.naive import trees as naive


def random_patterns(seed, n_classes, categorical, n_bins=(6, 256, 40, 3), n_rows=120):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, n_bins, (n_rows, len(n_bins))).astype(np.uint8)
    labels = np.where(rng.random(n_rows) < 0.3, rng.integers(0, n_classes, n_rows), codes[:, 0] % n_classes)
    kinds = np.array([categorical] + [False] * (len(n_bins) - 1))
    patterns = Patterns(codes, labels.astype(np.uint16), np.array(n_bins, np.int32), kinds)
    return patterns, rng.integers(0, 4, n_rows).astype(np.int32)


def rows_by_node(tree, patterns, weights):
    reached = {}
    for row in np.flatnonzero(weights):
        for node in naive.path_of(tree.nodes, patterns.codes[row]):
            reached.setdefault(node, []).append(row)
    return reached


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("n_classes", "categorical", "min_leaf"), [(2, True, 1), (5, False, 1), (2, False, 4), (3, False, 4)]
)
def test_every_node_takes_the_best_split_there_is(seed, n_classes, categorical, min_leaf):
    patterns, weights = random_patterns(seed, n_classes, categorical)
    tree = Grower(patterns, n_classes).grow(weights, Growth(min_leaf=min_leaf))
    reached = rows_by_node(tree, patterns, weights)
    assert len(reached) == len(tree.counts) > 5
    for node, rows in reached.items():
        labels, own = patterns.labels[rows], weights[rows]
        assert tree.counts[node].tolist() == np.bincount(labels, own, n_classes).tolist()
        costs = [
            naive.split_cost(left, labels, own)
            for column, kind in zip(patterns.codes[rows].T, patterns.categorical, strict=True)
            for left in naive.all_splits(column, kind)
            if min(own[left].sum(), own[~left].sum()) >= min_leaf
        ]
        if tree.nodes.feature[node] == LEAF:
            assert len(set(labels)) == 1 or not costs
        else:
            left = np.isin(rows, reached[tree.nodes.child[node]])
            assert naive.split_cost(left, labels, own) == pytest.approx(min(costs), abs=1e-5)


@pytest.mark.parametrize("features_per_node", [1, 2])
def test_counts_stay_right_when_features_are_drawn_and_the_grower_is_reused(features_per_node):
    patterns, weights = random_patterns(0, 4, True, n_rows=600)
    grower, growth = Grower(patterns, 4), Growth(features_per_node)
    grower.grow(weights[::-1].copy(), growth, seed=1)
    tree = grower.grow(weights, growth, seed=2)
    assert np.array_equal(tree.counts, Grower(patterns, 4).grow(weights, growth, seed=2).counts)
    for node, rows in rows_by_node(tree, patterns, weights).items():
        assert tree.counts[node].tolist() == np.bincount(patterns.labels[rows], weights[rows], 4).tolist()


@pytest.mark.parametrize("order", "CF")
def test_routing_all_rows_together_equals_walking_each(order):
    patterns, weights = random_patterns(1, 3, True, n_rows=500)
    nodes = Grower(patterns, 3).grow(weights, Growth()).nodes
    codes = np.random.default_rng(0).integers(0, [9, 256, 60, 4], (400, 4)).astype(np.uint8, order=order)
    assert find_leaves(nodes, codes).tolist() == [naive.path_of(nodes, row)[-1] for row in codes]


def test_a_shallow_tree_parts_the_rows_as_scikit_learns_does():
    patterns, weights = random_patterns(2, 3, False, n_rows=3000)
    patterns.codes[patterns.codes == 0] = 1
    ours = find_leaves(Grower(patterns, 3).grow(weights + 1, Growth(max_depth=3)).nodes, patterns.codes)
    peer = DecisionTreeClassifier(criterion="entropy", max_depth=3, random_state=0)
    theirs = peer.fit(patterns.codes, patterns.labels, weights + 1).apply(patterns.codes)
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))
