"""Selectors by the names that the command line uses."""

from typing import Any

from netwinnow.errors import choose
from netwinnow.selection.auto import AutoSelector
from netwinnow.selection.base import Selector
from netwinnow.selection.fixed import FixedSelector
from netwinnow.specs import check_parameters, parse_spec


def make_selector(method: str, **shared: Any) -> Selector:
    """An unfitted selector from a method such as `auto[folds=10]`.

    It gets those of the `shared` parameters that it has, unless the method's brackets say otherwise.
    """
    selector: Selector
    parameters: dict[str, Any]
    if method.startswith("features:"):  # names may hold brackets
        selector, parameters = FixedSelector(method.removeprefix("features:").split("+")), {}
    else:
        name, parameters = parse_spec(method)
        selector = choose("method", name, {"auto": AutoSelector, "all": FixedSelector})()
    valid = selector.get_params()
    check_parameters(method, parameters, valid)
    return selector.set_params(**({key: shared[key] for key in shared.keys() & valid.keys()} | parameters))
