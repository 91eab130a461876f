import numpy as np
import pytest

from netwinnow.binning.mdl import mdl_cuts
from tests.naive import selection as naive


@pytest.mark.parametrize("better_encoding", [True, False])
def test_cuts_equal_the_plain_version(better_encoding):
    found = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        n_classes, n_rows = rng.integers(2, 6), rng.integers(1, 200)
        values = rng.integers(0, rng.integers(1, 40), n_rows).astype(float)
        noisy = rng.random(n_rows) < 0.15
        labels = np.where(noisy, rng.integers(0, n_classes, n_rows), values // 5 % n_classes).astype(
            np.uint16
        )
        values[rng.random(n_rows) < 0.1] = np.nan
        cuts = mdl_cuts(values, labels, n_classes, better_encoding)
        assert cuts.tolist() == naive.mdl_cuts(values, labels, better_encoding)
        found += len(cuts)
    assert found > 25


def test_infinities_are_parted_and_both_zeros_are_one_value():
    values = np.repeat([-np.inf, -0.0, 0.0, np.inf], 50)
    cuts = mdl_cuts(values, np.repeat([0, 1, 2, 0], 50).astype(np.uint16), 3)
    assert np.searchsorted(cuts, [-np.inf, -0.0, 0.0, np.inf]).tolist() == [0, 1, 1, 2]


def test_a_column_of_gaps_has_no_cut():
    assert len(mdl_cuts(np.full(9, np.nan), np.arange(9, dtype=np.uint16) % 2, 2)) == 0
