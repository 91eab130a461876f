"""Every classifier on the four generated tables, beside scikit-learn's nearest model.

In Python it fits two thirds of an array and predicts the rest. As a command it cross-validates a file in two
folds. `classifiers` has Weka's, on public data.
"""

import sys
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench_commands import SHAPES, best_time, flow_like
from benchmarks.harness import JOBS, NETWINNOW, Comparison, run_process
from benchmarks.peer_jobs import CLASSIFIERS as PEERS
from benchmarks.peer_jobs import read
from netwinnow.classifiers.registry import CLASSIFIERS, make_classifier


def accuracy(classifier, X, y):
    cut = 2 * len(y) // 3
    return (classifier.fit(X[:cut], y[:cut]).predict(X[cut:]) == y[cut:]).mean()


def measure():
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        paths = {shape: Path(folder, f"{shape}.csv") for shape in SHAPES}
        for shape, path in paths.items():
            flow_like(*SHAPES[shape]).write_csv(path)
        for name in CLASSIFIERS:
            _in_python(name, "small", paths["small"])  # these two compile
            _command(name, paths["small"])
            for shape, path in paths.items():
                yield _in_python(name, shape, path)
                yield _as_command(name, shape, path)


def _in_python(name, shape, path):
    what, table = f"{name}, {shape}, Python", read(path)
    seconds, own = best_time(partial(accuracy, make_classifier(name, n_jobs=JOBS), *table))
    if name not in PEERS:
        return Comparison(what, seconds, quality=f"accuracy {own:.1%}")
    peer_seconds, theirs = best_time(partial(accuracy, PEERS[name](), *table))
    return Comparison(what, seconds, "scikit-learn", peer_seconds, 2, f"accuracy {own:.1%} and {theirs:.1%}")


def _command(name, path):
    options = "--target", "label", "--methods", "all", "--folds", 2, "--out", f"{path}.out"
    return run_process(*NETWINNOW, "compare", path, "--classifiers", name, *options)


def _as_command(name, shape, path):
    what, ours = f"{name}, {shape}, command", _command(name, path)
    if name not in PEERS:
        return Comparison(what, ours.seconds, quality=f"peak {ours.megabytes:,.0f} MB")
    peer = run_process(sys.executable, "-m", "benchmarks.peer_jobs", "validate", path, name)
    memory = f"peak {ours.megabytes:,.0f} and {peer.megabytes:,.0f} MB"
    return Comparison(what, ours.seconds, "scikit-learn", peer.seconds, 2, memory)
