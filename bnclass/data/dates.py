"""Turn a column of dates into numbers that a network can use: its trend and its cycles."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, add_by_key
from bnclass.data.chunks import Chunks
from bnclass.data.columns import find_columns, rows_text
from bnclass.data.date_text import FIELD_ORDERS, MAX_SPAN_OF_SHORT_YEARS, iso_times, times_in_order
from bnclass.data.matching import cell_text, factorize
from bnclass.data.weighted_rows import WeightedRows
from bnclass.errors import DataError, complain, listing, warn

_PARTS = ("trend", "month", "weekday", "hour")
_MIN_DATES = 0.2  # Of the cells that are not empty.
_WHOLE_YEAR = re.compile(r"(?<![\d:])\d{4}")
_CLOCK_NUMBER = re.compile(r"(?!19|20)\d{4}")  # Such as 1830, which would pass for a year.
_ISO = "iso"  # The order of a column that has shown none, and so must be read without one.
_ZONE = re.compile(
    r"(:\d\d(?:\.\d+)?(?: ?[ap]m)?) ?(?:z|utc|gmt)? ?(?:[+-][\d:]+)?$", re.IGNORECASE
)
_REMEDY = "write dates with the year first, as in 2024-03-01, or convert them to pandas times"


def date_parts(column: str) -> tuple[str, ...]:
    return tuple(f"{part}({column})" for part in _PARTS)


def is_trend(name: str) -> bool:
    """Tell the part that counts days since 1970."""
    return name.startswith(f"{_PARTS[0]}(")


@dataclass(frozen=True)
class DateColumns:
    """The columns of dates, each with the order of day, month and year that its text has."""

    orders: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def column_of(self) -> dict[str, str]:
        return {part: column for column in self.orders for part in date_parts(column)}

    @property
    def cycles(self) -> list[str]:
        """All the parts but the trends."""
        return [part for column in self.orders for part in date_parts(column)[1:]]

    def with_parts(self, frame: pd.DataFrame, *, strict: bool = False) -> pd.DataFrame:
        """Add the parts after the other columns. A cell that is no date counts as missing."""
        if not self.orders:
            return frame
        places, added = find_columns(frame.columns, self.orders), dict[str, np.ndarray]()
        if absent := [name for name in self.orders if name not in places]:
            warn(f"the data has no column {listing(absent)}; that counts as a missing date")
        for name, order in self.orders.items():
            column = frame.iloc[:, places[name]] if name in places else pd.Series(None, frame.index)
            times = _times(column, order, strict=strict)
            days = (times - np.datetime64(0, "s")) / np.timedelta64(1, "D")
            months = times.astype("datetime64[M]").astype(float) % 12 + 1 + 0 * days
            hours = np.floor(np.round(days % 1 * 24, 6))
            parts = (days, months, (np.floor(days) + 3) % 7 + 1, hours)  # 1970 began on a Thursday.
            added |= dict(zip(date_parts(name), parts, strict=True))
        others = frame.loc[:, ~frame.columns.isin(added)]
        extended = pd.concat([others, pd.DataFrame(added, frame.index)], axis=1)
        extended.attrs = frame.attrs
        return extended

    def parts_of(self, column: str, value: object) -> dict[str, float]:
        """Return the parts of one date, by name, or raise if it is none."""
        alone, frame = DateColumns({column: self.orders[column]}), pd.DataFrame({column: [value]})
        return alone.with_parts(frame, strict=True).drop(columns=column).iloc[0].to_dict()

    def in_chunks(self, chunks: Chunks[WeightedRows], *, strict: bool) -> Chunks[WeightedRows]:
        return chunks.transform(partial(_with_parts, self, strict)) if self.orders else chunks


def _with_parts(dates: DateColumns, strict: bool, rows: WeightedRows) -> WeightedRows:
    return replace(rows, frame=dates.with_parts(rows.frame, strict=strict))


def learn_dates(
    chunks: Chunks[WeightedRows], names: Sequence[str], earlier: DateColumns
) -> DateColumns:
    """Find the order that reads most of each column. Raise an error if two fit equally well."""
    orders = dict(earlier.orders)
    if undecided := [name for name in names if orders.get(name, _ISO) == _ISO]:
        found = chunks.reduce(partial(_evidence, undecided), add_by_key)
        orders |= {name: found[name].order(name) for name in undecided}
    return DateColumns(orders)


@dataclass(frozen=True)
class _Evidence:
    """What some cells show of their column's order. Those of two chunks add up."""

    n_values: int
    n_plain: int  # The cells that every order reads alike.
    n_read: np.ndarray  # (order): of the other cells
    years: tuple[frozenset[int], ...]  # (order): those that it reads from two digits
    examples: Mapping[str, str]  # An "unread" cell, an "unclear" one and a "short" one.

    def __add__(self, other: "_Evidence") -> "_Evidence":
        counts = (self.n_values + other.n_values, self.n_plain + other.n_plain)
        years = tuple(map(frozenset.union, self.years, other.years))
        return _Evidence(
            *counts, self.n_read + other.n_read, years, {**other.examples, **self.examples}
        )

    def order(self, name: str) -> str:
        spans = [np.ptp([*each]) if each else 0 for each in self.years]
        best = sorted(
            np.flatnonzero(self.n_read == self.n_read.max()).tolist(), key=spans.__getitem__
        )
        # Days that are taken for years scatter them.
        rivals = [
            i for i in best[1:] if spans[i] <= min(MAX_SPAN_OF_SHORT_YEARS, 3 * spans[best[0]] + 3)
        ]
        if self.n_plain + self.n_read.max() < _MIN_DATES * self.n_values:
            problem = f"{self.examples.get('unread')!r}, which is no date"
        elif spans[best[0]] > MAX_SPAN_OF_SHORT_YEARS:
            problem = f"dates such as {self.examples['short']!r}, whose year or century is unclear"
        elif self.n_read.any() and rivals:
            problem = f"ambiguous dates such as {self.examples['unclear']!r}"
        else:
            return FIELD_ORDERS[best[0]] if self.n_read.any() else _ISO
        raise DataError(f"column {name!r} has {problem}; {_REMEDY}")


def _evidence(names: Sequence[str], rows: WeightedRows) -> dict[str, _Evidence]:
    places = find_columns(rows.frame.columns, names)
    return {
        n: _of_column(rows.frame.iloc[:, places[n]] if n in places else rows.column(None))
        for n in names
    }


def _of_column(column: pd.Series) -> _Evidence:
    codes, texts = _texts(column[:0] if column.dtype.kind == "M" else column)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts)) * (texts != "")
    readings = _readings(texts, FIELD_ORDERS)
    is_plain, is_read = _agree(readings), ~np.isnat(readings) & (counts > 0)
    is_short = is_read & np.array([not _WHOLE_YEAR.search(text) for text in texts], bool)
    years = readings.astype("datetime64[Y]").astype(np.int64)
    by_order = tuple(frozenset(y[flags].tolist()) for y, flags in zip(years, is_short, strict=True))
    kinds = {
        "unread": ~is_read.any(axis=0),
        "unclear": is_read.any(axis=0) & ~is_plain,
        "short": is_short.any(axis=0),
    }
    examples = {kind: text for kind in kinds for text in texts[kinds[kind] & (counts > 0)][:1]}
    is_read[-1] &= (
        readings[-1] != readings[-2]
    )  # With a whole year last, "ymd" reads as "mdy" does.
    return _Evidence(
        counts.sum(), counts @ is_plain, is_read @ (counts * ~is_plain), by_order, examples
    )


def _texts(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's position among the distinct cells, and those without their time zones."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    codes, values = factorize(column)
    return codes, np.array([_ZONE.sub(r"\1", cell_text(value).strip()) for value in values], object)


def _readings(texts: np.ndarray, orders: Sequence[str]) -> np.ndarray:
    """Return times with the axes (order, text). Text in ISO 8601 is the same in every order."""
    readings = np.tile(_naive(iso_times(texts.tolist())), (len(orders), 1))
    others = np.flatnonzero(np.isnat(readings[0]) & (texts != ""))
    for reading, order in zip(readings, orders, strict=True):
        reading[others] = _naive(times_in_order(texts[others].tolist(), order))
    readings[:, [bool(_CLOCK_NUMBER.fullmatch(text)) for text in texts]] = np.datetime64("NaT")
    return readings


def _agree(readings: np.ndarray) -> Flags:
    return (readings == readings[0]).all(axis=0)


def _naive(times: pd.Series) -> np.ndarray:
    """Return the time on the clock, since a cycle follows that and not UTC."""
    return times.dt.tz_localize(None).to_numpy("datetime64[s]", na_value=np.datetime64("NaT"))


def _times(column: pd.Series, order: str, *, strict: bool) -> np.ndarray:
    if isinstance(column.dtype, np.dtype | pd.DatetimeTZDtype) and column.dtype.kind == "M":
        return _naive(column)
    codes, texts = _texts(column)
    readings = _readings(texts, FIELD_ORDERS if order == _ISO else [order])
    times = np.where(_agree(readings), readings[0], np.datetime64("NaT"))
    if (unread := np.append(np.isnat(times) & (texts != ""), False)[codes]).any():
        found = listing(dict.fromkeys(texts[codes[unread]]), 3)
        rows = rows_text(column.index, unread)
        problem = f"column {column.name!r} has {found} in {rows}, which is no clear date"
        complain(f"{problem}; {_REMEDY}", "such a cell counts as missing", strict=strict)
    return np.append(times, np.datetime64("NaT"))[codes]
