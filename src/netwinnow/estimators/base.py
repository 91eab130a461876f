"""What scikit-learn's contract adds to a learner."""

from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, TransformerTags, check_array

from netwinnow.arrays import Bools
from netwinnow.data.inputs import as_frame, column_names
from netwinnow.data.table import Table, locate
from netwinnow.selection.base import Selector


class TableEstimator(BaseEstimator):
    """Takes its docstring from its learner, and its text form from scikit-learn."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__doc__ = cls.__doc__ or cls.__bases__[0].__doc__
        cls.__repr__ = BaseEstimator.__repr__  # type: ignore[method-assign]


class SklearnClassifier(ClassifierMixin, TableEstimator):
    """List it after a `Classifier` among the bases of a class."""


class SklearnSelector(Selector, SelectorMixin, TableEstimator):
    """List it after a `Selector` among the bases of a class."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64", "float32"])
        return tags

    def transform(self, X: Any) -> Any:
        """The chosen columns, in the kind of table that `X` is."""
        columns = self.get_support(indices=True).tolist()
        names = column_names(X)
        if names is not None and hasattr(self, "feature_names_in_"):
            columns = locate(names, tuple(self.schema_[column] for column in columns))
        else:
            self._later_data(X)  # checks the shape
        if isinstance(X, Table):
            return X.select(columns)
        if (frame := as_frame(X)) is not None:
            return frame[:, columns].to_native()
        return check_array(X, dtype=None, ensure_all_finite=False)[:, columns]

    def _get_support_mask(self) -> Bools:
        self.check_fitted()
        return self.support_
