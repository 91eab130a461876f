"""How kernels are compiled: serial, free of the GIL, and cached on disk where a folder is writable."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])


def _compiler(**options: bool) -> Callable[[F], F]:
    def compile_lazily(function: F) -> F:
        with suppress(RuntimeError):  # Numba found no folder that it can write to
            return numba.njit(function, cache=True, nogil=True, error_model="numpy", **options)
        return numba.njit(function, nogil=True, error_model="numpy", **options)

    return compile_lazily


def kernel(function: F) -> F:
    """An ordinary kernel, which may allocate and return arrays."""
    return _compiler(_nrt=True)(function)


def lean_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so is spared the atomic reference counts on its arrays."""
    return _compiler(_nrt=False)(function)


def inline_kernel(function: F) -> F:
    """A lean kernel that is compiled into its callers. It cannot be called from Python."""
    return numba.njit(
        function,
        error_model="numpy",
        _nrt=False,
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
