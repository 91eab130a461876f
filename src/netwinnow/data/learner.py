"""What classifiers and selectors share: parameters, and a schema that is learnt once."""

from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from typing import Any, dataclass_transform

import numpy as np

from netwinnow.data.inputs import as_labels, as_table, column_names
from netwinnow.data.labels import Labels
from netwinnow.data.table import Feature, Schema, Table, locate
from netwinnow.errors import InputError


@dataclass_transform(eq_default=False)
class _Parametrised:
    """Every subclass is a dataclass, whose fields are its parameters."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(cls, eq=False)


class Learner(_Parametrised):
    """Learns a schema in `fit`, and holds later input to it. `dataclasses.replace` makes an unfitted copy.

    Columns are matched by name where both sides have names, and otherwise by position. A learner needs no
    scikit-learn, which takes longer to import than most commands take to run; `estimators` adds its contract.
    """

    _: KW_ONLY
    n_jobs: int | None = None

    @classmethod
    def parameter_names(cls) -> list[str]:
        return [field.name for field in fields(cls)]

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(required=True), input_tags=InputTags(allow_nan=True, string=True))

    def check_fitted(self) -> None:
        if not hasattr(self, "schema_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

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
        self.check_fitted()
        names = column_names(X)
        if names is not None and hasattr(self, "feature_names_in_"):
            return as_table(X, locate(names, self.schema_)).conform(self.schema_)
        table = as_table(X)
        if len(table.schema) != self.n_features_in_:
            raise InputError(
                f"X has {len(table.schema)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        if table.schema == self.schema_:
            return table
        pairs = zip(self.schema_, table.schema, strict=True)
        renamed = tuple(Feature(wanted.name, given.categories) for wanted, given in pairs)
        return Table(renamed, table.columns, table.rows).conform(self.schema_)


def seed_of(random_state: Any) -> int:
    """One whole-number seed from any of scikit-learn's forms of `random_state`."""
    if isinstance(random_state, int | np.integer) and 0 <= random_state < 2**32:
        return int(random_state)
    if isinstance(random_state, str | Real):
        raise InputError(f"random_state must be a whole number from 0 to {2**32 - 1}, not {random_state!r}.")
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31))
