"""What each threshold on the positive class's score gives, and the choice of one."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from typing import Self

import numpy as np
import pandas as pd

from bnclass.errors import BnclassError
from bnclass.evaluation.measures.confusion import rate_counts
from bnclass.evaluation.measures.predictions import Predictions
from bnclass.model.decisions import NAME_THE_POSITIVE
from bnclass.options import non_negative

_MAX_POINTS = 1000


def operating_points(
    predictions: Predictions, most: int | None = _MAX_POINTS
) -> pd.DataFrame | None:
    """Return a row for each distinct score, rising. Of too many, keep an even spread."""
    if predictions.scores is None or predictions.positive is None:
        return None
    ranked = predictions.ranked
    n_true = ranked.tp[-1]
    n_false = ranked.fp[-1]
    if most is not None and len(ranked.tp) > most:
        length = ranked.tp / max(n_true, 1) + ranked.fp / max(n_false, 1)
        kept = np.unique(np.searchsorted(length, np.linspace(0, length[-1], most)))[::-1]
    else:
        kept = np.arange(len(ranked.tp))[::-1]
    tp = ranked.tp[kept]
    fp = ranked.fp[kept]
    counts = pd.DataFrame({"tp": tp, "fp": fp, "fn": n_true - tp, "tn": n_false - fp})
    rates = {name: part / whole for name, (part, whole) in rate_counts(**counts).items()}
    shares = {"flagged": (tp + fp) / (n_true + n_false), "cost": _costs(predictions, tp + fp)}
    table = pd.DataFrame({"threshold": ranked.thresholds[kept], **rates, **shares, **counts})
    return table.assign(next_score=np.append(ranked.thresholds, -np.inf)[kept + 1])


def _costs(predictions: Predictions, n_flagged: np.ndarray) -> np.ndarray | float:
    """Return the mean cost if so many of the highest rows are flagged."""
    if predictions.costs is None or predictions.scores is None or predictions.actions:
        return np.nan
    truth = predictions.truth
    if_unflagged = predictions.costs[truth, predictions.with_threshold(np.inf).labels]
    if_flagged = predictions.costs[truth, predictions.positive]
    changes = (if_flagged - if_unflagged)[predictions.ranked.order].cumsum()
    return (if_unflagged.sum() + changes[n_flagged - 1]) / len(truth)


@dataclass(frozen=True)
class Goal:
    """The least recall or precision that a threshold must give."""

    rate: str
    least: float

    @classmethod
    def of(
        cls, min_recall: float | None, min_precision: float | None, positive: int | None
    ) -> Self | None:
        if min_recall is not None and min_precision is not None:
            raise BnclassError("give min_recall or min_precision, and not both")
        rate = "precision" if min_recall is None else "recall"
        least = min_precision if min_recall is None else min_recall
        if least is None:
            return None
        if not 0 < non_negative(f"min_{rate}", least) <= 1:
            raise BnclassError(f"min_{rate} must be a share, such as 0.9; got {least}")
        if positive is None:
            raise BnclassError(f"min_{rate} is of one class; {NAME_THE_POSITIVE}")
        return cls(rate, least)

    def threshold(self, predictions: Predictions) -> float | None:
        """Return the highest threshold with enough recall, or the most sensitive precise one."""
        points = operating_points(predictions, None)
        if points is None:
            return None
        enough = points[points[self.rate] >= self.least - 1e-12]
        if enough.empty:
            return None
        if self.rate == "precision":
            enough = enough[enough.tp == enough.tp.max()]
        return short_threshold(enough.threshold.iloc[-1], enough.next_score.iloc[-1])


def short_threshold(score: float, next_score: float) -> float:
    """Return a number of few digits that flags the same rows, so that people can type it."""
    for digits in range(2, 17):
        number = float(Context(digits, ROUND_FLOOR).create_decimal(repr(float(score))))
        if number > next_score:
            return number
    return float(score)
