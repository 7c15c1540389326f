"""Find the numbers that lie far outside a column's training range, as a wrong unit puts them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bnclass.data.column_summaries import ColumnSummary
from bnclass.data.columns import find_columns, rows_text
from bnclass.data.encoding import numbers_in
from bnclass.errors import counted

CHECK_THE_UNITS = "check the units, since the model has seen no such value"
_MIN_ROWS = 20  # Fewer tell too little about a range.
_MARGIN = 0.5  # In widths of the range.
_NARROW = 2.5  # The most that the median may be, in times the least value, to be away from 0.
_N_EXAMPLES = 4


class Limits(NamedTuple):
    """A training range, and the numbers beyond which a value is far outside it."""

    low: float
    high: float
    least: float
    greatest: float

    @classmethod
    def of(cls, summary: ColumnSummary) -> Self | None:
        buckets, n_rows = summary.buckets, summary.counts.sum()
        if buckets is None or n_rows < _MIN_ROWS or buckets.low == buckets.high:
            return None
        low, high = buckets.low, buckets.high
        # Few rows leave much of the range unseen, and a few codes leave room for the next.
        margin = (high - low) * max(_MARGIN + 3 * _MIN_ROWS / n_rows, 4 / len(buckets.keys))
        median = buckets.edges[np.searchsorted(summary.counts.cumsum(), n_rows / 2)]
        is_away_from_zero = 0 < median <= _NARROW * low
        least = max(low - margin, low / 3) if is_away_from_zero else low - margin
        return cls(low, high, float(least), float(high + margin))


@dataclass(frozen=True)
class FarValues:
    """Those of one column. Two chunks' add up."""

    name: str
    limits: Limits
    count: int
    first: pd.Series  # The first few, under their rows' labels.

    def __add__(self, other: "FarValues") -> "FarValues":
        first = pd.concat([self.first, other.first]).iloc[:_N_EXAMPLES]
        return FarValues(self.name, self.limits, self.count + other.count, first)

    def __str__(self) -> str:
        values = ", ".join(f"{value:.10g}" for value in self.first.iloc[: _N_EXAMPLES - 1])
        rows = rows_text(self.first.index, np.ones(len(self.first), np.bool_))
        return (
            f"column {self.name!r} has {counted(self.count, 'value')} far outside the training "
            f"range of {self.limits.low:.10g} to {self.limits.high:.10g}: {values} in {rows}"
        )


def far_values(frame: pd.DataFrame, limits: Mapping[str, Limits]) -> Iterator[FarValues]:
    for name, place in find_columns(frame.columns, limits).items():
        numbers, each = numbers_in(frame.iloc[:, place]), limits[name]
        if len(rows := np.flatnonzero((numbers < each.least) | (numbers > each.greatest))):
            first = pd.Series(numbers[rows[:_N_EXAMPLES]], frame.index[rows[:_N_EXAMPLES]])
            yield FarValues(name, each, len(rows), first)
