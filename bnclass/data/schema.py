"""Fill in from the training rows what a network leaves open: kinds, states and cuts."""

from collections.abc import Hashable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Floats, Ints
from bnclass.data.column_kinds import unfit_for_states
from bnclass.data.discretisation import learn_cuts
from bnclass.data.encoding import code_of, is_numeric, numbers_in
from bnclass.data.matching import canonical_value, factorize, is_missing, warn_of_case_variants
from bnclass.data.words import vocabulary
from bnclass.errors import DataError, listing, warn
from bnclass.network import MAX_STATES, Network, Node
from bnclass.values import as_number, as_text

# The one state of a node whose column has no value to learn states from.
PLACEHOLDER_STATE = "any"
_MANY_NUMBERS = 10


def with_states(network: Network, columns: Mapping[str, pd.Series], weights: Floats) -> Network:
    """The network with the states of every node, from `columns` where none are declared."""
    open_nodes = [node for node in network if node.width is None]
    kinds = {
        node.name: kind_of(node, columns.get(node.name), network.target) for node in open_nodes
    }
    filled = {
        node.name: node.replace(
            states=learn_states(node, columns.get(node.name), is_class=node.name == network.target)
        )
        for node in open_nodes
        if kinds[node.name] != "binned"
    }
    binned = [node for node in open_nodes if kinds[node.name] == "binned"]
    labels = _labels(network, filled, columns) if binned else None
    parents = {parent for node in network for parent in node.parents}
    for node in binned:
        values = _numbers(node.name, columns.get(node.name), len(weights))
        needs_bins = node.name in parents or node.parents != (network.target,)
        cuts = learn_cuts(values, labels, weights, needs_bins=needs_bins)
        filled[node.name] = node.replace(cuts=cuts)
    return network.replace(*filled.values()) if filled else network


def kind_of(node: Node, column: pd.Series | None, target: str | None) -> str:
    if node.kind is not None:
        return node.kind
    if node.name == target or column is None:
        return "categorical"
    if (what := unfit_for_states(node.name, column)) is not None:
        warn(f"column {node.name!r} looks like {what}; remove its node, or declare the node's kind")
    return "binned" if is_numeric(column) else "categorical"


def _labels(
    network: Network, filled: Mapping[str, Node], columns: Mapping[str, pd.Series]
) -> Ints | None:
    if network.target is None or network.target not in columns:
        return None
    target = filled.get(network.target, network[network.target])
    if target.states is None:
        return None
    positions, values = factorize(columns[target.name])
    return np.array([*(code_of(target, value) for value in values), -1])[positions]


def _numbers(name: str, column: pd.Series | None, n_rows: int) -> Floats:
    if column is None:
        return np.full(n_rows, np.nan)
    numbers = numbers_in(column)
    if np.isnan(numbers).all() and (others := _present(column)):
        raise DataError(
            f"node {name!r} needs numbers, but its column has {listing(others, 3)}; "
            "make the node categorical"
        )
    return numbers


def _present(column: pd.Series) -> list[Any]:
    return [value for value in factorize(column)[1] if not is_missing(value)]


def learn_states(node: Node, column: pd.Series | None, *, is_class: bool = False) -> list[str]:
    """A Categorical's categories as they are; otherwise the distinct values or words, sorted."""
    name = node.name
    if node.kind == "text":
        return ([] if column is None else vocabulary(column)) or [PLACEHOLDER_STATE]
    values = [] if column is None else _present(column)
    if column is not None and isinstance(column.dtype, pd.CategoricalDtype):
        states = list(dict.fromkeys(map(as_text, values)))
    else:
        states = _merged(name, values)
        _warn_of_slips(name, states, declared=is_class or node.kind is not None)
    if len(states) > MAX_STATES:
        raise DataError(
            f"column {name!r} has {len(states):,} distinct values, and the limit is "
            f"{MAX_STATES:,}; leave it out, or group its values"
        )
    return states or [PLACEHOLDER_STATE]


def _merged(name: str, values: list[Any]) -> list[str]:
    """One state for each meaning, in its shortest spelling."""
    spellings: dict[Hashable, set[str]] = {}
    for text in map(as_text, values):
        spellings.setdefault(canonical_value(text), set()).add(text.strip())
    for key, texts in spellings.items():
        if isinstance(key, Decimal) and len({text.removesuffix(".0") for text in texts}) > 1:
            warn(
                f"column {name!r} has {listing(sorted(texts))}, which are read as one number; "
                "if they differ, declare them as states or make the column a Categorical"
            )
            break
    shortest = (min(texts, key=lambda text: (len(text), text)) for texts in spellings.values())
    return sorted(shortest, key=state_order)


def state_order(state: str) -> tuple[bool, Any]:
    """Numbers by value, then text."""
    key = canonical_value(state)
    return not isinstance(key, Decimal), key


def _warn_of_slips(name: str, states: list[str], *, declared: bool) -> None:
    words = [state for state in states if as_number(state) is None]
    if not words and len(states) >= 2 * _MANY_NUMBERS and not declared:
        warn(
            f"column {name!r} holds numbers as text, so each value is a state of its own; convert "
            "it to numbers or, if they are codes, make it a Categorical"
        )
    if words and len(states) - len(words) >= max(_MANY_NUMBERS, 3 * len(words)):
        warn(
            f"column {name!r} holds numbers, but also {listing(words, 3)}, so each value is a "
            "state of its own; if it is numeric, empty those cells or declare kind: binned"
        )
    warn_of_case_variants(name, words)
