"""The metrics that models can be ranked by. One that needs probabilities is NaN without them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.evaluation.measures.predictions import Predictions
from bnclass.evaluation.measures.ranked_rows import RankedRows

_MIN_PROBABILITY = 1e-15
_CALIBRATION_BINS = 10


def _log_losses(p: Predictions) -> Floats | None:
    if p.probabilities is None:
        return None
    of_truth = p.probabilities[np.arange(len(p.truth)), p.truth]
    return 0 - np.log(np.maximum(of_truth, _MIN_PROBABILITY))


def _squared_errors(p: Predictions) -> Floats | None:
    """Return each row's Brier score, halved for two classes as is usual."""
    if p.probabilities is None:
        return None
    if p.probabilities.shape[1] == 2:  # The two errors are equal.
        return np.square(p.probabilities[:, 1] - p.truth)
    errors = p.probabilities - (p.truth[:, np.newaxis] == np.arange(p.probabilities.shape[1]))
    return np.einsum("rc,rc->r", errors, errors)


def _costs(p: Predictions) -> Floats | None:
    if p.costs is None:
        return None
    return np.where(p.decisions < 0, 1.0, p.costs[p.truth, p.decisions])


# The metrics that are means over rows. Each gives (row), or None if it lacks what it needs.
ROW_LOSSES = {"log_loss": _log_losses, "brier": _squared_errors, "cost": _costs}


def _mean_loss(name: str, p: Predictions) -> float:
    losses = ROW_LOSSES[name](p)
    return math.nan if losses is None else float(losses.mean())


def calibration_curve(p: Predictions) -> Floats | None:
    """Return the reliability curve, with the axes (bin, statistic), if there are probabilities.

    The statistics are the number of rows, their mean probability, and the share in which that class
    is the true one. It is the positive class, in bins of equal size; or else the most probable
    class, in bins of equal width. Empty bins are left out.
    """
    if p.probabilities is None:
        return None
    return _of_likeliest(p.truth, p.probabilities) if p.positive is None else _by_deciles(p.ranked)


def _of_likeliest(truth: Ints, probabilities: Floats) -> Floats:
    claimed = probabilities.max(axis=1)
    is_true = probabilities.argmax(axis=1) == truth
    bins = np.minimum(claimed * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    _, bin_of_row, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    means = [np.bincount(bin_of_row, each) / sizes for each in (claimed, is_true)]
    return np.column_stack([sizes, *means])


def _by_deciles(ranked: RankedRows) -> Floats:
    rising = ranked.scores[::-1]
    highest = rising[np.arange(1, _CALIBRATION_BINS + 1) * (len(rising) - 1) // _CALIBRATION_BINS]
    ends = np.unique(np.searchsorted(rising, highest, "right"))  # (bin)
    sizes = np.diff(ends, prepend=0)
    sums = (np.add.reduceat(x, ends - sizes, dtype=float) for x in (rising, ranked.is_true[::-1]))
    return np.column_stack([sizes, *(each / sizes for each in sums)])


def _mean_gap(curve: Floats | None) -> float:
    if curve is None:
        return math.nan
    rows, claimed, found = curve.T
    return float(np.average(np.abs(claimed - found), weights=rows))


def calibration_error(truth: Ints, probabilities: Floats) -> float:
    """Return the expected calibration error of the most probable class."""
    return _mean_gap(_of_likeliest(truth, probabilities))


def _of_ranking(name: str, p: Predictions) -> float:
    """Return a metric of the positive class against the rest, or else its mean over the classes."""
    if p.scores is None:
        return math.nan
    labels = np.unique(p.truth).tolist() if p.positive is None else [p.positive]
    return float(np.mean([getattr(p.ranked_by(label), name) for label in labels]))


@dataclass(frozen=True)
class Metric:
    label: str
    of: Callable[[Predictions], float]
    sign: int = 1  # -1 where lower is better
    maximum: float = 1.0
    minimum: float = 0.0
    is_of_decisions: bool = False  # Whether a threshold changes it.


def _of_confusion(name: str, label: str) -> Metric:
    return Metric(label, lambda p: p.confusion().measures()[name], is_of_decisions=True)


METRICS = {
    "accuracy": _of_confusion("accuracy", "accuracy"),
    "balanced_accuracy": _of_confusion("balanced_accuracy", "balanced accuracy"),
    "f1": _of_confusion("f1", "F1"),
    "macro_f1": _of_confusion("macro_f1", "macro F1"),
    "log_loss": Metric("log loss", partial(_mean_loss, "log_loss"), sign=-1, maximum=math.inf),
    "brier": Metric("Brier score", partial(_mean_loss, "brier"), sign=-1, maximum=2.0),
    "calibration_error": Metric(
        "calibration error", lambda p: _mean_gap(calibration_curve(p)), sign=-1
    ),
    "roc_auc": Metric("ROC AUC", partial(_of_ranking, "roc_auc")),
    "average_precision": Metric("average precision", partial(_of_ranking, "average_precision")),
    "cost": Metric(
        "mean cost", partial(_mean_loss, "cost"), -1, math.inf, -math.inf, is_of_decisions=True
    ),
}
# Of the positive class. None is for ranking, since flagging all rows, or one, would win.
RATES = {name: _of_confusion(name, name) for name in ("recall", "specificity", "precision")}
MEASURES = METRICS | RATES
