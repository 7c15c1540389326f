"""Questions about the parents of a network's nodes, by name."""

from collections.abc import Callable, Iterable
from typing import cast

import numpy as np

from bnclass.distributions.gaussian import Gaussian
from bnclass.network.family import Family
from bnclass.network.network import Network, family_of
from bnclass.network.node import Node


def table_parents(network: Network, node: Node) -> tuple[str, ...]:
    """Return the parents that are axes of the node's table."""
    return tuple(parent.name for parent in family_of(network, node).axes)


def linear_parents(network: Network, node: Node) -> tuple[str, ...]:
    """Return the parents that have a slope in the node's table."""
    return tuple(name for name in node.parents if not network[name].is_discrete)


def linked_nodes(network: Network) -> frozenset[str]:
    """Name the Gaussian nodes that have a child, or a Gaussian parent."""
    gaussians = {node.name for node in network if node.distribution.is_linear}
    arcs = ((p, node.name) for node in network for p in node.parents if p in gaussians)
    return frozenset(name for arc in arcs for name in arc if name in gaussians)


def regression_nodes(network: Network) -> tuple[str, ...]:
    return tuple(node.name for node in network if node.distribution.is_regression)


def with_ancestors(network: Network, names: Iterable[str]) -> set[str]:
    return reachable(names, lambda name: network[name].parents)


def reachable(names: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    """Return the names, their neighbours, the neighbours of those, and so on."""
    pending = list(names)
    found = set(pending)
    while pending:
        new = set(neighbours(pending.pop())) - found
        pending += new
        found |= new
    return found


def connected(names: Iterable[str], arcs: Iterable[tuple[str, str]]) -> set[str]:
    """Return the names, and all that the arcs join them to in either direction."""
    links: dict[str, list[str]] = {}
    for parent, child in arcs:
        links.setdefault(parent, []).append(child)
        links.setdefault(child, []).append(parent)
    return reachable(names, lambda name: links.get(name, ()))


def gaussian_in(network: Network, name: str) -> Gaussian:
    """Return the distribution of a node that is known to be Gaussian, apart from its parents."""
    return cast(Gaussian, network[name].distribution)


def expanded(network: Network, purpose: str, only: type[Family] = Family) -> Network:
    """Return the network with a full table of probabilities wherever one can say the same."""
    families = (family_of(network, node) for node in network)
    nodes = (each.with_full_table(purpose) for each in families if isinstance(each, only))
    changed = [node for node in nodes if node is not network[node.name]]
    return network.replace(*changed) if changed else network


def with_children(network: Network, name: str) -> list[Node]:
    """Return the nodes whose tables mention a node: itself, and then its children."""
    return [network[name], *(node for node in network if name in node.parents)]


def fixes_labels(node: Node) -> bool:
    """Return whether the node gives its states and its parents' a meaning: "absent" comes first."""
    return node.distribution.has_causes


def telling_tables(network: Network, hidden: Node) -> list[Node]:
    """Return the nodes whose declarations tell the hidden node's states apart."""
    _, *children = with_children(network, hidden.name)
    found = [
        node
        for node in children
        if fixes_labels(node)
        or (node.table is not None and not family_of(network, node).ignores(hidden.name))
    ]
    is_uneven = False
    if hidden.is_discrete and hidden.table is not None:
        is_regression = hidden.distribution.is_regression
        is_uneven = bool((hidden.table if is_regression else np.ptp(hidden.table, -1)).any())
    return [hidden, *found] if is_uneven or fixes_labels(hidden) else found
