"""The inputs that can change no answer of a model, and so need not be asked for."""

from functools import singledispatch

from bnclass.model.model import Model
from bnclass.model.scorers.base import Scorer
from bnclass.model.scorers.forest import Forest
from bnclass.model.scorers.network import NetworkScorer
from bnclass.model.scorers.pool import Pool
from bnclass.model.scorers.recalibrated import Recalibrated
from bnclass.model.scorers.weighted_sum import WeightedSum
from bnclass.network.families import connected
from bnclass.network.network import target_of
from bnclass.network.node import has_one_state, indicator_name


def unused_inputs(model: Model) -> list[int]:
    """Return their places."""
    used = _used(model.scorer)
    return [
        place
        for place, parts in enumerate(model.encoder.features.values())
        if used.isdisjoint([*parts, *map(indicator_name, parts)])
    ]


@singledispatch
def _used(scorer: Scorer) -> set[str]:
    """Name the nodes that may bear on the class. Only a kind that can be exported gets here."""
    raise NotImplementedError


@_used.register
def _in_a_network(scorer: NetworkScorer) -> set[str]:
    """A node with one state passes nothing on."""
    network = scorer.network
    constant = {node.name for node in network if has_one_state(node)}
    arcs = ((parent, node.name) for node in network for parent in node.parents)
    return connected([target_of(network)], filter(constant.isdisjoint, arcs))


@_used.register
def _in_a_sum(scorer: WeightedSum) -> set[str]:
    """Even a node that is cut off from the class can shift the terms' shares."""
    return {node.name for term in scorer.terms for node in term.network if not has_one_state(node)}


@_used.register
def _in_trees(forest: Forest) -> set[str]:
    return {name for name, share in forest.feature_importance.items() if share}


@_used.register
def _in_a_pool(pool: Pool) -> set[str]:
    found = {name for name, share in pool.exponents.importance.items() if share}
    for view in pool.views:
        found.update(view.recoding.scores, *map(_used, view.members))
    return found


@_used.register
def _before_recalibration(scorer: Recalibrated) -> set[str]:
    return _used(scorer.scorer)
