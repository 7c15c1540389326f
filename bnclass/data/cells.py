"""Work on a column through its distinct values, which `network.matching` matches to states."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bnclass.arrays import Flags, Ints
from bnclass.network.matching import canonical_value, folded_text, is_missing
from bnclass.values import as_text


def emptied(column: pd.Series, is_lost: Flags) -> pd.Series:
    """As `Series.mask`, which can fill the empty cells of an Arrow dictionary with a value."""
    if not _is_coded_text(getattr(column.dtype, "pyarrow_dtype", None)):
        return column.mask(is_lost)
    kept = column.array.take(np.where(is_lost, -1, np.arange(len(column))), allow_fill=True)
    return pd.Series(kept, column.index, name=column.name)


def factorize(column: pd.Series) -> tuple[Ints, list[Any]]:
    """Return each row's position among the distinct values, or -1 for NA; and those values."""
    array = column.array
    if isinstance(array, pd.Categorical):
        return array.codes, _scalars(array.categories)
    if _is_coded_text(getattr(column.dtype, "pyarrow_dtype", None)):
        encoded = array.__arrow_array__().combine_chunks()
        return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()
    try:
        positions, values = array.factorize()
    except (TypeError, NotImplementedError, OverflowError):  # Lists, or Arrow's unsigned codes.
        positions, values = column.map(as_text, na_action="ignore").factorize()
    return positions, _scalars(values)


def _is_coded_text(arrow_type: Any) -> bool:
    """Return whether the type is an Arrow dictionary of text. Those need no hashing."""
    return (
        isinstance(arrow_type, pa.DictionaryType)
        and pa.types.is_signed_integer(arrow_type.index_type)
        and pa.types.is_string(arrow_type.value_type)
    )


def map_cells(column: pd.Series, work: Callable[[Any], Any], dtype: Any = object) -> np.ndarray:
    """Return `work` of each cell, from one call for each distinct value. NA is passed as None."""
    positions, values = factorize(column)
    return np.array([*map(work, values), work(None)], dtype)[positions]


def cell_text(value: object) -> str:
    return "" if is_missing(value) else as_text(value)


def text_hashes(column: pd.Series) -> Ints:
    """Return a hash of each cell's folded text, the same in any chunk. An empty cell has 0."""
    positions, values = factorize(column)
    texts = np.array([*(folded_text(cell_text(value)) for value in values), ""], object)
    hashes = pd.util.hash_array(texts, categorize=False).view(np.int64)
    return np.where(texts == "", 0, hashes)[positions]


def _scalars(values: Any) -> list[Any]:
    # Python would widen a float32, and 0.1 would become 0.10000000149.
    is_float32 = "float32" in getattr(values.dtype, "numpy_dtype", values.dtype).name.lower()
    return list(np.asarray(values, None if is_float32 else object))


def typed_like(example: object, state: str) -> Any:
    """Return the state as a value of the example's type; or as text, if it spells none."""
    key = canonical_value(state)
    if isinstance(example, bool | np.bool_):
        return key in ("true", 1) if key in ("true", "false", 0, 1) else state
    if isinstance(example, int | np.integer) and isinstance(key, Decimal) and key == int(key):
        return int(key)
    if isinstance(example, int | float | np.number) and isinstance(key, Decimal):
        return float(key)
    return state
