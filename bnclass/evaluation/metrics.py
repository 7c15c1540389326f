"""The measures that models can be ranked by. One that needs probabilities is NaN without them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from bnclass.arrays import Flags, Floats, Ints, sums_by
from bnclass.classifiers import cheapest

_MIN_PROBABILITY = 1e-15
_CONFIDENCE_RANGES = 10


@dataclass(frozen=True)
class Predictions:
    truth: Ints  # (row): a position among the classes
    labels: Ints  # (row): likewise, or -1 for a label that is none of them
    probabilities: Floats | None  # (row, class), if the model gives any
    costs: Floats | None = None  # (truth, decision)

    def take(self, rows: Flags) -> "Predictions":
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return Predictions(self.truth[rows], self.labels[rows], probabilities, self.costs)


def pooled(parts: Sequence[Predictions]) -> Predictions:
    given = [part.probabilities for part in parts if part.probabilities is not None]
    return Predictions(
        np.concatenate([part.truth for part in parts]),
        np.concatenate([part.labels for part in parts]),
        np.concatenate(given) if len(given) == len(parts) else None,
        parts[0].costs,
    )


def _accuracy(own: Predictions) -> float:
    return float(np.mean(own.truth == own.labels))


def _by_class(own: Predictions) -> tuple[Floats, Ints, Ints]:
    """(class): the hits, the rows that are of it, and the rows that are given it."""
    size = max(own.truth.max(), own.labels.max()) + 1
    hits = sums_by(own.truth, (own.truth == own.labels).astype(float), size)
    given = own.labels[own.labels >= 0]
    return hits, np.bincount(own.truth, minlength=size), np.bincount(given, minlength=size)


def _balanced_accuracy(own: Predictions) -> float:
    hits, actual, _ = _by_class(own)
    return float(np.mean(hits[actual > 0] / actual[actual > 0]))


def _f1(own: Predictions) -> float:
    hits, actual, given = _by_class(own)
    either = actual + given > 0
    return float(np.mean(2 * hits[either] / (actual + given)[either]))


def _log_loss(truth: Ints, probabilities: Floats) -> float:
    of_truth = probabilities[np.arange(len(truth)), truth]
    return float(np.mean(0 - np.log(np.maximum(of_truth, _MIN_PROBABILITY))))


def _brier(truth: Ints, probabilities: Floats) -> float:
    """Halved for two classes, as is usual."""
    errors = probabilities - (truth[:, np.newaxis] == np.arange(probabilities.shape[1]))
    return float(np.square(errors).sum(axis=1).mean() / (2 if probabilities.shape[1] == 2 else 1))


def calibration_curve(truth: Ints, probabilities: Floats) -> Floats:
    """(range of confidence, measure): its rows, their mean confidence, and their accuracy."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    ranges = np.minimum(confidence * _CONFIDENCE_RANGES, _CONFIDENCE_RANGES - 1).astype(int)
    sums = np.column_stack(
        [sums_by(ranges, each) for each in (confidence**0, confidence, right * 1.0)]
    )
    sums = sums[sums[:, 0] > 0]
    return np.column_stack([sums[:, 0], sums[:, 1:] / sums[:, :1]])


def calibration_error(truth: Ints, probabilities: Floats) -> float:
    rows, confidence, accuracy = calibration_curve(truth, probabilities).T
    return float(np.average(np.abs(confidence - accuracy), weights=rows))


def _roc_auc(truth: Ints, probabilities: Floats) -> float:
    """The mean over the classes, each against the rest, by the Mann-Whitney statistic."""
    areas = []
    for label in np.unique(truth):
        n_own, n_rest = int((truth == label).sum()), int((truth != label).sum())
        rank_sum = rankdata(probabilities[:, label])[truth == label].sum()
        areas.append(
            (rank_sum - n_own * (n_own + 1) / 2) / (n_own * n_rest) if n_rest else math.nan
        )
    return float(np.mean(areas))


def _cost(own: Predictions) -> float:
    """Of the decisions of least expected cost or, without probabilities, of the labels."""
    if own.costs is None:
        return math.nan
    decisions = (
        own.labels if own.probabilities is None else cheapest(own.probabilities, own.costs)[0]
    )
    return float(np.where(decisions < 0, 1.0, own.costs[own.truth, decisions]).mean())


def _of_probabilities(measure: Callable[[Ints, Floats], float]) -> Callable[[Predictions], float]:
    return lambda own: (
        math.nan if own.probabilities is None else measure(own.truth, own.probabilities)
    )


@dataclass(frozen=True)
class Metric:
    label: str
    of: Callable[[Predictions], float]
    sign: int = 1  # -1 where lower is better
    most: float = 1.0
    least: float = 0.0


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
