"""What is known about each of a number of rows, in the form that the engine takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.inference.kernels import LANES


@dataclass(frozen=True)
class RowFactor:
    """A multiplicand that differs by row, such as the likelihoods of uncertain evidence.

    `logs(rows)` has the axes (row, *scope), or broadcasts to them. It is a function so that only
    a slab of rows is ever held.
    """

    scope: tuple[str, ...]
    logs: Callable[[slice], Floats | float]


def probe(scope: tuple[str, ...]) -> RowFactor:
    """A factor of ones. It changes nothing, and the flow through it is the scope's posterior."""
    return RowFactor(scope, lambda rows: 0.0)


@dataclass(frozen=True)
class Evidence:
    """`codes[name]` has one state for each row, or -1 for a gap.

    `values` has the columns of Gaussian and text nodes, which reach the engine only as `factors`.
    """

    n_rows: int
    codes: Mapping[str, Ints]
    values: Mapping[str, Any] = field(default_factory=dict)
    factors: tuple[RowFactor, ...] = ()

    def stacked(self, columns: tuple[str, ...], rows: slice) -> Ints:
        """(column, row), padded with state 0 to whole blocks."""
        count = len(range(*rows.indices(self.n_rows)))
        codes = np.empty((len(columns), whole_blocks(count)), np.int16)
        codes[:, count:] = 0
        for place, name in enumerate(columns):
            codes[place, :count] = self.codes[name][rows]
        return codes


def whole_blocks(n_rows: int) -> int:
    return -(-n_rows // LANES) * LANES
