"""How a long table's rows make sequences: which rows belong together, and at which steps."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnclass.advice.sequences import warn_of_daily_steps
from bnclass.arrays import Flags, Floats, Ints
from bnclass.data.cells import text_hashes
from bnclass.data.columns import column_named, find_columns
from bnclass.data.numbers import has_numeric_dtype
from bnclass.distributions.base import ColumnKind
from bnclass.errors import BnclassError, DataError, listing, rows_text
from bnclass.features.dates.cells import NO_ORDER
from bnclass.model.sequences.clock import (
    Numerals,
    Times,
    are_whole,
    are_whole_months,
    read_times,
    step_in_words,
    written_times,
)
from bnclass.tables.expected import Expected
from bnclass.values import as_text

_MAX_GAP = 2**40  # Steps. Any chain has forgotten its state by then.
_TELLING_GAPS = 3  # So many gaps of whole weeks are no accident.


@dataclass(frozen=True, eq=False)
class Order:
    """A table's rows by sequence, and then by time. A *place* is a position in that order."""

    rows: Ints  # (place): the row's position in the table
    starts: Ints  # (sequence + 1): each one's first place
    gaps: Ints  # (place): the steps since the row before, or 0 in a sequence's first row

    @cached_property
    def sequence_of(self) -> Ints:
        """(place)"""
        return np.cumsum(self.gaps == 0) - 1

    @cached_property
    def steps(self) -> Ints:
        """(place): the steps since its sequence's first row."""
        total = np.cumsum(self.gaps)
        return total - total[self.starts[self.sequence_of]]

    @cached_property
    def is_unchanged(self) -> bool:
        """Whether the table is in this order already."""
        return bool((np.diff(self.rows) == 1).all() and not self.rows[:1].any())

    def in_table_order(self, by_place: np.ndarray) -> np.ndarray:
        if self.is_unchanged:
            return by_place
        by_row = np.empty_like(by_place)
        by_row[self.rows] = by_place
        return by_row

    def only(self, kept: Flags) -> "Order":
        """Return the order of some places. The steps between them stay."""
        is_first = np.diff(self.sequence_of[kept], prepend=-1) > 0
        gaps = np.where(is_first, 0, np.diff(self.steps[kept], prepend=0))
        return Order(self.rows[kept], np.append(np.flatnonzero(is_first), len(gaps)), gaps)


@dataclass(frozen=True)
class Timeline:
    sequence: str | None  # A column. Without one, a table is one sequence.
    time: str | None  # A column. Without one, a sequence's rows are its steps, in the order given.
    step: float | None = None  # In the times' own units, or in days. None is 1.
    are_days: bool | None = None  # Whether the times are dates or durations, if that is known.
    date_order: str = NO_ORDER
    numerals: Numerals | None = None  # What the times stood for in training, if they were numbers.
    stages: tuple[str, ...] = ()  # The times in order, if they were names.

    @classmethod
    def of(cls, sequence: Any, time: Any) -> "Timeline":
        """Check the user's names for the columns."""
        for option, name in (("sequence", sequence), ("time", time)):
            if not isinstance(name, str | int | None):
                raise BnclassError(f"{option} must name one column; got {type(name).__name__}")
        sequence, time = (None if name is None else as_text(name) for name in (sequence, time))
        if sequence is not None and sequence == time:
            raise BnclassError("sequence and time must be different columns")
        return cls(sequence, time)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.sequence, self.time) if name is not None)

    @property
    def unusual_step(self) -> str | None:
        """Its step in words, unless a network by itself would be read with that step too."""
        if self.step is None or self.step == 1:
            return None
        return step_in_words(self.step, are_days=bool(self.are_days))

    def labels_in(self, frame: pd.DataFrame) -> pd.Index:
        """Return its columns as the table spells them."""
        return frame.columns[list(find_columns(frame.columns, self.columns).values())]

    def expecting(self, expected: Expected) -> Expected:
        """In a file, a sequence's name is text, and a time is whatever it looks like."""
        names = {self.sequence: ColumnKind.TEXT} if self.sequence else {}
        return replace(expected, kinds={**expected.kinds, **names}, time=self.time)

    def numbered(self, rows: pd.DataFrame, n_sequences: int, n_steps: int) -> pd.DataFrame:
        """Give equally long sequences their numbers and times."""
        times = written_times(np.arange(n_steps, dtype=np.float64) * (self.step or 1), self)
        own = {
            self.sequence or "sequence": np.repeat(np.arange(n_sequences), n_steps),
            self.time or "time": times[np.tile(np.arange(n_steps), n_sequences)],
        }
        if taken := own.keys() & set(rows.columns):
            problem = f"the network has a node {listing(taken)}"
            raise DataError(f"{problem}; name other columns with sequence= and time=")
        return pd.concat([pd.DataFrame(own), rows], axis=1)

    def order(self, frame: pd.DataFrame) -> Order:
        rows, is_first, gaps, are_days = self.gaps(frame)
        if self.time is not None and self.step is None:
            self._check_unit_steps(self.time, gaps[~is_first], are_days=are_days)
        steps = np.rint(gaps / (self.step or 1)).clip(1, _MAX_GAP).astype(np.int64)
        steps[is_first] = 0
        return Order(rows, np.append(np.flatnonzero(is_first), len(rows)), steps)

    def gaps(self, frame: pd.DataFrame) -> tuple[Ints, Flags, Floats, bool]:
        """Return by place: the row, whether it starts a sequence, and the time since the last.

        Also return whether those are days.
        """
        numbers = pd.factorize(self.keys(frame))[0]
        times, are_days, *_ = self.times(frame)
        rows = np.arange(len(frame))
        changes = np.diff(numbers, prepend=-1)
        gaps = np.diff(times, prepend=times[:1]) if self.time else np.ones(len(rows))
        if changes.min(initial=0) < 0 or ((gaps < 0) & (changes == 0)).any():
            rows = np.lexsort((times, numbers))
            changes = np.diff(numbers[rows], prepend=-1)
            gaps = np.diff(times[rows], prepend=times[rows[:1]]) if self.time else gaps
        is_first = changes > 0
        if (is_repeat := (gaps == 0) & ~is_first).any():
            place = int(is_repeat.argmax())
            raise self._two_at_once(frame, rows[place - 1 : place + 1])
        return rows, is_first, gaps, are_days

    def keys(self, frame: pd.DataFrame) -> np.ndarray:
        """Return (row): a number for its sequence. Letter case and outer spaces do not count."""
        if self.sequence is None:
            return np.zeros(len(frame), np.int64)
        column = column_in(frame, self.sequence)
        is_number = has_numeric_dtype(column) and isinstance(column.dtype, np.dtype)
        keys = column.to_numpy() if is_number else text_hashes(column)
        if (is_blank := np.isnan(keys) if is_number else keys == 0).any():
            where = rows_text(frame.index, is_blank)
            raise DataError(f"column {self.sequence!r} names no sequence in {where}; fill it in")
        return keys

    def times(self, frame: pd.DataFrame) -> Times:
        if self.time is None or not len(frame):
            return Times(np.arange(len(frame), dtype=np.float64), bool(self.are_days))
        times = read_times(column_in(frame, self.time), self)
        if not np.isfinite(times.values).all():
            where = rows_text(frame.index, ~np.isfinite(times.values))
            raise DataError(f"column {self.time!r} has an infinite time in {where}")
        if self.are_days not in (None, times.are_days):
            kinds = ("numbers", "dates or durations")
            found = f"column {self.time!r} has {kinds[times.are_days]}"
            raise DataError(f"{found}, but the model's steps are for {kinds[not times.are_days]}")
        return times

    def names(self, frame: pd.DataFrame, order: Order) -> pd.Index:
        """Return (sequence): what the table calls it."""
        if self.sequence is None:
            return pd.RangeIndex(len(order.starts) - 1, name="sequence")
        firsts = column_in(frame, self.sequence).iloc[order.rows[order.starts[:-1]]]
        return pd.Index(firsts.tolist(), name=self.sequence)

    def _check_unit_steps(self, column: str, gaps: Floats, *, are_days: bool) -> None:
        """Nothing has said how long a step is, so it is 1, or a day."""
        if (gaps == 1).all():
            return
        # A day on which the clocks change is an hour off.
        if not are_whole(np.rint(gaps * 8) / 8 if are_days else gaps, 1):
            unit, example = ("days", "'hour'") if are_days else ("numbers", "0.5")
            problem = f"the times in {column!r} are not whole {unit} apart"
            raise DataError(f"{problem}; say how long a step is, as in step={example} (--step)")
        is_coarse = are_whole_months(gaps) or are_whole(gaps, 7)
        if are_days and is_coarse and len(gaps) >= _TELLING_GAPS:
            warn_of_daily_steps(column, "week" if are_whole(gaps, 7) else "month")

    def _two_at_once(self, frame: pd.DataFrame, pair: Ints) -> DataError:
        sequence, time = (
            name and f"{name} = {as_text(column_in(frame, name).iloc[pair[0]])!r}"
            for name in (self.sequence, self.time)
        )
        where = rows_text(frame.index, np.isin(np.arange(len(frame)), pair))
        problem = f"{where} both have {' and '.join(filter(None, (sequence, time)))}"
        remedy = "merge them, or drop one" if sequence else "name each row's sequence (--sequence)"
        return DataError(f"{problem}, but a sequence has one row at a time; {remedy}")


def column_in(frame: pd.DataFrame, name: str) -> pd.Series:
    """A long table often has its sequence and its time as levels of the index."""
    if name in frame.index.names and not find_columns(frame.columns, [name]):
        return frame.index.get_level_values(name).to_series(frame.index)
    return frame.iloc[:, column_named(name, [as_text(label) for label in frame.columns])]
