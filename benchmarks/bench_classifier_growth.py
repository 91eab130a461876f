"""How fitting grows with the rows: each classifier on a quarter of a file, and on all of it.

Linear growth is a factor of 4. Memory is the peak of Python's and NumPy's allocations, written to or not.
The deep network is narrowed to 50 units, as its cost for each row is fixed.
"""

import tracemalloc
from time import perf_counter

import numpy as np

import netwinnow as nw
from benchmarks.harness import DATA, JOBS, Comparison
from netwinnow.classifiers.registry import make_classifier

FILES = {
    "KDDTrain+": "nsl-kdd/KDDTrain+.txt",
    "KDD99": "kdd99/kddcup.data_10_percent.gz",
    "RT-IoT2022": "iot/RT_IOT2022.zip",
}
SPECS = [
    *("c45", "reptree", "rotation-forest", "nbtree", "rules", "naive-bayes", "vfi", "knn", "svm"),
    *("bnn[rounds=2]", "dnn[units=50,epochs=2]"),
]


def fit_cost(spec, data):
    """Seconds and megabytes, from separate fits since tracing is slow."""
    classifier = make_classifier(spec, n_jobs=JOBS)
    tracemalloc.start()
    classifier.fit(data.table, data.labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    started = perf_counter()
    classifier.fit(data.table, data.labels)
    return perf_counter() - started, peak / 1e6


def measure():
    for name, file in FILES.items():
        whole = nw.read(DATA / file)
        quarter = whole.take(np.sort(np.random.default_rng(0).permutation(len(whole))[: len(whole) // 4]))
        for spec in SPECS:
            make_classifier(spec).fit(
                quarter.table.take(slice(None, None, 50)), quarter.labels.take(slice(None, None, 50))
            )
            (short, small), (long, large) = fit_cost(spec, quarter), fit_cost(spec, whole)
            growth = f"time x{long / short:.1f}, memory x{large / small:.1f} to {large:.0f} MB"
            yield Comparison(f"Fit {spec} on {name}", long, quality=growth)
