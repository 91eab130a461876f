"""The one place where subsets get scored."""

import numpy as np

from netwinnow import progress
from netwinnow.arrays import Bools, Floats
from netwinnow.selection.constraints import Constraints
from netwinnow.selection.objectives.base import Objective
from netwinnow.threads import thread_map


class Evaluator:
    """Scores batches of masks on threads, each distinct subset once, and remembers the best of each size.

    Among equal scores the subset that was proposed first stays the best.
    """

    def __init__(self, objective: Objective, constraints: Constraints, n_jobs: int | None = None) -> None:
        self.objective, self.constraints, self.n_jobs = objective, constraints, n_jobs
        self.best_by_size: dict[int, tuple[float, Bools]] = {}
        self._scores: dict[bytes, float] = {}

    @property
    def n_evaluations(self) -> int:
        return len(self._scores)

    def evaluate(self, masks: Bools) -> Floats:
        """The score of each row of `masks`."""
        keys = [packed.tobytes() for packed in np.packbits(masks, axis=1)]
        fresh = {key: mask for key, mask in zip(keys, masks, strict=True) if key not in self._scores}
        scores = thread_map(
            self.objective.score, [np.flatnonzero(mask) for mask in fresh.values()], self.n_jobs
        )
        for (key, mask), score in zip(fresh.items(), scores, strict=True):
            self._scores[key] = score
            size = int(mask.sum())
            if size not in self.best_by_size or score > self.best_by_size[size][0]:
                self.best_by_size[size] = score, mask.copy()
        progress.advance("Subsets scored", self.n_evaluations)
        return np.array([self._scores[key] for key in keys])
