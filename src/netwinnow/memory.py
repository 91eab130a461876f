"""Refusing a job that cannot fit, before the operating system kills it, and giving memory back."""

import ctypes
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from netwinnow.errors import InputError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def spare_bytes() -> int:
    """What this process can still take: psutil knows the machine, but not a container's limit."""
    spare = psutil.virtual_memory().available + psutil.swap_memory().free
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or it says "max"
            spare = min(spare, int(Path(path).read_text()) - psutil.Process().memory_info().rss)
    return spare


def give_back() -> None:
    """Return freed memory to the system. glibc keeps each thread's for it, which adds up on a large table."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def check_memory(needed: float, job: str, remedy: str) -> None:
    if needed > (spare := spare_bytes()):
        raise InputError(
            f"{job} needs about {needed / 1e9:.1f} GB more memory, and {spare / 1e9:.1f} GB is free. {remedy}"
        )
