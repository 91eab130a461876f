"""Keeping matrix products on the calling thread.

Then `n_jobs` is the whole truth, folds that run side by side do not fight for cores, and rounding is the
same however many cores there are.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import scipy.linalg  # noqa: F401 (its BLAS, which kernels use, must be loaded for the controller to find it)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_lock, _limit, _holders = Lock(), ExitStack(), list[object]()


@contextmanager
def serial_blas() -> Iterator[None]:
    """The limit is the whole process's, so the first caller sets it and the last one lifts it."""
    with _lock:
        if not _holders:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders.append(None)
    try:
        yield
    finally:
        with _lock:
            _holders.pop()
            if not _holders:
                _limit.close()
