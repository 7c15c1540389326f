"""A sample of a table's distinct rows, for what count tables cannot tell.

Each class keeps its rows of least hash, with the weight of all their copies. So the sample does
not depend on the order or the split of the rows, and weights equal repeated rows.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnclass.arrays import Floats, Ints, sums_by
from bnclass.data.encoding import numbers_in, state_codes
from bnclass.data.scan import ScannedTable
from bnclass.data.weighted_rows import WeightedRows
from bnclass.distributions import ColumnKind
from bnclass.network import MISSING, Network, target_of

_MAX_ROWS, _MAX_CELLS = 2**13, 2**22
_MIN_CLASS_ROWS = 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Odd, so that multiplying by it loses nothing.
HASH_BITS = 47  # The rest of a key holds the label.


@dataclass(frozen=True)
class RowSample:
    """Distinct rows, in the order of their keys."""

    keys: Ints  # (row): the label plus 1, and then a hash of the features
    weights: Floats  # (row)
    columns: Mapping[str, Floats]  # By feature, (row): a number or a state's code; NaN if missing.

    @property
    def labels(self) -> Ints:
        return (self.keys >> HASH_BITS) - 1


def sample_rows(
    network: Network, table: ScannedTable, columns: Mapping[str, str], numeric: Collection[str]
) -> RowSample:
    """Sample the features that are not text. The `numeric` ones keep their numbers."""
    kinds = {name: network[name].distribution.column_kind for name in network.features}
    used = {n: columns[n] for n in kinds if n in columns and kinds[n] is not ColumnKind.TEXT}
    n_rows = min(_MAX_ROWS, _MAX_CELLS // max(len(used), 1))
    target = target_of(network)
    limit = max(n_rows // len(network.states(target)), _MIN_CLASS_ROWS)
    work = partial(_of_chunk, network, used, columns.get(target), frozenset(numeric), limit)
    return table.chunks.reduce(work, partial(_merged, limit))


def _of_chunk(
    network: Network,
    columns: Mapping[str, str],
    class_column: str | None,
    numeric: Collection[str],
    limit: int,
    rows: WeightedRows,
) -> RowSample:
    def values(name: str, column: pd.Series) -> Floats:
        if name in numeric or not network[name].is_discrete:
            numbers = numbers_in(column)
            return np.where(np.isfinite(numbers), numbers + 0.0, np.nan)
        codes = state_codes(network[name], column)[0]
        return np.where(codes >= 0, codes, np.nan)

    labels = state_codes(network[target_of(network)], rows.column(class_column))[0].clip(MISSING)
    keys = row_keys((values(name, rows.column(columns[name])) for name in columns), labels)
    kept, weights = least_keys(keys, rows.weights, limit)
    chosen = {name: values(name, rows.column(columns[name]).iloc[kept]) for name in columns}
    return RowSample(keys[kept], weights, chosen)


def row_keys(columns: Iterable[Floats], labels: Ints) -> Ints:
    """Return (row): the label plus 1, and then a hash of the columns."""
    hashes: NDArray[np.uint64] = np.ones(len(labels), np.uint64)
    for column in columns:
        hashes ^= column.view(np.uint64)
        hashes ^= hashes >> 29
        hashes *= _MIXER
    keys = (pd.util.hash_array(hashes) >> (64 - HASH_BITS)).astype(np.int64)
    return keys | (labels + np.int64(1)) << HASH_BITS


def _merged(limit: int, one: RowSample, other: RowSample) -> RowSample:
    keys = np.append(one.keys, other.keys)
    kept, weights = least_keys(keys, np.append(one.weights, other.weights), limit)
    columns = {name: np.append(x, other.columns[name])[kept] for name, x in one.columns.items()}
    return RowSample(keys[kept], weights, columns)


def least_keys(keys: Ints, weights: Floats, limit: int) -> tuple[Ints, Floats]:
    """Return a row for each of the least keys of each class, and the weight of that key."""
    distinct, group = np.unique(keys, return_inverse=True)
    row, labels = np.empty(len(distinct), np.intp), distinct >> HASH_BITS
    row[group] = np.arange(len(keys))
    kept = np.arange(len(distinct)) - np.searchsorted(labels, labels) < limit
    return row[kept], sums_by(group, weights)[kept]
