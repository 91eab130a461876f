"""Naive Bayes for mixed columns, with John and Langley's (1995) kernel estimates as an option."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from netwinnow.arrays import Array, Floats
from netwinnow.binning.mdl import count_values
from netwinnow.classifiers.base import Classifier
from netwinnow.classifiers.blocks import as_matrix, in_blocks
from netwinnow.classifiers.densities import Densities, Density
from netwinnow.classifiers.steps import Steps, Term
from netwinnow.data.labels import Labels
from netwinnow.data.table import Schema, Table
from netwinnow.errors import choose

FORMS = ("normal", "kernel", "discretized")


@dataclass(frozen=True, eq=False)
class BayesModel:
    """Log probabilities: the priors and the counted features in `counted`, the other numbers in `curves`."""

    counted: Steps
    curves: Densities

    def probabilities(self, table: Table, n_jobs: int | None) -> Floats:
        return in_blocks(self._predict, table, len(self.counted.base), n_jobs, rows=12_288)

    def _predict(self, block: Table) -> Floats:
        values = as_matrix(block)
        totals = self.counted.totals(values)
        self.curves.add_to(totals, values)
        return softmax(totals, axis=0).T

    def check(self, schema: Schema, n_classes: int) -> None:
        self.counted.check(len(schema), n_classes)
        self.curves.check(len(schema), n_classes)


class NaiveBayes(Classifier[BayesModel]):
    """Every count starts at one, and a gap is skipped, as in Weka.

    Args:
        form: How a number is modelled within a class: by one "normal" curve, by a "kernel" estimate, or
            "discretized" into MDL bins. For the curves an infinity counts as the furthest finite value.
    """

    model_type = BayesModel

    form: str = "normal"

    def learn(self, table: Table, labels: Labels) -> BayesModel:
        choose("form", self.form, dict.fromkeys(FORMS))
        n_classes, terms, densities = len(labels.names), [], []
        for column, feature in enumerate(table.schema):
            counted, _ = count_values(table.values(column), labels.codes, n_classes)
            if len(counted.values) < 2:
                continue
            if feature.categories is not None:
                terms.append(Term.of_categories(column, log_shares(counted.counts)))
            elif self.form == "discretized":
                places = counted.places(better_encoding=False)
                counts = np.add.reduceat(counted.counts, np.r_[0, places])
                terms.append(Term(column, counted.cuts_at(places), log_shares(counts)))
            elif density := Density.fit(column, counted, kernel=self.form == "kernel"):
                densities.append(density)
        return BayesModel(Steps.of(log_shares(labels.counts()), terms), Densities.of(densities, n_classes))


def log_shares(counts: Array) -> Floats:
    """Of each entry in its column, with Laplace's correction."""
    return np.log((counts + 1) / (counts.sum(axis=0) + len(counts)))
