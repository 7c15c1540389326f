"""Pool and calibrate several networks' posteriors: a weighted product of their evidence."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from bnclass.arrays import Floats, Ints
from bnclass.inference import Evidence
from bnclass.network import Network

# No member may rule a class out by more than this many nats, so that one alone cannot ruin a row.
_MAX_CERTAINTY = 16.0
_PULL = 2.0  # Toward equal exponents that sum to 1, so that a few rows cannot make them wild.


def support(log_joint: Floats, log_prior: Floats) -> Floats:
    """(row, class): how far a member's posterior has moved from the prior, in nats."""
    possible = log_joint.max(axis=-1, keepdims=True) > -np.inf
    posterior = log_softmax(np.where(possible, log_joint, log_prior), axis=-1)
    return np.maximum(posterior - log_prior, -_MAX_CERTAINTY)


def share_missing(network: Network, evidence: Evidence) -> Floats:
    """(row): the share of the discrete features that are missing."""
    features = [name for name in network.features if network[name].is_discrete]
    present = np.zeros(evidence.n_rows)
    for name in features:
        present += evidence.codes[name] >= 0 if name in evidence.codes else 0
    return 1 - present / len(features) if features else present


@dataclass(frozen=True)
class Pooling:
    """log P(class | row) = log prior + the sum of each member's support times its exponent.

    The exponents move from the first set to the second as a row's share of missing features
    moves between `shares`. With nothing observed there is no support, and the prior remains.
    """

    log_prior: tuple[float, ...]  # (state of the class)
    shares: tuple[float, float]
    exponents: tuple[tuple[float, ...], tuple[float, ...]]  # (share, member)

    def contribution(self, member: int, log_joint: Floats, missing: Floats) -> Floats:
        exponent = np.interp(missing, self.shares, [own[member] for own in self.exponents])
        return exponent[:, np.newaxis] * support(log_joint, np.array(self.log_prior))


def fit_exponents(supports: Floats, log_prior: Floats, labels: Ints, weights: Floats) -> Floats:
    """(group): the exponents of least log loss, from held-out supports (row, class, group)."""
    rows, equal = np.arange(len(labels)), np.full(supports.shape[-1], 1 / supports.shape[-1])
    of_truth, total = weights @ supports[rows, labels], weights.sum() + 1

    def loss(exponents: Floats) -> tuple[float, Floats]:
        logs = log_softmax(supports @ exponents + log_prior, axis=1)
        expected = np.tensordot(weights[:, np.newaxis] * np.exp(logs), supports, 2)
        value = _PULL * np.square(exponents - equal).sum() - weights @ logs[rows, labels]
        return value / total, (expected - of_truth + 2 * _PULL * (exponents - equal)) / total

    result = minimize(loss, equal, jac=True, bounds=[(0, 4)] * len(equal), options={"gtol": 1e-7})
    return np.asarray(result.x)
