import numpy as np

from netwinnow.scoring.folds import copy_proof_folds, distinct_rows, stratified_folds, time_block_folds

LABELS = np.repeat([0, 1, 2], [100, 23, 2]).astype(np.uint16)


def test_each_class_is_dealt_evenly():
    folds = stratified_folds(LABELS, 5, seed=0)
    assert all(np.ptp(np.bincount(folds[label == LABELS], minlength=5)) <= 1 for label in range(3))


def test_time_blocks_are_contiguous_within_each_class():
    time = np.random.default_rng(0).random(len(LABELS))
    folds = time_block_folds(LABELS, time, 5)
    for label in range(2):
        in_time_order = folds[label == LABELS][np.argsort(time[label == LABELS])]
        assert (np.diff(in_time_order) >= 0).all()
        assert set(in_time_order) == set(range(5))


def test_copies_share_a_fold_unless_their_class_has_little_else():
    hashes = np.concatenate([np.arange(100) % 20, np.full(23, 77)]).astype(np.uint64)
    labels = (hashes == 77).astype(np.uint16)
    rows, copies, twins = distinct_rows(hashes, labels, 5)
    folds = copy_proof_folds(twins, labels[rows], 5, seed=0)
    assert copies.sum() == len(hashes)
    assert (labels[rows] == 0).sum() == 20
    assert len(set(folds[hashes[rows] == 77])) == 5


def test_rows_that_differ_only_in_their_class_share_a_fold():
    hashes, labels = np.repeat(np.arange(50, dtype=np.uint64) << 32, 2), np.tile([0, 1], 50).astype(np.uint16)
    rows, _, twins = distinct_rows(hashes, labels, 5)
    folds = copy_proof_folds(twins, labels[rows], 5, seed=0)
    assert folds[::2].tolist() == folds[1::2].tolist()
