"""Check that some nodes make a network, and put them in order."""

import graphlib
from collections.abc import Iterable, Mapping

from bnclass.distributions.decisions import Decision
from bnclass.errors import NetworkError, node_error, suggestion
from bnclass.network.node import INDICATOR_STATES, Node, indicator_name
from bnclass.network.steps import previous_name


def index_by_name(nodes: Iterable[Node]) -> dict[str, Node]:
    by_name: dict[str, Node] = {}
    for node in nodes:
        if not isinstance(node, Node):
            raise NetworkError(f"expected a Node, got {node!r}; for pairs, use Network.from_edges")
        if node.name in by_name:
            raise NetworkError(f"node {node.name!r} is a duplicate; declare each node once")
        by_name[node.name] = node
    if not by_name:
        raise NetworkError("a network needs at least one node", ("nodes",))
    return by_name


def topological_order(by_name: Mapping[str, Node], lagged: Mapping[str, str]) -> tuple[str, ...]:
    """Return the names with parents before children, after checking that every parent exists."""
    for node in by_name.values():
        for parent in node.parents:
            if parent not in by_name and parent not in lagged:
                is_lagged = parent.lower().startswith("prev") and parent.endswith(")")
                choices = map(previous_name, by_name) if is_lagged else by_name
                problem = f"unknown parent {parent!r}; {suggestion(parent, choices)}"
                raise node_error(node.name, "parents", problem)
    sorter = graphlib.TopologicalSorter({name: node.parents for name, node in by_name.items()})
    try:
        return tuple(name for name in sorter.static_order() if name not in lagged)
    except graphlib.CycleError as error:
        cycle = error.args[1]
        problem = f"the arcs {' -> '.join(cycle)} form a cycle; remove one of them"
        if len(cycle) == 2:
            problem += f", or write {previous_name(cycle[0])} for its value in the step before"
        raise node_error(cycle[-1], "parents", problem) from None


def decisions_in_order(by_name: Mapping[str, Node], order: Iterable[str]) -> tuple[str, ...]:
    """Take the first declared decision that has no other among its ancestors, again and again."""
    pending = [name for name, node in by_name.items() if node.kind == Decision.kind]
    earlier: dict[str, set[str]] = {}
    for name in order if pending else ():
        parents = by_name[name].parents
        earlier[name] = set(parents).intersection(pending)
        earlier[name].update(*(earlier.get(parent, ()) for parent in parents))
    found = []
    while pending:
        found.append(next(name for name in pending if earlier[name].isdisjoint(pending)))
        pending.remove(found[-1])
    return tuple(found)


def check_informative(by_name: Mapping[str, Node], target: str | None) -> None:
    """Check the nodes whose absence is evidence, and any indicators that are declared for them."""
    for name in (node.name for node in by_name.values() if node.missing):
        if name == target:
            problem = "the class is never evidence for itself; remove missing"
            raise node_error(name, "missing", problem)
        if (node := by_name.get(indicator_name(name))) is None:
            continue
        is_plain = node.is_discrete and node.cuts is None and not (node.hidden or node.missing)
        if not is_plain or not set(node.states or ()) <= set(INDICATOR_STATES):
            problem = f"it says whether {name!r} is missing, so needs the states [no, yes]"
            raise node_error(node.name, "states", f"{problem}, and cannot be hidden or missing")
