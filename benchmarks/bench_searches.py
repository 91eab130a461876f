"""Searches with a wrapper objective on KDDTrain+: beside sklearn-genetic-opt, and on one core against two."""

import random
from functools import partial

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier
from sklearn_genetic import GAFeatureSelectionCV

import netwinnow as nw
from benchmarks.bench_filters import twelve_classes, wide_table
from benchmarks.bench_trees import FOLDS, as_matrix
from benchmarks.harness import DATA, JOBS, Comparison, timed

TREE = DecisionTreeClassifier(criterion="entropy", random_state=0)


def once(selector, X, y):
    return timed(partial(selector.fit, X, y), repeats=1, warm_up=False)


def measure():
    data = nw.read(DATA / "nsl-kdd/KDDTrain+.txt")
    X, y, matrix, codes = data.X, data.y, as_matrix(data.table.learn_categories()), data.labels.codes

    def judged(support):
        """By scikit-learn's tree, on folds that neither search saw."""
        folds = StratifiedKFold(5, shuffle=True, random_state=1)
        accuracy = cross_val_score(TREE, matrix[:, support], codes, cv=folds, n_jobs=JOBS).mean()
        return f"{support.sum()} features at {accuracy:.3%}"

    nw.SubsetSelector("ga", "tree", max_evaluations=2).fit(X, y)  # compiles
    ours, found = once(nw.SubsetSelector("ga", "tree", metric="accuracy", n_jobs=JOBS), X, y)
    our_quality = judged(found.support_)  # also starts the peer's worker processes
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 (the peer draws from it)
    rival = GAFeatureSelectionCV(
        TREE, FOLDS, "accuracy", population_size=16, generations=3, verbose=False, refit=False, n_jobs=JOBS
    )
    peer, _ = once(rival, matrix, codes)
    distinct = len({tuple(mask) for mask in rival.cv_results_["features"]})
    yield Comparison(
        "ga:tree, for each distinct subset",
        ours / found.n_evaluations_,
        "sklearn-genetic-opt",
        peer / distinct,
        30,
        f"{our_quality} after {found.n_evaluations_} subsets in {ours:.0f} s; "
        f"{judged(np.array(rival.support_, bool))} after {distinct} in {peer:.0f} s",
    )

    (one, alone), (two, together) = (
        once(nw.SubsetSelector("membrane-bees", "tree", max_evaluations=400, n_jobs=jobs), X, y)
        for jobs in (1, 2)
    )
    same = (alone.features_, alone.history_) == (together.features_, together.history_)
    quality = "same answer" if same else "different answers"
    yield Comparison("membrane-bees:tree, 400 subsets on two cores", two, "one core", one, 1.7, quality)

    for name, (X, y) in (("250 features", wide_table()), ("12 classes", twelve_classes())):
        for method, selector in (
            ("ga:cfs", nw.SubsetSelector("ga", n_jobs=JOBS)),
            ("ga:tree", nw.SubsetSelector("ga", "tree", max_evaluations=100, n_jobs=JOBS)),
            ("goa", nw.GOASelector(n_jobs=JOBS)),
        ):
            seconds, found = once(selector, X, y)
            quality = f"{len(found.features_)} features score {found.score_:.4f} after {found.n_evaluations_} subsets"
            yield Comparison(f"{method}, {name}", seconds, quality=quality)
