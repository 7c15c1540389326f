"""A weighted list of networks over one class: what every classifier here is once it is fitted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from bnclass.arrays import Flags, Floats
from bnclass.classifiers.labels import states_of
from bnclass.errors import DataError, listing
from bnclass.inference import Evidence, Solver
from bnclass.inference.observations import from_frame
from bnclass.network import Network


class Mixture:
    """The joint probability is the weighted sum of the networks'. Columns follow `classes`.

    The networks share their nodes' names and states.
    """

    def __init__(
        self,
        networks: Sequence[Network],
        weights: Sequence[float],
        classes: np.ndarray,
        n_jobs: int | None,
        memory_limit: float,
    ) -> None:
        self._solvers = [Solver(network, n_jobs, memory_limit) for network in networks]
        self._log_weights = np.log(weights)
        self._first, self._target = networks[0], (str(networks[0].target),)
        states = self._first.states(*self._target)
        self._order = states_of(classes.tolist(), states, *self._target)
        if len(classes) < len(states):
            raise DataError(
                f"expected a class for each of {listing(states)}; got {listing(classes)}"
            )

    def posterior(self, frame: pd.DataFrame, *, strict: bool) -> Floats:
        """(row, class)"""
        evidence = from_frame(self._first, frame, self._target, strict=strict)
        if len(self._solvers) > 1:
            return softmax(self._log_joint_or_prior(evidence, frame, strict), axis=1)
        answers, impossible = self._solvers[0].posterior(evidence, self._target)
        self._report(evidence, impossible, frame, strict)
        return self._by_class(answers)

    def log_joint(self, frame: pd.DataFrame, *, strict: bool) -> Floats:
        """(row, class): log P(class, row). An impossible row counts as an empty one."""
        evidence = from_frame(self._first, frame, self._target, strict=strict)
        return self._log_joint_or_prior(evidence, frame, strict)

    def _log_joint_or_prior(self, evidence: Evidence, frame: pd.DataFrame, strict: bool) -> Floats:
        joint = self._log_joint(evidence)
        impossible = logsumexp(joint, axis=1) == -np.inf
        if impossible.any():
            self._report(evidence, impossible, frame, strict)
            joint[impossible] = self._log_joint(Evidence(1, {}))
        return joint

    def _log_joint(self, evidence: Evidence) -> Floats:
        total = self._solvers[0].log_joint(evidence, self._target) + self._log_weights[0]
        for solver, log_weight in zip(self._solvers[1:], self._log_weights[1:], strict=True):
            np.logaddexp(total, solver.log_joint(evidence, self._target) + log_weight, out=total)
        return self._by_class(total)

    def _by_class(self, by_state: Floats) -> Floats:
        in_order = (np.diff(self._order) > 0).all()
        return by_state if in_order else by_state.take(self._order, axis=1)

    def _report(
        self, known: Evidence, impossible: Flags, frame: pd.DataFrame, strict: bool
    ) -> None:
        outcome = "such a row gets the prior"
        self._solvers[0].report_impossible(known, impossible, frame.index, outcome, strict=strict)
