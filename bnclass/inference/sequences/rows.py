"""Evidence with one row for each step of some sequences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from bnclass.arrays import Flags, Ints
from bnclass.features.evidence import EncodedRows
from bnclass.network.steps import previous_name


@dataclass(frozen=True, eq=False)
class Sequences:
    """No step is absent, and a static value stands in every step from which on it is known."""

    rows: EncodedRows  # (step). All the steps of a training sequence have its weight.
    starts: Ints  # (sequence + 1): each one's first step

    @classmethod
    def of_groups(cls, rows: EncodedRows) -> "Sequences":
        """Read training rows, whose `groups` number their sequences."""
        assert rows.groups is not None
        firsts = np.flatnonzero(np.diff(rows.groups, prepend=-1))
        return cls(rows, np.append(firsts, rows.n_rows))

    @property
    def firsts(self) -> Ints:
        return self.starts[:-1]

    @cached_property
    def is_first(self) -> Flags:
        """(step)"""
        flags = np.zeros(self.rows.n_rows, np.bool_)
        flags[self.firsts] = True
        return flags

    def steps_of(self, chosen: Ints) -> Ints:
        lengths = np.diff(self.starts)[chosen]
        shifts = self.starts[chosen] - np.cumsum(lengths) + lengths
        return np.arange(lengths.sum()) + np.repeat(shifts, lengths)

    def take(self, chosen: Ints) -> "Sequences":
        starts = np.append(0, np.cumsum(np.diff(self.starts)[chosen]))
        return Sequences(self.rows.take(self.steps_of(chosen)), starts)

    def batches(self, n_steps: int) -> Iterator["Sequences"]:
        """Yield runs of whole sequences, of about so many steps."""
        ends = np.searchsorted(self.starts, np.arange(0, self.rows.n_rows, n_steps))
        for first, stop in pairwise(np.unique([*ends, len(self.starts) - 1])):
            starts = self.starts[first : stop + 1]
            yield Sequences(self.rows.take(slice(starts[0], starts[-1])), starts - starts[0])

    def with_previous(self, names: Iterable[str], at_first: int) -> EncodedRows:
        """Return the rows with a column `previous(NAME)` for each name that has a column."""
        codes = dict(self.rows.codes)
        for name in filter(self.rows.codes.__contains__, names):
            codes[previous_name(name)] = np.roll(codes[name], 1)
            codes[previous_name(name)][self.firsts] = at_first
        return replace(self.rows, codes=codes)
