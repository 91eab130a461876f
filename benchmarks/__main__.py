"""`python -m benchmarks [NAME...]` prints a Markdown table for each bench_NAME.py, or for all."""

import sys
from importlib import import_module
from pathlib import Path

available = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
if unknown := set(sys.argv[1:]) - set(available):
    sys.exit(f"No benchmark {', '.join(sorted(unknown))}. Choose from: {', '.join(available)}.")
for name in sys.argv[1:] or available:
    print(f"\n## {name}\n\n| What | netwinnow | Peer | Ratio | Target | Quality |\n|---|---|---|---|---|---|")
    for comparison in import_module(f"benchmarks.bench_{name}").measure():
        print(comparison.as_row(), flush=True)
