"""What a caller expects of a file's columns, and the role that this gives to each column."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from bnclass.data.columns import column_named, find_columns
from bnclass.data.dialect import Dialect
from bnclass.distributions.base import ColumnKind
from bnclass.errors import BnclassError, listing
from bnclass.features.encoder import Encoder
from bnclass.network.network import Network
from bnclass.options import as_list
from bnclass.schema.completion import declared_kind
from bnclass.tables.column_types import Role
from bnclass.tables.file_options import FileOptions, source_of


@dataclass(frozen=True)
class Expected:
    networks: tuple[Network, ...]  # Their nodes' kinds and states come first.
    kinds: Mapping[str, ColumnKind]  # By name, for columns whose kind no node declares.
    dialect: Dialect | None  # Of the training file.
    target: str | None
    other_columns: bool  # If False, a column that nothing names stays as text, unchecked.
    old_score: str | None = None  # A column of numbers or of percentages.
    time: str | None = None  # A column of numbers or of dates.

    @property
    def features(self) -> set[str]:
        dates = {name for name, kind in self.kinds.items() if kind is ColumnKind.DATES}
        return dates.union(*(network.features for network in self.networks))


def expected_by(
    known: Any,
    target: Any = None,
    *,
    kinds: Mapping[str, ColumnKind] | None = None,
    dialect: Dialect | None = None,
    other_columns: bool = False,
) -> Expected:
    """Return what a network, several networks, a fitted classifier or its encoder expects.

    The `target` counts only if it is a column's name.
    """
    kinds = dict(kinds or {})
    if isinstance(known, Network):
        networks: tuple[Network, ...] = (known,)
    elif isinstance(known, Collection):
        networks = tuple(known)
    else:
        encoder: Encoder = known if isinstance(known, Encoder) else known.model_.encoder
        networks = (encoder.nodes,)
        kinds |= dict.fromkeys(encoder.dates.orders, ColumnKind.DATES)
        dialect = encoder.dialect
    target = target if isinstance(target, str) else None
    return Expected(networks, kinds, dialect, target, other_columns)


def kinds_named(
    *,
    text: Any = None,
    dates: Any = None,
    gaussian: Any = None,
    weights: Any = None,
    groups: Any = None,
) -> dict[str, ColumnKind]:
    """Return the kind of each column that a fit's options give by name."""
    kinds = dict.fromkeys(_names(text), ColumnKind.TEXT)
    kinds |= dict.fromkeys(_names(dates), ColumnKind.DATES)
    if isinstance(groups, str):
        kinds[groups] = ColumnKind.TEXT
    kinds |= dict.fromkeys(_names(gaussian), ColumnKind.NUMBERS)
    if isinstance(weights, str):
        kinds[weights] = ColumnKind.NUMBERS
    return kinds


def _names(columns: Any) -> list[str]:
    given = as_list(columns) if isinstance(columns, Collection) else []
    return [name for name in given if isinstance(name, str)]


def roles_of(columns: list[str], file: FileOptions, expected: Expected) -> dict[str, Role]:
    """Return what is known of each column before its cells are read."""
    roles: dict[str, Role] = {}
    for network in expected.networks:
        for name, place in find_columns(columns, network.names).items():
            node = network[name]
            earlier = roles.get(columns[place], Role())
            states = earlier.states | set(node.states or () if node.is_discrete else ())
            kind = earlier.kind or declared_kind(network, node)
            if name == network.target:
                roles[columns[place]] = Role(ColumnKind.CATEGORIES, states, is_label=True)
            else:
                roles[columns[place]] = Role(ColumnKind.TEXT if node.hidden else kind, states)
    for name, place in find_columns(columns, expected.kinds).items():
        if not roles.get(columns[place], Role()).kind:
            roles[columns[place]] = Role(expected.kinds[name])
    for place in find_columns(columns, [expected.old_score] if expected.old_score else []).values():
        roles.setdefault(columns[place], Role(may_have_units=True))
    for place in find_columns(columns, [expected.time] if expected.time else []).values():
        roles.setdefault(columns[place], Role())
    for name in filter(None, (*file.categorical, expected.target)):
        column = columns[column_named(name, columns, source_of(file))]
        states = roles.get(column, Role()).states
        roles[column] = Role(ColumnKind.CATEGORIES, states, is_label=name == expected.target)
    roles |= dict.fromkeys(left_out(columns, file, expected.target), Role(ColumnKind.TEXT))
    other = Role(None if expected.other_columns else ColumnKind.TEXT)
    return {column: roles.get(column, other) for column in columns}


def left_out(columns: list[str], file: FileOptions, target: str | None) -> list[str]:
    """Return the columns that the options `columns` and `drop` exclude."""

    def found(texts: Iterable[str]) -> set[str]:
        # One text may list several names, unless it is a name itself.
        lists = ([text] if find_columns(columns, [text]) else text.split(",") for text in texts)
        names = (name for each in lists for name in each)
        return {columns[column_named(name, columns, source_of(file))] for name in names}

    chosen = found(file.columns)
    dropped = found(file.drop)
    wanted = chosen | found([target] if target and (chosen or dropped) else [])
    if clash := dropped & wanted:
        raise BnclassError(f"{listing(clash)} cannot be dropped, since it is asked for too")
    return [name for name in columns if name in dropped or (chosen and name not in wanted)]
