"""Turn a raw table into numbers, by steps that are learned from the training rows alone."""

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from bnclass.arrays import Floats
from bnclass.encoding import distinct_values, is_gap, is_numeric, numbers_in
from bnclass.network import as_text

_MOST_CATEGORIES = 200  # Rarer ones share a column, so that an identifier cannot fill the memory.


def as_numbers() -> ColumnTransformer:
    """Numbers are imputed, flagged where missing, and scaled. States and gaps are one-hot."""
    numbers = make_pipeline(
        FunctionTransformer(_finite_numbers),
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True),
        StandardScaler(),
    )
    states = make_pipeline(
        FunctionTransformer(_texts),
        OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=_MOST_CATEGORIES),
    )
    return ColumnTransformer(
        [("numbers", numbers, _numeric_columns), ("states", states, _other_columns)],
        sparse_threshold=0.03,
    )


def _numeric_columns(frame: pd.DataFrame) -> list[bool]:
    return [is_numeric(column) for _, column in frame.items()]


def _other_columns(frame: pd.DataFrame) -> list[bool]:
    return [not numeric for numeric in _numeric_columns(frame)]


def _finite_numbers(frame: pd.DataFrame) -> Floats:
    numbers = np.column_stack([numbers_in(column) for _, column in frame.items()])
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _texts(frame: pd.DataFrame) -> np.ndarray:
    columns = []
    for _, column in frame.items():
        positions, values = distinct_values(column)
        texts = ["" if is_gap(value) else as_text(value) for value in values]
        columns.append(np.array([*texts, ""], object)[positions])
    return np.column_stack(columns)
