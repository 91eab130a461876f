"""The one boundary at which estimators take NumPy, pandas and Polars input."""

from numbers import Real
from typing import Any

import narwhals.stable.v2 as narwhals
import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from netwinnow.arrays import Array
from netwinnow.data.labels import Labels
from netwinnow.data.table import Feature, Schema, Table, encode_series, locate, number_as_category
from netwinnow.errors import InputError


class TableEstimator(BaseEstimator):
    """An estimator that learns a schema in `fit`, and holds later input to it.

    Columns are matched by name where both sides have names, and otherwise by position.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _training_data(self, X: Any, y: Any) -> tuple[Table, Labels]:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        table, labels = as_table(X).learn_categories(), as_labels(y)
        if len(table) != len(labels):
            raise InputError(f"X has {len(table):,} rows, but y has {len(labels):,}.")
        if len(labels.names) < 2:
            raise InputError(f"The rows hold only one class ({labels.names[0]}); at least two are needed.")
        self._remember_schema(table.schema, named=column_names(X) is not None)
        return table, labels

    def _remember_schema(self, schema: Schema, named: bool) -> None:
        self.schema_, self.n_features_in_ = schema, len(schema)
        if named:
            self.feature_names_in_ = np.array([feature.name for feature in schema], object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _later_data(self, X: Any) -> Table:
        check_is_fitted(self, "schema_")
        names = column_names(X)
        if names is not None and hasattr(self, "feature_names_in_"):
            return as_table(X, locate(names, self.schema_)).conform(self.schema_)
        table = as_table(X)
        if len(table.schema) != self.n_features_in_:
            raise InputError(
                f"X has {len(table.schema)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        pairs = zip(self.schema_, table.schema, strict=True)
        renamed = tuple(Feature(wanted.name, given.categories) for wanted, given in pairs)
        return Table(renamed, table.columns, table.rows).conform(self.schema_)


def seed_of(random_state: Any) -> int:
    """One whole-number seed from any of scikit-learn's forms of `random_state`."""
    if isinstance(random_state, int | np.integer) and 0 <= random_state < 2**32:
        return int(random_state)
    if isinstance(random_state, str | Real):
        raise InputError(f"random_state must be a whole number from 0 to {2**32 - 1}, not {random_state!r}.")
    return int(check_random_state(random_state).randint(2**31))


def column_names(X: Any) -> list[str] | None:
    """As in scikit-learn, columns have names only if all of them are text."""
    names = X.names if isinstance(X, Table) else list(getattr(X, "columns", [None]))
    return names if all(isinstance(name, str) for name in names) else None


def as_table(X: Any, columns: list[int] | None = None) -> Table:
    """Any input as a Table: all of it, or only the given columns of a frame."""
    if isinstance(X, Table):
        return X if columns is None else X.select(columns)
    frame = narwhals.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        # Left to NumPy, a list that mixes numbers and text would become all text.
        is_list = isinstance(X, list | tuple)
        array = check_array(X, dtype=object if is_list else None, ensure_all_finite=False)
        return Table.from_columns(_encode_array(f"x{i}", column) for i, column in enumerate(array.T))
    if frame.shape[1] == 0 or (frame.shape[0] == 0 and columns is None):
        raise InputError(f"X is empty: it has {frame.shape[0]} rows and {frame.shape[1]} columns.")
    names = column_names(X) or [f"x{i}" for i in range(frame.shape[1])]
    series = list(frame.iter_columns())
    return Table.from_columns(_encode_column(names[i], series[i]) for i in columns or range(len(names)))


def as_labels(y: Any) -> Labels:
    if isinstance(y, Labels):
        return y.present()
    values = column_or_1d(y, warn=True)
    if values.dtype.kind in "OU" and isinstance(values[0], str):  # far quicker than sorting the text
        if values.dtype.kind == "O" and not all(isinstance(value, str) for value in values):
            raise InputError("y mixes text with gaps or numbers. Give every row a label of one kind.")
        labels = Labels.from_series(pl.Series(values, dtype=pl.String))
        return Labels(labels.codes, labels.names.astype(values.dtype))
    check_classification_targets(values)
    names = np.unique(values)
    return Labels.from_codes(np.searchsorted(names, values), names)


def _encode_column(name: str, series: Any) -> tuple[Feature, Array]:
    native = series.to_native()
    if isinstance(native, pl.Series):
        return encode_series(native)
    if series.dtype.is_numeric() or series.dtype.is_temporal():
        return _encode_array(name, series.to_numpy())
    cells = np.array(series.to_numpy(), object)
    cells[series.is_null().to_numpy()] = None
    if series.dtype == narwhals.String:
        return encode_series(pl.Series(name, cells.tolist(), pl.String, strict=False))
    if series.dtype in (narwhals.Categorical, narwhals.Enum):
        return _encode_text(name, cells)
    return _encode_array(name, cells)


def _encode_array(name: str, column: Array) -> tuple[Feature, Array]:
    if column.dtype.kind in "biuf":
        return Feature(name), column
    if column.dtype.kind in "mM":
        return encode_series(pl.Series(name, column))
    try:
        return Feature(name), column.astype(np.float64)
    except (TypeError, ValueError):
        return _encode_text(name, column)


def _encode_text(name: str, cells: Array) -> tuple[Feature, Array]:
    def text(cell: Any) -> str | None:
        if isinstance(cell, Real):
            return None if cell != cell else number_as_category(float(cell))
        return None if cell is None else str(cell)

    words = [cell if type(cell) is str else text(cell) for cell in cells.tolist()]
    return encode_series(pl.Series(name, words, pl.String))
