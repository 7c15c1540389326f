"""Columns that tell a row-wise classifier about the rows around each row.

Each is a running summary, so a further row costs the same however long its sequence is.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnclass.arrays import Floats, Ints
from bnclass.data.columns import find_columns
from bnclass.data.numbers import numbers_in
from bnclass.features.encoder import Encoder
from bnclass.features.encoding import state_codes
from bnclass.inference.kernels.jit import kernel
from bnclass.model.sequences.timeline import Order

# What the kernel gives. A number gets all but the second, and a category the first two.
_SUMMARIES = ("last", "last but one", "change", "recent mean", "excess", "unrest")
# What it keeps: two values with their ages, and three decaying sums with their weights.
_LAST, _AGE, _SECOND, _SECOND_AGE, _SUMS = range(5)
_STATE_SIZE = _SUMS + 6
_TIME_SCALES = (4.0, 16.0, 8.0)  # Of the recent mean, the mean for the excess, and the unrest.
_LARGEST = 1e100  # Sums and differences of such numbers stay finite.
_BLOCK = 2**16  # Rows whose context is held at once.


@kernel
def _summarise(
    values: Floats, gaps: Floats, reach: float, decays: Floats, state: Floats, found: Floats
) -> None:
    """Fill in `found` (summary, place), and move `state` on. A gap of 0 starts a sequence.

    `decays` has the axes (sum, place). A value that is older than `reach` is forgotten.
    """
    for place in range(len(values)):
        value, gap = values[place], gaps[place]
        if gap == 0:
            state[:] = 0.0
            state[_AGE] = state[_SECOND_AGE] = math.inf
        state[_AGE] += gap
        state[_SECOND_AGE] += gap
        last = state[_LAST] if state[_AGE] <= reach else math.nan
        found[0, place] = last
        found[1, place] = state[_SECOND] if state[_SECOND_AGE] <= 2 * reach else math.nan
        found[2, place] = value - last
        for which in range(3):
            term = abs(value - last) if which == 2 else value
            is_there = not math.isnan(term)
            total = _SUMS + 2 * which
            state[total] = state[total] * decays[which, place] + (term if is_there else 0.0)
            state[total + 1] = state[total + 1] * decays[which, place] + is_there
            is_fresh = state[total + 1] > 0.1
            found[3 + which, place] = state[total] / state[total + 1] if is_fresh else math.nan
        found[4, place] = value - found[4, place]
        if not math.isnan(value):
            state[_SECOND], state[_SECOND_AGE] = state[_LAST], state[_AGE]
            state[_LAST], state[_AGE] = value, 0.0


@dataclass(frozen=True)
class Context:
    """Lengths of time are in steps."""

    columns: tuple[str, ...]  # The features that change within a sequence.
    usual_gap: float
    longest_gap: float  # No training row saw further back than this.
    longest_run: float  # Later steps of a sequence count as this one.
    is_two_sided: bool  # Whether later rows are summarised too.

    def new_state(self) -> Floats:
        return np.zeros((len(self.columns), _STATE_SIZE))

    def tables(
        self, encoder: Encoder, frame: pd.DataFrame, order: Order, steps: Ints, state: Floats
    ) -> Iterator[pd.DataFrame]:
        """Yield the rows of `order`, in blocks, with their context. `state` is moved on.

        `steps` (place) count from each sequence's start. `encoder` is for a row by itself.
        """
        values = self.values(encoder, frame, order)
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(order.rows), _BLOCK)]
        ahead = np.roll(order.gaps, -1)  # (place): the steps until the next row
        later_states = [self.new_state()]  # At the end of each block, from the last one back.
        for block in blocks[:0:-1] if self.is_two_sided else ():
            later_states.append(later_states[-1].copy())
            self._summaries(encoder, values[:, block], ahead[block], later_states[-1], -1)
        for block in blocks:
            gaps = order.gaps[block]
            added = self._summaries(encoder, values[:, block], gaps, state, 1)
            if self.is_two_sided:
                later = later_states.pop()
                added |= self._summaries(encoder, values[:, block], ahead[block], later, -1)
            # Halves show that these are measurements, and neither codes nor a row counter.
            added["(step)"] = np.minimum(steps[block], self.longest_run) + 0.5
            added["(gap)"] = np.minimum(gaps, self.longest_gap) + 0.5
            own = frame.iloc[order.rows[block]].reset_index(drop=True)
            yield pd.concat([own, pd.DataFrame(added)], axis=1)

    def coded_columns(self, encoder: Encoder) -> list[str]:
        """Name the added columns whose numbers stand for categories."""
        coded = [name for name in self.columns if encoder.nodes[name].cuts is None]
        directions = (1, -1) if self.is_two_sided else (1,)
        return [_name(name, x, way) for way in directions for name in coded for x in (0, 1)]

    def values(self, encoder: Encoder, frame: pd.DataFrame, order: Order) -> Floats:
        """Return (column, place): numbers or codes. A number may leave its training range."""
        values = np.full((len(self.columns), len(order.rows)), np.nan)
        places: Mapping[str, int] = find_columns(frame.columns, self.columns)
        for row, name in zip(values, self.columns, strict=True):
            if name not in places:
                continue
            column = frame.iloc[:, places[name]]
            if encoder.nodes[name].cuts is None:
                codes = state_codes(encoder.nodes[name], column)[0][order.rows]
                row[:] = np.where(codes < 0, np.nan, codes)
            else:
                row[:] = numbers_in(column)[order.rows].clip(-_LARGEST, _LARGEST)
        return values

    def _summaries(
        self, encoder: Encoder, values: Floats, gaps: Ints, state: Floats, direction: int
    ) -> dict[str, Floats]:
        lengths = gaps[::direction].astype(np.float64)
        decays = np.exp(-np.outer(1 / np.array(_TIME_SCALES), lengths / self.usual_gap))
        added = {}
        for name, column, own in zip(self.columns, values, state, strict=True):
            found = np.empty((len(_SUMMARIES), len(lengths)))
            _summarise(column[::direction].copy(), lengths, self.longest_gap, decays, own, found)
            for summary in (0, 1) if encoder.nodes[name].cuts is None else (0, 2, 3, 4, 5):
                added[_name(name, summary, direction)] = found[summary, ::direction]
        return added


def _name(column: str, summary: int, direction: int) -> str:
    return f"{column} ({_SUMMARIES[summary]}{'' if direction > 0 else ', looking ahead'})"
