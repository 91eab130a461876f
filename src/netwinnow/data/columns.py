"""A column that grows batch by batch in compact form, and is typed only once all of it is known."""

from collections import Counter
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from netwinnow.arrays import Array, Ints
from netwinnow.data.names import tidy
from netwinnow.data.table import number_as_category

Kind = Literal["text", "time"]

_INTEGERS = tuple(np.iinfo(kind) for kind in (np.int8, np.int16, np.int32, np.int64))
_PROBE = 64


class Coded(NamedTuple):
    """Each row's position among `words`, which may repeat. An empty cell is the word ""."""

    codes: Array
    words: list[str]

    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.words))

    def tally(self) -> Counter[str]:
        """The rows of each word that has any."""
        tally = Counter[str]()
        for word, rows in zip(self.words, self.counts().tolist(), strict=True):
            tally[word] += rows
        return +tally


class Column:
    """Each cell is a number or, where its code is not 0, a word. A NaN with the code 0 is an empty cell.

    Attributes:
        kind: What the file's format declares the column to be, if anything.
    """

    def __init__(self, name: str, kind: Kind | None = None) -> None:
        self.name, self.kind, self.length = name, kind, 0
        self._numbers, self._codes = _Buffer(np.float32("nan")), _Buffer(np.int8(0))
        self._words = pl.Series([""])

    @property
    def has_numbers(self) -> bool:
        return self._numbers.filled > 0

    @property
    def has_words(self) -> bool:
        return self._codes.filled > 0

    def put(self, start: int, cells: pl.Series) -> None:
        """Add cells from row `start` on. Rows that were skipped are empty."""
        self.length = start + len(cells)
        if cells.dtype == pl.String and self.kind != "text" and _mostly_numbers(cells):
            numbers = cells.cast(pl.Float64, strict=False)
            if numbers.null_count() > cells.null_count():
                numbers = cells.str.strip_chars().cast(pl.Float64, strict=False)
                self._put_words(start, cells.set(numbers.is_not_null(), None))
            cells = numbers
        if cells.dtype == pl.String:
            self._put_words(start, cells)
        elif cells.null_count() < len(cells):
            for chunk in cells.get_chunks() if len(cells) > 4096 * cells.n_chunks() else [cells]:
                self._numbers.put(start, chunk.to_numpy())
                start += len(chunk)

    def _put_words(self, start: int, cells: pl.Series) -> None:
        if cells.null_count() == len(cells):
            return
        words = cells.unique(maintain_order=True).drop_nulls()
        codes = cells.cast(pl.Enum(words)).to_physical().cast(pl.Int32) + len(self._words)
        self._codes.put(start, codes.fill_null(0).to_numpy())
        # A copy, as Polars' strings would keep their whole batch alive.
        self._words.append(words + "")

    def numbers(self) -> Array:
        """The cells that are plain numbers, and NaN for the others."""
        return self._numbers.upto(self.length)

    def raw_words(self) -> tuple[Array, pl.Series]:
        """Each row's position among the words as the file has them. Position 0 is for all other cells."""
        return self._codes.upto(self.length), self._words

    def words(self) -> Coded:
        codes, words = self.raw_words()
        return Coded(codes, [tidy(word) for word in words.to_list()])

    def spelled(self) -> Coded:
        """Every cell as a word, numbers too."""
        codes, words = self.words()
        if not self.has_numbers:
            return Coded(codes, words)
        numbers = self.numbers()
        distinct = np.sort(pl.Series(numbers).unique().to_numpy())
        spellings = ["" if number != number else _spell(number) for number in distinct.tolist()]
        places = np.searchsorted(distinct, numbers) + len(words)
        return Coded(np.where(codes > 0, codes, places), words + spellings)

    def take(self, rows: Array) -> "Column":
        """A copy with only these rows, and only their words."""
        taken = Column(self.name, self.kind)
        taken.length = len(rows)
        if self.has_numbers:
            taken._numbers.put(0, self.numbers()[rows])
        if self.has_words:
            codes = self.raw_words()[0][rows]
            used = np.union1d(pl.Series(codes).unique().to_numpy(), [0])
            taken._words = self._words.gather(used)
            if len(used) > 1:
                taken._codes.put(0, np.searchsorted(used, codes))
        return taken


class _Buffer:
    """An array that grows in length, and in width of type. Room that is not yet written costs no memory."""

    def __init__(self, blank: np.generic) -> None:
        self._blank, self._values, self.filled = blank, np.empty(0, np.int8), 0

    def put(self, start: int, values: Array) -> None:
        self.upto(start)
        stop, dtype = start + len(values), self._values.dtype
        if dtype != np.float64:
            dtype = np.promote_types(dtype, narrowest(values))
        if stop > len(self._values) or dtype != self._values.dtype:
            grown = np.empty(max(len(self._values), 4 * stop if start else stop), dtype)
            grown[:start] = self._values[:start]
            self._values = grown
        self._values[start:stop], self.filled = values, stop

    def upto(self, length: int) -> Array:
        if not self.filled and length and not self._values.size:
            self._values = np.full(length, self._blank)
        elif self.filled < length and self.filled:
            self.put(self.filled, np.full(length - self.filled, self._blank))
        return self._values[:length]


def narrowest(values: Array) -> np.dtype[np.generic]:
    """The smallest type that holds the values exactly."""
    low, high = values.min(initial=0).item(), values.max(initial=0).item()
    if values.dtype.kind != "f" or (high - low < 2**53 and (values == np.rint(values)).all()):
        fitting = (np.dtype(kind.dtype) for kind in _INTEGERS if kind.min <= low and high <= kind.max)
        return next(fitting, np.dtype(np.float64))
    with np.errstate(over="ignore"):
        exact = np.array_equal(values.astype(np.float32), values, equal_nan=True)
    return np.dtype(np.float32 if exact else np.float64)


def _mostly_numbers(cells: pl.Series) -> bool:
    probe = cells.gather_every(1 + len(cells) // _PROBE).str.strip_chars()
    return 8 * probe.cast(pl.Float64, strict=False).count() > probe.count()


def _spell(number: float) -> str:
    return str(number) if isinstance(number, int) else number_as_category(number)
