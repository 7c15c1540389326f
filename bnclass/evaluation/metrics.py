"""The metrics that models can be ranked by. One that needs probabilities is NaN without them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from bnclass.arrays import Flags, Floats, Ints, sums_by
from bnclass.classifiers import cheapest

_MIN_PROBABILITY = 1e-15
_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Predictions:
    """A model's predictions for some rows, beside their true classes."""

    truth: Ints  # (row): the true class's position among the classes
    labels: Ints  # (row): the predicted class's position, or -1 if it is none of the classes
    probabilities: Floats | None  # (row, class), if the model gives any
    costs: Floats | None = None  # (truth, decision)

    def take(self, rows: Flags) -> "Predictions":
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return Predictions(self.truth[rows], self.labels[rows], probabilities, self.costs)


def pooled(parts: Sequence[Predictions]) -> Predictions:
    """Concatenate the predictions of several folds or chunks."""
    given = [part.probabilities for part in parts if part.probabilities is not None]
    return Predictions(
        np.concatenate([part.truth for part in parts]),
        np.concatenate([part.labels for part in parts]),
        np.concatenate(given) if len(given) == len(parts) else None,
        parts[0].costs,
    )


def _accuracy(predictions: Predictions) -> float:
    return float(np.mean(predictions.truth == predictions.labels))


def _class_counts(predictions: Predictions) -> tuple[Floats, Ints, Ints]:
    """Count each class's true positives, actual rows and predicted rows."""
    size = max(predictions.truth.max(), predictions.labels.max()) + 1
    true_positives = sums_by(
        predictions.truth, (predictions.truth == predictions.labels).astype(float), size
    )
    predicted = predictions.labels[predictions.labels >= 0]
    return (
        true_positives,
        np.bincount(predictions.truth, minlength=size),
        np.bincount(predicted, minlength=size),
    )


def _balanced_accuracy(predictions: Predictions) -> float:
    true_positives, actual, _ = _class_counts(predictions)
    return float(np.mean(true_positives[actual > 0] / actual[actual > 0]))


def _f1(predictions: Predictions) -> float:
    true_positives, actual, predicted = _class_counts(predictions)
    occurs = actual + predicted > 0
    return float(np.mean(2 * true_positives[occurs] / (actual + predicted)[occurs]))


def _log_loss(truth: Ints, probabilities: Floats) -> float:
    of_truth = probabilities[np.arange(len(truth)), truth]
    return float(np.mean(0 - np.log(np.maximum(of_truth, _MIN_PROBABILITY))))


def _brier(truth: Ints, probabilities: Floats) -> float:
    """Return the Brier score, halved for two classes as is usual."""
    errors = probabilities - (truth[:, np.newaxis] == np.arange(probabilities.shape[1]))
    return float(np.square(errors).sum(axis=1).mean() / (2 if probabilities.shape[1] == 2 else 1))


def calibration_curve(truth: Ints, probabilities: Floats) -> Floats:
    """Return the reliability curve, with the axes (confidence bin, statistic).

    The statistics are the number of rows, their mean confidence and their accuracy. Empty bins
    are left out.
    """
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    sums = np.column_stack(
        [sums_by(bins, each) for each in (confidence**0, confidence, right * 1.0)]
    )
    sums = sums[sums[:, 0] > 0]
    return np.column_stack([sums[:, 0], sums[:, 1:] / sums[:, :1]])


def calibration_error(truth: Ints, probabilities: Floats) -> float:
    """Return the expected calibration error of the most probable class."""
    rows, confidence, accuracy = calibration_curve(truth, probabilities).T
    return float(np.average(np.abs(confidence - accuracy), weights=rows))


def _roc_auc(truth: Ints, probabilities: Floats) -> float:
    """Return the mean one-vs-rest ROC AUC over the classes, from the Mann-Whitney statistic."""
    areas = []
    for label in np.unique(truth):
        n_positive, n_negative = int((truth == label).sum()), int((truth != label).sum())
        rank_sum = rankdata(probabilities[:, label])[truth == label].sum()
        areas.append(
            (rank_sum - n_positive * (n_positive + 1) / 2) / (n_positive * n_negative)
            if n_negative
            else math.nan
        )
    return float(np.mean(areas))


def _cost(predictions: Predictions) -> float:
    """Return the mean cost of the minimum-risk decisions or, without probabilities, the labels."""
    if predictions.costs is None:
        return math.nan
    decisions = (
        predictions.labels
        if predictions.probabilities is None
        else cheapest(predictions.probabilities, predictions.costs)[0]
    )
    return float(
        np.where(decisions < 0, 1.0, predictions.costs[predictions.truth, decisions]).mean()
    )


def _of_probabilities(metric: Callable[[Ints, Floats], float]) -> Callable[[Predictions], float]:
    """Make a metric of probabilities take `Predictions`, and give NaN where there are none."""
    return lambda predictions: (
        math.nan
        if predictions.probabilities is None
        else metric(predictions.truth, predictions.probabilities)
    )


@dataclass(frozen=True)
class Metric:
    label: str
    of: Callable[[Predictions], float]
    sign: int = 1  # -1 where lower is better
    maximum: float = 1.0
    minimum: float = 0.0


METRICS = {
    "accuracy": Metric("accuracy", _accuracy),
    "balanced_accuracy": Metric("balanced accuracy", _balanced_accuracy),
    "f1": Metric("macro F1", _f1),
    "log_loss": Metric("log loss", _of_probabilities(_log_loss), -1, math.inf),
    "brier": Metric("Brier score", _of_probabilities(_brier), -1, 2.0),
    "calibration_error": Metric("calibration error", _of_probabilities(calibration_error), -1),
    "roc_auc": Metric("ROC AUC", _of_probabilities(_roc_auc)),
    "cost": Metric("mean cost", _cost, -1, math.inf, -math.inf),
}
