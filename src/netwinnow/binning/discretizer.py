"""MDL cuts that are learnt once and applied to later rows."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import narwhals.stable.v2 as narwhals
import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from netwinnow.arrays import Array, Floats
from netwinnow.binning.mdl import mdl_cuts
from netwinnow.data.inputs import TableEstimator, column_names
from netwinnow.data.labels import Labels
from netwinnow.data.table import Feature, Schema, Table, locate
from netwinnow.errors import choose
from netwinnow.threads import thread_map


@dataclass(frozen=True, eq=False)
class Intervals:
    """Each column's rising cuts; none for a column of categories. A value equal to a cut goes below it."""

    cuts: tuple[Floats, ...]

    @classmethod
    def of(
        cls, table: Table, labels: Labels, better_encoding: bool = True, n_jobs: int | None = None
    ) -> "Intervals":
        def cut(column: int) -> Floats:
            if table.schema[column].categories is not None:
                return np.empty(0)
            return mdl_cuts(table.values(column), labels.codes, len(labels.names), better_encoding)

        return cls(tuple(thread_map(cut, range(len(table.schema)), n_jobs)))

    def apply(self, table: Table) -> Table:
        """Every numeric column as categories such as `(0.5, 13.5]`. Gaps stay gaps."""
        return Table.from_columns(self._apply(table, column) for column in range(len(table.schema)))

    def check(self, schema: Schema) -> None:
        if len(self.cuts) != len(schema) or not all(
            c.ndim == 1 and (c[:-1] < c[1:]).all() for c in self.cuts
        ):
            raise ValueError("the intervals do not fit the features")

    def _apply(self, table: Table, column: int) -> tuple[Feature, Array]:
        feature, cuts = table.schema[column], self.cuts[column]
        if feature.categories is not None:
            return feature, table.stored(column)
        values = table.values(column)
        codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values))
        names = _interval_names(cuts)
        return Feature(feature.name, names), codes.astype(np.min_scalar_type(-len(names) - 1))


def _interval_names(cuts: Floats) -> tuple[str, ...]:
    """Rounded, unless two cuts would then look alike. Stored models know their bins by these names."""
    ends = [f"{cut:.12g}" for cut in cuts]
    ends = ends if len(set(ends)) == len(ends) else list(map(repr, cuts.tolist()))
    return tuple(f"({low}, {high}]" for low, high in pairwise(["-inf", *ends, "inf"]))


class MDLDiscretizer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Fayyad and Irani's (1993) discretisation. Text columns and gaps pass through.

    Args:
        better_encoding: Charge a cut for the choice among distinct values, as Weka's attribute evaluators
            do. Weka's plain filter charges for a choice among the rows, and so cuts less.
        encode: "ordinal" numbers the bins from 0; "interval" names them as text, which makes categories.

    Attributes:
        cuts_: Each column's rising cuts. A value equal to a cut goes to the lower bin.
    """

    def __init__(
        self, better_encoding: bool = True, *, encode: str = "ordinal", n_jobs: int | None = None
    ) -> None:
        self.better_encoding = better_encoding
        self.encode = encode
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        choose("encoding", self.encode, dict.fromkeys(("ordinal", "interval")))
        self.cuts_ = Intervals.of(*self._training_data(X, y), self.better_encoding, self.n_jobs).cuts
        return self

    def transform(self, X: Any) -> Any:
        """The training columns, in the kind of table that `X` is."""
        table = self._later_data(X)
        binned = Intervals(self.cuts_).apply(table)
        numeric = [column for column, feature in enumerate(self.schema_) if feature.categories is None]
        frame = narwhals.from_native(X, eager_only=True, pass_through=True)
        if not isinstance(frame, narwhals.DataFrame):
            all_numbers = len(numeric) == len(self.schema_) and self.encode == "ordinal"
            array = np.empty((len(table), len(numeric))) if all_numbers else np.array(X, object)
            for column in numeric:
                array[:, column] = self._encoded(binned, column)
            return array
        if (names := column_names(X)) is not None and hasattr(self, "feature_names_in_"):
            frame = frame[:, locate(names, self.schema_)]
        return frame.with_columns(
            narwhals.new_series(
                frame.columns[column], self._encoded(binned, column), backend=frame.implementation
            )
            for column in numeric
        ).to_native()

    def _encoded(self, binned: Table, column: int) -> Any:
        if self.encode == "ordinal":
            return binned.values(column)
        return np.array([*(binned.schema[column].categories or ()), None])[binned.stored(column)].tolist()
