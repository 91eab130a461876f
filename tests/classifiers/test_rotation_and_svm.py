import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.svm import LinearSVC

import netwinnow as nw


def test_rotations_follow_a_slanting_boundary():
    rng = np.random.default_rng(0)
    X = rng.random((3000, 3))
    y = X.sum(axis=1) > 1.5
    plain, rotated = (
        c.fit(X[:300], y[:300]).score(X[300:], y[300:]) for c in (nw.C45(), nw.RotationForest())
    )
    assert rotated > max(0.94, plain + 0.04)


def test_projecting_equals_a_matrix_product(flows):
    forest = nw.RotationForest(2).fit(flows.X, flows.y)
    encoding, table = forest.model_.encoding, flows.table.conform(forest.schema_)
    rotation = forest.model_.rotations[1]
    projected = np.column_stack(rotation.apply(encoding, encoding.bins.apply(table).T).columns)
    assert projected == pytest.approx(encoding.apply(table) @ rotation.axes.T, abs=1e-4)


@pytest.mark.parametrize("classifier", [nw.RotationForest(3), nw.SVM(n_components=40)])
def test_heavy_tails_and_units_change_nothing(classifier):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 40, (400, 3)).astype(float)
    y = X[:, 0] + X[:, 1] > 40
    expected = classifier.fit(X, y).predict_proba(X)
    assert np.array_equal(classifier.fit(np.exp(X), y).predict_proba(np.exp(X)), expected)


def test_svm_probabilities_are_about_right():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (6000, 2))
    chance = 1 / (1 + np.exp(4 - 6 * (X**2).sum(axis=1)))
    y = rng.random(6000) < chance
    found = nw.SVM(n_components=50).fit(X[:3000], y[:3000]).predict_proba(X[3000:])
    assert log_loss(y[3000:], found) < log_loss(y[3000:], chance[3000:]) + 0.02


def test_training_near_the_margin_finds_the_machine_of_all_rows():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(9000, 5)), rng.integers(1, 4, 9000).astype(float)
    y = np.digitize(X[:, 0] + X[:, 1] + rng.normal(size=9000) / 5, [0, 3])
    slopes, biases = nw.SVM()._margins(X, y, weights, 3)
    for label in range(3):
        whole = LinearSVC(C=10, dual=False, tol=1e-6).fit(X, y == label, weights)
        expected = np.append(whole.coef_, whole.intercept_)
        assert np.append(slopes[:, label], biases[label]) == pytest.approx(expected, rel=0.02, abs=0.02)


def test_svm_keeps_a_rare_class_when_it_samples():
    y = np.repeat([0, 1, 2], [3000, 2000, 20])
    X = np.random.default_rng(0).normal(size=(len(y), 3)) + 8 * np.eye(3)[y]
    predicted = nw.SVM(n_components=60, max_rows=200).fit(X, y).predict(X)
    assert np.mean(predicted[y == 2] == 2) > 0.7 and np.mean(predicted == y) > 0.98
