"""Units of work that run here one after another, or on a Dask cluster with the same results."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

from netwinnow.errors import InputError

if TYPE_CHECKING:
    from netwinnow.cluster import Cluster

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

_cluster: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send the block's tasks to a scheduler's workers. "local" starts some, and None changes nothing."""
    if address is None:
        yield
        return
    try:
        from netwinnow.cluster import connect
    except ModuleNotFoundError as error:
        raise InputError(
            f"A cluster needs {error.name}. Install netwinnow with its `cluster` extra."
        ) from error
    with connect(address) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def has_cluster() -> bool:
    return _cluster.get() is not None


def task_map(function: Callable[[S, T], R], shared: S, items: Sequence[T]) -> Generator[R, None, None]:
    """`function(shared, item)` for each item, in order.

    `shared` goes to each worker once, however many calls in a row use it. Items and results should be small.
    """
    if cluster := _cluster.get():
        yield from cluster.map(function, shared, items)
    else:
        yield from (function(shared, item) for item in items)
