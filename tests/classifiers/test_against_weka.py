"""Accuracy beside the values that Weka 3.6.14 gave. The folds differ, so there is a tolerance."""

import json

import numpy as np
import pytest

import netwinnow as nw
from benchmarks.accuracy import SMALL_FILES, cross_validated
from netwinnow.classifiers.registry import make_classifier

NAMES = ["naive-bayes", "vfi", "knn", "c45", "reptree", "rules", "nbtree", "rotation-forest"]


def wekas(shared, file, name):
    return json.loads((shared / f"reference/{file}.json").read_text())["classifiers"][name]


@pytest.mark.parametrize("name", NAMES)
def test_ten_folds_of_nsl_kdd(name, shared, train20):
    lead = cross_validated(name, train20) - wekas(shared, "KDDTrain+_20Percent", name)["cv10_accuracy"]
    assert -0.002 <= lead <= (0.002 if name in NAMES[:3] else 1)


@pytest.mark.parametrize("name", NAMES)
def test_the_small_files(name, shared):
    leads = [
        cross_validated(name, nw.read(shared / f"data/arff/{file}.arff", target="label"))
        - wekas(shared, file, name)["cv10_accuracy"]
        for file in SMALL_FILES
    ]
    assert np.mean(leads) >= -0.02


@pytest.mark.parametrize("name", NAMES[:2])
@pytest.mark.parametrize("suffix", ["txt", "arff"])
def test_correct_rows_of_the_test_file(name, suffix, shared):
    train, test = (
        nw.read(shared / f"data/nsl-kdd/{n}.{suffix}") for n in ("KDDTrain+_20Percent", "KDDTest+")
    )
    correct = np.sum(make_classifier(name).fit(train.X, train.y).predict(test.X) == test.y)
    assert correct == pytest.approx(
        wekas(shared, "KDDTrain+_20Percent", name)["kddtest_plus_correct"], rel=1e-3
    )


@pytest.mark.parametrize(("spec", "least"), [("dnn[units=64]", 0.99), ("bnn", 0.99), ("svm", 0.98)])
def test_those_that_weka_lacks(spec, least, train20):
    classifier = make_classifier(spec).fit(train20.X[:15_000], train20.y[:15_000])
    assert (classifier.predict(train20.X[15_000:]) == train20.y[15_000:]).mean() >= least
