import numpy as np
import pytest

import netwinnow as nw


@pytest.fixture(scope="module")
def exclusive_or():
    X = np.random.default_rng(0).uniform(-1, 1, (500, 6))
    return X, X[:, 1] * X[:, 4] > 0


def test_it_finds_features_that_only_matter_together(exclusive_or):
    selector = nw.BNNSelector(units=8).fit(*exclusive_or)
    assert selector.features_ == ["x1", "x4"]
    assert selector.scores_.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("parameters", "size", "among", "without"),
    [
        ({"k": 4}, 4, {1, 4}, set()),
        ({"k": 99, "drop": [0]}, 5, {1, 4}, {0}),
        ({"keep": [2]}, 3, {1, 2, 4}, set()),
        ({"keep": [0, 2], "k": 1}, 2, {0, 2}, set()),
        ({"keep": [2], "max_features": 2}, 2, {2}, {0, 3, 5}),
    ],
)
def test_constraints(exclusive_or, parameters, size, among, without):
    chosen = set(nw.BNNSelector(units=8, **parameters).fit(*exclusive_or).get_support(indices=True))
    assert len(chosen) == size and among <= chosen and not without & chosen
