"""scikit-learn's X, as a DataFrame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from bnclass.errors import DataError
from bnclass.values import as_text


def as_table(X: Any) -> pd.DataFrame:
    """A DataFrame as it is, and an array with its columns numbered."""
    if isinstance(X, pd.DataFrame):
        return X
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


def is_positional(X: Any, table: pd.DataFrame, names: Sequence[str] = ()) -> bool:
    """Whether columns go by position: in an array, or where they are numbered and are not names."""
    numbered = table.columns.equals(pd.RangeIndex(table.shape[1])) and table.shape[1] > 0
    named = isinstance(X, pd.DataFrame) and not set(names).isdisjoint(map(as_text, table.columns))
    return numbered and not named


def named_by_position(table: pd.DataFrame, names: Sequence[str], estimator: object) -> pd.DataFrame:
    if table.shape[1] != len(names):
        raise DataError(
            f"X has {table.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{len(names)} features as input; use a DataFrame to match columns by name"
        )
    return table.set_axis(list(names), axis=1)
