"""Voting feature intervals (Demiröz and Güvenir 1997)."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.special import entr

from netwinnow.arrays import Array, Floats
from netwinnow.binning.mdl import ValueCounts, count_values
from netwinnow.classifiers.base import Classifier, require
from netwinnow.classifiers.blocks import in_blocks
from netwinnow.classifiers.steps import Steps, Term
from netwinnow.data.labels import Labels
from netwinnow.data.table import Schema, Table
from netwinnow.specs import check_flag, check_number

_TRACE = 1e-11  # added to counts, so that no vote is certain and every weight finite


@dataclass(frozen=True, eq=False)
class VoteModel:
    votes: Steps

    def probabilities(self, table: Table, n_jobs: int | None) -> Floats:
        return in_blocks(self._predict, table, len(self.votes.base), n_jobs, rows=12_288)

    def _predict(self, block: Table) -> Floats:
        votes = self.votes.totals(block.matrix())
        return (votes / votes.sum(axis=0)).T

    def check(self, schema: Schema, n_classes: int) -> None:
        self.votes.check(len(schema), n_classes)
        require((self.votes.base > 0).all() and (self.votes.scores >= 0).all(), "the votes")


class VFI(Classifier[VoteModel]):
    """Each feature shares one vote among the classes, by how much of each lies in the value's interval.

    A numeric feature is cut at every class's lowest and highest value. As in Weka, a value on such a
    boundary counts half on each side, and gaps do not vote. A row with no votes gets equal probabilities.
    Unlike in Weka, a column of 0 and 1 votes as two categories: halving would blur the one into the other.

    Args:
        weighted: Whether a vote weighs more the surer it is, as in Weka. False is the paper's plain form.
        bias: The weight is the vote's entropy in bits to the power of `-bias`, and at least 1.
    """

    model_type = VoteModel

    _: KW_ONLY
    weighted: bool = True
    bias: float = 0.6

    def learn(self, table: Table, labels: Labels) -> VoteModel:
        check_flag("weighted", self.weighted)
        check_number("bias", self.bias, 0, 1)
        sizes, terms = labels.counts(), []
        for column, feature in enumerate(table.schema):
            counted = count_values(table.values(column), labels.codes, len(sizes))
            if not len(counted.values):
                continue
            if feature.categories is not None:
                terms.append(Term.of_categories(column, self._votes(counted.counts, sizes)))
            elif np.array_equal(counted.values, (0, 1)):
                terms.append(Term(column, np.array([0.5]), self._votes(counted.counts, sizes)))
            else:
                cuts, counts = _intervals(counted)
                terms.append(Term(column, cuts, self._votes(counts, sizes)))
        return VoteModel(Steps.of(np.full(len(sizes), np.finfo(float).tiny), terms))

    def _votes(self, counts: Array, sizes: Array) -> Floats:
        trace = _TRACE if self.weighted else 0.0
        votes = (counts + trace) / (sizes + trace)
        votes /= np.maximum(votes.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        if self.weighted:
            bits = entr(votes).sum(axis=1, keepdims=True) / np.log(2)
            votes *= np.maximum(1, bits**-self.bias)
        return votes


def _intervals(counted: ValueCounts) -> tuple[Floats, Floats]:
    """Cuts and counts for steps that are, by turns, an open interval and a boundary."""
    present = counted.counts[:, counted.counts.any(axis=0)] > 0
    places = np.union1d(present.argmax(axis=0), len(present) - 1 - present[::-1].argmax(axis=0))
    below_middle = np.cumsum(counted.counts, axis=0)[places] - counted.counts[places] / 2
    between = np.diff(below_middle, axis=0, prepend=0, append=counted.counts.sum(axis=0, keepdims=True))
    counts = np.repeat(between, 2, axis=0)[:-1]
    counts[1::2] = (between[:-1] + between[1:]) / 2
    boundaries = counted.values[places]
    with np.errstate(over="ignore", under="ignore"):
        return np.column_stack([np.nextafter(boundaries, -np.inf), boundaries]).ravel(), counts
