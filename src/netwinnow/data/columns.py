"""A column that grows batch by batch in compact form, and is typed only once all of it is known."""

from collections import Counter
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from netwinnow.arrays import Array, Ints
from netwinnow.data.cells import NUMBER_GAPS
from netwinnow.data.decimals import WORTH_PACKING, Stored, packed, unpacked
from netwinnow.data.names import tidy
from netwinnow.data.table import number_as_category

Kind = Literal["text", "time"]

_INTEGERS = {1 << (bits - 1): np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)}
_PROBE, _MOST_RECENT = 64, 5000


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
        self._numbers, self._codes = _Numbers(), _Buffer(np.int8(0))
        self._words = pl.Series([""])
        self._recent = pl.Enum([])  # the last of the words

    @property
    def has_numbers(self) -> bool:
        return self._numbers.filled > 0

    @property
    def has_words(self) -> bool:
        return self._codes.filled > 0

    def bytes_per_row(self) -> int:
        return self._numbers.itemsize * self.has_numbers + self._codes.itemsize * self.has_words

    def put(self, start: int, cells: pl.Series, expected: int = 0) -> None:
        """Add cells from row `start` on, with room for `expected` rows in all. Rows that were skipped are empty."""
        self._numbers.expected = self._codes.expected = expected
        self.length = start + len(cells)
        if cells.dtype == pl.String and self.kind != "text" and self._expects_numbers(cells):
            numbers = cells.cast(pl.Float64, strict=False)
            if numbers.null_count() > cells.null_count():
                numbers = cells.str.strip_chars().cast(pl.Float64, strict=False)
                self._put_words(start, cells.set(numbers.is_not_null(), None))
            cells = numbers
        if cells.dtype == pl.String:
            self._put_words(start, cells)
        elif cells.null_count() < len(cells):
            self._numbers.put(start, cells.to_numpy())

    def _expects_numbers(self, cells: pl.Series) -> bool:
        """A guess that only saves room and time, since numbers that are kept as words are still found later."""
        if len(self._words) > _MOST_RECENT or not (self.has_words or self.has_numbers):
            probe = cells.gather_every(1 + len(cells) // _PROBE).str.strip_chars()
            probe = probe.filter(~probe.str.to_lowercase().is_in(list(NUMBER_GAPS)))
            return 2 * probe.cast(pl.Float64, strict=False).count() > len(probe)
        return self.has_numbers

    def _put_words(self, start: int, cells: pl.Series) -> None:
        if cells.null_count() == len(cells):
            return
        codes = cells.cast(self._recent, strict=False)
        if codes.null_count() > cells.null_count():
            # Very many words, such as times, are not looked up again. Each batch then has its own.
            kept = self._recent.categories if len(self._recent.categories) < _MOST_RECENT else self._words[:0]
            # Adding "" makes a copy, as Polars' strings would keep their whole batch alive.
            new = (cells.filter(codes.is_null()) if len(kept) else cells).unique(
                maintain_order=True
            ).drop_nulls() + ""
            self._words.append(new)
            self._recent = pl.Enum(pl.concat([kept, new]))
            codes = cells.cast(self._recent)
        first = len(self._words) - len(self._recent.categories)
        places = codes.to_physical().cast(pl.Int32)
        self._codes.put(
            start, (places.fill_null(-first) if places.has_nulls() else places).to_numpy() + first
        )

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
        self._blank, self._values = blank, np.empty(0, np.int8)
        self.filled = self.expected = 0

    @property
    def itemsize(self) -> int:
        return self._values.itemsize

    def put(self, start: int, values: Array) -> None:
        self.upto(start)
        stop, dtype = start + len(values), self._values.dtype
        if dtype != np.float64:
            dtype = np.promote_types(dtype, narrowest(values))
        if stop > len(self._values) or dtype != self._values.dtype:
            room = len(self._values) if stop <= len(self._values) else max(stop, self.expected, 2 * start)
            grown = np.empty(room, dtype)
            grown[:start] = self._values[:start]
            self._values = grown
        self._values[start:stop], self.filled = values, stop

    def upto(self, length: int) -> Array:
        if not self.filled and length and not self._values.size:
            self._values = np.full(length, self._blank)
        elif self.filled < length and self.filled:
            self.put(self.filled, np.full(length - self.filled, self._blank))
        return self._values[:length]


class _Numbers:
    """A buffer that packs away its rows whenever many of them take eight bytes each."""

    def __init__(self) -> None:
        self._packed: list[Stored] = []
        self._first, self._rest = 0, _Buffer(np.float32("nan"))
        self.expected = 0

    @property
    def filled(self) -> int:
        return self._first + self._rest.filled

    @property
    def itemsize(self) -> int:
        return (self._packed[-1] if self._packed else self._rest).itemsize

    def put(self, start: int, values: Array) -> None:
        self._rest.expected = self.expected - self._first
        self._rest.put(start - self._first, values)
        if self._rest.filled >= WORTH_PACKING and self._rest.itemsize == 8:
            self._packed.append(packed(self._rest.upto(self._rest.filled).copy()))
            self._first, self._rest = self.filled, _Buffer(np.float32("nan"))

    def upto(self, length: int) -> Array:
        rest = self._rest.upto(length - self._first)
        return np.concatenate([*map(unpacked, self._packed), rest]) if self._packed else rest


def narrowest(values: Array) -> np.dtype[np.generic]:
    """The smallest type that holds the values exactly."""
    low, high = values.min(initial=0).item(), values.max(initial=0).item()
    if values.dtype.kind != "f" or (high - low < 2**53 and (values == np.rint(values)).all()):
        fitting = (kind for bound, kind in _INTEGERS.items() if -bound <= low and high < bound)
        return next(fitting, np.dtype(np.float64))
    with np.errstate(over="ignore"):
        exact = np.array_equal(values.astype(np.float32), values, equal_nan=True)
    return np.dtype(np.float32 if exact else np.float64)


def _spell(number: float) -> str:
    return str(number) if isinstance(number, int) else number_as_category(number)
