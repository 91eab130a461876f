"""How trees and rules put their tests and verdicts."""

from collections.abc import Iterable

from netwinnow.arrays import Array
from netwinnow.binning.fine import MAX_BINS
from netwinnow.data.table import Feature
from netwinnow.text import counted, printable


def as_lines(lines: Iterable[str]) -> str:
    """So that no name from a file can forge a line or steer a terminal."""
    return "\n".join(printable(line).replace("\n", "\\n") for line in lines)


def cut_text(cut: float) -> str:
    """To seven digits, but a large count keeps all of its own and the half."""
    return f"{cut:.{min(max(7, len(f'{abs(cut):.0f}') + 1), 16)}g}"


def categories_text(feature: Feature, bins: Iterable[int], negated: bool = False) -> str:
    """The categories in some fine bins. The last bin holds all that are too rare for one of their own."""
    known = feature.categories or ()
    names = sorted(name for code in bins for name in known[code - 1 : code if code < MAX_BINS else None])
    if len(names) == 1:
        return f"{feature.name} {'!=' if negated else '='} {names[0]}"
    return f"{feature.name} {'not in' if negated else 'in'} {{{', '.join(names)}}}"


def verdict_text(counts: Array, classes: Array) -> str:
    wrong = int(counts.sum() - counts.max())
    return f"{classes[counts.argmax()]} ({counted(int(counts.sum()), 'row')}{f', {wrong:,} wrong' if wrong else ''})"
