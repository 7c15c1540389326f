"""A node's table as a DataFrame, with names in place of positions."""

from collections.abc import Sequence

import pandas as pd

from bnclass.arrays import Floats
from bnclass.network.causes import cause_rows
from bnclass.network.node import Node, table_of


def table_index(node: Node, parents: Sequence[Node]) -> pd.Index:
    """Label the table's rows: by the discrete parents' states, or by a noisy-OR node's causes."""
    if node.distribution.has_causes:
        return pd.Index(["leak", *map(" = ".join, cause_rows(parents))], name="cause")
    axes = {parent.name: parent.states or () for parent in parents if parent.is_discrete}
    if len(axes) > 1:
        return pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    return next((pd.Index(states, name=name) for name, states in axes.items()), pd.Index([""]))


def labelled_table(
    node: Node, parents: Sequence[Node], table: Floats | None = None
) -> pd.DataFrame:
    """Label the node's table, or another array of its shape."""
    columns = node.distribution.parameter_names or node.states or ()
    if slopes := [f"slope({parent.name})" for parent in parents if not parent.is_discrete]:
        columns = ("intercept", *slopes, columns[-1])
    rows = (table_of(node) if table is None else table).reshape(-1, len(columns))
    index = table_index(node, parents)
    return pd.DataFrame(rows, index, pd.Index(columns, name=node.name), copy=True)
