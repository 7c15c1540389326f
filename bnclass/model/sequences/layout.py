"""Lay a table's evidence out with one row for each step, as a dynamic network needs it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, Ints
from bnclass.errors import DataError, IntractableError, counted, rows_text
from bnclass.features.evidence import EncodedRows
from bnclass.inference.engine.limits import size_text
from bnclass.inference.sequences.rows import Sequences
from bnclass.model.sequences.timeline import Order
from bnclass.network.missingness import indicator_codes, indicators
from bnclass.network.network import Network
from bnclass.network.node import Node

_BYTES_FOR_A_STEP = 128  # Beside its evidence.


class Layout(NamedTuple):
    sequences: Sequences
    steps: Ints | slice  # (place): the step of each row


def laid_out(
    network: Network,
    rows: EncodedRows,
    order: Order,
    index: pd.Index,
    memory_limit: float,
    *,
    sees_later_rows: bool,
    n_ahead: int = 0,
) -> Layout:
    """Put in the absent steps, and `n_ahead` more after each sequence. `index` names the rows."""
    rows = rows if order.is_unchanged else rows.take(order.rows)
    for node in network:
        if node.static and (node.name in rows.codes or node.name in rows.values):
            rows = _with_static(node, rows, order, index, sees_later_rows=sees_later_rows)
    if not n_ahead and order.gaps.max(initial=0) <= 1:
        return Layout(Sequences(rows, order.starts), slice(None))
    lengths = np.append(order.gaps[1:], 0)[: rows.n_rows]  # (place): the steps until the next row
    is_last = lengths == 0
    lengths[is_last] = 1 + n_ahead
    _check_size(rows, float(lengths.sum(dtype=np.float64)), memory_limit)
    ends = np.append(0, np.cumsum(lengths))
    sources = np.repeat(np.arange(rows.n_rows), lengths)
    is_row = np.diff(sources, prepend=-1) > 0
    rows = with_empty_steps(network, rows.take(sources), is_row, ~is_row & ~is_last[sources])
    return Layout(Sequences(rows, ends[order.starts]), ends[:-1])


def with_empty_steps(
    network: Network, rows: EncodedRows, is_row: Flags, is_absent: Flags
) -> EncodedRows:
    """Keep only the static values of the steps that are no row. An absent one's cells are empty."""
    names = [name for name in (*rows.codes, *rows.values) if not network[name].static]
    rows = rows.masked(names, np.broadcast_to(is_row, (len(names), rows.n_rows)))
    codes = dict(rows.codes)
    for name in filter(codes.__contains__, indicators(network).values()):
        codes[name] = np.where(is_absent, indicator_codes(network, name)[True], codes[name])
    return replace(rows, codes=codes)


def _with_static(
    node: Node, rows: EncodedRows, order: Order, index: pd.Index, *, sees_later_rows: bool
) -> EncodedRows:
    """Give every row of a sequence the node's value, or only the rows from its first mention on."""
    name = node.name
    places = np.arange(rows.n_rows)
    is_known = ~rows.missing(name)
    firsts = np.minimum.reduceat(np.where(is_known, places, rows.n_rows), order.starts[:-1])
    sources = firsts[order.sequence_of]
    sources = np.where(sources < rows.n_rows, sources, places)
    numbers = rows.as_numbers(name)
    differs = is_known & (numbers != numbers[sources])
    if differs.any():
        place = int(differs.argmax())
        where = rows_text(index, np.isin(places, order.rows[[sources[place], place]]))
        problem = f"{name!r} is static, but {where} are of one sequence and differ in it"
        raise DataError(f"{problem}; give it one value, or remove static")
    if not sees_later_rows and (is_early := sources > places).any():
        if not node.is_discrete:
            where = rows_text(index, order.in_table_order(is_early))
            problem = f"the static {name!r} is empty in {where}, and given in a later row"
            raise DataError(f"{problem}; give it from the first row on, or pass lookahead=True")
        sources = np.minimum(sources, places)
    key = "codes" if node.is_discrete else "values"
    filled: dict[str, Any] = {key: {**getattr(rows, key), name: rows.column(name)[sources]}}
    if name in rows.censored:
        filled["censored"] = {**rows.censored, name: rows.censored[name][sources]}
    return replace(rows, **filled)


def _check_size(rows: EncodedRows, n_steps: float, memory_limit: float) -> None:
    needed = n_steps * (_BYTES_FOR_A_STEP + 4 * len(rows.codes) + 16 * len(rows.values))
    if needed > memory_limit:
        raise IntractableError(
            f"the {counted(rows.n_rows, 'row')} span {n_steps:,.0f} steps, which would need "
            f"{size_text(needed)} of memory, and the limit is {size_text(memory_limit)}. Say how "
            "long a step is with step= (--step), or raise memory_limit (--memory-limit)"
        )
