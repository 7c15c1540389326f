"""The network that a classifier starts from: which columns are features, and of what kind."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bnclass.data import FREE_TEXT, find_columns, unfit_for_states
from bnclass.errors import DataError, listing, warn
from bnclass.io import column_named
from bnclass.network import Network, Node, node_error
from bnclass.values import as_text

# Columns by name or by position; or, for Gaussian columns, True for all the numeric ones.
Columns = Iterable[str | int] | str | bool | None


def kinds_named(text: Columns, gaussian: Columns, table: pd.DataFrame) -> dict[str, str]:
    names = [as_text(label) for label in table.columns]
    if gaussian is True:
        gaussian = [n for n, dtype in zip(names, table.dtypes, strict=True) if dtype.kind in "iuf"]
    kinds: dict[str, str] = {}
    for kind, given in (("text", text), ("gaussian", gaussian)):
        for column in _listed(kind, given):
            if kinds.setdefault(name := _name(column, names), kind) != kind:
                raise DataError(f"column {name!r} is named as both text and gaussian; choose one")
    return kinds


def _listed(option: str, given: Any) -> list[Any]:
    if given is True:
        raise DataError(f"{option} must list columns; got True")
    if given is None or given is False:
        return []
    return [given] if isinstance(given, str | Integral) else list(given)


def _name(column: Any, names: Sequence[str]) -> str:
    if isinstance(column, Integral) and str(column) not in names and 0 <= int(column) < len(names):
        return names[int(column)]
    return names[column_named(as_text(column), names, "X")]


def target_name(given: str | None, y: pd.Series, table: pd.DataFrame) -> str:
    """The name of the class node. X's column of that name, if it has one, is then no feature."""
    name = as_text(y.name) if given is None and y.name is not None else given
    for place in find_columns(table.columns, [name] if name else []).values():
        label, own = table.columns[place], table.iloc[:, place]
        if given is not None or np.array_equal(pd.factorize(own)[0], pd.factorize(y)[0]):
            return str(label)
        if label == y.name:
            warn(f"column {label!r} is left out, because y has its name; rename y to keep it")
            return str(label)
        name = None  # Only a number or a letter case made the names alike.
    name = name or "class"
    while name in table.columns:
        name += "_"
    return name


def checked_target(network: Network, classes: np.ndarray, table: pd.DataFrame) -> str:
    """The class of a declared network, if that can be fitted to these rows."""
    node = network[str(network.target)]
    if node.kind == "binned" and not set(map(as_text, classes.tolist())) <= set(node.states or ()):
        problem = "the class is binned, but a classifier takes labels"
        raise node_error(node.name, "kind", f"{problem}; cut the column into named ranges first")
    if network.features and not find_columns(table.columns, network.features):
        expected = f"expected {listing(network.features)}; got {listing(table.columns)}"
        raise DataError(f"no column matches a feature of the network: {expected}")
    return node.name


def naive_network(features: pd.DataFrame, target: str, kinds: Mapping[str, str]) -> Network:
    """Naive Bayes over the columns that can be features."""
    nodes = {}
    for label, column in features.items():
        name = as_text(label)
        what = None if name in kinds else unfit_for_states(name, column)
        if what == FREE_TEXT:
            warn(
                f"column {name!r} is read as a bag of words; name it in text= or --text to confirm"
            )
        elif what is not None:
            remedy = "derive numbers from it or, if it holds categories, make it a Categorical"
            warn(f"column {name!r} looks like {what}, and is left out; {remedy} (--categorical)")
            continue
        nodes[name] = Node(name, [target], kind="text" if what else kinds.get(name))
    if not nodes:
        raise DataError("X has no column that can be a feature")
    return Network([Node(target), *nodes.values()], target)


def with_kinds(network: Network, kinds: Mapping[str, str]) -> Network:
    """Give those kinds to the nodes that declare none."""
    chosen = [node for node in network if node.name in kinds and node.kind is None]
    return network.replace(*(node.replace(kind=kinds[node.name]) for node in chosen))
