"""Read a column of times, however they are written. What is ambiguous is an error."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Ints
from bnclass.data.numbers import is_numeric
from bnclass.errors import DataError
from bnclass.features.dates.cells import NO_ORDER, DateCells, read_cells
from bnclass.features.dates.orders import OrderEvidence
from bnclass.features.dates.text import iso_times
from bnclass.tables.numerals import COMMA, POINT, plain_numerals
from bnclass.values import as_number, as_text

_REMEDY = "write times as numbers, or with the year first as in 2024-03-01"
# Dates that pass for numbers, but not in their order: 01.2023, 012023 and 31122023; and 2023.1.
_YEAR_LAST = re.compile(r"(?:([0-3]?\d)(?=\d{6}$))?([0-3]?\d)[.,]?((?:19|20)\d\d)")
_YEAR_AND_MONTH = re.compile(r"(?:19|20)\d\d\.(?:[1-9]|1[0-2])")
_MONTH_AND_SHORT_YEAR = re.compile(r"(?:0[1-9]|1[0-2])\.\d\d")
_SHORT_DATE = re.compile(r"\d{4}|\d{6}")
_YEAR_AND_WEEK = re.compile(r"(?:19|20)\d\d\.(?:[0-4]?\d|5[0-3])|\d\d?\.(?:19|20)\d\d")


def time_ranks(name: object, values: Sequence[Any]) -> Ints:
    """Return the rank in time of each of a column's distinct values. Equal times share a rank."""
    complete = _complete_readings(name, values)
    ranks = np.array([each.rank(method="dense") for each in complete], np.int64)  # (reading, value)
    # Readings may differ if they agree on the order. A single time shows no such agreement.
    ambiguous = (ranks != ranks[0]).any(axis=0) | (len(values) == 1 < len(complete))
    if ambiguous.any():
        raise _ambiguous(name, values[ambiguous.argmax()])
    return ranks[0]


def time_values(name: object, values: Sequence[Any], order: str) -> pd.Series:
    """Return a column's distinct values as numbers, instants or durations.

    Dates are read in the `order` that training showed, if they all can be.
    """
    if order != NO_ORDER:
        (times,) = _instants(read_cells(pd.Series(values), order))
        if not np.isnat(times).any():
            return pd.Series(times)
    first, *others = _complete_readings(name, values)
    for other in others:
        if (differ := first.astype(object).to_numpy() != other.astype(object).to_numpy()).any():
            raise _ambiguous(name, values[differ.argmax()])
    return first


def date_order(values: Sequence[Any]) -> str:
    """Return the order of day, month and year that text shows, or NO_ORDER."""
    if all(isinstance(value, str) and as_number(value) is None for value in values):
        with suppress(DataError):
            return OrderEvidence.of(read_cells(pd.Series(values))).order("")
    return NO_ORDER


def _complete_readings(name: object, values: Sequence[Any]) -> list[pd.Series]:
    texts = [as_text(value).strip() for value in values]
    readings = _readings(pd.Series(values), texts)
    complete = [each for each in readings if each.notna().all()]
    if not complete:
        unread = min((each.isna().to_numpy() for each in readings), key=np.count_nonzero)
        raise DataError(f"column {name!r} has the time {texts[unread.argmax()]!r}; {_REMEDY}")
    return complete


def _ambiguous(name: object, example: Any) -> DataError:
    shown = as_text(example).strip()
    return DataError(f"column {name!r} has ambiguous times such as {shown!r}; {_REMEDY}")


def _readings(values: pd.Series, texts: list[str]) -> list[pd.Series]:
    """Return the values under each convention that may hold, with NA where it does not fit."""
    if values.dtype.kind in "mM" or isinstance(values.dtype, pd.PeriodDtype):
        return [values]
    if dates := _numerals_as_dates(texts):
        return dates
    if all(map(_YEAR_AND_WEEK.fullmatch, texts)) and _are_misordered_as_numbers(texts):
        return [pd.Series(np.nan, values.index)]
    if is_numeric(values):
        return [values]
    is_padded = any(re.match(r"0\d", text) for text in texts)  # No number is typed like that.
    if is_padded and all(map(_MONTH_AND_SHORT_YEAR.fullmatch, texts)):
        return _dates(texts)
    if is_padded and all(map(_SHORT_DATE.fullmatch, texts)):
        spaced = [f"{text[:-4] or '01'} {text[-4:-2]} {text[-2:]}" for text in texts]
        return [*_dates(spaced), pd.Series(map(int, texts))]
    numbers = [_numbers(texts, decimal) for decimal in (POINT, COMMA)]
    if any(each.notna().all() for each in numbers):
        return numbers
    return [*_dates(texts), *numbers]


def _numerals_as_dates(texts: list[str]) -> list[pd.Series]:
    """Return the readings as dates of what may pass for numbers, if all of it has such a form.

    What has once been a number has lost its last zeros: 1.2020 is 1.202, and 2023.10 is 2023.1.
    """
    if all(map(_YEAR_AND_MONTH.fullmatch, texts)) and any(len(text) == 7 for text in texts):
        is_as_typed = any(text.endswith(".10") for text in texts)
        return _dates(texts) + ([] if is_as_typed else [pd.Series(map(float, texts))])
    if all(len(text) == 8 for text in texts) and not np.isnat(iso_times(texts)).any():
        return []  # 20120101
    padded = (re.sub(r"\.\d+$", lambda found: found[0].ljust(5, "0"), text) for text in texts)
    matches = list(map(_YEAR_LAST.fullmatch, padded))
    if not all(matches):
        return []
    readings = _dates([" ".join(match.groups("")) for match in matches if match])
    return [each for each in readings if each.notna().all()]


def _are_misordered_as_numbers(texts: list[str]) -> bool:
    """Return True for 01.2023 to 52.2024, and 2023.1 beside 2023.10, which are no fractions."""
    return len(set(map(float, texts))) < len(texts) or all(text[-5] == "." for text in texts)


def _numbers(texts: list[str], decimal: str) -> pd.Series:
    """Return exact numbers, since a float would merge long serial numbers."""
    return pd.Series([as_number(text or "") for text in plain_numerals(texts, decimal)])


def _instants(cells: DateCells) -> np.ndarray:
    """Return (order, cell). A time without a zone is taken as UTC."""
    return cells.readings - np.nan_to_num(cells.offsets).astype("timedelta64[s]")


def _dates(texts: list[str]) -> list[pd.Series]:
    """Return the instants under each possible order."""
    unread = [pd.Series(np.nan, range(len(texts)))]
    if all(re.fullmatch(r"[A-Za-z]+-\d\d", text) for text in texts):
        numbers = {int(text[-2:]) for text in texts}
        if max(numbers) - min(numbers) >= len(numbers):  # Jan-01 and Jan-08 are days, not years.
            return unread
    cells = read_cells(pd.Series(texts))
    possible = _instants(cells)[OrderEvidence.of(cells).possible_orders()]
    different = {times.tobytes(): times for times in possible}
    return list(map(pd.Series, different.values())) or unread
