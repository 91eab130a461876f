"""Numba's disk cache, without the wait for a compiler that a cached kernel does not need."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _QuickCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that it can compile, and SciPy too, which takes a quarter of a second."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def compile_lazily(function: Callable[..., Any], cached: bool, **options: bool) -> Any:
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    if cached:
        with suppress(RuntimeError):  # Numba found no folder that it can write to
            compiled._cache = _QuickCache(function)
    return compiled
