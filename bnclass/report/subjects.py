"""What `show` and `draw` are given, in one form: a network, a fit, a classifier or its draws."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from bnclass.arrays import Floats
from bnclass.errors import BnclassError
from bnclass.estimators.bootstrap.draws import Draws
from bnclass.estimators.fitted import FittedClassifier
from bnclass.features.dates.columns import is_trend
from bnclass.learning.parameters.fitting import Fit
from bnclass.model.model import Model
from bnclass.model.scorers.recalibrated import Recalibrated
from bnclass.model.sequences.learned import LearnedDynamics
from bnclass.model.sequences.model import SequenceModel
from bnclass.network.network import Network, family_of
from bnclass.network.node import Node
from bnclass.network.steps import previous_name


@dataclass(frozen=True)
class Subject:
    network: Network  # Of several, the weightiest.
    row_counts: Mapping[str, Floats] = field(default_factory=dict)  # As in `Training`.
    classifier: Any = None
    draws: Any = None
    level: float = 0.9  # Of the intervals.
    standard_errors: Mapping[str, Floats] = field(default_factory=dict)  # As in `Training`.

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
