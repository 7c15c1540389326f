"""What `show` and `draw` are given, in one form: a network, a fit, a classifier or its draws."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bnclass.arrays import Floats
from bnclass.deploy.privacy import private_states
from bnclass.errors import BnclassError
from bnclass.estimators.bootstrap.draws import Draws
from bnclass.estimators.fitted import FittedClassifier
from bnclass.features.dates.columns import is_trend
from bnclass.inference.sampling import sample_columns
from bnclass.learning.parameters.fitting import Fit
from bnclass.model.model import Model
from bnclass.model.scorers.recalibrated import Recalibrated
from bnclass.model.sequences.learned import LearnedDynamics
from bnclass.model.sequences.model import SequenceModel
from bnclass.network.diagrams import chance_network
from bnclass.network.families import table_parents
from bnclass.network.network import Network, family_of
from bnclass.network.node import Node, has_one_state, table_of
from bnclass.network.steps import previous_name

_N_DRAWS = 4000


@dataclass(frozen=True)
class Subject:
    network: Network  # Of several, the weightiest.
    row_counts: Mapping[str, Floats] = field(default_factory=dict)  # As in `Training`.
    classifier: Any = None
    draws: Any = None
    level: float = 0.9  # Of the intervals.
    standard_errors: Mapping[str, Floats] = field(default_factory=dict)  # As in `Training`.
    unused: tuple[str, ...] = ()  # The features that `for_readers` has left out.

    @classmethod
    def of(cls, thing: Any, function: str, level: float = 0.9) -> Self:
        if isinstance(thing, Network):
            return cls(thing)
        if isinstance(thing, Fit):
            return cls(
                thing.network,
                thing._row_counts,
                level=level,
                standard_errors=thing._standard_errors,
            )
        draws = thing if isinstance(thing, Draws) else None
        classifier = thing if draws is None else draws.estimator
        if not isinstance(classifier, FittedClassifier):
            problem = f"{function} takes a network or a fitted network classifier"
            is_path = isinstance(thing, str | os.PathLike)
            remedy = " (read_network and load open files)" if is_path else ""
            raise BnclassError(f"{problem}; got {type(classifier).__name__}{remedy}")
        model = classifier.model_
        if isinstance(model, SequenceModel):
            network = _outline(model) if model.is_ensemble else model.networks[0]
            return cls(network, model.training.row_counts, classifier)
        network = max(model.require_networks(function), key=lambda each: each.weight).network
        network = model.whole_network if model.diagram else network
        if model.encoder.dates.orders:
            network = network.replace(*map(with_dates_as_states, network))
        row_counts = model.training.row_counts or _counted_rows(model)
        return cls(network, row_counts, classifier, draws, level, model.training.standard_errors)

    def for_readers(self) -> Self:
        """Withhold private states, and leave out the features that tell nothing."""
        if self.classifier is None:
            return self
        private = (x for x in self.network if x.name in self.model.training.private)
        shown = replace(self, network=self.network.replace(*map(self.withheld, private)))
        return shown if self.reads_sequences or self.network.is_diagram else shown._in_use()

    def withheld(self, node: Node) -> Node:
        numbers = self.stand_ins(node.name)
        if not (numbers and node.states):
            return node
        return node.replace(states=[numbers.get(state, state) for state in node.states])

    def stand_ins(self, name: str) -> dict[str, str]:
        """Number the states that would give away a training row, since pages get passed on."""
        private = [] if self.classifier is None else private_states(self.model, name)
        return {state: f"(withheld {place})" for place, state in enumerate(private, 1)}

    def private_words(self, name: str) -> list[str]:
        return [] if self.classifier is None else list(self.model.training.private.get(name, ()))

    def _in_use(self) -> Self:
        network = self.network
        # Only a plain table loses a parent by losing an axis.
        needed = {name for node in network if node.distribution.keys for name in node.parents}
        single = filter(has_one_state, map(network.__getitem__, network.features))
        unused = tuple(x.name for x in single if not (x.missing or x.name in needed))
        if not unused:
            return self
        nodes = [_without(network, node, unused) for node in network if node.name not in unused]
        return replace(self, network=Network(nodes, network.target, network.name), unused=unused)

    @cached_property
    def shares(self) -> dict[str, Floats]:
        """Roughly how common each state of each node is. A sample needs no inference."""
        network = chance_network(self.network, self.network.decisions)
        drawn = sample_columns(network, _N_DRAWS, np.random.default_rng(0), {})
        nodes = (node for node in network if node.is_discrete)
        return {
            x.name: np.bincount(drawn[x.name], minlength=x.width or 1) / _N_DRAWS for x in nodes
        }

    @property
    def model(self) -> Model:
        return self.classifier.model_

    @property
    def reads_sequences(self) -> bool:
        is_model = self.classifier is not None and isinstance(self.model, SequenceModel)
        return is_model or self.network.is_dynamic

    @property
    def is_ensemble(self) -> bool:
        return self.classifier is not None and self.model.is_ensemble

    @property
    def which_network(self) -> str:
        if self.network.is_dynamic:
            return "an outline of several models"
        count = len(self.model.networks)
        which = f"the weightiest of its {count} networks" if count > 1 else "its one network"
        if len(self.model.scorer.members) > count:
            return f"{which}, which it pools with Gaussian mixtures or trees"
        return (
            f"{which}, before recalibration"
            if self.model.scorer.kind == Recalibrated.kind
            else which
        )


def _without(network: Network, node: Node, unused: tuple[str, ...]) -> Node:
    if set(node.parents).isdisjoint(unused):
        return node
    axes = [place for place, name in enumerate(table_parents(network, node)) if name in unused]
    parents = [name for name in node.parents if name not in unused]
    return node.replace(parents=parents, table=table_of(node).squeeze(tuple(axes)))


def _outline(model: SequenceModel) -> Network:
    """Return the arcs of a hidden Markov model, which learned dynamics are like."""
    assert isinstance(model.dynamics, LearnedDynamics)
    target = Node(model.target, [previous_name(model.target)])
    if model.dynamics.chain.is_static:
        target = Node(model.target, static=True)
    features = (Node(name, [model.target]) for name in model.encoder.features)
    return Network([target, *features], model.target)


def with_dates_as_states(node: Node) -> Node:
    """Name a trend's bins by dates, and not by days since 1970."""
    if not (node.cuts and is_trend(node.name)):
        return node
    days = [str(np.datetime64(math.ceil(cut), "D")) for cut in node.cuts]
    names = [f"before {days[0]}", *(f"from {day}" for day in days)]
    return node.replace(states=names) if len(set(names)) == len(names) else node


def _counted_rows(model: Model) -> dict[str, Floats]:
    """An older file, or a model from `partial_fit`, has the counts only in its statistics."""
    kept = model.training.statistics
    if model.is_ensemble or kept is None:
        return {}
    (network,) = model.networks
    (stored,) = kept.by_network
    distributions = {name: family_of(network, network[name]).distribution for name in stored}
    counts = {name: np.asarray(distributions[name].n_rows(stored[name])) for name in stored}
    return {
        name: rows
        for name, rows in counts.items()
        if not network[name].prior_weight and rows.shape == network.table_shape(name)[:-1]
    }
