"""From files to a Dataset."""

import os
from collections.abc import Sequence
from dataclasses import replace

import polars as pl
from xopen import xopen

from netwinnow.data.dataset import Dataset, Origin, Target
from netwinnow.data.labels import ATTACK, BENIGN_NAMES, NORMAL, Labels
from netwinnow.data.layouts import named_layout
from netwinnow.data.readers.arff import read_arff
from netwinnow.data.readers.delimited import read_delimited
from netwinnow.errors import InputError, choose, listing
from netwinnow.files import PathLike

Source = PathLike | Sequence[PathLike] | pl.DataFrame


def read_frame(path: PathLike) -> pl.DataFrame:
    """Every column of a file, typed. It needs no label."""
    try:
        with xopen(path, "rb", threads=0) as file:
            content = file.read()
        return read_arff(content) if content.lstrip()[:1] in (b"@", b"%") else read_delimited(content)
    except (OSError, EOFError, ValueError, IndexError, pl.exceptions.PolarsError) as error:
        raise InputError(f"Cannot read {path}: {str(error).splitlines()[0]}.") from error


def read(
    source: Source,
    *,
    label: str | None = None,
    target: Target | None = None,
    normal: Sequence[str] = (),
    allow: Sequence[str] = (),
) -> Dataset:
    """Read labelled traffic from one file, several, or a frame.

    Args:
        label: The column that holds the classes, if it is not plain.
        target: `binary` (the default where a benign class is known), `category` or `label`.
        normal: The classes that are not attacks, if they are not plain.
        allow: Left-out columns that may be features after all.
    """
    if isinstance(source, pl.DataFrame):
        frame, paths = source, []
    else:
        paths = [source] if isinstance(source, str | os.PathLike) else list(source)
        frame = pl.concat([read_frame(path) for path in paths], how="vertical_relaxed", rechunk=True)
    label = label or next((name for name in frame.columns if name.lower() in ("label", "class")), None)
    if label is None:
        raise InputError(f"Which column is the label? Give --label, one of: {listing(frame.columns)}.")
    choose("label column", label, dict.fromkeys(frame.columns))
    layout = named_layout(frame.columns)
    spelled = Labels.from_series(frame[label])
    types = spelled.rename(lambda name: name.removesuffix("."))
    benign = tuple(
        n for n in types.names.tolist() if (n in normal if normal else n.casefold() in BENIGN_NAMES)
    )
    target = target or ("binary" if benign else "label")
    labels = types
    if target == "binary":
        labels = types.rename(lambda name: NORMAL if name in benign else ATTACK)
    elif target == "category":
        if layout is None:
            raise InputError("The attack categories of this data are not known. Use --target label.")
        labels = types.rename(lambda name: layout.category_of.get(name, name))
    reasons = layout.excluded if layout else {}
    excluded = {name: why for name, why in reasons.items() if name in frame.columns and name not in allow}
    return Dataset(
        X=frame.drop(label, *excluded),
        labels=labels,
        label=label,
        target=target,
        classes=dict(zip(spelled.names.tolist(), spelled.counts().tolist(), strict=True)),
        benign=(NORMAL,) if target == "binary" else benign,
        normal=benign,
        families=types if len(types.names) > len(labels.names) else None,
        origin=Origin(layout.name if layout else None),
        excluded=excluded,
        sources=tuple(map(str, paths)),
    )


def read_like(source: Source, training: Dataset) -> Dataset:
    """Read test data the way that `training` was read: the same features, label and target."""
    data = read(source, target=training.target, normal=training.normal, allow=training.X.columns)
    return replace(data, benign=training.benign)
