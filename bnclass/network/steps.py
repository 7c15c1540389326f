"""What makes a network dynamic: arcs from `previous(NAME)`, static nodes, and first-step tables."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from bnclass.distributions.gaussian import Gaussian
from bnclass.errors import node_error
from bnclass.network.node import Node, NodesByName
from bnclass.options import whole_number

_PREVIOUS = re.compile(r"previous\(\s*(.+?)\s*\)", re.DOTALL)
# A stand-in for a Gaussian node has so wide a density that no value is unusual.
_FLAT_SD = 1e30


def previous_name(name: str) -> str:
    return f"previous({name})"


def initial_name(name: str) -> str:
    return f"initial({name})"


def named_by_previous(parent: str) -> str | None:
    """Return NAME, if the parent is written `previous(NAME)`."""
    found = _PREVIOUS.fullmatch(parent)
    return found[1] if found else None


def lagged_parents(by_name: Mapping[str, Node]) -> dict[str, str]:
    """Map each parent that is written `previous(NAME)`, and is no node itself, to NAME."""
    parents = (p for node in by_name.values() for p in node.parents if p not in by_name)
    named = {parent: named_by_previous(parent) for parent in parents}
    return {parent: name for parent, name in named.items() if name and name in by_name}


def stand_in(node: Node, name: str) -> Node:
    """Return a root with the node's values, for a parent whose own table is somewhere else."""
    if node.distribution.is_linear:
        keys: dict[str, Any] = {"transform": node.transform, "zero_as": node.zero_as}
        return Node(name, kind=Gaussian.kind, table=[0, _FLAT_SD], fixed=True, **keys)
    if node.states is None or not node.is_discrete:
        return Node(name)
    uniform = np.full(len(node.states), 1 / len(node.states))
    return Node(name, states=node.states, cuts=node.cuts, table=uniform, fixed=True)


def first_step(nodes: NodesByName, node: Node, lagged: Collection[str]) -> Node:
    """Return the node as it is in the first step: with `initial`, and without `lagged` parents."""
    parents = [name for name in node.parents if name not in lagged]
    if len(parents) == len(node.parents):
        return node.replace(static=False) if node.static else node
    numbers: dict[str, Any] = {"table": node.initial}
    if node.initial is None:
        numbers |= {"fixed": False, "prior_weight": 0}
    elif isinstance(node.initial, Mapping):
        numbers = {"table": None, **node.declaration()["initial"]}
    elif node.is_discrete and node.distribution.keys:
        # Plain probabilities are a first step for any node with states. No number bears on them.
        numbers["kind"] = None
        parents = [name for name in parents if nodes[name].is_discrete]
    return node.replace(parents=parents, initial=None, **numbers)


def initial_of(first: Node) -> Any:
    """Return the `initial` that gives this first step."""
    if first.table is None or not first.distribution.keys:
        return first.table
    declaration = first.declaration()
    keys = (key for key in first.distribution.keys if declaration[key] is not None)
    return {key: declaration[key] for key in keys}


def unrolled_nodes(
    by_name: Mapping[str, Node], first: Mapping[str, Node], n_steps: int
) -> Iterator[Node]:
    """Yield the static nodes, and then each step's. `first` has those of the first step."""
    lagged = lagged_parents(by_name)

    def name_at(name: str, step: int) -> str:
        if name in lagged:
            return name_at(lagged[name], step - 1)
        return name if by_name[name].static else f"{name}[{step}]"

    yield from (first[name] for name, node in by_name.items() if node.static)
    for step in range(whole_number("steps", n_steps, 1)):
        for node in (node for node in by_name.values() if not node.static):
            node = node.replace(initial=None) if step else first[node.name]
            yield node.replace(
                name=name_at(node.name, step),
                parents=[name_at(parent, step) for parent in node.parents],
                table=node.table,
                label=node.label and f"{node.label} [{step}]",
                missing=None,
                anchor=None,
            )


def check_steps(node: Node, by_name: Mapping[str, Node], lagged: Mapping[str, str]) -> None:
    """Check the node's arcs in time."""
    own = [parent for parent in node.parents if parent in lagged]
    if node.initial is not None and not own:
        problem = "initial is for a node with a parent previous(...); write table, or add one"
        raise node_error(node.name, "initial", problem)
    for parent in own:
        source = by_name[lagged[parent]]
        if parent != previous_name(source.name):
            problem = f"write {previous_name(source.name)}, with no spaces, in place of {parent}"
        elif source.static:
            problem = f"{source.name!r} is static, so write {source.name} in place of {parent}"
        elif not source.is_discrete:
            problem = f"only a node with states can reach the next step, and {source.name!r} is "
            problem += f"{source.kind}; give it cuts, or leave out its kind to have them learned"
        else:
            continue
        raise node_error(node.name, "parents", problem)
    for parent in node.parents if node.static else ():
        if parent in lagged or not by_name[parent].static:
            problem = f"it is static, but its parent {parent!r} changes from step to step"
            raise node_error(node.name, "parents", f"{problem}; turn the arc around, or remove it")
