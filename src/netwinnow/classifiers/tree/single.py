"""One tree that keeps its counts, so that it can be read as well as used."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.utils.validation import check_is_fitted

from netwinnow.arrays import Floats, Int32s
from netwinnow.binning.fine import MISSING, Bins
from netwinnow.classifiers.base import Classifier, require, within
from netwinnow.classifiers.blocks import in_blocks
from netwinnow.classifiers.tree.nodes import FIRST_SET, LEAF, MISSING_RIGHT, Nodes, Tree, find_leaves
from netwinnow.classifiers.tree.predictor import Voters
from netwinnow.classifiers.wording import categories_text, cut_text, verdict_text
from netwinnow.data.table import Feature, Schema, Table
from netwinnow.text import printable


@dataclass(frozen=True, eq=False)
class CountedTree:
    bins: Bins
    tree: Tree

    def leaves(self, table: Table) -> Int32s:
        return find_leaves(self.tree.nodes, self.bins.apply(table))

    def probabilities(self, table: Table, n_jobs: int | None) -> Floats:
        shares = self.tree.counts / self.tree.counts.sum(axis=1, keepdims=True)
        return in_blocks(
            lambda block: shares[self.leaves(block)], table, shares.shape[1], n_jobs, rows=12_288
        )

    def check(self, schema: Schema, n_classes: int) -> None:
        self.bins.check(schema)
        (feature, rule, child, _), counts = self.tree
        require(
            feature.shape == rule.shape == child.shape == (feature.size,)
            and counts.shape == (feature.size, n_classes)
            and within(counts, 2**31 - 1)
            and counts.any(axis=1).all(),
            "the tree's counts",
        )
        Voters.of_tree(self.tree).check(len(schema), n_classes)
        one_parent_each = np.array_equal(np.sort(child[feature != LEAF]), np.arange(1, len(feature), 2))
        require(one_parent_each, "the tree's branches")

    def as_text(self, schema: Schema, leaf_text: Callable[[int], str]) -> str:
        """A line for each branch, indented by its depth."""
        nodes, lines, waiting = self.tree.nodes, [], [(0, -1, "always")]
        while waiting:
            node, depth, test = waiting.pop()
            if (column := nodes.feature[node]) == LEAF:
                lines.append(f"{'|   ' * depth}{test}: {leaf_text(node)}")
                continue
            if node:
                lines.append("|   " * depth + test)
            left, right = _branch_texts(nodes, node, schema[column], self.bins.cuts[column])
            waiting += [(nodes.child[node] + 1, depth + 1, right), (nodes.child[node], depth + 1, left)]
        return "\n".join(printable(line).replace("\n", "\\n") for line in lines)


class SingleTree(Classifier):
    model_type = CountedTree
    model_: CountedTree

    def describe(self) -> str:
        """The tree as text. Each leaf shows its class, its training rows and how many of them it gets wrong."""
        check_is_fitted(self)
        counts = self.model_.tree.counts
        return self.model_.as_text(self.schema_, lambda leaf: verdict_text(counts[leaf], self.classes_))


def _branch_texts(nodes: Nodes, node: int, feature: Feature, cuts: Floats) -> tuple[str, str]:
    name, rule = feature.name, int(nodes.rule[node])
    if rule >= FIRST_SET:
        # The side without gaps is named, so that "not" rightly covers gaps and new categories.
        goes_right = np.unpackbits(nodes.sets[rule - FIRST_SET], bitorder="little")
        named = np.flatnonzero(goes_right != goes_right[MISSING])
        texts = categories_text(feature, named), categories_text(feature, named, negated=True)
        return texts[::-1] if not goes_right[MISSING] else texts
    gaps_right, last_left = divmod(rule, MISSING_RIGHT)
    if not 0 < last_left <= len(cuts):
        texts = f"{name} is missing", f"{name} is known"
        return texts[::-1] if gaps_right else texts
    left, right = (f"{name} {sign} {cut_text(cuts[last_left - 1])}" for sign in ("<=", ">"))
    return (left, f"{right} or missing") if gaps_right else (f"{left} or missing", right)
