"""Every table command from file to answer, as a process and as a warm Python call, beside `peer_jobs`.

The four inputs are generated, and nothing was tuned on them. A first command has an empty cache, and so
compiles what it needs.
"""

import os
import sys
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import netwinnow as nw
from benchmarks import peer_jobs
from benchmarks.harness import NETWINNOW, Comparison, best_process, best_time, run_process

SHAPES = {  # rows, columns, classes
    "small": (4000, 25, 2),
    "large": (70_000, 36, 5),
    "wide": (2500, 1000, 4),
    "many-class": (12_000, 45, 40),
}


def flow_like(rows, columns, classes, seed=47):
    """Heavy-tailed counts and rates. Each attack class stands out in two of the first ten columns."""
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(rows) < 0.5, 0, rng.integers(1, classes, rows))
    shifts = np.zeros((classes, columns))
    for shift in shifts[1:]:
        shift[rng.choice(10, 2, replace=False)] = rng.choice([-9, -5, 5, 9], 2)
    levels = rng.normal(size=(rows, columns)) + shifts[y]
    frame = {
        f"f{i}": np.exp(6 + level / 2).astype(int) if i % 2 else (1 / (1 + np.exp(-level / 4))).round(2)
        for i, level in enumerate(levels.T)
    }
    label = np.where(y == 0, "normal", np.char.add("attack ", y.astype(str)))
    return pl.DataFrame(frame | {"f11": rng.choice(["tcp", "udp", "icmp"], rows), "label": label})


def jobs(path, out):
    """For each command: its arguments, and the same in Python."""
    read, labelled = partial(nw.read, path, target="label"), (path, "--target", "label")
    cells = {"methods": "info-gain:10", "classifiers": "naive-bayes,c45"}
    model, benign = out / "model.nwm", f"{path}.benign.csv"
    return {
        "inspect": (labelled, lambda: nw.audit(read())),
        "rank": (labelled, lambda: nw.rank(read())),
        "select": (labelled, lambda: nw.select(read())),
        "run": ((*labelled, "--out", out), lambda: nw.run(read())),
        "compare": (
            (*labelled, "--out", f"{out}-compare", *(f"--{key}={value}" for key, value in cells.items())),
            lambda: nw.compare(read(), **cells),
        ),
        "detect": ((model, path), lambda: nw.detect(model, path)),
        "calibrate": (
            (model, benign, "--false-alarms", 0.01, "--out", out / "new.nwm"),
            lambda: nw.save_model(nw.calibrate(nw.load_model(model), benign, 0.01).detector, out / "new.nwm"),
        ),
    }


def measure():
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        for shape, size in SHAPES.items():
            path, frame = Path(folder, f"{shape}.csv"), flow_like(*size)
            frame.write_csv(path)
            frame.filter(label="normal").write_csv(f"{path}.benign.csv")
            for job, (arguments, call) in jobs(path, Path(folder, shape)).items():
                yield from _time_job(job, shape, path, arguments, call)


def _time_job(job, shape, path, arguments, call):
    if shape == "small":  # which compiles, imports and starts the peer's workers
        call()
        getattr(peer_jobs, job)(path)
    seconds, result = best_time(call)
    ours = best_process(*NETWINNOW, job, *arguments)
    for rival, target in [(job, 2), ("glance", None)] if job == "inspect" else [(job, 2)]:
        peer_seconds, theirs = best_time(partial(getattr(peer_jobs, rival), path))
        peer = best_process(sys.executable, "-m", "benchmarks.peer_jobs", rival, path)
        name = "notebook" if rival == job else rival
        quality = f"accuracy {result.cv.accuracy:.2%} and {theirs[0]:.2%}" if job == "run" else ""
        memory = f"peak {ours.megabytes:,.0f} and {peer.megabytes:,.0f} MB"
        yield Comparison(f"{job}, {shape}, Python", seconds, name, peer_seconds, target, quality)
        yield Comparison(f"{job}, {shape}, command", ours.seconds, name, peer.seconds, target, memory)
        if shape == "small" and target:
            empty_cache = os.environ | {"NUMBA_CACHE_DIR": f"{path}.{job}.compiled"}
            first = run_process(*NETWINNOW, job, *arguments, env=empty_cache)
            yield Comparison(f"{job}, {shape}, first command", first.seconds, name, peer.seconds, target)
