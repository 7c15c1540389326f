"""The one reader of data files."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

import pandas as pd

from bnclass.encoding import find_columns, rows_text
from bnclass.errors import BnclassError, DataError, FormatError, suggestion, warn
from bnclass.formats.column_types import Role, TextColumn
from bnclass.formats.delimited import TextTable, blank_lines, split_table
from bnclass.formats.files import PathLike
from bnclass.formats.numerals import COMMA, POINT
from bnclass.network import Network
from bnclass.options import one_of

_KINDS = {
    None: None,
    "categorical": "states",
    "binned": "numbers",
    "gaussian": "numbers",
    "text": "prose",
}


def read_data(
    path: PathLike,
    network: Network | Sequence[Network] = (),
    *,
    target: str | None = None,
    categorical: Iterable[str] = (),
    missing: Iterable[str] = (),
    decimal: str | None = None,
    encoding: str = "utf-8",
    other_columns: bool = True,
) -> pd.DataFrame:
    """Read delimited text, also from `.gz`, or from standard input if `path` is "-".

    Columns are numbers or text, and the index has each row's line. What a `network` declares
    comes first, so its states stay as typed. `target` and `categorical` name columns that hold
    states even if they look like numbers. `missing` adds marks for a gap to "" and "?".
    With `other_columns=False`, columns that no network has stay as text, unchecked.
    """
    source = "standard input" if str(path) == "-" else path
    networks = [network] if isinstance(network, Network) else list(network)
    table = _read_text(path, source, encoding)
    names = list(table.cells.columns)
    roles = _roles(names, networks, target, _as_list(categorical), source)
    other, gaps = Role(None if other_columns else "unused"), {"", "?", *_as_list(missing)}
    cells = _without_empty_rows(table.cells, networks, source)
    marks = (POINT, COMMA) if decimal is None else (one_of("decimal", decimal, (POINT, COMMA)),)
    columns = [TextColumn(cells[n], roles.get(n, other), gaps, source, marks) for n in names]
    proven = {column.proven_decimal() for column in columns} - {None}
    decimal = proven.pop() if len(proven) == 1 else None
    typed = [column.typed(decimal, table.separator) for column in columns]
    frame = pd.DataFrame(dict(zip(names, typed, strict=True)), cells.index)
    # A Categorical is what tells a classifier that the user has vouched for a column.
    return frame.astype({names[column_named(n, names)]: "category" for n in _as_list(categorical)})


def column_named(name: str, columns: Sequence[str], source: object = "the data") -> int:
    """The position of a column that must be there."""
    found = find_columns(columns, [name])
    if not found:
        raise DataError(f"{source} has no column {name!r}; {suggestion(name, map(str, columns))}")
    return found[name]


def _as_list(texts: Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _open(path: PathLike) -> IO[bytes] | gzip.GzipFile:
    if str(path) == "-":
        return sys.stdin.buffer
    return gzip.open(path) if Path(path).suffix.lower() == ".gz" else Path(path).open("rb")


def _read_text(path: PathLike, source: object, encoding: str) -> TextTable:
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with io.TextIOWrapper(_open(path), codec) as lines:
            return split_table(lines, source)
    except LookupError:
        raise BnclassError(f"unknown encoding {encoding!r}; try utf-8, utf-16 or cp1252") from None
    except UnicodeError:
        remedy = "save it as CSV in UTF-8, or name its encoding, as in --encoding cp1252"
        raise FormatError(f"{source}: this is not {encoding.upper()} text; {remedy}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FormatError(f"{source}: the gzip file is damaged ({error})") from None


def _roles(
    columns: list[str],
    networks: list[Network],
    target: str | None,
    categorical: list[str],
    source: object,
) -> dict[str, Role]:
    roles: dict[str, Role] = {}
    for network in networks:
        for name, place in find_columns(columns, network.names).items():
            node, earlier = network[name], roles.get(columns[place], Role())
            kind = "labels" if name == network.target else _KINDS[node.kind]
            states = earlier.states | set(node.states or () if node.is_discrete else ())
            roles[columns[place]] = Role("unused" if node.hidden else earlier.kind or kind, states)
    named = dict.fromkeys(categorical, "states") | ({} if target is None else {target: "labels"})
    for name, kind in named.items():
        column = columns[column_named(name, columns, source)]
        roles[column] = Role(kind, roles.get(column, Role()).states)
    return roles


def _without_empty_rows(
    cells: pd.DataFrame, networks: list[Network], source: object
) -> pd.DataFrame:
    """A row of only separators is padding, unless a case with every feature missing looks so."""
    blank = cells.index.isin(blank_lines(cells))
    if not blank.any():
        return cells
    features = find_columns(cells.columns, {name for each in networks for name in each.features})
    others = cells.drop(columns=cells.columns[list(features.values())])
    if (others != "").any(axis=None):
        return cells[~blank]
    warn(
        f"{source}: only empty cells on {rows_text(cells.index, blank)}; such a row is kept as a "
        "case with nothing observed, so remove it if it is padding"
    )
    return cells
