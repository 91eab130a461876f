"""Large tables of mostly distinct rows, since copies merge away and would prove nothing."""

import numpy as np
import polars as pl

import netwinnow as nw
from benchmarks.harness import DATA

_BATCH = 250_000


def write_blurred(path, base, rows, seed=0):
    """Rows drawn from `base`, a frame whose last column is the label, with every number blurred by some 5%."""
    rng = np.random.default_rng(seed)

    def blurred(column):
        if not column.dtype.is_numeric():
            return column
        values = np.nan_to_num(column.cast(pl.Float64).to_numpy(), posinf=0) * rng.lognormal(
            0, 0.05, len(column)
        )
        return pl.Series(
            column.name, values.round(2) if column.dtype.is_float() else values.round().astype(np.int64)
        )

    with path.open("wb") as file:
        for start in range(0, rows, _BATCH):
            drawn = base[rng.integers(0, base.height, min(_BATCH, rows - start))]
            pl.DataFrame([blurred(column) for column in drawn]).write_csv(file, include_header=start == 0)
    return path


def kdd_like(path, rows):
    data = nw.read(DATA / "nsl-kdd/KDDTrain+.txt")
    return write_blurred(path, data.X.with_columns(label=data.family), rows)


def cic_like(path, rows):
    data = nw.read(DATA / "cic/cic_ids2017_multiclass.csv.gz")
    extra = {f"Spare {i}": data.X[:, i + 1].shuffle(i) for i in range(80 - data.X.width)}
    return write_blurred(path, data.X.with_columns(**extra, Label=data.family), rows)
