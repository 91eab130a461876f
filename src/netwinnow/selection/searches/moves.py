"""Random subsets and random changes to them, as `masks[subset, feature]`. All obey the constraints."""

import numpy as np
from numpy.random import Generator

from netwinnow.arrays import Bools, Ints
from netwinnow.selection.constraints import Constraints, pick


def random_subsets(limits: Constraints, count: int, largest: int | None, rng: Generator) -> Bools:
    """Of sizes drawn evenly from 1 to `largest`, or to the cap."""
    sizes = rng.integers(1, min(largest or limits.max_size, limits.max_size), count, endpoint=True)
    return limits.repair(pick(np.tile(limits.allowed, (count, 1)), sizes, rng), rng)


def mutate(limits: Constraints, masks: Bools, rate: float | None, rng: Generator) -> Bools:
    """Flip each bit at `rate`. With None, make one change on average; see `change`."""
    if rate is None:
        return change(limits, masks, rng.poisson(1, len(masks)), rng)
    return limits.repair(masks ^ (rng.random(masks.shape) < rate), rng)


def change(limits: Constraints, masks: Bools, counts: Ints, rng: Generator) -> Bools:
    """Flip `counts` bits of each mask, each as likely to drop a feature as to add one.

    Flipping any bit with equal chance would almost always add to a small subset of a wide table.
    """
    drops = rng.binomial(counts, 0.5)
    dropped = pick(masks & ~limits.forced, drops, rng)
    return limits.repair(masks & ~dropped | pick(~masks & limits.allowed, counts - drops, rng), rng)
