"""Every metric of one set of predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve

from bnclass.arrays import Floats, Ints
from bnclass.evaluation.metrics import METRICS, Predictions, calibration_curve
from bnclass.evaluation.uncertainty import interval, wilson

_RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Scores:
    """Every metric of one model on one set of labelled rows.

    For a model that gives no probabilities, `log_loss`, `brier`, `calibration_error` and `roc_auc`
    are NaN, and `calibration` and `precision_recall` are None.

    Attributes
    ----------
    n_rows : int
        The number of rows that were scored.
    accuracy : float
        The share of rows that were predicted right.
    balanced_accuracy : float
        The mean recall over the classes that the rows have.
    f1 : float
        The macro F1 score: the mean over the classes that occur or are predicted.
    log_loss : float
        The mean of -log P(true class), in nats, with probabilities clipped at 1e-15.
    brier : float
        The Brier score: a row's mean sum of squared errors of probability, halved for two classes.
    calibration_error : float
        The expected calibration error: the difference between confidence and accuracy in ten
        equal-width bins of confidence, averaged over the rows.
    roc_auc : float
        The mean one-vs-rest area under the ROC curve. NaN if the rows have only one class.
    cost : float
        The mean cost of the decisions of least expected cost or, without probabilities, of the
        predicted labels. NaN unless costs were given or models were ranked by cost.
    intervals : mapping of str to (float, float)
        95% confidence intervals, for accuracy and for a comparison's ranking metric. That of
        accuracy is Wilson's, unless rows are grouped; the others are from a block jackknife.
    confusion : pandas.DataFrame
        The confusion matrix, with the axes (truth, predicted).
    per_class : pandas.DataFrame
        Each class's `precision`, `recall`, `f1`, `rows`, `tp`, `fp`, `fn` and `tn`. A ratio whose
        denominator is 0 is NaN.
    calibration : pandas.DataFrame or None
        The reliability curve: the `rows`, mean `confidence` and `accuracy` of each bin that has
        rows.
    precision_recall : pandas.DataFrame or None
        The best precision at each recall or above, for recalls from 0 to 1 in steps of 0.01. The
        axes are (recall, class).
    """

    n_rows: int
    accuracy: float
    balanced_accuracy: float
    f1: float
    log_loss: float
    brier: float
    calibration_error: float
    roc_auc: float
    cost: float
    intervals: Mapping[str, tuple[float, float]]
    confusion: pd.DataFrame
    per_class: pd.DataFrame
    calibration: pd.DataFrame | None
    precision_recall: pd.DataFrame | None


def score(
    predictions: Predictions,
    classes: np.ndarray,
    rank_by: str = "accuracy",
    groups: Ints | None = None,
) -> Scores:
    """Compute every metric, with confidence intervals for accuracy and for `rank_by`."""
    counts, names = predictions.confusion(len(classes)), pd.Index(classes, name="class")
    calibration = precision_recall = None
    if predictions.probabilities is not None:
        curve = calibration_curve(predictions.truth, predictions.probabilities)
        calibration = pd.DataFrame(curve, columns=["rows", "confidence", "accuracy"])
        calibration = calibration.astype({"rows": int})
        precision_recall = _precision_recall(predictions.truth, predictions.probabilities, names)
    with_intervals = dict.fromkeys(("accuracy", rank_by))
    return Scores(
        n_rows=len(predictions.truth),
        **{name: metric.of(predictions) for name, metric in METRICS.items()},
        intervals={name: interval(name, predictions, groups) for name in with_intervals},
        confusion=pd.DataFrame(counts[:, :-1], names.rename("truth"), names.rename("predicted")),
        per_class=_per_class(counts, names),
        calibration=calibration,
        precision_recall=precision_recall,
    )


def with_counts(sampled: Scores, counts: Ints) -> Scores:
    """Replace a sample's scores by exact ones wherever all rows' confusion matrix gives them."""
    per_class, n_rows = _per_class(counts, sampled.per_class.index), int(counts.sum())
    return replace(
        sampled,
        n_rows=n_rows,
        accuracy=float(per_class.tp.sum() / n_rows),
        balanced_accuracy=float(per_class.recall.mean()),
        f1=float(per_class.f1.mean()),
        intervals={"accuracy": wilson(int(per_class.tp.sum()), n_rows)},
        confusion=pd.DataFrame(counts[:, :-1], sampled.confusion.index, sampled.confusion.columns),
        per_class=per_class,
    )


def _per_class(counts: Ints, names: pd.Index) -> pd.DataFrame:
    actual, predicted = counts.sum(axis=1), counts.sum(axis=0)[:-1]
    tp = pd.Series(np.diag(counts), names)
    fp, fn = predicted - tp, actual - tp
    tn = counts.sum() - tp - fp - fn
    rates = {"precision": tp / predicted, "recall": tp / actual, "f1": 2 * tp / (2 * tp + fp + fn)}
    return pd.DataFrame({**rates, "rows": actual, "tp": tp, "fp": fp, "fn": fn, "tn": tn})


def _precision_recall(truth: Ints, probabilities: Floats, names: pd.Index) -> pd.DataFrame:
    """Return the interpolated precision, with the axes (recall, class)."""
    curves = np.full((len(_RECALLS), len(names)), np.nan)
    for label in np.unique(truth):
        precision, recall, _ = precision_recall_curve(truth == label, probabilities[:, label])
        # Recall falls along the curve, and its last point is only a convention.
        reached = np.searchsorted(-recall[:-1], -_RECALLS + 1e-12, side="right") - 1
        curves[:, label] = np.maximum.accumulate(precision[:-1])[reached]
    return pd.DataFrame(curves, pd.Index(_RECALLS, name="recall"), names)
