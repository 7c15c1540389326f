"""Evidence: rows as codes and numbers, which is the form that fitting and inference take."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from bnclass.arrays import Flags, Floats, Ints
from bnclass.network.matching import MISSING


@dataclass(frozen=True)
class RowFactor:
    """A factor that differs by row, such as the likelihoods of soft evidence.

    `logs(rows)` has the axes (row, *scope), or broadcasts to them. It is a function so that only
    a slice of the rows is ever held.

    A *ragged* factor has `sizes`. Its logarithms are one flat array, which has for each row only
    the settings of the nodes that the row lacks. Its scope must be in the engine's order.
    """

    scope: tuple[str, ...]
    logs: Callable[[slice], Floats | float]
    sizes: Ints | None = None  # (row): the number of those settings


@dataclass(frozen=True)
class EncodedRows:
    """One array for each node that has a column. A node with none is missing in every row."""

    n_rows: int
    codes: Mapping[str, Ints]  # Of discrete nodes, (row): the state's position, or MISSING.
    # Of the others: floats (row) with NaN if missing, or sparse word counts (row, word).
    values: Mapping[str, Any] = field(default_factory=dict)
    factors: tuple[RowFactor, ...] = ()
    row_weights: Floats | None = None  # (row), all above 0. Only training rows have them.
    index: pd.Index | None = None  # (row): how messages name training rows
    groups: Ints | None = None  # (row), as in `WeightedRows`
    # Of Gaussian nodes with censored values, (row): -1 if the number in `values` is a limit that
    # the true one is below, 1 if it is above, and otherwise 0.
    censored: Mapping[str, Ints] = field(default_factory=dict)

    @property
    def weights(self) -> Floats:
        return np.ones(self.n_rows) if self.row_weights is None else self.row_weights

    def column(self, name: str) -> Any:
        return self.codes[name] if name in self.codes else self.values[name]

    def missing(self, name: str) -> Flags:
        """Flag the rows that have no value for a node. A text with no known word has none."""
        if name in self.codes:
            return self.codes[name] < 0
        values = self.values.get(name)
        if values is None:
            return np.ones(self.n_rows, np.bool_)
        return np.isnan(values) if values.ndim == 1 else np.diff(values.indptr) == 0

    def sides(self, name: str) -> Ints:
        """Return a node's part of `censored`, or zeros."""
        return self.censored[name] if name in self.censored else np.zeros(self.n_rows, np.int8)

    def is_uncertain(self, name: str) -> Flags:
        """Flag the rows in which a node's value is missing or censored."""
        is_missing = self.missing(name)
        return is_missing | (self.censored[name] != 0) if name in self.censored else is_missing

    def known(self, names: tuple[str, ...]) -> Flags:
        """Flag the values that are there, with the axes (node, row)."""
        flags = [~self.missing(name) for name in names]
        return np.array(flags, np.bool_).reshape(len(names), self.n_rows)

    def as_matrix(self, names: tuple[str, ...]) -> Ints:
        """Return the codes of discrete nodes, with the axes (row, node)."""
        absent = np.full(self.n_rows, MISSING, np.int8)
        return np.column_stack([self.codes.get(name, absent) for name in names])

    def as_rows(self) -> "EncodedRows":
        return self

    def as_numbers(self, name: str) -> Floats:
        """Return numbers that tell the values apart. Texts get a random projection."""
        column = self.column(name)
        if column.ndim == 2:
            column = column @ np.random.default_rng(0).integers(2**30, size=column.shape[1])
        return np.where(np.isnan(column), np.inf, column + 0.0)

    def take(self, rows: Ints | Flags | slice) -> "EncodedRows":
        """Select rows by position or by flag. Row factors are left behind."""
        if not isinstance(rows, slice) and rows.dtype == np.bool_:
            rows = np.flatnonzero(rows)
        return EncodedRows(
            len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows),
            {name: codes[rows] for name, codes in self.codes.items()},
            {name: values[rows] for name, values in self.values.items()},
            row_weights=None if self.row_weights is None else self.row_weights[rows],
            index=None if self.index is None else self.index[rows],
            groups=None if self.groups is None else self.groups[rows],
            censored={name: sides[rows] for name, sides in self.censored.items()},
        )

    def masked(self, names: Sequence[str], shown: Flags) -> "EncodedRows":
        """Make values missing where `shown`, with the axes (name, row), is false."""
        codes = dict(self.codes)
        values = dict(self.values)
        for name, flags in zip(names, shown, strict=True):
            if name in codes:
                codes[name] = np.where(flags, codes[name], MISSING)
            elif name in values and values[name].ndim == 1:
                values[name] = np.where(flags, values[name], np.nan)
            elif name in values:
                values[name] = scipy.sparse.diags_array(flags * 1.0).tocsr() @ values[name]
        censored = {name: x * ~np.isnan(values[name]) for name, x in self.censored.items()}
        return replace(self, codes=codes, values=values, censored=censored)


class RecordLayout:
    """Where a record has each discrete node's code. One more code follows, and is MISSING."""

    def __init__(self, names: Sequence[str]) -> None:
        self.place = {name: place for place, name in enumerate(names)}
        self.no_codes = np.full(len(names) + 1, MISSING)
        self._places: dict[tuple[str, ...], Ints] = {}

    def places(self, names: tuple[str, ...]) -> Ints:
        """Return (node). A node that no record has gets the last place."""
        places = self._places.get(names)
        if places is None:
            places = np.array([self.place.get(name, -1) for name in names], np.intp)
            self._places[names] = places
        return places


class EncodedRecord(NamedTuple):
    """One row, with all its codes in one array. An array for each node would take far longer."""

    layout: RecordLayout
    codes: Ints  # (place in the layout)
    values: Mapping[str, Any]  # Of the other nodes: a float, or sparse word counts (1, word).
    n_rows: int = 1

    def codes_of(self, names: tuple[str, ...]) -> Ints:
        return self.codes.take(self.layout.places(names))

    def known(self, names: tuple[str, ...]) -> Flags:
        """Flag the discrete nodes' values that are there, with the axes (node, row)."""
        return (self.codes_of(names) >= 0)[:, np.newaxis]

    def as_matrix(self, names: tuple[str, ...]) -> Ints:
        return self.codes_of(names)[np.newaxis]

    def as_rows(self) -> EncodedRows:
        columns = self.codes.astype(np.int16)[:, np.newaxis]
        values = {
            name: np.array([value]) if np.isscalar(value) else value
            for name, value in self.values.items()
        }
        return EncodedRows(1, dict(zip(self.layout.place, columns, strict=False)), values)


Evidence = EncodedRows | EncodedRecord
NO_EVIDENCE = EncodedRows(1, {})


def concatenated(parts: Sequence[EncodedRows]) -> EncodedRows:
    """Join training rows that have the same columns. Their index is left behind."""
    if len(parts) == 1:
        return parts[0]

    def joined(name: str) -> Any:
        columns = [part.column(name) for part in parts]
        is_dense = columns[0].ndim == 1
        return np.concatenate(columns) if is_dense else scipy.sparse.vstack(columns, "csr")

    censored = dict.fromkeys(name for part in parts for name in part.censored)
    groups = [part.groups for part in parts if part.groups is not None]
    return EncodedRows(
        sum(part.n_rows for part in parts),
        {name: joined(name) for name in parts[0].codes},
        {name: joined(name) for name in parts[0].values},
        row_weights=np.concatenate([part.weights for part in parts]),
        groups=np.concatenate(groups) if groups else None,
        censored={name: np.concatenate([part.sides(name) for part in parts]) for name in censored},
    )
