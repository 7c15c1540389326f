"""A fitted classifier as a plain value. It needs no scikit-learn."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, Floats, Ints, normalised_logs
from bnclass.data.labels import class_position, class_positions, class_state_codes, read_labels
from bnclass.distributions.tokenisation import Source
from bnclass.errors import BnclassError, DataError, listing
from bnclass.features.encoder import Encoder
from bnclass.features.evidence import NO_EVIDENCE, EncodedRows, Evidence
from bnclass.immutable import Immutable
from bnclass.inference.kernels.interpreter import INTERPRETER
from bnclass.learning.parameters.incremental import SufficientStatistics
from bnclass.model.costs import Costs, cost_matrix
from bnclass.model.decisions import DecisionRule, checked_prior, positive_class
from bnclass.model.reference import Reference
from bnclass.model.runtime import Runtime
from bnclass.model.scorers.base import Component, Scorer
from bnclass.model.utilities import costs_of
from bnclass.network.diagrams import with_tables_of
from bnclass.network.missingness import predictors
from bnclass.network.network import Network
from bnclass.options import non_negative
from bnclass.tables.expected import Expected, expected_by, kinds_named

UNKNOWN_SOURCE = Source(0, 0)  # Of a private value in a model whose file does not say.
_NEARLY_HALF = 0.45


@dataclass(frozen=True, eq=False)
class Training:
    """What a fit leaves besides the model. No answer depends on it."""

    trace: tuple[float, ...] = ()  # The objective after each iteration.
    converged: bool = True
    statistics: SufficientStatistics | None = None  # What `partial_fit` goes on from.
    # By node of a lone network, (*parents): the rows of data behind each row of its table.
    row_counts: Mapping[str, Floats] = field(default_factory=dict)
    # By regression node of a lone network, in the shape of its table.
    standard_errors: Mapping[str, Floats] = field(default_factory=dict)
    # By node: the words or states that only one training case has, which no export may hold.
    private: Mapping[str, Mapping[str, Source]] = field(default_factory=dict)
    reference: Reference | None = None  # What `check` compares new predictions with.


@dataclass(frozen=True, eq=False)
class Model(Immutable):
    """The encoder turns rows into evidence, the scorer that into probabilities, and the rule those
    into decisions.

    Answers have the axes (row, class). A row of probability zero counts as an empty one.
    """

    encoder: Encoder
    scorer: Scorer
    classes: np.ndarray  # The labels, sorted and of the user's type.
    rule: DecisionRule = field(default_factory=DecisionRule)
    training: Training = field(default_factory=Training)
    runtime: Runtime = field(default_factory=Runtime)
    diagram: Network | None = None  # As it was declared, if it has a decision. No answer needs it.

    def __post_init__(self) -> None:
        states = self.encoder.nodes.states(self.target)
        if len(self.state_of_class) < len(states):
            problem = f"expected a class for each of {listing(states)}"
            raise DataError(f"{problem}; got {listing(self.classes)}")

    # The answers for the user's rows.

    def expected(self, labels: Any = None, weights: Any = None) -> Expected:
        """Return how to read a file for it. The arguments count if they name columns."""
        return expected_by(self.encoder, labels, kinds=kinds_named(weights=weights))

    def whole(self, frames: Iterable[pd.DataFrame]) -> Iterable[pd.DataFrame]:
        """Return a table's chunks so that each can be answered by itself."""
        return frames

    def require_lone_rows(self, purpose: str) -> None:
        """Raise if the answer for a row depends on other rows."""

    def posterior(self, frame: pd.DataFrame) -> Floats:
        """Return P(class | row)."""
        evidence = self.encoder.encode_quickly(frame, strict=self.runtime.strict)
        return self.posterior_of(evidence, frame.index)

    def posterior_of_record(self, record: Mapping[Any, Any]) -> dict[Any, float]:
        """Return P(class | record), by label."""
        INTERPRETER.retire()  # A server must wait for the compiler at its first request, or never.
        evidence = self.encoder.encode_record(record, strict=self.runtime.strict)
        (by_state,) = self.scorer.posterior(evidence, self.runtime).tolist()
        if math.isnan(by_state[0]):
            (by_class,) = self.posterior_of(evidence, pd.RangeIndex(1)).tolist()
            return dict(zip(self._state_by_label, by_class, strict=True))
        return {label: by_state[state] for label, state in self._state_by_label.items()}

    def log_joint(self, frame: pd.DataFrame) -> Floats:
        """Return log P(class, row)."""
        return self.possible_evidence(frame)[1]

    def possible_evidence(self, frame: pd.DataFrame) -> tuple[EncodedRows, Floats]:
        """Return the encoded rows, with the impossible ones emptied, and their log joints."""
        self.require_lone_rows("an explanation, or another prior,")
        evidence = self.encoder.encode(frame, strict=self.runtime.strict)
        joint = self.log_joint_of(evidence)
        is_impossible = joint.max(axis=1) == -np.inf
        if is_impossible.any():
            self._report_impossible(evidence, is_impossible, frame.index)
            joint[is_impossible] = self.log_prior
            names = predictors(self.encoder.nodes)
            evidence = evidence.masked(names, np.tile(~is_impossible, (len(names), 1)))
        return evidence, joint

    def predict(self, frame: pd.DataFrame) -> Ints:
        """Return the position of the class that the rule chooses for each row."""
        return self.rule.choose(self.posterior(frame))

    def decide(self, frame: pd.DataFrame, prior: Mapping[Any, float] | None = None) -> pd.DataFrame:
        """Return each row's decision, its expected cost, and the probabilities behind it."""
        if prior is None:
            probabilities = self.posterior(frame)
        else:
            probabilities = self._under_prior(frame, checked_prior(prior, self.classes))
        return self.rule.decisions(probabilities, self.classes).set_axis(frame.index)

    def with_rule(
        self,
        costs: Costs = None,
        threshold: float | None = None,
        positive: Any = None,
        abstain: float | None = None,
    ) -> Self:
        """Return a copy that decides by the user's options, which are those of `decide`.

        Costs or a threshold replace the model's own rule. Without either, that rule stays.
        """
        if costs is None and threshold is None:
            if positive is not None and self.clear_positive(positive) != self.rule.positive:
                raise DataError("a positive class is for a threshold; give one (--threshold)")
            if abstain is None:
                return self
            return replace(self, rule=replace(self.rule, abstain=non_negative("abstain", abstain)))
        is_needed = threshold is not None or positive is not None
        place = self.clear_positive(positive) if is_needed else self.rule.positive
        return replace(self, rule=DecisionRule.of(self.classes, costs, threshold, place, abstain))

    def with_diagram(self, diagram: Network) -> Self:
        """Return a copy that decides as the diagram would, whose chance nodes it has fitted."""
        model = replace(self, diagram=diagram)
        return model.with_rule(model._diagrams_costs)

    # The answers for evidence that is encoded already.

    def posterior_of(self, evidence: Evidence, index: pd.Index | None = None) -> Floats:
        """Return P(class | row). With an `index` to name them, impossible rows are reported."""
        probabilities = self._by_class(self.scorer.posterior(evidence, self.runtime))
        if math.isnan(probabilities.sum()):
            is_impossible = np.isnan(probabilities[:, 0])
            if index is not None:
                self._report_impossible(evidence.as_rows(), is_impossible, index)
            probabilities[is_impossible] = self.posterior_of(NO_EVIDENCE)
        return probabilities

    def log_joint_of(self, evidence: Evidence) -> Floats:
        """Return log P(class, row), which is -inf in an impossible row."""
        return self._by_class(self.scorer.log_joint(evidence, self.runtime))

    def log_scores_of(self, evidence: Evidence) -> Floats:
        """Return that up to a constant for each row, which saves some scorers work."""
        return self._by_class(self.scorer.log_scores(evidence, self.runtime))

    # What it is made of.

    @property
    def target(self) -> str:
        return self.encoder.target

    @cached_property
    def state_of_class(self) -> Ints:
        """(class): the position of its state in the target node."""
        states = self.encoder.nodes.states(self.target)
        return class_state_codes(self.classes.tolist(), states, self.target)

    @property
    def networks(self) -> tuple[Network, ...]:
        return tuple(component.network for component in self.scorer.components)

    @cached_property
    def whole_network(self) -> Network:
        """The first network, with any decision and utilities that its rule still follows."""
        costs = self.rule.costs
        if self.diagram and costs is not None and self.rule.actions:
            own = cost_matrix(self._diagrams_costs, self.classes)
            if own.shape == costs.shape and np.allclose(own, costs, rtol=1e-9, atol=0):
                return with_tables_of(self.diagram, self.networks[0])
        return self.networks[0]

    @cached_property
    def _diagrams_costs(self) -> Costs:
        states = self.encoder.nodes.states(self.target)
        labels = {label: states[state] for label, state in self._state_by_label.items()}
        assert self.diagram is not None
        return costs_of(with_tables_of(self.diagram, self.networks[0]), labels)

    @property
    def n_parameters(self) -> int:
        return self.scorer.n_parameters

    @property
    def weights(self) -> tuple[float, ...]:
        """(network): its share in the probability of a row."""
        return tuple(component.weight for component in self.scorer.components)

    def require_networks(self, purpose: str) -> tuple[Component, ...]:
        """Return the scorer's components, for a job that needs a model of the row."""
        if not self.scorer.components:
            raise BnclassError(
                f"{purpose} needs a network, and a {self.scorer.kind!r} scorer has none"
            )
        return self.scorer.components

    @property
    def is_ensemble(self) -> bool:
        """Whether it is anything but one network."""
        return not self.scorer.is_one_network

    @property
    def composition(self) -> str:
        """A phrase that says why an ensemble is not one network."""
        n_members = len(self.scorer.members)
        return f"combines {n_members} members" if n_members > 1 else f"is {self.scorer.kind}"

    @cached_property
    def log_prior(self) -> Floats:
        """(class)"""
        return self.log_joint_of(NO_EVIDENCE)[0]

    @property
    def training_shares(self) -> Floats:
        """(class): its share of the training cases, whatever they weigh; or else its prior."""
        summary = (self.encoder.summaries or {}).get(self.target)
        if summary is None or not summary.counts.any():
            return np.exp(self.log_prior)
        return summary.counts[self.state_of_class] / summary.counts.sum()

    def clear_positive(self, label: Any = None) -> int | None:
        """Return the position of `label`, the rule's class, or the clearly rarer of two."""
        if label is not None:
            return class_position(self.classes, label)
        if self.rule.positive is not None:
            return self.rule.positive
        shares = self.training_shares
        return None if shares.min() > _NEARLY_HALF else positive_class(self.classes, shares)

    def truth_of(self, column: pd.Series) -> Ints:
        """Return (row): its label's position among the classes, or -1 if it has no label."""
        labels = read_labels(column, may_be_empty=True, known=self.classes)
        places = np.array(class_positions(self.classes, labels.classes.tolist()), np.intp)
        if (places < 0).any():
            raise self.unknown_labels(labels.classes[places < 0].tolist())
        return np.append(places, -1)[labels.codes]

    def unknown_labels(self, labels: list[Any]) -> DataError:
        classes = listing(self.classes.tolist())
        return DataError(f"the classes are {classes}, but the labels include {listing(labels)}")

    @cached_property
    def _state_by_label(self) -> dict[Any, int]:
        return dict(zip(self.classes.tolist(), self.state_of_class.tolist(), strict=True))

    @cached_property
    def _is_in_state_order(self) -> bool:
        return bool((np.diff(self.state_of_class) > 0).all())

    def _by_class(self, by_state: Floats) -> Floats:
        return by_state if self._is_in_state_order else by_state.take(self.state_of_class, axis=1)

    def _report_impossible(self, rows: EncodedRows, is_impossible: Flags, index: pd.Index) -> None:
        first = self.require_networks("explaining a row of probability zero")[0]
        first.solver(self.runtime).report_impossible(
            first.recoding(rows), is_impossible, index, strict=self.runtime.strict
        )

    def _under_prior(self, frame: pd.DataFrame, prior: Floats) -> Floats:
        """Return the posterior under another class prior. Each class keeps its P(row | class)."""
        is_unknown = (self.log_prior == -np.inf) & (prior > 0)
        if is_unknown.any():
            problem = (
                f"the model gives {listing(self.classes[is_unknown].tolist())} probability zero"
            )
            raise DataError(f"{problem}, so its prior cannot be raised")
        with np.errstate(divide="ignore"):
            log_prior = np.log(prior)
        joint = self.log_joint(frame) - np.where(prior > 0, self.log_prior, 0) + log_prior
        joint[joint.max(axis=1) == -np.inf] = log_prior
        return np.exp(normalised_logs(joint, axis=1))
