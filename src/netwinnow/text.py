"""Wording shared by the terminal and the reports."""

import re

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """With control characters spelt out, so that a name from a file cannot steer a terminal or break XML."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def percent(rate: float | None, digits: int = 2) -> str:
    return "n/a" if rate is None else f"{rate:.{digits}%}"


def points(difference: float) -> str:
    """A difference of two rates, in signed percentage points."""
    return f"{round(100 * difference, 2) + 0.0:+.2f}"


def seconds(duration: float) -> str:
    return f"{duration:.1f} s" if duration >= 1 else f"{1000 * duration:.0f} ms"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
