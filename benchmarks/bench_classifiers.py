"""Classifiers beside Weka: trained on KDDTrain+_20Percent, predicting KDDTest+. Our times start from frames."""

from functools import partial

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler

import netwinnow as nw
from benchmarks import weka
from benchmarks.harness import DATA, JOBS, Comparison, timed
from netwinnow.classifiers.registry import make_classifier

FILES = [DATA / f"nsl-kdd/{name}.arff" for name in ("KDDTrain+_20Percent", "KDDTest+")]
RACES = [
    ("Fit", "nbtree", "trees.NBTree", 20),
    ("Fit", "rotation-forest", "meta.RotationForest", 15),
    ("Fit", "rules", "rules.JRip", 10),
    ("Fit", "c45", "trees.J48", 10),
    ("Fit", "reptree", "trees.REPTree", 5),
    ("Predict", "knn", "lazy.IBk", 60),
    ("Predict", "naive-bayes", "bayes.NaiveBayes", 10),
    ("Predict", "vfi", "misc.VFI", 10),
]
FEW_FEATURES = ["service", "flag", "src_bytes", "dst_bytes", "dst_host_srv_count"]


def measure():
    train, test = map(nw.read, FILES)
    for step, name, scheme, target in RACES:
        theirs = weka.classify(scheme, *FILES)
        classifier = make_classifier(name, n_jobs=JOBS)
        fit = timed(partial(classifier.fit, train.X, train.y), 5)[0]
        predict, predicted = timed(partial(classifier.predict, test.X), 10)
        ours, peer = (fit, theirs.fit_seconds) if step == "Fit" else (predict, theirs.predict_seconds)
        quality = f"{np.sum(predicted == test.y):,} and {theirs.correct:,} rows right"
        yield Comparison(f"{step} {name}", ours, "Weka", peer, target, quality)
    for features in (train.X.columns, FEW_FEATURES):
        yield beside_scikit_learn(train, test, features)
    for k in (1, 5):
        yield on_unrelated_features(k)


def on_unrelated_features(k):
    """Where a k-d tree prunes nothing."""
    X = np.random.default_rng(0).normal(size=(40_000, 20))
    train, test, y = X[:20_000], X[20_000:], X[:20_000, :3].sum(axis=1) > 0
    ours, predicted = timed(partial(nw.KNN(k, scale=False, n_jobs=JOBS).fit(train, y).predict, test))
    peer, theirs = timed(partial(KNeighborsClassifier(k, n_jobs=JOBS).fit(train, y).predict, test))
    quality = f"{np.sum(predicted == theirs):,} of {len(test):,} rows agree"
    return Comparison(f"Predict {k}-NN, 20 Gaussian features", ours, "scikit-learn", peer, 2, quality)


def beside_scikit_learn(train, test, features):
    """The peer gets its input for free, with indicators scaled so that the distances are the same."""
    knn = nw.KNN(n_jobs=JOBS).fit(train.X[features], train.y)
    ours, predicted = timed(partial(knn.predict, test.X[features]))

    def encoded(data):
        table, blocks = data.table.conform(knn.schema_), []
        for column, feature in enumerate(knn.schema_):
            values = table.values(column)[:, None]
            if feature.categories is None:
                blocks.append(MinMaxScaler().fit(train.X[[feature.name]].to_numpy()).transform(values))
            else:
                blocks.append((values == np.arange(len(feature.categories))) / np.sqrt(2))
        return np.hstack(blocks).astype(np.float32)

    rival = KNeighborsClassifier(1, n_jobs=JOBS).fit(encoded(train), train.labels.codes)
    peer, codes = timed(partial(rival.predict, encoded(test)), 2)
    quality = f"{np.sum(predicted == test.y):,} and {np.sum(codes == test.labels.codes):,} rows right"
    return Comparison(f"Predict knn, {len(features)} features", ours, "scikit-learn", peer, 2, quality)
