"""Columns that must not be taken for categories in silence: identifiers, dates and free text."""

import datetime
import re

import pandas as pd

from bnclass.data.encoding import is_numeric
from bnclass.values import as_number

FREE_TEXT = "free text"

_LOOKED_AT = 2000  # The first rows are enough to tell.
_MIN_ROWS = 20
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d|\d{4})"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9}\.? \d\d?, \d{4})([T ]\d.*)?"
)
_IDENTIFIER_NAME = re.compile(r"(?i:(.*[ _.-])?(id|index|row|rowid|key)|unnamed: 0)|.*[a-z]I[Dd]")


def unfit_for_states(name: str, column: pd.Series) -> str | None:
    """What the column looks like, if its values would be meaningless as states or bins.

    A pandas Categorical is the user's own word that it holds categories.
    """
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return "dates or times"
    if column.dtype.kind == "b" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    head = column.iloc[:_LOOKED_AT].dropna()
    if is_numeric(column):
        # Unlike text, numbers that all differ are usual, so it takes the name to tell.
        named = _IDENTIFIER_NAME.fullmatch(name) and len(head) >= _MIN_ROWS
        return "an identifier" if named and head.is_unique and (head % 1 == 0).all() else None
    if len(head) and isinstance(head.iloc[0], datetime.date | datetime.time):
        return "dates or times"
    texts = [text for text in dict.fromkeys(map(str, head.tolist())) if text.strip()]
    if texts and sum(_DATE.fullmatch(text) is not None for text in texts) > 0.9 * len(texts):
        return "dates or times"
    if len(texts) < max(_MIN_ROWS, len(head) / 2):
        return None
    if sum(len(text.split()) for text in texts) >= 4 * len(texts):
        return FREE_TEXT
    # With many rows, look past the first: a column of a few thousand towns is no identifier.
    mostly_distinct = len(texts) > 0.8 * len(head) and column.map(str).nunique() > len(column) / 2
    if not mostly_distinct:
        return None
    n_numbers = sum(as_number(text) is not None for text in texts)
    if n_numbers == len(texts):
        return "an identifier, or numbers stored as text"
    return None if n_numbers > 0.75 * len(texts) else "an identifier"  # Strays get their own word.
