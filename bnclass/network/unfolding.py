"""Ordinary networks that say what a dynamic one does."""

from bnclass.errors import NetworkError
from bnclass.network.network import Network
from bnclass.network.node import Node, has_posterior
from bnclass.network.steps import first_step, initial_name, initial_of, stand_in


def refuse_dynamic(network: Network, purpose: str) -> None:
    if network.is_dynamic:
        problem = f"{purpose} takes each row by itself, but this network is dynamic"
        remedy = "use SequenceClassifier (--sequence and --time), or the network's unrolled(steps)"
        raise NetworkError(f"{problem}; {remedy}")


def has_own_start(network: Network, node: Node) -> bool:
    """Return whether the node's table in the first step is not that of the later ones."""
    return node.static or not network.lagged.keys().isdisjoint(node.parents)


def first_slice(network: Network) -> Network:
    """Return the network of a sequence's first row."""
    nodes = (first_step(network, node, network.lagged) for node in network)
    return Network(nodes, network.target, network.name)


def unfolded(network: Network) -> Network:
    """Return a network that has each table once, so that counting its rows fits them all.

    The table of a node's first step is that of a leaf `initial(NAME)`. Static nodes and the
    parents `previous(NAME)` are stand-ins.
    """
    if not network.is_dynamic:
        return network
    nodes = [network[name] for name in network.lagged]
    for node in network:
        if not has_own_start(network, node):
            nodes.append(node)
            continue
        if not node.static:
            nodes.append(node.replace(initial=None))
        elif has_posterior(node):
            nodes.append(stand_in(node, node.name))
        first = first_step(network, node, network.lagged)
        nodes.append(first.replace(name=initial_name(node.name), missing=None, anchor=None))
    return Network(nodes, network.target, network.name)


def folded(network: Network, tables: Network) -> Network:
    """Return the dynamic network with the tables of its `unfolded` form."""

    def fitted(node: Node) -> Node:
        if not has_own_start(network, node):
            return tables[node.name]
        first = tables[initial_name(node.name)]
        if node.static:
            return first.replace(name=node.name, static=True, anchor=node.anchor)
        return tables[node.name].replace(initial=initial_of(first))

    return Network(map(fitted, network), network.target, network.name)
