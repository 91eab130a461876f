"""Forward selection with swaps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from netwinnow.arrays import Bools
from netwinnow.selection.evaluator import Evaluator
from netwinnow.selection.searches.base import Search, check_settings
from netwinnow.threads import thread_map


@dataclass(frozen=True)
class Forward(Search):
    """Add the best feature, and swap features while that helps; see `forward_sizes`.

    Args:
        patience: Sizes in a row that may bring no gain.
        swaps: The most passes of swaps at each size; None for plain forward selection.
    """

    patience: int = 3
    swaps: int | None = 3

    def __post_init__(self) -> None:
        check_settings(self)

    def run(self, evaluator: Evaluator, rng: Generator) -> None:
        for size in forward_sizes(evaluator, passes=self.swaps or 0):
            if size - evaluator.best()[1].sum() >= self.patience:
                return


def forward_sizes(
    evaluator: Evaluator, additions: int = 12, replacements: int = 4, swappable: int = 6, passes: int = 3
) -> Iterator[int]:
    """Add the best feature, swap features while that helps, yield the size reached, and repeat.

    The subsets are in `evaluator.best_by_size`. Where the objective can guess what a feature promises,
    only the most promising are scored, so the work hardly grows with the number of columns. On a tie the
    more promising feature wins, and then the earlier one.

    Args:
        additions: Features tried for each new place.
        replacements: Features tried in the place of each member.
        swappable: How many members, those missed least, may be replaced in one pass.
        passes: The most passes of swaps at each size; one, once there are more members than `swappable`.
    """
    forced, max_size = evaluator.constraints.forced, evaluator.constraints.max_size
    subset = forced
    if forced.any():
        evaluator.evaluate(forced[None])
        yield int(forced.sum())
    for size in range(int(forced.sum()) + 1, max_size + 1):
        evaluator.evaluate(_extensions(evaluator, subset, subset, additions))
        free = size - int(forced.sum())
        for _ in range(0 if free == 1 else passes if free <= swappable else min(passes, 1)):
            score, subset = evaluator.best_by_size[size]
            evaluator.evaluate(_swaps(evaluator, subset, swappable, replacements))
            if evaluator.best_by_size[size][0] == score:
                break
        subset = evaluator.best_by_size[size][1]
        yield size


def _swaps(evaluator: Evaluator, subset: Bools, swappable: int, replacements: int) -> Bools:
    members = np.flatnonzero(subset & ~evaluator.constraints.forced)
    without_one = subset & (np.arange(len(subset)) != members[:, None])
    missed_least = np.argsort(-evaluator.evaluate(without_one), kind="stable")[:swappable]

    def refill(base: Bools) -> Bools:
        return _extensions(evaluator, base, subset, replacements)

    return np.concatenate(thread_map(refill, list(without_one[missed_least]), evaluator.n_jobs))


def _extensions(evaluator: Evaluator, base: Bools, taken: Bools, count: int) -> Bools:
    """`base` plus each of the `count` most promising features that are not `taken`."""
    candidates = np.flatnonzero(evaluator.constraints.allowed & ~taken)
    if len(candidates) > count and (promise := evaluator.objective.promise(np.flatnonzero(base))) is not None:
        candidates = candidates[np.argsort(-promise[candidates], kind="stable")[:count]]
    return base | (np.arange(len(base)) == candidates[:, None])
