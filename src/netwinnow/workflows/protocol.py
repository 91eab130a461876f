"""Which rows train and which are held out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netwinnow.arrays import Array, Int32s
from netwinnow.data.dataset import Dataset
from netwinnow.errors import InputError, choose, listing
from netwinnow.scoring.folds import stratified_folds, time_block_folds
from netwinnow.workflows.settings import Settings, Split


class Fold(NamedTuple):
    train: Array
    held_out: Array


@dataclass(frozen=True, eq=False)
class Protocol:
    """Outer folds. `assignments` gives each row's fold, once for each repeat."""

    split: Split
    assignments: tuple[Int32s, ...]
    description: str
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return sum(int(np.count_nonzero(np.bincount(folds))) for folds in self.assignments)

    def __iter__(self) -> Iterator[Fold]:
        for folds in self.assignments:
            for fold in np.flatnonzero(np.bincount(folds)):
                yield Fold(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))


def plan_folds(data: Dataset, settings: Settings) -> Protocol:
    split = settings.split or ("random" if data.time is None else "time")
    choose("split", split, dict.fromkeys(("random", "time", "file")))
    labels, n_folds = data.labels, settings.folds
    if len(labels.names) < 2:
        raise InputError(f"Every row is of one class ({labels.names[0]}). Check --label and --normal.")
    if split != "random" and settings.repeats > 1:
        raise InputError(f"Folds by {split} are the same every time. Drop --repeats, or add --split random.")
    if split != "file" and n_folds > len(data):
        raise InputError(f"{len(data)} rows cannot fill {n_folds} folds. Lower --folds.")
    if split == "random":
        seeds = np.random.SeedSequence(settings.seed).generate_state(settings.repeats).tolist()
        assignments = tuple(stratified_folds(labels.codes, n_folds, seed) for seed in seeds)
        times = f", {settings.repeats} times" if settings.repeats > 1 else ""
        description = f"{n_folds}-fold cross-validation{times}"
    elif split == "time":
        if data.time is None:
            raise InputError("The rows have no times to split by. Use --split random.")
        assignments = (time_block_folds(labels.codes, data.time, n_folds),)
        description = f"{n_folds}-fold cross-validation in blocks of time"
    else:
        if data.groups is None:
            raise InputError("--split file needs several files. Give more, or use --split random.")
        assignments = (data.groups.codes.astype(np.int32),)
        description = f"leaving each of {len(data.groups.names)} files out in turn"
    for folds in assignments:
        for fold in np.flatnonzero(np.bincount(folds)):
            if np.count_nonzero(np.bincount(labels.codes[folds != fold])) < 2:
                sizes = listing(
                    f"{name} {rows:,}" for name, rows in zip(labels.names, labels.counts(), strict=True)
                )
                raise InputError(
                    f"With one fold held out ({description}), only one class is left to learn from. "
                    f"Rows by class: {sizes}. Add rows of the rare class, or choose another --split."
                )
    rare = labels.names[(labels.counts() < n_folds) & (split != "file")]
    notes = (
        (f"These classes have fewer rows than the {n_folds} folds: {listing(rare)}.",) if len(rare) else ()
    )
    return Protocol(split, assignments, description, notes)
