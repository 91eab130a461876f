"""Comma-separated text."""

import csv

import polars as pl

from netwinnow.data.layouts import headerless_layout
from netwinnow.data.readers.cells import typed
from netwinnow.errors import InputError


def read_delimited(content: bytes) -> pl.DataFrame:
    layout = headerless_layout(next(csv.reader([content.partition(b"\n")[0].decode()])))
    names = list(layout.columns) if layout else None
    cells = pl.read_csv(
        content, has_header=not layout, new_columns=names, infer_schema=False, null_values="?"
    )
    check_row_lengths(cells)
    return pl.DataFrame([typed(column).alias(column.name.strip()) for column in cells.rechunk()])


def check_row_lengths(cells: pl.DataFrame) -> None:
    if cells.height and cells[-1, -1] is None:
        raise InputError(f"row {cells.height} is cut short")
