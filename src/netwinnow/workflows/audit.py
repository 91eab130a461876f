"""What was read, and what was left out."""

from dataclasses import dataclass

from netwinnow.data.dataset import Dataset


@dataclass(frozen=True)
class Audit:
    rows: int
    label: str
    target: str
    layout: str | None
    classes: dict[str, int]
    features: list[str]
    excluded: dict[str, str]


def audit(data: Dataset) -> Audit:
    return Audit(
        len(data), data.label, data.target, data.origin.layout, data.classes, data.X.columns, data.excluded
    )
