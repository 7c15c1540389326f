"""Declare nodes from a list of arcs, or from a networkx graph."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from bnclass.errors import NetworkError, node_error, suggestion
from bnclass.network.node import Node
from bnclass.network.steps import named_by_previous
from bnclass.values import as_text

Hidden = Mapping[str, int | Iterable[object]]  # Each hidden node's states, or their number.


def nodes_from_edges(edges: Iterable[tuple[str, str]], hidden: Hidden | None) -> list[Node]:
    parents: dict[str, list[str]] = {}
    for edge in edges:
        if isinstance(edge, str) or len(edge) != 2:
            raise NetworkError(f"expected an edge as a (parent, child) pair, got {edge!r}")
        parent, child = map(as_text, edge)
        parents.setdefault(parent, [])
        parents.setdefault(child, []).append(parent)
    declarations = {node: {"parents": names} for node, names in parents.items()}
    return _nodes_from(declarations, hidden)


def nodes_from_graph(graph: Any, hidden: Hidden | None) -> list[Node]:
    if not graph.is_directed():
        raise NetworkError("expected a directed graph, such as a networkx.DiGraph")
    return _nodes_from({as_text(node): _declaration_in(graph, node) for node in graph}, hidden)


def _nodes_from(declarations: Mapping[str, Mapping[str, Any]], hidden: Hidden | None) -> list[Node]:
    if hidden is not None and not isinstance(hidden, Mapping):
        raise NetworkError(f"hidden must map names to states, as in {{'H': 2}}; got {hidden!r}")
    merged = dict(declarations)
    for key, states in (hidden or {}).items():
        name = as_text(key)
        if name not in merged:
            raise NetworkError(f"the hidden node {name!r} has no arc; {suggestion(name, merged)}")
        merged[name] = {**merged[name], "hidden": True, "states": states}
    earlier = {
        name
        for name, declaration in merged.items()
        if declaration == {"parents": []} and named_by_previous(name) in merged
    }
    return [Node(name, **merged[name]) for name in merged if name not in earlier]


def _declaration_in(graph: Any, node: Any) -> dict[str, Any]:
    """Return the arguments of `Node` from a node's attributes and arcs in a graph."""
    keys = {field.name for field in fields(Node)} - {"name"}
    declaration = {key: value for key, value in graph.nodes[node].items() if key in keys}
    parents = [as_text(parent) for parent in graph.predecessors(node)]
    # The attribute keeps the order of the table's axes, which a copy of the graph may lose.
    declared = [as_text(parent) for parent in declaration.get("parents", parents)]
    if set(declared) == set(parents):
        return declaration | {"parents": declared}
    if declaration.get("table") is not None:
        problem = "its arcs have changed, so its table no longer fits; remove the table attribute"
        raise node_error(as_text(node), "table", problem)
    return declaration | {"parents": parents}
