"""The engine's variables: the discrete nodes, with each noisy-OR node decomposed into a chain.

Such a node is the maximum of its leak and its causes' effects. Each effect becomes an auxiliary
variable with one parent, and each further one is the maximum of two (Heckerman and Breese, 1994).
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from bnclass.network.network import Network
from bnclass.network.node import Node

Key = str | tuple[str, int]


class Role(Enum):
    TABLE = auto()  # It has its node's table.
    UNIFORM = auto()  # A regression node's or a decision's. A row factor has the real table.
    LEAK = auto()
    EFFECT = auto()
    MAXIMUM = auto()


class Variable(NamedTuple):
    """Its `key` is its node's name, or that name and a number if it is auxiliary."""

    node: str
    role: Role
    key: Key
    parents: tuple[Key, ...]


def variables_of(network: Network) -> dict[str, list[Variable]]:
    """Return each discrete node's variables, with parents first and the node's own last."""
    place = {name: number for number, name in enumerate(network.names)}
    return {
        node.name: list(_chain(node, sorted(node.parents, key=place.__getitem__)))
        if node.distribution.has_causes
        else [_single(node)]
        for node in network
        if node.is_discrete
    }


def _single(node: Node) -> Variable:
    if node.distribution.is_regression or not node.distribution.is_chance:
        return Variable(node.name, Role.UNIFORM, node.name, ())
    return Variable(node.name, Role.TABLE, node.name, node.parents)


def variable_order(network: Network) -> list[str]:
    """Return the discrete nodes in the engine's order: hidden ones late, and the class last."""
    names = (node.name for node in network if node.is_discrete)
    return sorted(names, key=lambda name: (name == network.target, network[name].hidden))


def _chain(node: Node, causes: list[str]) -> Iterator[Variable]:
    """Chains that take shared causes in one order can be summed out side by side."""
    name = node.name
    so_far: list[Key] = [*((name, 2 * step) for step in range(len(causes))), name]
    yield Variable(name, Role.LEAK, so_far[0], ())
    for step, cause in enumerate(causes):
        effect = (name, 2 * step + 1)
        yield Variable(name, Role.EFFECT, effect, (cause,))
        yield Variable(name, Role.MAXIMUM, so_far[step + 1], (so_far[step], effect))
