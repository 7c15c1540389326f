"""scikit-learn's X and y, as a DataFrame and a Series."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import scipy
from sklearn.utils import check_array
from sklearn.utils.validation import column_or_1d

from bnclass.advice.columns import warn_if_encoded_table, warn_of_words_by_position
from bnclass.advice.issuing import each_warning_once
from bnclass.data.chunks import Chunks, DaskChunks
from bnclass.data.columns import find_columns
from bnclass.data.frames import as_frame, as_pandas, is_dask, joined
from bnclass.data.left_out import table_of_records
from bnclass.data.sparse_counts import SparseCounts
from bnclass.data.weighted_rows import WeightedRows, weighted_chunks
from bnclass.distributions.base import ColumnKind
from bnclass.errors import DataError, listing
from bnclass.estimators.fitted import FittedClassifier
from bnclass.features.encoder import Encoder
from bnclass.network.matching import is_missing
from bnclass.network.network import Network
from bnclass.schema.scan import scan_table
from bnclass.tables.expected import expected_by, kinds_named
from bnclass.tables.streams import frames_of, is_stream, opened
from bnclass.values import as_text

T = TypeVar("T")


def named_table(classifier: FittedClassifier, X: Any) -> Any:
    """Return new rows under the names of the training columns. A stream stays as it is."""
    encoder = classifier.model_.encoder
    return as_table(X, type(classifier).__name__, encoder.nodes, encoder)[0]


def frames_for(classifier: FittedClassifier, X: Any) -> Iterable[pd.DataFrame]:
    """Return new rows in chunks, for one pass."""
    table = named_table(classifier, X)
    if not is_stream(table):
        return [as_frame(table)]
    return frames_of(table, classifier.model_.expected())


def answers_for(classifier: FittedClassifier, X: Any, work: Callable[[pd.DataFrame], T]) -> list[T]:
    """Return `work` of each chunk of new rows. A Dask frame's rows stay on its workers."""
    with each_warning_once():
        if is_dask(X):
            return list(DaskChunks.of(X).answered(work))
        return list(map(work, frames_for(classifier, X)))


def whole_frame(classifier: FittedClassifier, X: Any) -> pd.DataFrame:
    return joined(frames_for(classifier, X))


def labelled_chunks(
    classifier: FittedClassifier, X: Any, y: Any, weights: Any
) -> Chunks[WeightedRows]:
    """Return new rows with their labels and weights, which a shuffled Dask frame keeps together."""
    y = as_labels(y)
    expected = expected_by(classifier.model_.encoder, y, kinds=kinds_named(weights=weights))
    chunks = weighted_chunks(opened(named_table(classifier, X), expected), y, weights)
    return scan_table(chunks, ()).with_rows().chunks


def as_table(
    X: Any, owner: str, known: Network | None, earlier: Encoder | None
) -> tuple[Any, bool]:
    """Return X with named columns, and whether it had names. A stream stays as it is.

    `known` is the declared network or that of the `earlier` fit, if there is either.
    """
    X = X if is_stream(X) else as_pandas(X)
    if scipy.sparse.issparse(X) or (earlier and earlier.n_counted_words and _is_matrix(X, earlier)):
        counts = _as_counts(X, owner, known)
        if not earlier:
            warn_if_encoded_table(np.diff(counts.iloc[:, 0].array.matrix.indptr))
        elif earlier.columns_were_named:
            warn_of_words_by_position()
        return counts, False
    if earlier and earlier.max_gaps is not None and _are_records(X):
        X = table_of_records(X)
    if earlier:
        return _with_names(X, owner, earlier.columns, earlier.columns)
    return _with_names(X, owner, *((known.names, known.features) if known else (None, None)))


def long_table(X: Any) -> Any:
    """Return rows of sequences as a DataFrame. A stream stays as it is."""
    X = X if is_stream(X) else as_pandas(X)
    return X if isinstance(X, pd.DataFrame) or is_stream(X) else _as_frame(X)


def _are_records(X: Any) -> bool:
    return isinstance(X, list | tuple) and bool(X) and all(isinstance(each, dict) for each in X)


def _is_matrix(X: Any, model: Encoder) -> bool:
    """Tell dense counts from a stream, or from a table that has the text's own column."""
    return not (is_stream(X) or find_columns(getattr(X, "columns", ()), model.columns))


def _as_counts(X: Any, owner: str, known: Network | None) -> pd.DataFrame:
    """Return a matrix with the axes (row, word) as the one column of a text node."""
    name, *others = known.features if known and known.features else ["words"]
    node = known[name] if known and name in known else None
    if others or (node and node.kind and node.distribution.column_kind is not ColumnKind.TEXT):
        problem = f"a sparse X holds word counts, but the features are {listing([name, *others])}"
        raise DataError(f"{problem} and not one text node; pass a DataFrame or a dense array")
    try:
        checked = check_array(
            X, accept_sparse="csr", dtype=np.float64, ensure_non_negative=True, input_name="X"
        )
    except ValueError as error:
        raise DataError(f"X is read as word counts. {error}") from None
    if node and node.states and len(node.states) != checked.shape[1]:
        raise DataError(_width_problem(checked.shape[1], owner, len(node.states)))
    counts = scipy.sparse.csr_array(checked, copy=True)
    counts.eliminate_zeros()  # A stored zero times the log of a probability of zero is NaN.
    return pd.DataFrame({name: SparseCounts(counts)})


def _width_problem(given: int, owner: str, expected: int) -> str:
    return f"X has {given} features, but {owner} is expecting {expected} features as input"


def _with_names(
    X: Any, owner: str, names: Sequence[str] | None, by_position: Sequence[str] | None
) -> tuple[Any, bool]:
    """Call the columns of an array `by_position`, or else x0, x1 and so on.

    So are those of a DataFrame that are only numbered, unless a number is among the known `names`.
    """
    table = X if isinstance(X, pd.DataFrame) or is_stream(X) else _as_frame(X)
    if not isinstance(table, pd.DataFrame) or not table.shape[1]:
        return table, True
    if not table.columns.equals(pd.RangeIndex(table.shape[1])):
        return table, True
    if table is X and (names is None or not set(names).isdisjoint(map(as_text, table.columns))):
        return table, True
    columns = [f"x{i}" for i in table.columns] if by_position is None else list(by_position)
    if table.shape[1] != len(columns):
        problem = _width_problem(table.shape[1], owner, len(columns))
        raise DataError(f"{problem}; use a DataFrame to match columns by name")
    return table.set_axis(columns, axis=1), False


def as_labels(y: Any) -> Any:
    """Return y as a Series. The name of a column, or a Dask Series, stays as it is."""
    if y is None:
        raise DataError("this classifier requires y to be passed, but the target y is None")
    y = as_pandas(y)
    if (isinstance(y, pd.DataFrame) or is_dask(y)) and y.ndim == 2 and len(y.columns) == 1:
        y = y.iloc[:, 0]
    if isinstance(y, str) or (is_dask(y) and y.ndim == 1):
        return y
    if isinstance(y, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(y)
    if isinstance(y, list | tuple) and any(map(is_missing, y)):
        y = np.array(y, object)  # numpy would turn a NaN beside text into "nan".
    return pd.Series(column_or_1d(y, warn=True))


def _as_frame(X: Any) -> pd.DataFrame:
    if hasattr(X, "columns") and hasattr(X, "__getitem__"):  # Another library's table.
        return pd.DataFrame({name: np.asarray(X[name]) for name in X.columns})
    if isinstance(X, list | tuple):
        if X and isinstance(X[0], dict):
            return pd.DataFrame(X)
        X = np.array(X, object)  # numpy would turn numbers beside text into text.
    try:
        array = check_array(X, dtype=None, ensure_all_finite=False)
    except ValueError as error:
        raise DataError(str(error)) from None
    return pd.DataFrame(array, copy=False).infer_objects()
