"""Timing beside a peer. A benchmark is a module here whose `measure()` yields Comparisons."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import NamedTuple, TypeVar

T = TypeVar("T")

DATA = Path(os.environ.get("NETWINNOW_SHARED", Path(__file__).parents[2] / "shared")) / "data"
JOBS = 2
PATIENCE = 12  # seconds, for the peers that would take hours
NETWINNOW = (sys.executable, "-m", "netwinnow")


@dataclass(frozen=True)
class Comparison:
    """Seconds for the same work on both sides. `quality` shows that neither side cut corners.

    A peer that was stopped after `PATIENCE` seconds took longer than it says.
    """

    what: str
    ours: float
    peer_name: str = ""
    peer: float | None = None
    target: float | None = None
    quality: str = ""

    def as_row(self) -> str:
        ratio = f"{self.peer / self.ours:.1f}x" if self.peer else ""
        peer = f"{self.peer_name} {self.peer:.3g} s" if self.peer else ""
        if self.peer == PATIENCE:
            ratio, peer = f"over {ratio}", f"{self.peer_name} over {PATIENCE} s"
        target = f"{self.target:g}x" if self.target else ""
        if self.target and self.peer and self.peer / self.ours < self.target:
            target += " (missed)"
        return f"| {self.what} | {self.ours:.3g} s | {peer} | {ratio} | {target} | {self.quality} |"


def timed(work: Callable[[], T], repeats: int = 3, warm_up: bool = True) -> tuple[float, T]:
    """The best of several runs, and what the last one returned."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        started = perf_counter()
        result = work()
        times.append(perf_counter() - started)
    return min(times), result


def timed_patiently(work: Callable[[], T]) -> tuple[float, T | None]:
    """One run, stopped after `PATIENCE` seconds."""

    def stop(*_: object) -> None:
        raise KeyboardInterrupt  # which scikit-learn does not take for a failed fit

    signal.signal(signal.SIGALRM, stop)
    signal.alarm(PATIENCE)
    try:
        return timed(work, 1, warm_up=False)
    except KeyboardInterrupt:
        if signal.alarm(0):  # it was Ctrl-C
            raise
        return PATIENCE, None
    finally:
        signal.alarm(0)


class Finished(NamedTuple):
    seconds: float
    megabytes: float


# A process inherits its parent's peak memory, so a small one in between starts and measures the command.
_MEASURE = """
import resource, signal, subprocess, sys, time
started = time.perf_counter()
patience = float(sys.argv[1])
process = subprocess.Popen(sys.argv[2:], stdout=subprocess.DEVNULL)
if patience:
    signal.signal(signal.SIGALRM, lambda *_: process.terminate())
    signal.alarm(int(patience))
failed, seconds = process.wait(), time.perf_counter() - started
if 0 < patience <= seconds:
    seconds = patience
elif failed:
    sys.exit(failed)
print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def run_process(*command: object, env: dict[str, str] | None = None, patience: int = 0) -> Finished:
    """The time and, on Linux, the peak memory of a command."""
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *map(str, (patience, *command))],
        capture_output=True,
        text=True,
        env=env,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Finished(*map(float, done.stdout.split()))


def best_time(call):
    """A short job is repeated, so that one pause of the garbage collector does not decide."""
    seconds, result = timed(call, 1, warm_up=False)
    return timed(call, 3, warm_up=False) if seconds < 3 else (seconds, result)


def best_process(*command, **options):
    run = partial(run_process, *command, **options)
    first = run()
    return min(first, run(), run()) if first.seconds < 3 else first
