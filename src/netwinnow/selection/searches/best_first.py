"""Best-first search, forward, as in Weka."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from netwinnow.selection.evaluator import Evaluator
from netwinnow.selection.searches.base import Search
from netwinnow.specs import check_count

_LEAST_GAIN = 1e-5


@dataclass(frozen=True)
class BestFirst(Search):
    """Extend the best subset in the queue by each feature in turn. A tie goes behind earlier entries.

    Args:
        patience: Extensions in a row that may bring no gain; also the length of the queue.
    """

    patience: int = 5

    def __post_init__(self) -> None:
        check_count("patience", self.patience)

    def run(self, evaluator: Evaluator, rng: Generator) -> None:
        limits = evaluator.constraints
        best = evaluator.evaluate(limits.forced[None])[0] if limits.forced.any() else -np.inf
        queue, stale = [(best, limits.forced)] * bool(limits.forced.sum() < limits.max_size), 0
        while queue and stale < self.patience:
            _, subset = queue.pop(0)
            larger = subset | (np.arange(len(subset)) == np.flatnonzero(limits.allowed & ~subset)[:, None])
            fitness = evaluator.evaluate(larger).tolist()
            stale += 1
            for value in fitness:
                if value > best + _LEAST_GAIN:
                    best, stale = value, 0
            if subset.sum() + 1 < limits.max_size:
                queue += zip(fitness, larger, strict=True)
                queue = sorted(queue, key=lambda entry: -entry[0])[: self.patience]
