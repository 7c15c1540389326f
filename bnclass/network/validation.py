"""The checks of a node's table against its parents."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from bnclass.arrays import Flags
from bnclass.errors import listing, node_error
from bnclass.network.node import Node, table_of

MAX_TABLE_CELLS = 100_000_000
MAX_PARENTS = 30


def check_size(node: Node, parents: Sequence[Node]) -> None:
    """Refuse a table that is too large before anything allocates it."""
    if len(parents) > MAX_PARENTS:
        problem = f"it has {len(parents):,} parents, and the limit is {MAX_PARENTS}"
    elif (cells := math.prod(n.width or 1 for n in (*parents, node))) > MAX_TABLE_CELLS:
        problem = f"its table would have {cells:,} cells, and the limit is {MAX_TABLE_CELLS:,}"
    else:
        return
    remedy = f"remove some of its parents ({listing(node.parents)}), or merge their states"
    raise node_error(node.name, "parents", f"{problem}; {remedy}")


def parent_states(name: str, parents: Sequence[Node]) -> list[tuple[str, ...]]:
    """Return the states along each parent's axis of the table of the node `name`."""
    for parent in parents:
        if parent.states is None:
            problem = f"its table needs the states of its parent {parent.name!r}; declare them"
            raise node_error(name, "table", problem)
    return [parent.states or () for parent in parents]


def with_checked_table(node: Node, parents: Sequence[Node]) -> Node:
    """Check the node's table, and return the node with any rounded rows renormalised."""
    table = node.table
    if table is None:
        return node
    shape = (*map(len, parent_states(node.name, parents)), node.width)
    if table.shape != shape:
        axes = listing((*node.parents, node.name))
        problem = f"expected a table of shape {shape}, with the axes {axes}; got {table.shape}"
        raise node_error(node.name, "table", problem)
    checked = node.distribution.checked_table(table, partial(_refuse_rows, node, parents))
    return node if checked is table else node.replace(table=checked)


def _refuse_rows(node: Node, parents: Sequence[Node], wrong: Flags, problem: str) -> None:
    """Raise an error that names the first row that `wrong`, with the axes (*parents), marks."""
    if not wrong.any():
        return
    index = np.unravel_index(np.argmax(wrong), wrong.shape)
    setting = [axis[i] for axis, i in zip(parent_states(node.name, parents), index, strict=True)]
    given = ", ".join(f"{p}={state}" for p, state in zip(node.parents, setting, strict=True))
    row = f"the table's row for {given}" if given else "the table's row"
    message = f"{row} is [{listing(table_of(node)[index])}]; {problem}"
    raise node_error(node.name, "table", message, *setting)
