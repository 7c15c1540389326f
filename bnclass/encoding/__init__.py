"""A table of values becomes codes: columns meet nodes, and values meet states or bins."""

from bnclass.encoding.cells import code_of, encode_columns, expectation, is_numeric, numbers_in
from bnclass.encoding.columns import as_frame, columns_for, find_columns, is_dask, rows_text
from bnclass.encoding.filling import as_column, filled_in
from bnclass.encoding.states import (
    GAP,
    UNKNOWN,
    distinct_values,
    is_gap,
    matcher_for,
    typed_like,
    warn_of_case,
)

__all__ = [
    "GAP",
    "UNKNOWN",
    "as_column",
    "as_frame",
    "code_of",
    "columns_for",
    "distinct_values",
    "encode_columns",
    "expectation",
    "filled_in",
    "find_columns",
    "is_dask",
    "is_gap",
    "is_numeric",
    "matcher_for",
    "numbers_in",
    "rows_text",
    "typed_like",
    "warn_of_case",
]
