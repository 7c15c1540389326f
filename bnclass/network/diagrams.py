"""The ordinary networks within an influence diagram, which has decision or utility nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np

from bnclass.errors import NetworkError, listing
from bnclass.network.families import reachable, with_ancestors
from bnclass.network.network import Network, family_of
from bnclass.network.node import Node

_MAX_PARENTS_OF_A_POLICY = 5


def refuse_diagram(network: Network, purpose: str) -> None:
    if network.is_diagram:
        names = listing([*network.decisions, *network.utilities])
        raise NetworkError(f"{purpose} takes no decision or utility nodes; remove {names}")


def causal_arcs(network: Network) -> tuple[dict[str, tuple[str, ...]], dict[str, list[str]]]:
    """Return each node's parents and its children. What a decision knows is no cause of it."""
    parents = {node.name: node.parents for node in network} | dict.fromkeys(network.decisions, ())
    children = defaultdict(list)
    for name, each in parents.items():
        for parent in each:
            children[parent].append(name)
    return parents, children


def influenced(network: Network, decisions: Iterable[str]) -> set[str]:
    """Name the decisions, and all that they affect."""
    return reachable(decisions, causal_arcs(network)[1].__getitem__)


def chance_network(network: Network, settled: Collection[str] = ()) -> Network:
    """Return the nodes that no open decision influences.

    The `settled` decisions become roots that are even among their actions, to be given as evidence.
    """
    if not network.is_diagram:
        return network
    left_out = influenced(network, set(network.decisions) - set(settled)).union(network.utilities)
    kept = [node for node in network if node.name not in left_out]
    if not kept:
        raise NetworkError(f"every node depends on a decision; give {listing(network.decisions)}")
    return _part(network, [_at_random(x) if x.name in settled else x for x in kept])


def recorded_network(network: Network) -> Network:
    """Return what rows can tell about. A past decision that bears on that is a column too."""
    if not network.is_diagram:
        return network
    kept = with_ancestors(network, [*network.features, *filter(None, [network.target])])
    nodes = (node for node in network if node.name in kept)
    return _part(
        network, [x if x.distribution.is_chance else _past_policy(network, x) for x in nodes]
    )


def with_even_actions(network: Network) -> Network:
    """Return the `recorded_network`, with a table for each decision whose parents have states."""
    part = recorded_network(network)
    decisions = (part[name] for name in network.decisions if name in part)
    families = (family_of(part, x) for x in decisions if all(part[p].states for p in x.parents))
    return part.replace(*(each.node.replace(table=each.any_table()) for each in families))


def classifier_network(network: Network) -> Network:
    """Return what comes before any decision, and has a column or bears on one that does."""
    if not network.is_diagram:
        return network
    before = chance_network(network)
    kept = with_ancestors(before, [*before.features, *filter(None, [before.target])])
    return _part(network, [node for node in before if node.name in kept])


def with_tables_of(network: Network, fitted: Network) -> Network:
    """Return the diagram with the chance nodes of its fitted part."""
    if not network.is_diagram:
        return fitted
    return network.replace(*(node for node in fitted if node.name not in network.decisions))


def _as_chance(decision: Node) -> Node:
    return Node(decision.name, decision.parents, states=decision.states, label=decision.label)


def _past_policy(network: Network, decision: Node) -> Node:
    """A decision may know more than a table could hold. What also bears on its effects stays."""
    effects = (node for node in network if decision.name in node.parents)
    causes = {name for node in effects if node.distribution.is_chance for name in node.parents}
    ranked = sorted(decision.parents, key=lambda name: (name not in causes, name))
    return _as_chance(decision.replace(parents=ranked[:_MAX_PARENTS_OF_A_POLICY]))


def _at_random(decision: Node) -> Node:
    width = decision.width or 1
    return _as_chance(decision).replace(parents=(), table=np.full(width, 1 / width), fixed=True)


def _part(network: Network, nodes: list[Node]) -> Network:
    has_target = any(node.name == network.target for node in nodes)
    return Network(nodes, network.target if has_target else None, network.name)
