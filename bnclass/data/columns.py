"""Match a table's columns to a network's nodes."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Flags
from bnclass.errors import DataError, counted, listing, warn
from bnclass.network import Network
from bnclass.values import as_text


def as_frame(data: Any) -> pd.DataFrame:
    if not isinstance(data, pd.DataFrame):
        raise DataError(f"expected a pandas DataFrame, got {type(data).__name__}")
    return data


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__") and hasattr(data, "map_partitions")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def find_columns(labels: Iterable[object], names: Collection[str]) -> dict[str, int]:
    """The position of each name's column: the one spelt the same or, failing that, in any case."""
    exact: dict[str, list[int]] = {}
    for position, label in enumerate(labels):
        exact.setdefault(as_text(label), []).append(position)
    found = {name: exact.pop(name) for name in names if name in exact}
    if exact and len(found) < len(names):
        wanted: dict[str, list[str]] = {}
        for name in names:
            if name not in found:
                wanted.setdefault(_folded(name), []).append(name)
        for label, positions in exact.items():
            if len(candidates := wanted.get(_folded(label), [])) == 1:
                found.setdefault(candidates[0], []).extend(positions)
    for name, positions in found.items():
        if len(positions) > 1:
            raise DataError(f"{len(positions)} columns are named {name!r}; rename all but one")
    return {name: found[name][0] for name in names if name in found}


def columns_for(
    network: Network, frame: pd.DataFrame, ignore: Sequence[str] = (), optional: Sequence[str] = ()
) -> dict[str, pd.Series]:
    """The columns of the observable nodes, less `ignore`. Those in `optional` may be absent."""
    found = find_columns(frame.columns.tolist(), network.names)
    wanted = [node.name for node in network if not node.hidden and node.name not in ignore]
    absent = [name for name in wanted if name not in found and name not in optional]
    if absent and len(absent) == len(wanted) and not optional:
        raise DataError(
            f"no column matches a node: expected {listing(wanted)}; "
            f"got {listing(frame.columns) or 'no columns'}"
        )
    hidden = [name for name in found if network[name].hidden and name not in ignore]
    if hidden:
        warn(f"ignored the columns named like hidden nodes: {listing(hidden)}")
    if absent:
        problem = f"the data has no column for {counted(len(absent), 'node')}: {listing(absent)}"
        warn(f"{problem}; that counts as a gap in every row")
    labels = frame.columns
    if not labels.is_unique:
        return {name: frame.iloc[:, found[name]] for name in wanted if name in found}
    return {name: frame[labels[found[name]]] for name in wanted if name in found}


def rows_text(index: pd.Index, chosen: Flags) -> str:
    """The first of the chosen rows, by their labels in the index."""
    positions = np.flatnonzero(chosen)
    noun = "line" if index.name == "line" else "row"
    first = listing(index[positions[:3]].tolist())
    return (
        f"{noun} {first}"
        if len(positions) == 1
        else (f"{noun}s {first}{', ...' if len(positions) > 3 else ''}")
    )
