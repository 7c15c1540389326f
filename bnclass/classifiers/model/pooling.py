"""Pool and calibrate several networks' posteriors: a weighted product of their evidence."""

from dataclasses import dataclass

import numpy as np

from bnclass.arrays import Floats
from bnclass.data import EncodedRows
from bnclass.network import Network, predictors

# No member may rule a class out by more than this many nats, so that one alone cannot ruin a row.
_MAX_NATS_AGAINST = 16.0


def log_evidence_ratio(log_joint: Floats, log_prior: Floats) -> Floats:
    """Return log P(class | row) - log P(class) for one member, with the axes (row, class)."""
    logs = np.ascontiguousarray(log_joint.T)  # numpy reduces a short last axis slowly.
    if (impossible := (greatest := logs.max(axis=0)) == -np.inf).any():
        logs, greatest = (
            np.where(impossible, log_prior[:, np.newaxis], logs),
            np.where(impossible, 0, greatest),
        )
    logs = logs - greatest
    logs -= np.log(np.exp(logs).sum(axis=0)) + log_prior[:, np.newaxis]
    return np.maximum(logs, -_MAX_NATS_AGAINST, out=logs).T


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
    exponents: tuple[
        tuple[float, ...], tuple[float, ...]
    ]  # (share, member), as `FittedModel` orders them

    def at(self, member: int, missing: Floats) -> Floats:
        """Return a member's exponent for each row, from the rows' shares of missing features."""
        return np.interp(missing, self.shares, [each[member] for each in self.exponents])
