"""Known data sets, described in layouts.toml."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Layout:
    name: str
    columns: tuple[str, ...]
    excluded: dict[str, str]
    category_of: dict[str, str]


@cache
def layouts() -> dict[str, Layout]:
    known: dict[str, Layout] = {}
    for name, entry in tomllib.loads(files(__package__).joinpath("layouts.toml").read_text("utf-8")).items():
        base = known.get(entry.get("extends"), Layout("", (), {}, {}))
        categories = {
            label: group for group, labels in entry.get("categories", {}).items() for label in labels
        }
        columns = (*base.columns, *entry["columns"])
        known[name] = Layout(
            name, columns, base.excluded | entry.get("excluded", {}), base.category_of | categories
        )
    return known


def headerless_layout(first_row: list[str]) -> Layout | None:
    """The layout of a file whose first row holds values, not names."""
    if not first_row[0].strip().isdigit():
        return None
    return next((layout for layout in layouts().values() if len(layout.columns) == len(first_row)), None)


def named_layout(names: list[str]) -> Layout | None:
    """The layout that shares most names with the table, if that is most of the table's names."""
    best = max(layouts().values(), key=lambda layout: len(set(layout.columns) & set(names)))
    return best if 2 * len(set(best.columns) & set(names)) > len(names) else None
