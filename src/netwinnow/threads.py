"""Threads for kernels that release the GIL."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import pairwise
from typing import TypeVar

from netwinnow.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_shares_the_cores = ContextVar("shares_the_cores", default=False)


@cache
def _cores() -> int:
    from joblib import cpu_count  # minds affinity and container quotas, but is slow to import

    return cpu_count()


@contextmanager
def one_thread_by_default() -> Iterator[None]:
    token = _shares_the_cores.set(True)
    try:
        yield
    finally:
        _shares_the_cores.reset(token)


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`: None and -1 mean all cores, -2 all but one."""
    if n_jobs is None:
        return 1 if _shares_the_cores.get() else _cores()
    if not hasattr(n_jobs, "__index__") or n_jobs == 0:
        raise InputError(
            f"The number of jobs cannot be {n_jobs!r}. Give a positive whole number, or -1 for all cores."
        )
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


def thread_map(function: Callable[[T], R], items: Sequence[T], n_jobs: int | None) -> list[R]:
    """`function` of each item, in order.

    This uses the standard pool, as joblib's polls for results, which would dominate a batch of short tasks.
    """
    threads = min(thread_count(n_jobs), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(threads)
    try:
        tasks = [pool.submit(copy_context().run, function, item) for item in items]
        # A wait without a timeout misses Ctrl-C once Polars has set its signal handler.
        while (state := wait(tasks, 0.1, FIRST_EXCEPTION)).not_done and not any(
            t.exception() for t in state.done
        ):
            pass
        return [task.result() for task in tasks]
    finally:
        pool.shutdown(cancel_futures=True)


def spans(length: int, n_jobs: int | None, shortest: int = 1, longest: int = 1 << 62) -> list[slice]:
    """Cut `range(length)` into even spans: as many for each thread, unless they would get too short."""
    threads = thread_count(n_jobs)
    count = max(1, min(threads * -(-length // (threads * longest)), length // shortest))
    return [slice(start, stop) for start, stop in pairwise(length * i // count for i in range(count + 1))]
