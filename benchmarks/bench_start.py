"""What a user waits for: help, the demo with and without compiling, and the main job."""

import os
import sys
from tempfile import TemporaryDirectory

from benchmarks.harness import DATA, NETWINNOW, Comparison, best_process, run_process


def measure():
    for libraries in ("numpy, polars", "numpy, polars, numba"):
        done = best_process(sys.executable, "-c", f"import {libraries}")
        yield Comparison(
            f"For scale: `import {libraries}` alone", done.seconds, quality=f"peak {done.megabytes:,.0f} MB"
        )
    train, test = (DATA / f"nsl-kdd/{name}.txt" for name in ("KDDTrain+", "KDDTest+"))
    with TemporaryDirectory() as folder:
        fresh = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/compiled"}
        main_job = ["run", train, "--test", test, "--out", folder]
        promising = [*main_job, "--false-alarms", 0.01, "--max-features", 10]
        for what, arguments, guide in (
            ("`--help`", ["--help"], "0.3 s"),
            ("First demo, compiling included", ["demo", "--out", folder], "45 s"),
            ("Next demo", ["demo", "--out", folder], "5 s"),
            ("`run` on KDDTrain+ with KDDTest+", main_job, "30 s, 1 GB"),
            ("The same with `--false-alarms 0.01 --max-features 10`", promising, "twice the last"),
        ):
            done = run_process(*NETWINNOW, *arguments, env=fresh)
            yield Comparison(what, done.seconds, quality=f"peak {done.megabytes:,.0f} MB; guide {guide}")
