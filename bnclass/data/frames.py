"""Take the tables of polars, Arrow and Dask as pandas would have held them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bnclass.errors import DataError

Originals = Mapping[Any, Mapping[str, Any]]  # By column, the value that each text was made from.


def as_frame(data: Any) -> pd.DataFrame:
    frame = as_pandas(data)
    if not isinstance(frame, pd.DataFrame):
        expected = "a pandas DataFrame, a polars one or an Arrow Table"
        raise DataError(f"expected {expected}, got {type(data).__name__}")
    return frame


def as_pandas(data: Any) -> Any:
    """Convert a table or a column of polars or Arrow. Anything else, Dask's too, stays as it is."""
    if isinstance(data, pd.DataFrame | pd.Series | np.ndarray | str | dict | None) or is_dask(data):
        return data
    import narwhals as nw

    other = nw.from_native(_unbatched(data), pass_through=True, allow_series=True)
    if isinstance(other, nw.Series):
        return as_pandas(other.to_frame()).iloc[:, 0].rename(other.name or None)
    if isinstance(other, nw.LazyFrame):
        other = other.collect()
    if isinstance(other, nw.DataFrame):
        # Arrow would hold only the addresses of Python objects, and has no integer so long.
        odd = [name for name, dtype in other.schema.items() if dtype in (nw.Object, nw.Int128)]
        frame = _from_arrow(other.drop(odd).to_arrow())
        lists = pd.DataFrame({name: other[name].to_list() for name in odd})
        return pd.concat([frame, lists], axis=1)[other.columns] if odd else frame
    return data


def joined(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Return a table's chunks as one, with what the first says of their file."""
    first, *rest = frames
    if not rest:
        return first
    whole = pd.concat([first, *rest])
    whole.attrs = first.attrs
    return whole


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__") and hasattr(data, "map_partitions")


def _unbatched(data: Any) -> Any:
    """Of Arrow's containers, narwhals knows only tables and chunked arrays."""
    if isinstance(data, pa.RecordBatch | pa.RecordBatchReader):
        return pa.table(data)
    return pa.chunked_array([data]) if isinstance(data, pa.Array) else data


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    for place, column in enumerate(table.columns):
        if isinstance(kind := column.type, pa.DictionaryType):  # Older pyarrow needs signed codes.
            signed = column.cast(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))
            table = table.set_column(place, table.column_names[place], signed)
    return table.to_pandas(types_mapper=_exact_dtype, date_as_object=False)


def _exact_dtype(stored: pa.DataType) -> Any:
    """Keep long integers beside a null from becoming floats, and decimals from becoming objects."""
    if pa.types.is_decimal(stored):
        return pd.ArrowDtype(stored)
    return {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}.get(stored)


def with_original_objects(table: Any) -> Any:
    """Return a Dask frame or Series with the numbers, truth values and dates that pandas held.

    Dask's `from_pandas` turns every object column into text, so that its classes and the kinds of
    its columns would differ from those of the pandas table. Anything else stays as it is.
    """
    if not is_dask(table):
        return table
    dtypes = dict(table.dtypes.items()) if table.ndim == 2 else {table.name: table.dtype}
    texts = {name for name, dtype in dtypes.items() if isinstance(dtype, pd.StringDtype)}
    originals = {
        name: {str(value): value for value in column.dropna().unique()}
        for name, column in _source_columns(table)
        if name in texts and _holds_other_objects(column)
    }
    if not originals:
        return table
    meta = _restored(table._meta, originals)
    return table.map_partitions(_restored, originals, meta=meta, enforce_metadata=False)


def _source_columns(table: Any) -> Iterator[tuple[Any, pd.Series]]:
    """Yield the columns of the pandas tables that the Dask expression starts from."""
    steps = table.expr.walk() if hasattr(table, "expr") else ()
    for source in (step.frame for step in steps if type(step).__name__ == "FromPandas"):
        yield from source.items() if source.ndim == 2 else [(source.name, source.copy())]


def _holds_other_objects(column: pd.Series) -> bool:
    plain = ("boolean", "integer", "floating", "mixed-integer-float", "decimal", "date", "datetime")
    return column.dtype == object and pd.api.types.infer_dtype(column.dropna()) in plain


def _restored(part: Any, originals: Originals) -> Any:
    if part.ndim == 1:
        values = originals[part.name]
        cells = [None if pd.isna(text) else values.get(text, text) for text in part]
        return pd.Series(cells, part.index, object, part.name)
    part = part.copy(deep=False)
    for name in originals:
        part[name] = _restored(part[name], originals)
    return part
