"""The answers of a fitted model, with hidden nodes and missing values summed out."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from bnclass.arrays import Flags, Floats
from bnclass.classifiers.model.fitted_model import FittedModel
from bnclass.classifiers.model.pooling import Pooling, share_missing
from bnclass.data import EncodedRows, WeightedRows, class_positions, class_state_codes, read_labels
from bnclass.inference import GETS_THE_PRIOR, NO_EVIDENCE, Marginal, Solver, from_frame, moments
from bnclass.network import predictors
from bnclass.values import as_text


class Predictor:
    """A model with its compiled programs. Answers have the axes (row, class)."""

    def __init__(
        self, model: FittedModel, n_jobs: int | None, memory_limit: float, strict: bool
    ) -> None:
        self.model, self._strict, self._target = model, strict, (model.target,)
        self._solvers = [Solver(network, n_jobs, memory_limit) for network in model.networks]
        self.linked = frozenset[str]().union(*(solver.linked for solver in self._solvers))
        self._log_weights = np.log(model.weights)

    def posterior(self, frame: pd.DataFrame) -> Floats:
        if len(self._solvers) > 1 or self.model.pooling is not None:
            return softmax(self.log_joint(frame), axis=1)
        evidence = self._encoded(frame)
        answers, impossible = self._solvers[0].posterior(evidence, self._target)
        self._report(evidence, impossible, frame)
        return self._by_class(answers)

    def log_joint(self, frame: pd.DataFrame) -> Floats:
        """Return log P(class, row). An impossible row counts as an empty one."""
        return self.possible_evidence(frame)[1]

    def possible_evidence(self, frame: pd.DataFrame) -> tuple[EncodedRows, Floats]:
        """Return the encoded rows, with the impossible ones emptied, and their log joints."""
        joint = self.log_joint_of(evidence := self._encoded(frame))
        impossible = joint.max(axis=1) == -np.inf
        if impossible.any():
            self._report(evidence, impossible, frame)
            joint[impossible], names = self.log_prior(), predictors(self.model.nodes)
            evidence = evidence.masked(names, np.tile(~impossible, (len(names), 1)))
        return evidence, joint

    def n_right(self, rows: WeightedRows) -> Floats:
        """Return the weight of the rows that are classified rightly, and of all with a label."""
        labels = read_labels(rows.labels, may_be_empty=True)
        truth = np.array([*class_positions(self.model.classes, labels.classes.tolist()), -1])
        right = self.posterior(rows.frame).argmax(axis=1) == truth[labels.codes]
        return np.array([rows.weights[right].sum(), rows.weights[labels.codes >= 0].sum()])

    def log_likelihood(self, rows: WeightedRows) -> Floats:
        """Return the weighted sum of log P(class, row), and the weight of the rows."""
        labels = read_labels(rows.labels, may_be_empty=True)
        states = tuple(map(as_text, self.model.classes.tolist()))
        places = class_state_codes(labels.classes.tolist(), states, *self._target)
        joint = self.log_joint_of(self._encoded(rows.frame))
        joint = np.column_stack([joint, np.logaddexp.reduce(joint, axis=1)])  # For no label.
        by_row = joint[np.arange(len(joint)), np.append(places, -1)[labels.codes]]
        return np.array([(rows.weights * by_row).sum(), rows.weights.sum()])

    def log_prior(self) -> Floats:
        return self.log_joint_of(NO_EVIDENCE)

    def log_joint_of(self, evidence: EncodedRows) -> Floats:
        joints = (solver.log_joint(evidence, self._target) for solver in self._solvers)
        if self.model.pooling is not None:
            return self._by_class(self._pooled(self.model.pooling, evidence, joints))
        weighted = (joint + weight for joint, weight in zip(joints, self._log_weights, strict=True))
        return self._by_class(reduce(np.logaddexp, weighted))

    def _pooled(self, pooling: Pooling, evidence: EncodedRows, joints: Iterable[Floats]) -> Floats:
        """Return the pool's P(class | row), times the members' weighted mean of P(row).

        Members over different features describe different parts of the row, so those multiply.
        """
        scores, missing = np.array(pooling.log_prior), share_missing(self.model.nodes, evidence)
        rows: dict[tuple[str, ...], Floats] = {}
        weights: dict[tuple[str, ...], float] = {}
        for place, (network, joint) in enumerate(zip(self.model.networks, joints, strict=True)):
            scores = scores + pooling.contribution(place, joint, missing)
            key, weight = network.features, self._log_weights[place]
            result = np.logaddexp.reduce(joint, axis=1, keepdims=True) + weight
            rows[key] = np.logaddexp(rows.get(key, -np.inf), result)
            weights[key] = np.logaddexp(weights.get(key, -np.inf), weight)
        return log_softmax(scores, axis=1) + sum(rows.values()) - sum(weights.values())

    def hidden(self, evidence: EncodedRows) -> dict[str, pd.DataFrame]:
        """Return each hidden node's posterior or moments. `name@2` is in the second network."""
        found = {}
        for number, solver in enumerate(self._solvers, 1):
            suffix = f"@{number}" * (len(self._solvers) > 1)
            hidden = [node for node in solver.network if node.hidden]
            marginals = {n.name: Marginal((n.name,), np.asarray) for n in hidden if n.is_discrete}
            posteriors = solver.read(evidence, [*marginals.values()])[0] if marginals else []
            results = dict(zip(marginals, posteriors, strict=True))
            if linear := [node.name for node in hidden if not node.is_discrete]:
                results |= moments(solver, evidence, linear)[0]
            for node in hidden:
                columns = pd.Index(node.states or node.distribution.parameter_names, name=node.name)
                found[node.name + suffix] = pd.DataFrame(results[node.name], columns=columns)
        return found

    def mixtures(self, evidence: EncodedRows, name: str) -> Floats:
        """Return a linked Gaussian node's posterior: (row, component, weight or mean or sd)."""
        found = [
            solver.read_gaussians(evidence, [name], lambda _, *parts: np.dstack(parts))[0][name]
            for solver in self._solvers
            if name in solver.linked
        ]
        return np.hstack(found)

    def _encoded(self, frame: pd.DataFrame) -> EncodedRows:
        return from_frame(self.model.nodes, frame, self._target, strict=self._strict)

    def _by_class(self, by_state: Floats) -> Floats:
        order = self.model.state_of_class
        return by_state if (np.diff(order) > 0).all() else by_state.take(order, axis=1)

    def _report(self, known: EncodedRows, impossible: Flags, frame: pd.DataFrame) -> None:
        solver, strict = self._solvers[0], self._strict
        solver.report_impossible(known, impossible, frame.index, GETS_THE_PRIOR, strict=strict)
