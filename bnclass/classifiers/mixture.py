"""A weighted list of networks over one class: what every classifier here is once it is fitted."""

import numpy as np
import pandas as pd
from scipy.special import log_softmax, logsumexp, softmax

from bnclass.arrays import Flags, Floats
from bnclass.classifiers.fitted import Learned
from bnclass.classifiers.labels import states_of
from bnclass.errors import DataError, listing
from bnclass.inference import Evidence, Solver
from bnclass.inference.observations import from_frame
from bnclass.inference.solver import NO_EVIDENCE
from bnclass.learning.pooling import share_missing
from bnclass.network import Network


class Mixture:
    """Its answers have the axes (row, class), in the order of `classes`.

    Nodes of one name have the same states in all the networks, so rows are encoded once.
    """

    def __init__(
        self, learned: Learned, classes: np.ndarray, n_jobs: int | None, memory_limit: float
    ) -> None:
        self._solvers = [Solver(network, n_jobs, memory_limit) for network in learned.networks]
        self._log_weights, self._pooling = np.log(learned.weights), learned.pooling
        self._columns = _all_nodes(learned.networks)
        self._target = (str(self._columns.target),)
        states = self._columns.states(*self._target)
        self._order = states_of(classes.tolist(), states, *self._target)
        if len(classes) < len(states):
            raise DataError(
                f"expected a class for each of {listing(states)}; got {listing(classes)}"
            )

    def posterior(self, frame: pd.DataFrame, *, strict: bool) -> Floats:
        if len(self._solvers) > 1 or self._pooling is not None:
            return softmax(self.log_joint(frame, strict=strict), axis=1)
        evidence = from_frame(self._columns, frame, self._target, strict=strict)
        answers, impossible = self._solvers[0].posterior(evidence, self._target)
        self._report(evidence, impossible, frame, strict)
        return self._by_class(answers)

    def log_joint(self, frame: pd.DataFrame, *, strict: bool, or_prior: bool = True) -> Floats:
        """log P(class, row). With `or_prior`, an impossible row counts as an empty one."""
        evidence = from_frame(self._columns, frame, self._target, strict=strict)
        joint = self._log_joint(evidence)
        impossible = joint.max(axis=1) == -np.inf
        if or_prior and impossible.any():
            self._report(evidence, impossible, frame, strict)
            joint[impossible] = self._log_joint(NO_EVIDENCE)
        return joint

    def _log_joint(self, evidence: Evidence) -> Floats:
        """Under pooling, the networks' weighted sum gives P(row), and the pool P(class | row)."""
        total = np.full((evidence.n_rows, len(self._order)), -np.inf)
        pooling, pooled = self._pooling, np.zeros_like(total)
        missing = share_missing(self._columns, evidence) if pooling else np.zeros(0)
        for place, solver in enumerate(self._solvers):
            joint = solver.log_joint(evidence, self._target)
            np.logaddexp(total, joint + self._log_weights[place], out=total)
            if pooling:
                pooled += pooling.contribution(place, joint, missing)
        if pooling:
            posterior = log_softmax(pooled + pooling.log_prior, axis=1)
            total = posterior + logsumexp(total, axis=1, keepdims=True)
        return self._by_class(total)

    def _by_class(self, by_state: Floats) -> Floats:
        in_order = (np.diff(self._order) > 0).all()
        return by_state if in_order else by_state.take(self._order, axis=1)

    def _report(
        self, known: Evidence, impossible: Flags, frame: pd.DataFrame, strict: bool
    ) -> None:
        outcome = "such a row gets the prior"
        self._solvers[0].report_impossible(known, impossible, frame.index, outcome, strict=strict)


def _all_nodes(networks: tuple[Network, ...]) -> Network:
    if len(networks) == 1:
        return networks[0]
    nodes = {node.name: node for network in networks for node in network}
    bare = (node.replace(parents=(), table=None, fixed=False) for node in nodes.values())
    return Network(bare, networks[0].target)
