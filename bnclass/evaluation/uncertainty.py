"""Confidence intervals, and the paired test that decides whether two models are tied."""

import math

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from bnclass.arrays import Flags, Floats, Ints
from bnclass.evaluation.metrics import MEASURES, RATES, Predictions

Interval = tuple[float, float]
CONFIDENCE = 0.95
_JACKKNIFE_BLOCKS = 20
_MIN_FOLDS = 5  # With fewer, a t-test over folds has so little power that everything would tie.


def jackknife(name: str, predictions: Predictions, groups: Ints | None) -> Floats:
    """Return the metric with each block of rows left out in turn. A group stays in one block."""
    units = np.arange(len(predictions.truth)) if groups is None else groups
    distinct, unit_of_row = np.unique(units, return_inverse=True)
    blocks = np.random.default_rng(0).permutation(len(distinct))[unit_of_row] % _JACKKNIFE_BLOCKS
    if blocks.max() == 0:
        return np.full(2, np.nan)
    return np.array([MEASURES[name].of(predictions.take(blocks != b)) for b in np.unique(blocks)])


def _jackknife_variance(replicates: Floats) -> float:
    return float((len(replicates) - 1) * np.var(replicates))


def wilson(n_right: int, n_rows: int) -> Interval:
    """Return Wilson's score interval for a share."""
    if not n_rows:
        return math.nan, math.nan
    low, high = stats.binomtest(n_right, n_rows).proportion_ci(CONFIDENCE, "wilson")
    return float(low), float(high)


def _de_long(is_true: Flags, scores: Floats) -> Interval:
    """Return the interval of DeLong and others (1988) for a ROC AUC, on the logit scale."""
    sizes, ranks = (int(is_true.sum()), int((~is_true).sum())), stats.rankdata(scores)
    if min(sizes) < 2:
        return math.nan, math.nan
    # For each row, the share of the other class's rows that lie below it.
    below = [(ranks[x] - stats.rankdata(scores[x])) / (~x).sum() for x in (is_true, ~is_true)]
    area, error = below[0].mean(), math.sqrt(sum(x.var(ddof=1) / len(x) for x in below))
    if area in (0, 1):  # Perfect separation shows no variance, but proves no more than its rows do.
        return wilson(int(area) * min(sizes), min(sizes))
    margin = stats.norm.ppf((1 + CONFIDENCE) / 2) * error / (area * (1 - area))
    return float(expit(logit(area) - margin)), float(expit(logit(area) + margin))


def interval(name: str, predictions: Predictions, groups: Ints | None = None) -> Interval:
    """Return a confidence interval. It is by jackknife if rows are grouped, or no formula fits."""
    scores, positive = predictions.scores, predictions.positive
    if name in RATES and groups is None:
        return wilson(*predictions.rate_counts()[name])
    if name == "roc_auc" and groups is None and scores is not None and positive is not None:
        return _de_long(predictions.truth == positive, scores[:, positive])
    if name == "accuracy" and groups is None:
        return wilson(int((predictions.truth == predictions.labels).sum()), len(predictions.truth))
    metric, replicates = MEASURES[name], jackknife(name, predictions, groups)
    quantile = stats.t.ppf((1 + CONFIDENCE) / 2, len(replicates) - 1)
    value, margin = metric.of(predictions), quantile * math.sqrt(_jackknife_variance(replicates))
    low, high = np.clip([value - margin, value + margin], metric.minimum, metric.maximum)
    if name in RATES:  # At 0 or 1 the jackknife sees no variance.
        of_rows = wilson(*predictions.rate_counts()[name])
        low, high = np.fmin(low, of_rows[0]), np.fmax(high, of_rows[1])
    return float(low), float(high)


def paired_p_value(
    difference: float, by_fold: Floats, replicates: Floats, held_out_share: float
) -> float:
    """Return the two-sided p-value of the difference between two models on the same rows.

    Folds share training rows, so their spread understates the variance; Nadeau and Bengio (2003)
    add the ratio of held-out to training rows to 1 / folds. A few folds can agree by luck, so the
    variance is at least that of the jackknife `replicates`, which serves in place of too few folds.
    """
    by_fold = by_fold[~np.isnan(by_fold)]
    variance, freedom = _jackknife_variance(replicates), len(replicates) - 1
    if len(by_fold) > 1:
        overlap = 1 + len(by_fold) * held_out_share
        corrected = overlap * by_fold.var(ddof=1) / len(by_fold)
        if len(by_fold) >= _MIN_FOLDS:
            variance, freedom = max(corrected, variance), len(by_fold) - 1
        else:
            variance = max(corrected, overlap * variance)
    if abs(difference) < 1e-12:
        return 1.0
    return float(2 * stats.t.sf(abs(difference) / math.sqrt(variance or 1e-300), freedom))
