"""Pool and calibrate several networks' posteriors: a weighted product of their evidence."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from bnclass.arrays import Floats
from bnclass.data import EncodedRows
from bnclass.network import Network, predictors

# No member may rule a class out by more than this many nats, so that one alone cannot ruin a row.
_MAX_NATS_AGAINST = 16.0


def log_evidence_ratio(log_joint: Floats, log_prior: Floats) -> Floats:
    """Return log P(class | row) - log P(class) for one member, with the axes (row, class)."""
    possible = log_joint.max(axis=-1, keepdims=True) > -np.inf
    posterior = log_softmax(np.where(possible, log_joint, log_prior), axis=-1)
    return np.maximum(posterior - log_prior, -_MAX_NATS_AGAINST)


def share_missing(network: Network, evidence: EncodedRows) -> Floats:
    """Return each row's share of the discrete features that are missing."""
    features = [name for name in predictors(network) if network[name].is_discrete]
    present = np.zeros(evidence.n_rows)
    for name in features:
        present += ~evidence.missing(name)
    return 1 - present / len(features) if features else present


@dataclass(frozen=True)
class Pooling:
    """log P(class | row) = log prior + the sum of exponent * `log_evidence_ratio` over members.

    The exponents move from the first set to the second as a row's share of missing features
    moves between `shares`. With nothing observed those ratios are 0, and the prior remains.
    """

    log_prior: tuple[float, ...]  # (state of the class)
    shares: tuple[float, float]
    exponents: tuple[tuple[float, ...], tuple[float, ...]]  # (share, member)

    def contribution(self, member: int, log_joint: Floats, missing: Floats) -> Floats:
        exponent = np.interp(missing, self.shares, [each[member] for each in self.exponents])
        return exponent[:, np.newaxis] * log_evidence_ratio(log_joint, np.array(self.log_prior))
