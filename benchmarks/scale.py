"""`python -m benchmarks.scale [kdd|cic ROWS]`: a default `run` on large generated tables, with peak memory."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import NETWINNOW, run_process
from benchmarks.large_inputs import cic_like, kdd_like

if __name__ == "__main__":
    sizes = [sys.argv[1:]] if sys.argv[1:] else [("kdd", 500_000), ("kdd", 5_000_000), ("cic", 16_000_000)]
    for kind, rows in sizes:
        with TemporaryDirectory() as folder:
            path = {"kdd": kdd_like, "cic": cic_like}[kind](Path(folder, "flows.csv"), int(rows))
            done = run_process(*NETWINNOW, "run", path, "--out", folder)
        print(f"{kind}, {int(rows):,} rows: {done.seconds:.0f} s, peak {done.megabytes:,.0f} MB", flush=True)
