"""Read a Parquet file, or a folder of them as Spark, Hive and Dask write."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from bnclass.advice.files import warn_of_unfinished_job
from bnclass.data.columns import find_columns
from bnclass.disk.files import format_errors
from bnclass.errors import FormatError
from bnclass.tables.expected import Expected
from bnclass.tables.file_options import FileOptions, rows_per_chunk

EXTENSIONS = (".parquet", ".pq")
_UNNAMED_INDEXES = ("__index_level_", "__null_dask_index__")
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"
# In these tables a log says which files count. The others hold deleted or uncommitted rows.
_LOGS = {
    "_delta_log": "a Delta Lake table",
    ".hoodie*": "a Hudi table",
    "metadata/*.metadata.json*": "an Iceberg table",
    "_spark_metadata": "the output of a Spark stream",
}


def files_in(folder: Path) -> list[Path]:
    """List a folder's Parquet files, without those that Spark and others hide by their names."""

    def is_part(file: Path) -> bool:
        if not file.is_file() or any(name[0] in "._" for name in file.relative_to(folder).parts):
            return False
        with file.open("rb") as stream:
            return file.suffix.lower() in EXTENSIONS or stream.read(4) == b"PAR1"

    def in_order(file: Path) -> str:  # part.10 comes after part.9.
        return re.sub("[0-9]+", lambda number: number[0].zfill(20), str(file))

    return sorted(filter(is_part, folder.rglob("*")), key=in_order) if folder.is_dir() else []


def _checked_files_in(folder: Path) -> list[Path]:
    """Return the folder's Parquet files, or raise if they are not simply its table's rows."""
    files = files_in(folder)
    if not files:
        raise FormatError("this folder has no Parquet file; name a data file")
    inner = {folder / parent for file in files for parent in file.relative_to(folder).parents}
    outer = [folder.resolve()]
    while "=" in outer[-1].name or outer[-1].name == "data":  # It may be a part of a table.
        outer.append(outer[-1].parent)
    for each in (*outer, *sorted(inner)):
        for pattern, table in _LOGS.items():
            if any(each.glob(pattern)):
                problem = (
                    f"these files belong to {table}, and may hold rows that are no longer in it"
                )
                remedy = "read the table with its own tools, and pass the DataFrame or save it"
                raise FormatError(f"{problem}; {remedy} as plain Parquet")
    if (folder / "_temporary").is_dir() and not (folder / "_SUCCESS").exists():
        warn_of_unfinished_job(folder)
    return files


def chunks(file: FileOptions, expected: Expected) -> Iterator[pd.DataFrame]:
    """Yield the rows.

    Where other columns are wanted each may be a feature, so an index that pandas stored is left out
    unless it is named. Elsewhere a column that is not named keeps its Arrow type, to be copied.
    """
    path = Path(file.path)
    path.stat()  # An absent file is no damaged one.
    with format_errors(path, "Parquet"):
        files = _checked_files_in(path) if path.is_dir() else [path]
        schemas = list(map(_schema, files))
        keys = _partition_keys(path, files)
        stored = pa.unify_schemas(schemas, promote_options="permissive")
        fields = [*stored, *(each for each in keys.schema if each.name not in stored.names)]
        fields = [each for each in fields if not each.name.startswith(_UNNAMED_INDEXES)]
        copied = _unnamed([each.name for each in fields], file, expected)
        if expected.other_columns:
            indexes = (schemas[0].pandas_metadata or {}).get("index_columns", [])
            fields = [f for f in fields if not (f.name in indexes and f.name in copied)]
            copied = set()
        schema = pa.schema(fields)
        step = rows_per_chunk(file, len(schema))
        parts = zip(files, keys.to_pylist() or [{}] * len(files), strict=True)
        batches = (batch for part in parts for batch in _batches(*part, schema, step))
        for start, chunk in zip(count(1, step), _gathered(batches, step, schema.empty_table())):
            columns = {name: _converted(chunk[name], name in copied) for name in schema.names}
            index = pd.RangeIndex(start, start + len(chunk), name="row")
            yield pd.DataFrame(columns).set_axis(index)


def _unnamed(columns: Sequence[str], file: FileOptions, expected: Expected) -> set[str]:
    """Return the columns that no network or option names."""
    if file.columns or file.drop:
        return set()
    nodes = (name for network in expected.networks for name in network.names)
    singles = filter(None, (expected.target, expected.time, expected.old_score))
    names = {*nodes, *expected.kinds, *file.categorical, *singles}
    places = set(find_columns(columns, names).values())
    return {name for place, name in enumerate(columns) if place not in places}


def _partition_keys(folder: Path, files: Sequence[Path]) -> pa.Table:
    """Return a row for each file, from folders named as in `year=2024`. A code stays as typed."""
    folders = (file.relative_to(folder).parts[:-1] for file in files)
    pairs = ((name.split("=", 1) for name in each if "=" in name) for each in folders)
    rows = [{unquote(key): unquote(value) for key, value in each} for each in pairs]
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        texts = pa.array([None if row.get(name) == _NO_KEY else row.get(name) for row in rows])
        are_whole = all(re.fullmatch("0|-?[1-9][0-9]{0,14}", t) for t in texts.drop_null().tolist())
        columns[name] = texts.cast(pa.int64() if are_whole else pa.string())
    return pa.table(columns)


def _opened(path: Path) -> Any:
    from pyarrow import parquet

    # With `pre_buffer`, pyarrow would keep all of the file that it has read. Spark and Hive write
    # times as INT96, which as nanoseconds would wrap around outside the years 1677 to 2262.
    return parquet.ParquetFile(path, pre_buffer=False, coerce_int96_timestamp_unit="us")


def _schema(path: Path) -> pa.Schema:
    with _opened(path) as file:
        return file.schema_arrow


def _batches(path: Path, keys: dict[str, Any], schema: pa.Schema, step: int) -> Iterator[pa.Table]:
    with _opened(path) as file:
        names = schema.names
        stored = set(file.schema_arrow.names).intersection(names)
        for batch in file.iter_batches(min(step, 2**20), columns=list(stored)):
            columns = [
                batch[n] if n in stored else pa.repeat(keys.get(n), len(batch)) for n in names
            ]
            yield pa.table(columns, names).cast(schema)


def _gathered(batches: Iterator[pa.Table], step: int, held: pa.Table) -> Iterator[pa.Table]:
    for batch in batches:
        held = pa.concat_tables([held, batch])
        while len(held) > step:
            yield held[:step]
            held = held[step:]
    yield held


def _converted(column: pa.ChunkedArray, is_copied: bool) -> Any:
    if is_copied:
        return pd.arrays.ArrowExtensionArray(column)
    if column.null_count and pa.types.is_integer(column.type):  # pandas would make floats.
        dtype = pd.UInt64Dtype() if column.type == pa.uint64() else pd.Int64Dtype()
        return dtype.__from_arrow__(column)
    return column.to_pandas()
