"""The one reader of data files."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pandas as pd

from bnclass.data import find_columns, rows_text
from bnclass.errors import BnclassError, DataError, FormatError, suggestion, warn
from bnclass.io.files import PathLike
from bnclass.io.tables import typed_files
from bnclass.io.tables.column_types import Role, TextColumn
from bnclass.io.tables.csv_reader import TextTable, blank_lines, split_rows, split_text
from bnclass.io.tables.numerals import COMMA, POINT
from bnclass.network import Network
from bnclass.options import one_of

_DAMAGED = (gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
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
    sheet: str | None = None,
    other_columns: bool = True,
) -> pd.DataFrame:
    """Read delimited text (also compressed, or from standard input as "-"), Excel, Parquet or ARFF.

    The index has each row's line. What a `network` declares comes first, so its states stay as
    typed. `target` and `categorical` name columns that hold states even if they look like numbers.
    `missing` adds marks for a gap to "" and "?". With `other_columns=False`, columns that no
    network has stay as text, unchecked.
    """
    networks = [network] if isinstance(network, Network) else list(network)
    lists = _as_list(categorical), _as_list(missing)
    (frame,) = Reader(networks, target, *lists, decimal, encoding, sheet, other_columns).chunks(
        path, None
    )
    return frame


@dataclass(frozen=True)
class Reader:
    """The options of `read_data`."""

    networks: Sequence[Network] = ()
    target: str | None = None
    categorical: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    other_columns: bool = True

    def chunks(self, path: PathLike, cells: int | None) -> Iterator[pd.DataFrame]:
        """At least one table, each of about `cells` cells; with None, just one."""
        source = "standard input" if str(path) == "-" else path
        try:
            for frame in self._frames(Path(path), source, cells):
                # A Categorical is what tells a classifier that the user has vouched for a column.
                names = list(frame.columns)
                yield frame.astype(
                    {names[column_named(n, names, source)]: "category" for n in self.categorical}
                )
        except UnicodeError:
            remedy = "save it in UTF-8, or name its encoding, as in --encoding cp1252"
            raise FormatError(
                f"{source}: this is not {self.encoding.upper()} text; {remedy}"
            ) from None
        except _DAMAGED as error:
            raise FormatError(f"{source}: the compressed file is damaged ({error})") from None

    def _frames(self, path: Path, source: object, cells: int | None) -> Iterator[pd.DataFrame]:
        suffixes = [suffix.lower() for suffix in path.suffixes[-2:]] or [""]
        if suffixes[-1] in typed_files.PARQUET:
            yield from (
                self._marked(each, source) for each in typed_files.parquet_chunks(path, cells)
            )
        elif suffixes[-1] in typed_files.EXCEL:
            rows = typed_files.sheet_rows(path, self.sheet)
            yield from self._typed(split_rows(rows, ",", source, cells), source)
        else:
            with _text(path, self.encoding) as lines:
                if ".arff" in suffixes:
                    yield self._marked(typed_files.arff_table(lines, source), source)
                else:
                    yield from self._typed(split_text(lines, source, cells), source)

    def _roles(self, names: list[str], source: object) -> dict[str, Role]:
        known = _roles(names, self.networks, self.target, self.categorical, source)
        return {
            name: known.get(name, Role(None if self.other_columns else "unused")) for name in names
        }

    def _marked(self, frame: pd.DataFrame, source: object) -> pd.DataFrame:
        for name, role in self._roles(list(frame.columns), source).items():
            frame[name] = typed_files.with_gaps_marked(
                frame[name], {"?", *self.missing} - role.states
            )
        return frame

    def _typed(self, tables: Iterator[TextTable], source: object) -> Iterator[pd.DataFrame]:
        """The first chunk in which a column has values decides its type for all the rest."""
        both, gaps = (POINT, COMMA), {"", "?", *self.missing}
        roles: dict[str, Role] = {}
        marks = both if self.decimal is None else (one_of("decimal", self.decimal, both),)
        proven: set[str | None] = set()
        for table in tables:
            roles = roles or self._roles(list(table.cells.columns), source)
            cells = _without_empty_rows(table.cells, self.networks, source)
            columns = [TextColumn(cells[n], role, gaps, source, marks) for n, role in roles.items()]
            proven = (proven | {column.proven_decimal() for column in columns}) - {None}
            decimal = next(iter(proven)) if len(proven) == 1 else None
            typed = {each.cells.name: each.typed(decimal, table.separator) for each in columns}
            frame = pd.DataFrame(typed, cells.index)
            roles = {name: _settled(role, frame[name]) for name, role in roles.items()}
            yield frame


def _settled(role: Role, column: pd.Series) -> Role:
    is_numeric = column.dtype.kind in "if"
    if role.kind not in (None, "labels") or column.isna().all() or (role.kind and is_numeric):
        return role
    return Role("numbers" if is_numeric else "states", role.states)


def column_named(name: str, columns: Sequence[str], source: object = "the data") -> int:
    """The position of a column that must be there."""
    found = find_columns(columns, [name])
    if not found:
        raise DataError(f"{source} has no column {name!r}; {suggestion(name, map(str, columns))}")
    return found[name]


def _as_list(texts: Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


@contextmanager
def _text(path: Path, encoding: str) -> Iterator[IO[str]]:
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        "".encode(codec)
    except LookupError:
        raise BnclassError(f"unknown encoding {encoding!r}; try utf-8, utf-16 or cp1252") from None
    stream = (
        sys.stdin.buffer
        if str(path) == "-"
        else _OPENERS.get(path.suffix.lower(), open)(path, "rb")
    )
    with io.TextIOWrapper(stream, codec) as lines:
        yield lines


def _open_zip(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise FormatError(f"{path}: expected one file in the archive, found {len(names)}")
        return archive.open(names[0])


_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def _roles(
    columns: list[str],
    networks: Sequence[Network],
    target: str | None,
    categorical: Sequence[str],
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
    cells: pd.DataFrame, networks: Sequence[Network], source: object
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
