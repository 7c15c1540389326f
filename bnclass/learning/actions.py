"""Refuse to learn the effect of an action that was never tried, which smoothing would invent."""

import numpy as np

from bnclass.arrays import Floats
from bnclass.errors import DataError, listing
from bnclass.learning.training_data import TrainingData
from bnclass.network.diagrams import influenced
from bnclass.network.network import Network
from bnclass.network.node import Node

_SIGNIFICANCE = 0.001
_REMEDY = "add such rows, or give that a table with fixed or prior_weight"


def check_actions(diagram: Network, data: TrainingData) -> None:
    """`data` has the diagram's past decisions as chance nodes."""
    learned = [
        node
        for node in data.network
        if not (node.fixed or node.prior_weight or node.name in diagram.decisions)
    ]
    for decision in diagram.decisions:
        # What follows from an action may rule the others out, as a test's result does.
        causes = data.summary.observed - influenced(diagram, [decision])
        for node in (node for node in learned if decision in node.parents):
            others = [x for x in node.parents if x in causes and data.network[x].is_discrete]
            _check_overall(data, decision, node)
            _check_each_setting(data, decision, node, others)


def _counts(data: TrainingData, scope: tuple[str, ...], effect: Node) -> Floats:
    """Return (*scope): its rows, or only those that have the effect, if that is a column."""
    is_counted = effect.name in data.summary.observed and effect.is_discrete
    (counts,) = data.statistics([(*scope, effect.name) if is_counted else scope])
    return counts.sum(axis=-1) if is_counted else counts


def _check_overall(data: TrainingData, decision: str, effect: Node) -> None:
    counts = _counts(data, (decision,), effect)
    actions = data.network.states(decision)
    if untried := [action for action, count in zip(actions, counts, strict=True) if not count]:
        problem = f"no row has the action {listing(untried)} in a column {decision!r}"
        unknown = f"together with its effect on {effect.name!r}, so that is unknown"
        raise DataError(f"{problem}, {unknown}; {_REMEDY}")


def _check_each_setting(data: TrainingData, decision: str, effect: Node, others: list[str]) -> None:
    """Under a protocol, some cases never get an action. In a rare setting, that may be chance.

    A regression or a noisy-OR node carries an effect over from the other settings.
    """
    network = data.network
    if not others or effect.distribution.is_regression or effect.distribution.has_causes:
        return
    counts = _counts(data, (*others, decision), effect)  # (*others, action)
    n_rows = counts.sum(axis=-1, keepdims=True)
    shares = counts.reshape(-1, counts.shape[-1]).sum(axis=0) / max(n_rows.sum(), 1)
    chances = np.where(counts > 0, 1, (1 - shares) ** n_rows)  # Of having no row.
    if chances.min() * counts.size < _SIGNIFICANCE:
        *setting, action = np.unravel_index(chances.argmin(), counts.shape)
        pairs = zip(others, setting, strict=True)
        where = " and ".join(f"{name} = {network.states(name)[code]!r}" for name, code in pairs)
        problem = f"no row with {where} has the action {network.states(decision)[action]!r}"
        raise DataError(f"{problem}, so its effect on {effect.name!r} is unknown there; {_REMEDY}")
