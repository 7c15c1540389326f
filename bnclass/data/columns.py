"""Match a table's columns to a network's nodes."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import pandas as pd

from bnclass.advice.columns import warn_of_absent_columns, warn_of_hidden_columns
from bnclass.data.renamed_columns import refuse_renamed, refuse_renamed_in_place, without_separators
from bnclass.errors import DataError, listing, suggestion
from bnclass.network.network import Network
from bnclass.values import as_text


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def find_columns(labels: Iterable[object], names: Collection[str]) -> dict[str, int]:
    """Find each name's column: spelt the same, or else in any case, or else with any separators."""
    unmatched: dict[str, list[int]] = {}
    for position, label in enumerate(labels):
        unmatched.setdefault(as_text(label), []).append(position)
    found = {name: unmatched.pop(name) for name in names if name in unmatched}
    for key_of in (_folded, without_separators):
        if not unmatched or len(found) == len(names):
            break
        wanted: dict[str, list[str]] = {}
        for name in dict.fromkeys(names):
            if name not in found:
                wanted.setdefault(key_of(name), []).append(name)
        for label in list(unmatched):
            if len(candidates := wanted.get(key_of(label), [])) == 1:
                found.setdefault(candidates[0], []).extend(unmatched.pop(label))
    for name, positions in found.items():
        if len(positions) > 1:
            raise DataError(f"{len(positions)} columns are named {name!r}; rename all but one")
    return {name: found[name][0] for name in names if name in found}


def column_named(name: str, columns: Sequence[str], source: object = "the data") -> int:
    """Return the position of a column that must be there."""
    found = find_columns(columns, [name])
    if not found:
        raise DataError(f"{source} has no column {name!r}; {suggestion(name, map(str, columns))}")
    return found[name]


def pop_column(frame: pd.DataFrame, name: str) -> pd.Series:
    """Remove from `frame` a column that must be there, and return it."""
    return frame.pop(frame.columns[column_named(as_text(name), list(frame.columns))])


def match_columns(
    network: Network,
    labels: Sequence[Any],
    ignore: Sequence[str] = (),
    optional: Sequence[str] = (),
    *,
    trained_on: Sequence[str] = (),
    strict: bool = False,
) -> dict[str, int]:
    """Find the position of each observable node's column, and warn of those that have none.

    Nodes in `ignore` get no column, and those in `optional` may lack one without a warning.
    The columns that a model was `trained_on` are not taken for new names of absent ones.
    """
    found = find_columns(labels, network.names)
    wanted = [node.name for node in network if not node.hidden and node.name not in ignore]
    absent = [name for name in wanted if name not in found and name not in optional]
    if absent and len(absent) == len(wanted) and not optional:
        raise DataError(
            f"no column matches a node: expected {listing(wanted)}; "
            f"got {listing(labels) or 'no columns'}"
        )
    hidden = [name for name in found if network[name].hidden and name not in ignore]
    if hidden:
        warn_of_hidden_columns(hidden, strict=strict)
    if absent:
        refuse_renamed_columns(labels, absent, trained_on, network.names)
        warn_of_absent_columns(absent, strict=strict)
    return {name: found[name] for name in wanted if name in found}


def refuse_renamed_columns(
    labels: Sequence[Any], needed: Iterable[str], trained_on: Sequence[str], others: Iterable[str]
) -> None:
    """Raise if a `needed` column is absent, and seems to be among the labels under a new name.

    The labels that the model was `trained_on`, and those of the `others`, are not new.
    """
    needed = list(needed)
    found = find_columns(labels, dict.fromkeys([*needed, *trained_on, *others]))
    absent = [name for name in needed if name not in found]
    if not absent:
        return
    name_at = {place: name for name, place in found.items()}
    names = [name_at.get(place, as_text(label)) for place, label in enumerate(labels)]
    refuse_renamed(absent, [name for name in names if name not in found], found)
    not_features = found.keys() - set(trained_on)
    refuse_renamed_in_place(trained_on, [name for name in names if name not in not_features])
