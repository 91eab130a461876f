"""The one error that means "the input is at fault"."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """A file, frame or option that cannot be used. The message names the place and the remedy."""


class InterruptedSearchWarning(UserWarning):
    """Ctrl-C ended a search, whose result is the best subset so far."""


class SearchInterrupt(KeyboardInterrupt):
    """Ctrl-C ended a search within a larger job, which ends too. The message has the best subset so far."""


def listing(names: Iterable[object], limit: int = 50) -> str:
    """Join names for a message, cutting a long list short."""
    words = [str(name) for name in names]
    return ", ".join(words[:limit]) + (f" and {len(words) - limit} more" if len(words) > limit else "")


def choose(kind: str, name: str, choices: Mapping[str, T]) -> T:
    """Look `name` up, or say what is valid."""
    if name in choices:
        return choices[name]
    hint = "".join(f" Did you mean '{match}'?" for match in get_close_matches(str(name), list(choices), n=1))
    raise InputError(f"Unknown {kind} '{name}'.{hint} Choose from: {listing(choices)}.")
