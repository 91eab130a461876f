"""Weka's attribute-relation file format."""

import re

import polars as pl

from netwinnow.data.readers.cells import typed
from netwinnow.errors import InputError

_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+(\S)""", re.IGNORECASE | re.MULTILINE)
_DATA = re.compile(rb"^\s*@data\s*$", re.IGNORECASE | re.MULTILINE)


def read_arff(content: bytes) -> pl.DataFrame:
    start = _DATA.search(content)
    if not start:
        raise InputError("it has no @data line")
    nominal = {
        name.strip("'\""): kind == "{" for name, kind in _ATTRIBUTE.findall(content[: start.start()].decode())
    }
    cells = pl.read_csv(
        content[start.end() :].strip(),
        has_header=False,
        new_columns=list(nominal),
        infer_schema=False,
        quote_char="'",
        comment_prefix="%",
        null_values="?",
    )
    return pl.DataFrame([c.cast(pl.Categorical) if nominal[c.name] else typed(c) for c in cells.rechunk()])
