"""What was read, what was left out, and what could make a score look better than it is."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from netwinnow.arrays import UInt64s
from netwinnow.data.dataset import Dataset
from netwinnow.data.hashing import group_keys
from netwinnow.data.labels import Labels
from netwinnow.data.reading import Source, read, read_like
from netwinnow.data.table import Table
from netwinnow.model.profile import Profile
from netwinnow.workflows.audit_giveaways import Giveaways, find_giveaways

_SHIFT = 0.15
_SAMPLE_CELLS = 2_000_000


@dataclass(frozen=True, kw_only=True)
class TestAudit:
    """How the test rows stand to the training rows.

    Attributes:
        overlap: Test rows that have the same value in every feature as some training row.
        new_classes: Classes or attack families that training lacks, with their rows.
        shifts: For features that are spread differently, the share of rows that would have to move: 0 to 1.
    """

    __test__ = False  # not for pytest

    rows: int
    classes: dict[str, int]
    overlap: int
    new_classes: dict[str, int]
    shifts: dict[str, float]
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Audit:
    """
    Attributes:
        classes: Rows for each value of the label column. `target_classes` has those of the target.
        gaps: Rows without a value, for each feature that has any. `infinities` likewise.
        equal_columns: Groups of features that have the same value in every row.
        duplicate_rows: Rows that repeat an earlier row's features and class.
        conflicting_rows: Rows whose features also occur with another class.
        giveaways: What nearly tells the class on its own.
    """

    rows: int
    label: str
    target: str
    layout: str | None
    classes: dict[str, int]
    target_classes: dict[str, int]
    benign: tuple[str, ...]
    features: list[str]
    categorical: list[str]
    excluded: dict[str, str]
    gaps: dict[str, int]
    infinities: dict[str, int]
    constant_columns: list[str]
    equal_columns: list[list[str]]
    duplicate_rows: int
    conflicting_rows: int
    giveaways: Giveaways
    test: TestAudit | None
    notes: tuple[str, ...]


def audit(data: Dataset | Source, test: Dataset | Source | None = None) -> Audit:
    """Counts are over all rows. Giveaways and shifts are judged on a sample of large data."""
    data = data if isinstance(data, Dataset) else read(data)
    if test is not None and not isinstance(test, Dataset):
        test = read_like(test, data)
    table, hashes = data.table, data.table.row_hashes()
    gaps, infinities, constant = _column_faults(table)
    duplicates, conflicts = _row_faults(hashes, data.labels)
    return Audit(
        rows=len(data),
        label=data.label,
        target=data.target,
        layout=data.origin.layout,
        classes=data.classes,
        target_classes=_tally(data.labels),
        benign=data.normal,
        features=table.names,
        categorical=[feature.name for feature in table.schema if feature.categories is not None],
        excluded=data.excluded,
        gaps=gaps,
        infinities=infinities,
        constant_columns=constant,
        equal_columns=_equal_columns(table, set(constant)),
        duplicate_rows=duplicates,
        conflicting_rows=conflicts,
        giveaways=find_giveaways(data),
        test=None if test is None else _audit_test(data, hashes, test),
        notes=data.notes,
    )


def _tally(labels: Labels) -> dict[str, int]:
    return dict(zip(labels.names.tolist(), labels.counts().tolist(), strict=True))


def _column_faults(table: Table) -> tuple[dict[str, int], dict[str, int], list[str]]:
    gaps, infinities, constant = {}, {}, []
    for place, feature in enumerate(table.schema):
        column, missing = table.stored(place), 0
        if feature.categories is not None:
            missing = int(np.count_nonzero(column < 0))
        elif column.dtype.kind == "f" and not np.isfinite(column).all():
            missing = int(np.count_nonzero(np.isnan(column)))
            if infinite := int(np.count_nonzero(np.isinf(column))):
                infinities[feature.name] = infinite
        if missing:
            gaps[feature.name] = missing
        if missing == len(column) or column.min() == column.max():  # with some gaps, both are NaN
            constant.append(feature.name)
    return gaps, infinities, constant


def _equal_columns(table: Table, constant: set[str]) -> list[list[str]]:
    groups: dict[object, list[list[int]]] = {}
    for place, feature in enumerate(table.schema):
        if feature.name in constant:
            continue
        column = table.stored(place)
        # A sample sorts the columns cheaply; the count of zeros parts those that are nearly all zeros.
        sample = np.nan_to_num(column[:: 1 + len(column) // 1000].astype(np.float64) + 0.0)
        alike = groups.setdefault((feature.categories, sample.tobytes(), np.count_nonzero(column)), [])
        same = (own for own in alike if np.array_equal(table.stored(own[0]), column, equal_nan=True))
        if (group := next(same, None)) is None:
            alike.append([place])
        else:
            group.append(place)
    names = table.names
    return [
        [names[place] for place in group] for alike in groups.values() for group in alike if len(group) > 1
    ]


def _row_faults(hashes: UInt64s, labels: Labels) -> tuple[int, int]:
    _, first_rows, sizes = group_keys(hashes + labels.codes)
    twins = group_keys(hashes[first_rows])
    return len(hashes) - len(first_rows), int(sizes[(twins.sizes > 1)[twins.of_row]].sum())


def _audit_test(data: Dataset, hashes: UInt64s, test: Dataset) -> TestAudit:
    rows = test.table.conform(data.table.schema)
    overlap = pl.Series(rows.row_hashes()).is_in(pl.Series(hashes).implode()).sum()
    # A file with families beside one without has nothing to compare but the target.
    seen, met = (data.labels, test.labels)
    if data.families is not None and test.families is not None:
        seen, met = data.families, test.families
    return TestAudit(
        rows=len(test),
        classes=test.classes,
        overlap=int(overlap),
        new_classes={name: count for name, count in _tally(met).items() if name not in seen.names},
        shifts=_shifts(data.table, rows),
        notes=test.notes,
    )


def _shifts(training: Table, test: Table) -> dict[str, float]:
    size = min(max(_SAMPLE_CELLS // len(training.schema), 2000), 20_000)
    rng = np.random.default_rng(0)
    before, after = (_sample(table, size, rng) for table in (training, test))
    before = before.learn_categories()
    profile = Profile.of(before)
    distances = profile.distances(profile.count(after.conform(before.schema)))
    chance = 2 * np.sqrt(
        1 / len(before) + 1 / len(after)
    )  # what two samples of the same traffic may differ by
    order = np.argsort(-distances, kind="stable").tolist()
    return {
        before.schema[c].name: float(distances[c]) for c in order if distances[c] > max(_SHIFT, chance + 0.05)
    }


def _sample(table: Table, size: int, rng: np.random.Generator) -> Table:
    rows = np.sort(rng.choice(len(table), min(size, len(table)), replace=False))
    return table.gather(rows)
