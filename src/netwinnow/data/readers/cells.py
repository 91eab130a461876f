"""From cells of text to the narrowest column that loses nothing."""

import polars as pl


def typed(cells: pl.Series) -> pl.Series:
    """Numbers if every cell is one, else categories."""
    numbers = cells.cast(pl.Float64, strict=False)
    return narrowed(numbers) if numbers.null_count() == cells.null_count() else cells.cast(pl.Categorical)


def narrowed(numbers: pl.Series) -> pl.Series:
    for narrow in (numbers.cast(pl.Int64, strict=False).shrink_dtype(), numbers.cast(pl.Float32)):
        if narrow.cast(pl.Float64).equals(numbers):
            return narrow
    return numbers
