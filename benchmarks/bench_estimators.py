"""Every classifier on the four generated tables: fit on two thirds of the rows, and predict the rest.

The peer is scikit-learn's nearest model, on the same array. `classifiers` has Weka's, on public data.
"""

import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.bench_commands import SHAPES, best_time, flow_like
from benchmarks.harness import JOBS, Comparison
from benchmarks.peer_jobs import read
from netwinnow.classifiers.registry import CLASSIFIERS, make_classifier

_TREE = DecisionTreeClassifier(criterion="entropy", random_state=0)
_NETWORK = MLPClassifier(
    (500,) * 3, solver="sgd", batch_size=64, learning_rate_init=0.01, max_iter=10, random_state=0
)
PEERS = {
    "forest": RandomForestClassifier(n_jobs=JOBS, random_state=0),
    "c45": _TREE,
    "reptree": _TREE,
    "naive-bayes": GaussianNB(),
    "knn": make_pipeline(MinMaxScaler(), KNeighborsClassifier(1, n_jobs=JOBS)),
    "dnn": make_pipeline(StandardScaler(), _NETWORK),
    "svm": make_pipeline(StandardScaler(), SVC(C=10)),
}


def accuracy(classifier, X, y):
    cut = 2 * len(y) // 3
    return (classifier.fit(X[:cut], y[:cut]).predict(X[cut:]) == y[cut:]).mean()


def measure():
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        for shape, size in SHAPES.items():
            flow_like(*size).write_csv(Path(folder, shape))
        tables = {shape: read(Path(folder, shape)) for shape in SHAPES}
    for name in CLASSIFIERS:
        ours = make_classifier(name, n_jobs=JOBS)
        accuracy(ours, *tables["small"])  # which compiles
        for shape, table in tables.items():
            seconds, own = best_time(partial(accuracy, ours, *table))
            if name in PEERS:
                peer_seconds, theirs = best_time(partial(accuracy, PEERS[name], *table))
                quality = f"accuracy {own:.1%} and {theirs:.1%}"
                yield Comparison(f"{name}, {shape}", seconds, "scikit-learn", peer_seconds, 2, quality)
            else:
                yield Comparison(f"{name}, {shape}", seconds, quality=f"accuracy {own:.1%}")
