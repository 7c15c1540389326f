"""Carry the statistics of earlier rows over to a network whose nodes have gained states."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from bnclass.arrays import Floats
from bnclass.data import (
    MISSING,
    UNKNOWN,
    factorize,
    find_columns,
    learn_states,
    matcher_for,
    state_order,
    vocabulary,
)
from bnclass.learning.parameters.counts import normalised
from bnclass.learning.parameters.statistics import Memory
from bnclass.learning.structure import CountTable, with_feature_parents
from bnclass.network import Network, Node
from bnclass.values import as_text


def without_tables(network: Network) -> Network:
    return network.replace(*(node.replace(table=None) for node in network if not node.fixed))


def grown(network: Network, frame: pd.DataFrame, growing: Sequence[str]) -> Network:
    """With the states that one fit to the earlier rows and `frame` together would have found."""
    places = find_columns(frame.columns, growing)
    return network.replace(*(_grown(network[n], frame.iloc[:, i]) for n, i in places.items()))


def _grown(node: Node, column: pd.Series) -> Node:
    states = node.states or ()
    if node.kind == "text":
        return node.replace(states=sorted({*states, *vocabulary(column)}))
    values = factorize(column)[1]
    codes = [matcher_for(states).code(value) for value in values]
    if isinstance(column.dtype, pd.CategoricalDtype) and set(codes) >= set(range(len(states))):
        pairs = [
            (code, value) for code, value in zip(codes, values, strict=True) if code != MISSING
        ]
        return node.replace(states=[states[c] if c >= 0 else as_text(value) for c, value in pairs])
    new = [value for code, value in zip(codes, values, strict=True) if code == UNKNOWN]
    if not new:
        return node
    added = learn_states(node, pd.Series(new, dtype=object))
    return node.replace(states=sorted([*states, *added], key=state_order))


def regrown(before: Network, after: Network, scope: Sequence[str], counts: Floats) -> Floats:
    """`counts`, whose first axes are `scope` in `before`, with zeros for the states of `after`."""
    for axis, name in enumerate(scope):
        if before[name].states != after[name].states:
            places = pd.Index(after.states(name)).get_indexer(before.states(name))
            wider = np.zeros(
                (*counts.shape[:axis], len(after.states(name)), *counts.shape[axis + 1 :])
            )
            np.moveaxis(wider, axis, 0)[places] = np.moveaxis(counts, axis, 0)
            counts = wider
    return counts


def resumed(fitted: Network, memory: Memory, wider: Network) -> tuple[Network, Memory]:
    """A fitted network and its memory over the states of `wider`. Its tables are EM's start."""
    nodes, carried = [], {}
    for name, own in memory.items():
        node = fitted[name]
        scope = (*node.parents, name)
        carried[name] = regrown(fitted, wider, scope, own)
        table = regrown(fitted, wider, scope, np.asarray(node.table))
        if node.kind == "gaussian":  # A new setting starts as the average of the old ones.
            table = np.where(
                table[..., 1:] > 0, table, np.reshape(np.asarray(node.table), (-1, 2)).mean(0)
            )
        elif table.shape != np.shape(np.asarray(node.table)):
            table = normalised(table + 1e-3 / table.shape[-1])
        nodes.append(node.replace(states=wider[name].states, table=table))
    return fitted.replace(*nodes), carried


def tan_from_pairs(
    fitted: Network,
    memory: Memory,
    pairs: Mapping[tuple[str, ...], Floats],
    learn: Callable[[Network, CountTable], Network],
) -> tuple[Network, Memory]:
    """The tree that the counts over (class, a, b) give, and the memory of each of its families."""
    target = str(fitted.target)

    def count(scope: tuple[str, ...]) -> Floats:
        if len(scope) == 3:
            return (
                pairs[scope]
                if scope in pairs
                else pairs[scope[0], scope[2], scope[1]].swapaxes(1, 2)
            )
        own = memory[scope[-1]]
        return own.sum(axis=1) if own.ndim == 3 else own

    naive = with_feature_parents(without_tables(fitted), dict.fromkeys(fitted.features, ()))
    tree = learn(naive, count)
    changed = [node for node in tree if node.parents != fitted[node.name].parents]
    return tree, {**memory, **{n.name: count((target, *n.parents[1:], n.name)) for n in changed}}
