"""The metrics that models can be ranked by. One that needs probabilities is NaN without them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata

from bnclass.arrays import Flags, Floats, Ints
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

    def padded(self, n_classes: int) -> "Predictions":
        """Add columns of zero probability, up to `n_classes`."""
        if self.probabilities is None:
            return self
        n_added = n_classes - self.probabilities.shape[1]
        return replace(self, probabilities=np.pad(self.probabilities, ((0, 0), (0, n_added))))

    def confusion(self, n_classes: int) -> Ints:
        """Return the confusion matrix, with the axes (truth, prediction).

        A last column counts the predictions that are none of the classes.
        """
        n_columns = n_classes + 1
        cells = self.truth.astype(np.int64) * n_columns + self.labels % n_columns
        return np.bincount(cells, minlength=n_classes * n_columns).reshape(n_classes, n_columns)

    def accuracy(self) -> float:
        return float(np.mean(self.truth == self.labels))

    def balanced_accuracy(self) -> float:
        true_positives, actual, _ = self._class_counts()
        return float(np.mean(true_positives[actual > 0] / actual[actual > 0]))

    def f1(self) -> float:
        true_positives, actual, predicted = self._class_counts()
        occurs = actual + predicted > 0
        return float(np.mean(2 * true_positives[occurs] / (actual + predicted)[occurs]))

    def cost(self) -> float:
        """Return the mean cost of the minimum-risk decisions or, without probabilities, labels."""
        if self.costs is None:
            return math.nan
        decisions = self.labels
        if self.probabilities is not None:
            decisions, _ = cheapest(self.probabilities, self.costs)
        return float(np.where(decisions < 0, 1.0, self.costs[self.truth, decisions]).mean())

    def _class_counts(self) -> list[Ints]:
        """Count each class's true positives, actual rows and predicted rows."""
        size = max(self.truth.max(), self.labels.max()) + 1
        right, predicted = self.truth[self.truth == self.labels], self.labels[self.labels >= 0]
        return [np.bincount(each, minlength=size) for each in (right, self.truth, predicted)]


def pooled(parts: Sequence[Predictions]) -> Predictions:
    """Concatenate the predictions of several folds or chunks, under the last one's costs."""
    truth = np.concatenate([part.truth for part in parts])
    labels = np.concatenate([part.labels for part in parts])
    given = [part.probabilities for part in parts if part.probabilities is not None]
    probabilities = np.concatenate(given) if len(given) == len(parts) else None
    return Predictions(truth, labels, probabilities, parts[-1].costs)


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
    _, bin_of_row, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    means = [np.bincount(bin_of_row, each) / sizes for each in (confidence, right)]
    return np.column_stack([sizes, *means])


def calibration_error(truth: Ints, probabilities: Floats) -> float:
    """Return the expected calibration error of the most probable class."""
    rows, confidence, accuracy = calibration_curve(truth, probabilities).T
    return float(np.average(np.abs(confidence - accuracy), weights=rows))


def _roc_auc(truth: Ints, probabilities: Floats) -> float:
    """Return the mean one-vs-rest ROC AUC over the classes, from the Mann-Whitney statistic."""
    areas = []
    for label, n_positive in zip(*np.unique(truth, return_counts=True), strict=True):
        rank_sum = rankdata(probabilities[:, label])[truth == label].sum()
        n_pairs = n_positive * (len(truth) - n_positive)
        n_ordered_pairs = rank_sum - n_positive * (n_positive + 1) / 2
        areas.append(n_ordered_pairs / n_pairs if n_pairs else math.nan)
    return float(np.mean(areas))


def _of_probabilities(metric: Callable[[Ints, Floats], float]) -> Callable[[Predictions], float]:
    """Make a metric of probabilities take `Predictions`, and give NaN where there are none."""
    return lambda p: math.nan if p.probabilities is None else metric(p.truth, p.probabilities)


@dataclass(frozen=True)
class Metric:
    label: str
    of: Callable[[Predictions], float]
    sign: int = 1  # -1 where lower is better
    maximum: float = 1.0
    minimum: float = 0.0


METRICS = {
    "accuracy": Metric("accuracy", Predictions.accuracy),
    "balanced_accuracy": Metric("balanced accuracy", Predictions.balanced_accuracy),
    "f1": Metric("macro F1", Predictions.f1),
    "log_loss": Metric("log loss", _of_probabilities(_log_loss), -1, math.inf),
    "brier": Metric("Brier score", _of_probabilities(_brier), -1, 2.0),
    "calibration_error": Metric("calibration error", _of_probabilities(calibration_error), -1),
    "roc_auc": Metric("ROC AUC", _of_probabilities(_roc_auc)),
    "cost": Metric("mean cost", Predictions.cost, -1, math.inf, -math.inf),
}
