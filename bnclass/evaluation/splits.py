"""Stratified splits that rare classes do not break."""

from dataclasses import dataclass

import numpy as np

from bnclass.arrays import Ints
from bnclass.errors import DataError


@dataclass(frozen=True)
class Split:
    """Row positions. Each development row is held out by exactly one of `folds`."""

    development: Ints
    test: Ints
    folds: tuple[Ints, ...]


def stratified_split(
    labels: Ints, test_size: float, n_folds: int, rng: np.random.Generator
) -> Split:
    """Line the labelled rows up class by class, shuffled within each, and deal them out.

    scikit-learn's splitters refuse a class with one row; here that row stays in development.
    """
    rows = rng.permutation(np.flatnonzero(labels >= 0))
    rows = rows[np.argsort(labels[rows], kind="stable")]
    shares = np.floor(np.arange(len(rows) + 1) * test_size + 0.5)
    in_test = (np.diff(shares) > 0) & (np.bincount(labels[rows])[labels[rows]] > 1)
    development = rows[~in_test]
    if len(development) < n_folds or not in_test.any():
        raise DataError(
            f"{len(rows)} labelled rows in {len(set(labels[rows]))} classes are too few for a "
            f"test part and {n_folds} folds; bring more rows, or ask for fewer folds"
        )
    folds = tuple(np.sort(development[fold::n_folds]) for fold in range(n_folds))
    return Split(np.sort(development), np.sort(rows[in_test]), folds)
