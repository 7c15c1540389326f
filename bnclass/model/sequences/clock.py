"""Times as numbers, and the length of a step. Dates and durations are measured in days."""

import datetime
import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import pandas as pd

from bnclass.arrays import Floats
from bnclass.data.cells import factorize, map_cells
from bnclass.data.numbers import blanks, has_numeric_dtype, numbers_in
from bnclass.errors import BnclassError, DataError, listing, rows_text
from bnclass.network.matching import matcher_for
from bnclass.tables.times import time_values
from bnclass.values import as_text

MONTH = 30.436875  # The mean over the calendar's 400 years, so that months never drift from it.
_MONTH_SLACK = 3.1  # Days by which a number of calendar months can differ from as many mean ones.
_CALENDAR = {"second": 1 / 86400, "minute": 1 / 1440, "hour": 1 / 24, "day": 1.0, "week": 7.0}
_CALENDAR |= {"month": MONTH, "quarter": 3 * MONTH, "year": 12 * MONTH}
_COUNT_AND_UNIT = re.compile(r"([\d.]*)\s*([A-Za-z]+)")
_MAX_STEPS_IN_A_GAP = 16  # In the median one. A finer step would cost more than it tells.
_ROUNDING_SHARE = 0.15  # Of a gap.
_ROUNDED_GAPS = 0.05  # The share of the gaps that may be rounded by more.
_TOLERANCE = 1e-4  # Of a step. Times that were typed, or stored as float32, are no more exact.
_SAMPLED_TIMES = 64

Numerals = Literal["quarters", "months", "weeks", "days", "hours", "minutes", "seconds", "numbers"]
_DIGITS_OF_DATES: dict[Numerals, str] = {
    "days": "%Y%m%d",
    "hours": "%Y%m%d%H",
    "minutes": "%Y%m%d%H%M",
    "seconds": "%Y%m%d%H%M%S",
}


class Times(NamedTuple):
    values: Floats  # (row)
    are_days: bool
    numerals: Numerals | None = None  # What they stood for, if they were numbers.
    stages: tuple[str, ...] = ()  # If they were names, such as those of visits: all, in order.


class Reading(Protocol):
    """What training has shown of the times. Without that, each table is read as it looks."""

    @property
    def date_order(self) -> str: ...
    @property
    def are_days(self) -> bool | None: ...
    @property
    def numerals(self) -> Numerals | None: ...
    @property
    def stages(self) -> tuple[str, ...]: ...


def read_times(column: pd.Series, reading: Reading) -> Times:
    is_blank = column.isna().to_numpy() if column.dtype.kind in "mMiuf" else blanks(column)
    if is_blank.any():
        where = rows_text(column.index, is_blank)
        raise DataError(f"column {column.name!r} has no time in {where}; fill it in, or drop it")
    if reading.stages:
        return _of_stages(column, reading.stages)
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return _as_times(column, reading)
    if has_numeric_dtype(column):
        numbers = numbers_in(column)
        # Numerals such as 01.2023 are dates. A few of a column's values show that they are not.
        some = np.unique(numbers[:: len(numbers) // _SAMPLED_TIMES + 1]).tolist()
        if reading.numerals or not (some and _may_be_dates(column.name, some, reading.date_order)):
            return _of_numerals(column.name, numbers, reading)
    positions, values = factorize(column)
    try:
        found = time_values(column.name, values, reading.date_order).rename(column.name)
    except DataError:
        if not getattr(column.dtype, "ordered", False):
            raise
        return _of_stages(column, tuple(map(as_text, column.cat.categories)))
    times = _as_times(found, reading)
    return times._replace(values=times.values[positions])


def _of_stages(column: pd.Series, stages: tuple[str, ...]) -> Times:
    codes = map_cells(column, matcher_for(stages).code, np.intp)
    if (codes < 0).any():
        problem = f"column {column.name!r} has the time {column[codes < 0].iloc[0]!r}"
        raise DataError(f"{problem}; expected one of {listing(stages, 12)}")
    return Times(codes.astype(np.float64), False, stages=stages)


def _may_be_dates(name: object, numbers: list[float], date_order: str) -> bool:
    with suppress(DataError):
        return time_values(name, numbers, date_order).dtype.kind == "M"
    return True


def _as_times(values: pd.Series, reading: Reading) -> Times:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.start_time
    if values.dtype.kind == "M":
        values = pd.to_datetime(values, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    if values.dtype.kind == "m":
        return Times((values / pd.Timedelta(days=1)).to_numpy(np.float64), are_days=True)
    return _of_numerals(values.name, values.to_numpy(np.float64), reading)


def _of_numerals(name: object, numbers: Floats, reading: Reading) -> Times:
    """Count 20244 in quarters, 202412 in months and so on, so that no year ends in a gap."""
    # Numbers like quarters may count days, so only all four last digits show that they do not.
    may_be_quarters = _quarters(numbers) is not None and len(np.unique(numbers % 10)) == 4
    guesses = [form for form in _NUMERALS if form != "quarters" or may_be_quarters]
    for form in [reading.numerals] if reading.numerals else guesses:
        counts = _NUMERALS[form](numbers)
        if counts is not None:
            days = _CALENDAR.get(form.removesuffix("s")) if reading.are_days else None
            return Times(counts * (days or 1), form == "days" or days is not None, form)
    problem = f"column {name!r} counted in {reading.numerals} in training, as 202401 or 20240131 do"
    raise DataError(
        f"{problem}, but now has other numbers; write the times as dates, and fit again"
    )


def _quarters(numbers: Floats) -> Floats | None:
    return numbers // 10 * 4 + numbers % 10 if _are_year_and(numbers, 4) else None


def _are_year_and(numbers: Floats, last: int) -> bool:
    """Return whether each is a year, followed by a part of it from 1 to `last`."""
    year = 10 ** len(str(last))
    is_in_range = len(numbers) and numbers.min() > 1900 * year and numbers.max() < 2100 * year
    return bool(is_in_range and np.isin(numbers % year, np.arange(1, last + 1)).all())


def _months(numbers: Floats) -> Floats | None:
    return numbers // 100 * 12 + numbers % 100 if _are_year_and(numbers, 12) else None


def _weeks(numbers: Floats) -> Floats | None:
    """A year's first week has its 4 January, as in ISO 8601. 1 January 1970 was a Thursday."""
    if not _are_year_and(numbers, 53):
        return None
    years = (numbers // 100 - 1970).astype(np.int64).astype("datetime64[Y]")
    return (years.astype("datetime64[D]").astype(np.int64) + 6) // 7 + numbers % 100


def _since_1970(form: Numerals, numbers: Floats) -> Floats | None:
    digits = _DIGITS_OF_DATES[form]
    year = 10.0 ** (len(digits) - 2)  # Each later field has two digits.
    is_in_range = len(numbers) and numbers.min() >= 1900 * year and numbers.max() < 2100 * year
    if not is_in_range or (numbers % 1).any():
        return None
    dates = pd.to_datetime(numbers.astype(np.int64).astype(str), format=digits, errors="coerce")
    unit = pd.Timedelta(1, form)
    counts = ((dates - pd.Timestamp(0, unit="s")) / unit).to_numpy(np.float64)
    return None if np.isnan(counts).any() else counts


_NUMERALS: dict[Numerals, Callable[[Floats], Floats | None]] = {
    "quarters": _quarters,
    "months": _months,
    "weeks": _weeks,
    **{form: partial(_since_1970, form) for form in _DIGITS_OF_DATES},
    "numbers": np.asarray,
}


def written_times(elapsed: Floats, reading: Reading) -> Any:
    """Return times that `read_times` finds so far apart. Those of a calendar start in 2000."""
    counts = np.rint(elapsed).astype(np.int64)
    if reading.stages:
        if counts.max() >= len(reading.stages):
            problem = f"the model knows only the times {listing(reading.stages, 12)}"
            raise DataError(f"{problem}; ask for fewer steps= (--steps)")
        return pd.Categorical.from_codes(counts, reading.stages, ordered=True)
    if not reading.are_days and reading.numerals in (None, "numbers"):
        return elapsed if (elapsed % 1).any() else counts
    unit = 1 if reading.are_days else _CALENDAR[str(reading.numerals).removesuffix("s")]
    days = elapsed * unit
    dates = (pd.Timestamp("2000-01-03") + pd.to_timedelta(days, unit="D")).round("us")
    if len(days) > 1 and are_whole(days[1:], MONTH):
        months = np.datetime64("2000-01") + np.rint(days / MONTH).astype(np.int64)
        dates = pd.DatetimeIndex(months.astype("datetime64[us]"))
    if reading.numerals == "quarters":
        return np.asarray(dates.year * 10 + dates.quarter, np.int64)
    formats: dict[Numerals, str] = {"months": "%Y%m", "weeks": "%G%V", **_DIGITS_OF_DATES}
    digits = formats.get(reading.numerals or "numbers")
    return np.asarray(dates.round("s").strftime(digits), np.int64) if digits else dates


def step_length(step: Any) -> tuple[float, bool]:
    """Return the user's `step` as a number, and whether it is a duration."""
    length = math.nan
    if isinstance(step, Real) and not isinstance(step, bool | np.timedelta64):
        length = float(step)
    elif isinstance(step, str | datetime.timedelta | np.timedelta64):
        length = _days_in(step)
    if not 0 < length < math.inf:
        examples = "a number above 0, or a duration such as 'day', '6 hours' or '3 months'"
        raise BnclassError(f"step must be {examples}; got {step!r}")
    return length, not isinstance(step, Real) or isinstance(step, np.timedelta64)


def _days_in(duration: Any) -> float:
    if isinstance(duration, str) and not re.search("[A-Za-z:]", duration):
        return math.nan  # pandas would take it for nanoseconds.
    if isinstance(duration, str) and (words := _COUNT_AND_UNIT.fullmatch(duration.strip())):
        count, unit = words[1] or "1", words[2]
        with suppress(KeyError, ValueError):
            return float(count) * _CALENDAR[unit.lower().removesuffix("s")]
        duration = f"{count} {unit}"
    with suppress(ValueError, OverflowError):
        return pd.Timedelta(duration) / pd.Timedelta(days=1)
    return math.nan


def are_whole(gaps: Floats, step: float) -> bool:
    return bool((np.abs(gaps / step - np.rint(gaps / step).clip(min=1)) < _TOLERANCE).all())


def are_whole_months(gaps: Floats) -> bool:
    return bool((np.abs(gaps - np.rint(gaps / MONTH).clip(min=1) * MONTH) < _MONTH_SLACK).all())


def usual_step(gaps: Floats, weights: Floats, *, are_days: bool) -> float:
    """Return the longest step of which all gaps are whole multiples, or nearly all are nearly so.

    `gaps` rise, and `weights` say how often each occurs.
    """
    if not len(gaps):
        return 1.0
    # Four weeks, and 30 days, are near a month but never vary.
    is_cycle = any(are_whole(np.rint(gaps), length) for length in (28, 30))
    if are_days and are_whole_months(gaps) and not is_cycle:
        return MONTH * float(np.gcd.reduce(np.rint(gaps / MONTH).astype(np.int64)))
    median = gaps[np.searchsorted(np.cumsum(weights), weights.sum() / 2)]
    steps = [float(f"{median / n:.12g}") for n in range(1, _MAX_STEPS_IN_A_GAP + 1)]

    def rounds_well(step: float) -> bool:
        errors = np.abs(np.rint(gaps / step).clip(min=1) * step - gaps)
        return weights[errors > _ROUNDING_SHARE * gaps].sum() <= _ROUNDED_GAPS * weights.sum()

    exact = (step for step in steps if are_whole(gaps, step))
    return next(exact, None) or next(filter(rounds_well, steps), steps[-1])


def step_in_words(step: float, *, are_days: bool) -> str:
    if not are_days:
        return f"{step:.4g}"
    units = ("year", "month", "day", "hour", "minute")
    whole = (unit for unit in units if are_whole(np.array([step]), _CALENDAR[unit]))
    unit = next(whole, "day" if step >= 1 else "second")
    count = f"{step / _CALENDAR[unit]:.4g}"
    return f"{count} {unit}{'s' * (count != '1')}"
