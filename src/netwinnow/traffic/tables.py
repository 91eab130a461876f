"""Tables whose columns get their types only later: from a model's schema, or from what a rule means."""

from collections.abc import Callable

import polars as pl

from netwinnow.data.columns import Column
from netwinnow.data.gathering import Source, gather


def as_written(source: Source, note: Callable[[str], None] = lambda _: None) -> pl.DataFrame:
    """A column that has any word stays text. Guessing that it holds numbers would turn its words into gaps."""
    table = gather(source)
    for text in table.notes:
        note(text)
    return pl.DataFrame([_cells(column) for column in table.columns.values()])


def _cells(column: Column) -> pl.Series:
    if not column.has_words:
        return pl.Series(column.name, column.numbers())
    codes, words = column.spelled()
    return pl.Series(column.name, [word or None for word in words], pl.String).gather(codes)
