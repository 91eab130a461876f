"""Dealing rows into folds. Each function gives every row's fold."""

from typing import NamedTuple

import numpy as np

from netwinnow.arrays import Array, Int32s, Ints, UInt16s, UInt64s
from netwinnow.data.hashing import group_keys


def stratified_folds(labels: UInt16s, n_folds: int, seed: int) -> Int32s:
    """Shuffle, then deal out each class in turn. A class may have fewer rows than there are folds."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    folds = np.empty(len(labels), np.int32)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % n_folds
    return folds


def time_block_folds(labels: UInt16s, time: Array, n_folds: int) -> Int32s:
    """Cut each class into contiguous blocks of time, since neighbouring flows give each other away."""
    order = np.lexsort((time, labels))
    sizes = np.bincount(labels)
    rank = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    folds = np.empty(len(labels), np.int32)
    folds[order] = rank * n_folds // np.repeat(sizes, sizes)
    return folds


class DistinctRows(NamedTuple):
    """One row for each set of copies, with how many rows it stands for, and its fold."""

    rows: Ints
    copies: Int32s
    folds: Int32s


def copy_proof_folds(row_hashes: UInt64s, labels: UInt16s, n_folds: int, seed: int) -> DistinctRows:
    """Stratified folds in which rows with equal features stay together, whatever their labels.

    A class with fewer distinct rows than folds is the exception, and is dealt out copy by copy: held out
    whole it could never be learnt, and no feature would get credit for finding it.
    """
    n_classes = int(labels.max()) + 1
    twins = group_keys(row_hashes)
    fold_of_row = stratified_folds(labels[twins.first_row], n_folds, seed).take(twins.of_row)
    keys = twins.of_row.astype(np.uint64) * np.uint64(n_classes) + labels
    distinct = group_keys(keys)
    monotonous = np.bincount(labels[distinct.first_row], minlength=n_classes) < n_folds
    if monotonous.any():
        dealt = np.flatnonzero(monotonous[labels])
        fold_of_row[dealt] = stratified_folds(labels[dealt], n_folds, seed)
        distinct = group_keys(keys * np.uint64(n_folds) + fold_of_row.astype(np.uint64))
    return DistinctRows(distinct.first_row.astype(np.int64), distinct.sizes, fold_of_row[distinct.first_row])
