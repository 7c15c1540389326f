"""Fit the pool's exponents, which both weigh the groups and calibrate the result."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from bnclass.arrays import Floats
from bnclass.classifiers.autobayes.folds import HeldOut
from bnclass.classifiers.model import log_evidence_ratio

_PULL = 6.0  # Toward equal exponents that sum to 1, so that a few rows cannot make them wild.


def fit_exponents(scores: Sequence[Floats], log_prior: Floats, held_out: HeldOut) -> Floats:
    """Return each group's exponent, for the least log loss. Its `scores` have (row, class)."""
    ratios = np.stack(
        [log_evidence_ratio(each, log_prior).T for each in scores]
    )  # (group, class, row)
    labels, weights = held_out.labels, held_out.weights
    rows, equal = np.arange(len(labels)), np.full(len(scores), 1 / len(scores))
    of_truth, total = ratios[:, labels, rows] @ weights, weights.sum() + 1

    def loss(exponents: Floats) -> tuple[float, Floats]:
        logs = log_softmax(np.tensordot(exponents, ratios, 1) + log_prior[:, np.newaxis], axis=0)
        expected = np.tensordot(ratios, weights * np.exp(logs), 2)
        value = _PULL * np.square(exponents - equal).sum() - weights @ logs[labels, rows]
        return value / total, (expected - of_truth + 2 * _PULL * (exponents - equal)) / total

    result = minimize(loss, equal, jac=True, bounds=[(0, 4)] * len(equal), options={"gtol": 1e-7})
    return np.asarray(result.x)
