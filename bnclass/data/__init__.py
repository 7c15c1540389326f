"""From a user's table to encoded rows: column kinds, states, bins, labels and chunks."""

from bnclass.data.chunks import (
    LABEL_COLUMN,
    WEIGHT_COLUMN,
    DaskParts,
    Parts,
    Spool,
    results_and_warnings,
)
from bnclass.data.column_kinds import FREE_TEXT, unfit_for_states
from bnclass.data.columns import as_frame, columns_for, find_columns, is_dask, rows_text
from bnclass.data.discretisation import fine_cuts, learn_cuts
from bnclass.data.encoding import code_of, encode_columns, expectation, is_numeric, numbers_in
from bnclass.data.imputation import as_column, filled_in
from bnclass.data.matching import (
    MISSING,
    UNKNOWN,
    factorize,
    is_missing,
    matcher_for,
    typed_like,
    warn_of_case_variants,
)
from bnclass.data.schema import kind_of, learn_states, state_order, with_states
from bnclass.data.words import vocabulary
