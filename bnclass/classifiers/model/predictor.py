"""A weighted list of networks over one class: what every classifier here is once it is fitted."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from bnclass.arrays import Flags, Floats
from bnclass.classifiers.labels import states_of
from bnclass.classifiers.model.fitted_model import Learned
from bnclass.classifiers.model.pooling import Pooling, share_missing
from bnclass.classifiers.model.what_if import showing
from bnclass.errors import DataError, listing
from bnclass.inference import GETS_THE_PRIOR, NO_EVIDENCE, Evidence, Reading, Solver, from_frame
from bnclass.network import Network


class Predictor:
    """Its answers have the axes (row, class), in the order of `classes`.

    Nodes of one name have the same states in all the networks, so rows are encoded once.
    """

    def __init__(
        self, learned: Learned, classes: np.ndarray, n_jobs: int | None, memory_limit: float
    ) -> None:
        self.networks, self.classes = learned.networks, classes
        self._solvers = [Solver(network, n_jobs, memory_limit) for network in learned.networks]
        self._log_weights, self._pooling = np.log(learned.weights), learned.pooling
        self.nodes = _all_nodes(learned.networks)
        self._target = (str(self.nodes.target),)
        states = self.nodes.states(*self._target)
        self._order = states_of(classes.tolist(), states, *self._target)
        if len(classes) < len(states):
            raise DataError(
                f"expected a class for each of {listing(states)}; got {listing(classes)}"
            )

    def posterior(self, frame: pd.DataFrame, *, strict: bool) -> Floats:
        if len(self._solvers) > 1 or self._pooling is not None:
            return softmax(self.log_joint(frame, strict=strict), axis=1)
        evidence = from_frame(self.nodes, frame, self._target, strict=strict)
        answers, impossible = self._solvers[0].posterior(evidence, self._target)
        self._report(evidence, impossible, frame, strict)
        return self._by_class(answers)

    def log_joint(self, frame: pd.DataFrame, *, strict: bool, or_prior: bool = True) -> Floats:
        """log P(class, row). With `or_prior`, an impossible row counts as an empty one."""
        if or_prior:
            return self.possible_evidence(frame, strict=strict)[1]
        return self.log_joint_of(from_frame(self.nodes, frame, self._target, strict=strict))

    def possible_evidence(self, frame: pd.DataFrame, *, strict: bool) -> tuple[Evidence, Floats]:
        """The encoded rows, with the impossible ones emptied, and their log joints."""
        evidence = from_frame(self.nodes, frame, self._target, strict=strict)
        joint = self.log_joint_of(evidence)
        impossible = joint.max(axis=1) == -np.inf
        if impossible.any():
            self._report(evidence, impossible, frame, strict)
            joint[impossible], names = self.log_prior(), self.nodes.features
            evidence = showing(
                evidence, names, np.broadcast_to(~impossible, (len(names), len(joint)))
            )
        return evidence, joint

    def log_prior(self) -> Floats:
        return self.log_joint_of(NO_EVIDENCE)

    def log_joint_of(self, evidence: Evidence) -> Floats:
        joints = (solver.log_joint(evidence, self._target) for solver in self._solvers)
        if self._pooling is not None:
            return self._by_class(self._pooled(self._pooling, evidence, joints))
        weighted = (joint + weight for joint, weight in zip(joints, self._log_weights, strict=True))
        return self._by_class(reduce(np.logaddexp, weighted))

    def _pooled(self, pooling: Pooling, evidence: Evidence, joints: Iterable[Floats]) -> Floats:
        """The pool gives P(class | row). Members over the same features average to their P(row)."""
        scores, missing = np.array(pooling.log_prior), share_missing(self.nodes, evidence)
        rows: dict[tuple[str, ...], Floats] = {}
        weights: dict[tuple[str, ...], float] = {}
        for place, (network, joint) in enumerate(zip(self.networks, joints, strict=True)):
            scores = scores + pooling.contribution(place, joint, missing)
            key, weight = network.features, self._log_weights[place]
            own = np.logaddexp.reduce(joint, axis=1, keepdims=True) + weight
            rows[key] = np.logaddexp(rows.get(key, -np.inf), own)
            weights[key] = np.logaddexp(weights.get(key, -np.inf), weight)
        return log_softmax(scores, axis=1) + sum(rows.values()) - sum(weights.values())

    def hidden(self, evidence: Evidence) -> dict[str, pd.DataFrame]:
        """Each hidden node's posterior. Among several networks, `name@2` is that of the second."""
        found = {}
        for number, solver in enumerate(self._solvers, 1):
            nodes = [node for node in solver.network if node.hidden]
            readings = [Reading((node.name,), np.asarray) for node in nodes]
            for node, own in zip(
                nodes, solver.read(evidence, readings)[0] if nodes else [], strict=True
            ):
                key = f"{node.name}@{number}" if len(self._solvers) > 1 else node.name
                found[key] = pd.DataFrame(own, columns=pd.Index(node.states, name=node.name))
        return found

    def _by_class(self, by_state: Floats) -> Floats:
        in_order = (np.diff(self._order) > 0).all()
        return by_state if in_order else by_state.take(self._order, axis=1)

    def _report(
        self, known: Evidence, impossible: Flags, frame: pd.DataFrame, strict: bool
    ) -> None:
        self._solvers[0].report_impossible(
            known, impossible, frame.index, GETS_THE_PRIOR, strict=strict
        )


def _all_nodes(networks: tuple[Network, ...]) -> Network:
    if len(networks) == 1:
        return networks[0]
    nodes = {node.name: node for network in networks for node in network}
    bare = (node.replace(parents=(), table=None, fixed=False) for node in nodes.values())
    return Network(bare, networks[0].target)
