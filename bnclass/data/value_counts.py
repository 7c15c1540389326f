"""The weight of each class at each value of a numeric column, which is all that bins depend on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from bnclass.arrays import Floats, Ints

_MAX_EXACT_VALUES = 2**18
_MAX_GROUPED_CELLS, _MIN_GROUPS = 2**17, 2**11  # Groups times classes, and groups.


@dataclass(frozen=True)
class ValueCounts:
    """A mergeable histogram, in rising order of the values.

    Each distinct value is a group of its own, unless they are too many to hold. A group is then
    the values that agree in all but their last `dropped_bits` bits, with as few dropped as will
    do. That depends only on which values occur, and never on how the rows were split.
    """

    low: Floats  # (group): its least value
    high: Floats  # (group): its greatest value
    counts: Any  # Sparse, (group, class). The first column is for the rows with no label.
    dropped_bits: int = 0

    @classmethod
    def of(cls, numbers: Floats, labels: Ints, n_classes: int, weights: Floats) -> "ValueCounts":
        """Count the finite `numbers`. `labels` has each row's class, or -1."""
        finite = np.isfinite(numbers)
        numbers = numbers[finite] + 0.0  # Adding zero turns -0.0 into 0.0.
        cells = (weights[finite], (np.arange(len(numbers)), labels[finite] + np.intp(1)))
        counts = scipy.sparse.coo_array(cells, shape=(len(numbers), n_classes + 1))
        return _grouped(np.argsort(numbers), numbers, numbers, counts, 0)

    def __add__(self, other: "ValueCounts") -> "ValueCounts":
        low, high = np.append(self.low, other.low), np.append(self.high, other.high)
        counts = scipy.sparse.vstack([self.counts, other.counts]).tocoo()
        order = np.argsort(low, kind="stable")  # This sort merges two sorted runs in one pass.
        return _grouped(order, low, high, counts, max(self.dropped_bits, other.dropped_bits))


def _grouped(order: Ints, low: Floats, high: Floats, counts: Any, dropped_bits: int) -> ValueCounts:
    low, high = low[order], high[order]
    changed_bits = low[1:].view(np.uint64) ^ low[:-1].view(np.uint64)
    if dropped_bits or np.count_nonzero(changed_bits) >= _MAX_EXACT_VALUES:
        limit = max(_MAX_GROUPED_CELLS // counts.shape[1], _MIN_GROUPS)
        while np.count_nonzero(changed_bits >> dropped_bits) >= limit:
            dropped_bits += 1
    is_first = np.append(True, changed_bits >> dropped_bits != 0)[: len(low)]
    starts, group = np.flatnonzero(is_first), np.empty(len(low), np.intp)
    group[order] = np.cumsum(is_first) - 1
    cells = (counts.data, (group[counts.row], counts.col))
    summed = scipy.sparse.csr_array(cells, shape=(len(starts), counts.shape[1]))
    return ValueCounts(low[starts], np.maximum.reduceat(high, starts), summed, dropped_bits)
