"""Intervals, and the paired test that lets a tie be called a tie."""

import math

import numpy as np
from scipy import stats

from bnclass.arrays import Floats, Ints
from bnclass.evaluation.metrics import METRICS, Predictions

CONFIDENCE = 0.95
_BLOCKS = 20
_ENOUGH_FOLDS = 5  # Fewer say too little about their own spread, and would make everything a tie.


def jackknife(measure: str, own: Predictions, clusters: Ints | None) -> Floats:
    """The measure with each of twenty blocks of rows left out. A cluster stays in one block."""
    members = (
        np.arange(len(own.truth))
        if clusters is None
        else np.unique(clusters, return_inverse=True)[1]
    )
    blocks = np.random.default_rng(0).permutation(members.max() + 1)[members] % _BLOCKS
    if blocks.max() == 0:
        return np.full(2, np.nan)
    return np.array([METRICS[measure].of(own.take(blocks != b)) for b in range(blocks.max() + 1)])


def _variance(replicates: Floats) -> float:
    return float((len(replicates) - 1) * np.var(replicates))


def wilson(right: int, n_rows: int) -> tuple[float, float]:
    low, high = stats.binomtest(right, n_rows).proportion_ci(CONFIDENCE, "wilson")
    return float(low), float(high)


def interval(measure: str, own: Predictions, clusters: Ints | None = None) -> tuple[float, float]:
    """Wilson's for the accuracy of independent rows, and otherwise from the jackknife."""
    if measure == "accuracy" and clusters is None:
        return wilson(int((own.truth == own.labels).sum()), len(own.truth))
    value, replicates = METRICS[measure].of(own), jackknife(measure, own, clusters)
    reach = stats.t.ppf((1 + CONFIDENCE) / 2, len(replicates) - 1) * math.sqrt(
        _variance(replicates)
    )
    low, high = np.clip(
        [value - reach, value + reach], METRICS[measure].least, METRICS[measure].most
    )
    return float(low), float(high)


def paired_p_value(
    difference: float, by_fold: Floats, replicates: Floats, held_out_share: float
) -> float:
    """Two-sided, for the difference between two models on the same rows.

    Folds share training rows, so their spread understates the variance; Nadeau and Bengio (2003)
    add the ratio of held-out to training rows to 1 / folds. A few folds can agree by luck, so the
    variance is at least that of the jackknife `replicates`, which serves in place of too few folds.
    """
    by_fold, variance, freedom = (
        by_fold[~np.isnan(by_fold)],
        _variance(replicates),
        len(replicates) - 1,
    )
    if len(by_fold) > 1:
        overlap = 1 + len(by_fold) * held_out_share
        corrected = overlap * by_fold.var(ddof=1) / len(by_fold)
        if len(by_fold) >= _ENOUGH_FOLDS:
            variance, freedom = max(corrected, variance), len(by_fold) - 1
        else:
            variance = max(corrected, overlap * variance)
    if abs(difference) < 1e-12:
        return 1.0
    return float(2 * stats.t.sf(abs(difference) / math.sqrt(variance or 1e-300), freedom))
