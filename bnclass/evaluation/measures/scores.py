"""Every metric of one set of predictions."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Ints
from bnclass.evaluation.measures.calibration import CALIBRATION, Calibration, calibration_of
from bnclass.evaluation.measures.confusion import Confusion
from bnclass.evaluation.measures.metrics import (
    MEASURES,
    METRICS,
    RATES,
    calibration_curve,
)
from bnclass.evaluation.measures.net_benefit import decision_curve
from bnclass.evaluation.measures.operating_points import operating_points
from bnclass.evaluation.measures.predictions import Predictions
from bnclass.evaluation.measures.uncertainty import interval

LABELS = {name: metric.label for name, metric in MEASURES.items()} | CALIBRATION
_SUMMARY = ("accuracy", "roc_auc", "recall", "precision", "cost", *CALIBRATION)
_SUMMARY_OF_MANY_CLASSES = ("accuracy", "roc_auc", "macro_f1", "log_loss", "cost")
_RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Scores:
    """Every metric of one model on one set of labelled rows.

    For a model that gives no probabilities, `log_loss`, `brier` and `calibration_error` are NaN,
    and `calibration` is None. Its decision scores, if it has any, give the other curves and areas.
    With costs or a threshold, the confusion matrix and all that follows from it are of those
    decisions.

    The last five attributes are for external validation, and are of the positive class against
    the rest. Only test scores and those of `evaluate` have them. They are NaN or None without
    probabilities, a positive class, or rows of both outcomes.

    Attributes
    ----------
    n_rows : int
        The number of rows that were scored.
    accuracy : float
        The share of rows that were predicted right.
    balanced_accuracy : float
        The mean recall over the classes that the rows have.
    f1 : float
        The F1 score of the positive class: the harmonic mean of `precision` and `recall`. Without
        a positive class, it is `macro_f1`.
    macro_f1 : float
        The mean F1 score over the classes that occur or are predicted.
    log_loss : float
        The mean of -log P(true class), in nats, with probabilities clipped at 1e-15.
    brier : float
        The Brier score: a row's mean sum of squared errors of probability, halved for two classes.
    calibration_error : float
        The expected calibration error: the mean gap in `calibration`, over the rows.
    roc_auc : float
        The area under the ROC curve of the positive class, or else the mean over the classes, each
        against the rest. NaN if the rows have only one class.
    cost : float
        The mean cost of the decisions. NaN unless costs were given or models were ranked by cost.
    intervals : mapping of str to (float, float)
        95% confidence intervals, for accuracy, ROC AUC, the positive class's rates, the three
        figures of calibration, and a comparison's ranking metric; in `evaluate`, for the Brier
        score and any cost too. A share has Wilson's, and one class's AUC has DeLong's. Means and
        calibration have a robust variance, and the others a block jackknife. All allow for groups
        of rows, if there are any.
    confusion : pandas.DataFrame
        The confusion matrix, with the axes (truth, predicted).
    per_class : pandas.DataFrame
        Each class's `precision`, `recall`, `f1`, `rows`, `tp`, `fp`, `fn` and `tn`. A ratio whose
        denominator is 0 is NaN.
    calibration : pandas.DataFrame or None
        The reliability curve: each bin's `rows`, its mean probability as `confidence`, and how
        often that class is true as `accuracy`. It is of the positive class in ten bins of equal
        size, or else of the most probable class in ten of equal width.
    precision_recall : pandas.DataFrame or None
        The best precision at each recall or above, for recalls from 0 to 1 in steps of 0.01. The
        axes are (recall, class).
    average_precision : float
        Of the positive class, or else the mean over the classes.
    positive : object or None
        The class of interest. Of two classes it is by default the rarer.
    recall, specificity, precision : float
        Those of the positive class.
    operating_points : pandas.DataFrame or None
        What flagging the rows whose score is at least `threshold` gives, for up to 1,000 of them:
        `recall`, `specificity`, `precision`, the share `flagged`, the mean `cost`, `tp`, `fp`, `fn`
        and `tn`. Any threshold above `next_score` does the same. None without a positive class.
    threshold : float or None
        The one by which the rows were decided, if any.
    costs : pandas.DataFrame or None
        The costs, with the axes (truth, decision).
    actions : pandas.DataFrame or None
        If the costs are of actions: how many rows got each, with the axes (truth, action). `cost`
        is then of those, and the confusion matrix of the most probable class.
    calibration_slope : float
        The slope of a logistic regression of the outcome on the model's log odds. It is ideally 1,
        and is less if the probabilities are too extreme. NaN if they are constant, or separate the
        outcomes, or if one of exactly 0 or 1 is wrong.
    calibration_intercept : float
        Calibration in the large: that regression's intercept, with the slope held at 1. It is
        ideally 0, and is more if the probabilities are too low.
    observed_over_expected : float
        The number of positive rows, over the sum of their class's probabilities in all rows.
    smooth_calibration : pandas.DataFrame or None
        The `observed` share at each `predicted` probability, from a restricted cubic spline in the
        log odds, with the `low` and `high` ends of a pointwise 95% band.
    net_benefit : pandas.DataFrame or None
        The decision curve, by threshold: the `net_benefit` of flagging the rows that reach it, the
        `low` and `high` ends of its 95% interval, and the net benefit `flag_all` of flagging all.
    """

    n_rows: int
    accuracy: float
    balanced_accuracy: float
    f1: float
    macro_f1: float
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
    average_precision: float = math.nan
    positive: Any = None
    recall: float = math.nan
    specificity: float = math.nan
    precision: float = math.nan
    operating_points: pd.DataFrame | None = None
    threshold: float | None = None
    costs: pd.DataFrame | None = None
    actions: pd.DataFrame | None = None
    calibration_slope: float = math.nan
    calibration_intercept: float = math.nan
    observed_over_expected: float = math.nan
    smooth_calibration: pd.DataFrame | None = None
    net_benefit: pd.DataFrame | None = None

    def __repr__(self) -> str:
        heading = f"Scores on {self.n_rows:,} rows"
        if self.positive is not None:
            heading += f", for {self.positive!r}"
        if self.threshold is not None:
            heading += f" at a threshold of {self.threshold!r}"
        shown = _SUMMARY_OF_MANY_CLASSES if self.positive is None else _SUMMARY
        lines = [self._line(name) for name in shown if not math.isnan(getattr(self, name))]
        return "\n".join([heading, *lines])

    def _line(self, name: str) -> str:
        low, high = self.intervals.get(name, (math.nan, math.nan))
        ends = "" if math.isnan(low) else f" ({low:.3f} to {high:.3f})"
        return f"  {LABELS[name]:<22}{getattr(self, name):7.3f}{ends}"


def score(
    predictions: Predictions,
    classes: np.ndarray,
    with_intervals: Iterable[str] = ("roc_auc",),
    confusion: Confusion | None = None,
    means: Mapping[str, float] | None = None,
    action_counts: Ints | None = None,
    *,
    is_test: bool = True,
) -> Scores:
    """Return every metric. Accuracy, and the positive class's measures, always have intervals.

    If the predictions are of a sample, the `confusion`, `means` and `action_counts` of all the rows
    give whatever they can. Only a test gets the regressions and the decision curve.
    """
    confusion = confusion or predictions.confusion(len(classes))
    values: dict[str, Any] = {**confusion.measures(), **(means or {})}
    values |= {name: METRICS[name].of(predictions) for name in METRICS if name not in values}
    calibration = calibration_of(predictions) if is_test else Calibration()
    values |= calibration.values
    positive = predictions.positive
    wanted = ["accuracy", *with_intervals, *(() if positive is None else ("roc_auc", *RATES))]
    intervals = {name: interval(name, predictions, confusion) for name in dict.fromkeys(wanted)}
    if is_test and positive is not None:
        intervals |= dict.fromkeys(CALIBRATION, (math.nan, math.nan)) | calibration.intervals
    names = pd.Index(classes, name="class")
    by_truth = names.rename("truth")
    decisions = pd.Index(predictions.actions or names, name="decision")
    costs = actions = None
    if predictions.costs is not None:
        costs = pd.DataFrame(predictions.costs, by_truth, decisions)
    if predictions.actions:
        counts = predictions.action_counts() if action_counts is None else action_counts
        actions = pd.DataFrame(counts, by_truth, decisions.rename("action"))
    return Scores(
        n_rows=int(confusion.counts.sum()),
        **values,
        intervals=intervals,
        confusion=pd.DataFrame(confusion.counts[:, :-1], by_truth, names.rename("predicted")),
        per_class=pd.DataFrame(confusion.per_class(), names),
        calibration=_calibration(predictions),
        precision_recall=_precision_recall(predictions, names),
        positive=None if positive is None else classes.tolist()[positive],
        operating_points=operating_points(predictions),
        threshold=predictions.threshold,
        costs=costs,
        actions=actions,
        smooth_calibration=calibration.curve,
        net_benefit=decision_curve(predictions) if is_test else None,
    )


def _calibration(predictions: Predictions) -> pd.DataFrame | None:
    curve = calibration_curve(predictions)
    if curve is None:
        return None
    return pd.DataFrame(curve, columns=["rows", "confidence", "accuracy"]).astype({"rows": int})


def _precision_recall(predictions: Predictions, names: pd.Index) -> pd.DataFrame | None:
    """Return the interpolated precision, with the axes (recall, class)."""
    if predictions.scores is None:
        return None
    curves = np.full((len(_RECALLS), len(names)), np.nan)
    for label in np.flatnonzero(np.bincount(predictions.truth)).tolist():
        ranked = predictions.ranked_by(label)
        starts = np.searchsorted(ranked.tp, np.ceil((_RECALLS - 1e-12) * ranked.tp[-1]).astype(int))
        best = np.maximum.reduceat(ranked.tp / (ranked.tp + ranked.fp), starts)  # (recall)
        curves[:, label] = np.maximum.accumulate(best[::-1])[::-1]
    return pd.DataFrame(curves, pd.Index(_RECALLS, name="recall"), names)
