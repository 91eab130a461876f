"""What a search needs from an objective."""

from abc import ABC, abstractmethod

from netwinnow.arrays import Floats, Ints


class Objective(ABC):
    """Scores subsets of columns. Higher is better, and threads may call it at the same time."""

    @abstractmethod
    def score(self, columns: Ints) -> float:
        """The score of a non-empty, rising array of columns."""

    def promise(self, columns: Ints) -> Floats | None:
        """A quick guess at what each column would add to these, or None if scoring is cheap enough."""
        return None
