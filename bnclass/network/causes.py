"""A noisy-OR node's table has two forms: its rows in order, and `leak` and `causes` by name."""

from collections.abc import Iterator, Sequence

import numpy as np

from bnclass.arrays import Floats
from bnclass.errors import listing, node_error, suggestion
from bnclass.network.matching import matcher_for
from bnclass.network.node import Node


def cause_rows(parents: Sequence[Node]) -> list[tuple[str, str]]:
    """Return the (parent, state) of each row of the table after the leak."""
    return [(parent.name, state) for parent in parents for state in (parent.states or ())[1:]]


def table_from_causes(node: Node, parents: Sequence[Node]) -> Floats | None:
    """Return the table that the node gives in either form, or None if it gives none."""
    if node.leak is None and node.causes is None:
        return node.table
    leak, causes = node.leak or tuple(np.eye(1, node.width)[0]), node.causes or {}
    if node.table is not None and _is_reordered(node, parents):
        return table_from_causes(node.replace(causes=causes), parents)
    # The table holds even if a parent's states have been given other names since.
    listed = [leak, *(row for rows in causes.values() for row in rows.values())]
    if node.table is not None and listed == list(map(tuple, np.atleast_2d(node.table).tolist())):
        return node.table
    if node.table is not None:
        problem = "its table differs from its leak and causes; give one or the other"
        raise node_error(node.name, "table", problem)
    for name in sorted(causes.keys() - set(node.parents)):
        remedy = suggestion(name, node.parents) if node.parents else f"add parents: [{name}]"
        problem = f"the cause {name!r} is not among its parents; {remedy}"
        raise node_error(node.name, "causes", problem, name)
    rows = (row for parent in parents for row in _effects(node, parent))
    return np.array([_whole_row(node, leak, "leak"), *rows])


def with_named_rows(node: Node, parents: Sequence[Node], table: Floats) -> Node:
    """Return the node with this table, in both its forms."""
    leak, *rows = map(tuple, table.tolist())
    causes: dict[str, dict[str, tuple[float, ...]]] = {name: {} for name in node.parents}
    for (parent, state), row in zip(cause_rows(parents), rows, strict=True):
        causes[parent][state] = row
    if table is node.table and (leak, causes) == (node.leak, node.causes):
        return node
    return node.replace(table=table, leak=leak, causes=causes)


def _is_reordered(node: Node, parents: Sequence[Node]) -> bool:
    """Tell whether the causes name the parents' states, but in another order than they now have."""
    named = [(name, state) for name, rows in (node.causes or {}).items() for state in rows]
    known = {(parent.name, state) for parent in parents for state in parent.states or ()}
    rows = cause_rows(parents)
    return known.issuperset(named) and len(named) == len(rows) and named != rows


def _effects(node: Node, parent: Node) -> Iterator[tuple[float, ...]]:
    """Yield the effect of each of a parent's states but the first."""
    given, states = (node.causes or {}).get(parent.name, {}), parent.states or ()
    keys: dict[int, str] = {}
    for key in given:
        if (code := matcher_for(states).code(key)) < 0:
            problem = f"its cause {parent.name!r} has no state {key!r}; {suggestion(key, states)}"
        elif code == 0:
            problem = f'{key!r} is the first state of {parent.name!r}, so it means "absent" and '
            problem += "has no effect; remove it from causes, or list the absent state first"
        elif keys.setdefault(code, key) != key:
            problem = f"causes gives {parent.name} = {states[code]!r} twice; keep one"
        else:
            continue
        raise node_error(node.name, "causes", problem, parent.name, key)
    if lacking := [state for code, state in enumerate(states) if code and code not in keys]:
        problem = f"causes has no effect for {parent.name} = {listing(lacking)}; add it, or leave "
        raise node_error(node.name, "causes", f"{problem}out leak and causes to fit", parent.name)
    for _, key in sorted(keys.items()):
        yield _whole_row(node, given[key], "causes", parent.name, key)


def _whole_row(node: Node, row: tuple[float, ...], *where: str) -> tuple[float, ...]:
    if len(row) != node.width:
        problem = f"expected a probability for each of {listing(node.states or ())}; got {len(row)}"
        raise node_error(node.name, where[0], f"in {', '.join(where)}: {problem}", *where[1:])
    return row
