"""Gathering the batches of any number of files into one table of compact, still untyped columns."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from netwinnow import progress
from netwinnow.arrays import Array, Bools
from netwinnow.data.columns import Column, Kind
from netwinnow.data.decimals import WORTH_PACKING
from netwinnow.data.limits import check_columns
from netwinnow.data.names import UNNAMED, column_names, match_names
from netwinnow.data.readers.batch import Batch
from netwinnow.data.readers.formats import Member, blaming, is_data_file, open_members
from netwinnow.data.readers.frames import frame_as_batch, is_frame
from netwinnow.errors import InputError, listing
from netwinnow.files import PathLike
from netwinnow.memory import check_memory

Source = PathLike | Sequence[PathLike] | pl.DataFrame | Any  # Any is for a pandas frame


@dataclass(frozen=True)
class Excerpts:
    """A source of named frames, which are read as files of those names would be."""

    frames: Sequence[tuple[str, pl.DataFrame]]


@dataclass
class Part:
    """One file's share of the table: the rows before `stop`, and the columns that it has."""

    name: str
    stop: int
    columns: set[str]
    ends_in_mid_line: bool


@dataclass
class RawTable:
    """
    Attributes:
        columns: By name, as the first file that has each spells it. Those that were skipped are empty.
        label: The column that holds the classes by the format's convention.
        kept: Where rows were dropped, each remaining row's first position.
    """

    sources: tuple[str, ...] = ()
    columns: dict[str, Column] = field(default_factory=dict)
    rows: int = 0
    parts: list[Part] = field(default_factory=list)
    label: str | None = None
    notes: dict[str, None] = field(default_factory=dict)
    kept: Array | None = None

    @property
    def name(self) -> str:
        return listing((part.name for part in self.parts), 3)

    def note(self, text: str) -> None:
        self.notes[text] = None

    def part_of_rows(self) -> Array:
        sizes = np.diff([0, *(part.stop for part in self.parts)])
        parts = np.repeat(np.arange(len(sizes), dtype=np.min_scalar_type(len(sizes))), sizes)
        return parts if self.kept is None else parts[self.kept]

    def place(self, row: int) -> str:
        row = int(row if self.kept is None else self.kept[row])
        part = bisect_right([part.stop for part in self.parts], row)
        return f"data row {row + 1 - (self.parts[part - 1].stop if part else 0):,} of {self.parts[part].name}"

    def keep(self, chosen: Bools) -> None:
        rows = np.flatnonzero(chosen)
        for name, column in self.columns.items():
            self.columns[name] = column.take(rows)
        self.rows, self.kept = len(rows), rows if self.kept is None else self.kept[rows]

    def has_decimal_points(self) -> bool:
        fractional = (
            c.numbers() for c in self.columns.values() if c.has_numbers and c.numbers().dtype.kind == "f"
        )
        return any((np.modf(numbers)[0] > 0).any() for numbers in fractional)


def gather(source: Source, skip: Callable[[str], bool] = lambda _: False) -> RawTable:
    """Read files, folders or a frame. Columns are matched by name, and the cells of `skip` ones are not kept."""
    table, skip = RawTable(), cache(skip)
    for member in _members(source, table):
        start, names = table.rows, set[str]()
        with blaming(member.name):
            for batch in _one_ahead(member.batches):
                names.update(_add(table, batch, start, skip))
                for note in batch.notes:
                    table.note(f"{member.name}: {note}")
                progress.advance("Reading rows", table.rows)
            if not names:
                raise InputError("it is empty")
        if table.rows == start:
            table.note(f"{member.name} has no rows.")
        else:
            table.parts.append(Part(member.name, table.rows, names, member.ends_in_mid_line))
    if not table.rows:
        raise InputError(f"There are no rows of data in {listing(table.sources) or 'the frame'}.")
    for name, column in list(table.columns.items()):
        column.length = table.rows
        if name.startswith(UNNAMED) and not (column.has_numbers or column.has_words or skip(name)):
            del table.columns[name]  # a separator at the end of each line
    return table


def _members(source: Source, table: RawTable) -> Iterator[Member]:
    if is_frame(source):
        yield Member("the frame", map(frame_as_batch, [source]))
        return
    if isinstance(source, Excerpts):
        yield from (Member(name, iter([Batch(frame)])) for name, frame in source.frames)
        return
    table.sources = file_names(source, table.note)
    for name in table.sources:
        yield from open_members(name)


def file_names(source: Source, note: Callable[[str], None]) -> tuple[str, ...]:
    """The files that were given, with each folder replaced by its data files."""
    given: list[Any] = list(source) if isinstance(source, list | tuple | Iterator) else [source]
    if not all(isinstance(path, str | os.PathLike) for path in given):
        raise InputError(f"Cannot read a {type(source).__name__}. Give paths, or a Polars or pandas frame.")
    if not given:
        raise InputError("No files were given.")
    names = tuple(name for path in given for name in _files(os.fspath(path), note))
    if len({Path(name).resolve() for name in names}) < len(names):
        note("A file was given more than once, so its rows count more than once.")
    return names


def _files(name: str, note: Callable[[str], None]) -> list[str]:
    folder = Path(name)
    if not folder.is_dir():
        return [name]
    found = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    if others := [path for path in found if not is_data_file(path)]:
        note(f"In {name}, skipped what is not data: {listing(others, 5)}.")
    if len(others) == len(found):
        raise InputError(f"The folder {name} has no data files.")
    return [str(folder / path) for path in found if is_data_file(path)]


def _one_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Parse the next batch while this one is stored."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch


def _add(table: RawTable, batch: Batch, start: int, skip: Callable[[str], bool]) -> list[str]:
    """Append a batch of the file that began at row `start`, and return the table's names for its columns."""
    series = _without_empty_rows(list(_flattened(batch.frame)))
    given = column_names(cells.name for cells in series)
    known = match_names(given, table.columns)
    names = [known.get(name, name) for name in given]
    for name, cells in zip(names, series, strict=True):
        if name not in table.columns:
            table.columns[name] = Column(name, batch.kinds.get(cells.name) or _kind(cells.dtype))
        if cells.name == batch.label:
            table.label = name
    check_columns(len(table.columns))
    rows = len(series[0]) if series else 0
    expected = start + int(1.1 * (table.rows - start + rows) / (batch.share or 1))
    for name, cells in zip(names, series, strict=True):
        if not skip(name):
            table.columns[name].put(table.rows, _plain(cells), min(expected, 1 << 25))
    table.rows += rows
    if table.rows > 2 * WORTH_PACKING:  # by now it shows how compact the columns are
        to_come = max((table.rows - start) * (1 / (batch.share or 1) - 1), WORTH_PACKING)
        by_row = sum(column.bytes_per_row() for column in table.columns.values())
        check_memory(
            to_come * by_row,
            "reading it",
            "Give fewer files or a sample of the rows, or rank and select on Parquet files with --cluster",
        )
    return names


def _flattened(frame: pl.DataFrame, prefix: str = "") -> Iterator[pl.Series]:
    for cells in frame:
        if cells.dtype == pl.Struct:
            yield from _flattened(cells.struct.unnest(), f"{prefix}{cells.name}.")
        else:
            yield cells.alias(prefix + cells.name) if prefix else cells


def _without_empty_rows(series: list[pl.Series]) -> list[pl.Series]:
    if not series or not all(cells.has_nulls() for cells in series):
        return series
    filled = pl.select(pl.any_horizontal([cells.is_not_null() for cells in series])).to_series()
    return [cells.filter(filled) for cells in series]


def _kind(dtype: pl.DataType) -> Kind | None:
    if isinstance(dtype, pl.Datetime | pl.Date | pl.Time):
        return "time"
    return "text" if isinstance(dtype, pl.Categorical | pl.Enum) else None


def _plain(cells: pl.Series) -> pl.Series:
    """As integers, floats or text. Times and durations become seconds."""
    dtype = cells.dtype
    if isinstance(dtype, pl.Decimal | pl.Int128 | pl.UInt128 | pl.Null | pl.Float16):
        return cells.cast(pl.Float64)
    if dtype.is_numeric() or isinstance(dtype, pl.String):
        return cells
    if isinstance(dtype, pl.Datetime | pl.Date):
        return cells.dt.epoch("us") / 1e6
    if isinstance(dtype, pl.Duration | pl.Time):
        return cells.cast(pl.Duration("ns")).to_physical() / 1e9
    try:
        return cells.cast(pl.List(pl.String)).list.join(",") if dtype.is_nested() else cells.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"column '{cells.name}' holds {dtype}. Drop it, or make it numbers or text"
        ) from None
