"""How good some predictions are."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from bnclass.arrays import Floats, Ints

_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Predictions:
    labels: Ints  # (row): a position among the classes
    probabilities: Floats | None  # (row, class), if the model gives any


@dataclass(frozen=True)
class Scores:
    """`log_loss` is in nats, and NaN without probabilities. `confusion` has the truth in its rows.

    In `per_class`, a precision or recall that has no rows to go by is NaN.
    """

    n_rows: int
    accuracy: float
    log_loss: float
    confusion: pd.DataFrame
    per_class: pd.DataFrame


def accuracy(truth: Ints, predictions: Predictions) -> float:
    return float(np.mean(truth == predictions.labels))


def log_loss(truth: Ints, predictions: Predictions) -> float:
    if predictions.probabilities is None:
        return np.nan
    of_truth = predictions.probabilities[np.arange(len(truth)), truth]
    return float(np.mean(0 - np.log(np.maximum(of_truth, _LEAST_PROBABILITY))))


def score(truth: Ints, predictions: Predictions, classes: np.ndarray) -> Scores:
    every = np.arange(len(classes))
    precision, recall, f1, rows = precision_recall_fscore_support(
        truth, predictions.labels, labels=every, zero_division=np.nan
    )
    return Scores(
        n_rows=len(truth),
        accuracy=accuracy(truth, predictions),
        log_loss=log_loss(truth, predictions),
        confusion=pd.DataFrame(
            confusion_matrix(truth, predictions.labels, labels=every),
            pd.Index(classes, name="truth"),
            pd.Index(classes, name="predicted"),
        ),
        per_class=pd.DataFrame(
            {"precision": precision, "recall": recall, "f1": f1, "rows": rows.astype(int)},
            pd.Index(classes, name="class"),
        ),
    )
