"""Turn columns of values into columns of codes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Floats, Ints
from bnclass.encoding.columns import rows_text
from bnclass.encoding.states import GAP, UNKNOWN, distinct_values, matcher_for
from bnclass.errors import complain, counted, listing
from bnclass.network import Network, Node, as_number, as_text

_COLUMNS_DESCRIBED = 5


def encode_columns(
    network: Network, columns: Mapping[str, pd.Series], *, strict: bool = False
) -> dict[str, Ints]:
    """Codes for each column, with GAP for an empty cell. One warning covers all unknown states."""
    codes, unknown = {}, {}
    for name, column in columns.items():
        codes[name], may_be_unknown = _encode(network[name], column)
        if may_be_unknown and (cells := codes[name] == UNKNOWN).any():
            unknown[name] = cells
            codes[name] = np.maximum(codes[name], GAP)
    if unknown:
        described = [
            f"column {name!r} has {listing(columns[name][cells].drop_duplicates().tolist(), 3)} "
            f"in {rows_text(columns[name].index, cells)} (expected {expectation(network[name])})"
            for name, cells in list(unknown.items())[:_COLUMNS_DESCRIBED]
        ]
        if len(unknown) > _COLUMNS_DESCRIBED:
            described.append(f"also {listing(list(unknown)[_COLUMNS_DESCRIBED:])}")
        count = counted(sum(int(cells.sum()) for cells in unknown.values()), "cell")
        problem = f"unknown state in {count}: {'; '.join(described)}"
        complain(problem, "an unknown state counts as missing", strict=strict)
    return codes


def expectation(node: Node) -> str:
    return "a number" if node.kind == "binned" else listing(node.states or ())


def code_of(node: Node, value: object) -> int:
    """The state of one value, GAP or UNKNOWN. A binned node takes a number or a bin's name."""
    code = matcher_for(node.states or ()).code(value)
    if code != UNKNOWN or node.cuts is None or (number := number_in(value)) is None:
        return code
    return int(np.searchsorted(node.cuts, number, side="right"))


def number_in(value: object) -> float | None:
    if isinstance(value, bool | np.bool_ | float):
        return float(value)
    number = as_number(as_text(value))
    return None if number is None else float(number)


def has_numbers(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def is_numeric(column: pd.Series) -> bool:
    if column.dtype != object:
        return has_numbers(column)
    inferred = pd.api.types.infer_dtype(column.dropna())
    return inferred in ("integer", "floating", "mixed-integer-float", "decimal")


def numbers_in(column: pd.Series) -> Floats:
    """The column as floats, with NaN for whatever is not a number."""
    if has_numbers(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    positions, values = distinct_values(column)
    return np.array([*map(number_in, values), None], np.float64)[positions]


def _encode(node: Node, column: pd.Series) -> tuple[Ints, bool]:
    """The codes, and whether any may be UNKNOWN."""
    dtype: Any = np.int8 if len(node.states or ()) <= np.iinfo(np.int8).max else np.int16
    if node.cuts is not None and has_numbers(column):
        numbers = numbers_in(column)
        # In the column's own precision, or a float32 0.7 would fall below a cut at 0.7.
        single = column.dtype.kind == "f" and column.dtype.itemsize == 4
        cuts = np.array(node.cuts, np.float32 if single else np.float64)
        bins = np.searchsorted(cuts, numbers, side="right").astype(dtype)
        bins[np.isnan(numbers)] = GAP
        return bins, False
    positions, values = distinct_values(column)
    lookup = [code_of(node, value) for value in values]
    if positions.dtype == dtype and lookup == list(range(len(lookup))):
        return positions, False
    return np.array([*lookup, GAP], dtype)[positions], UNKNOWN in lookup
