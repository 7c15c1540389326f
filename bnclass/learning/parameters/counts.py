"""Weighted counts, and tables from counts. Counts from chunks of rows add up to the whole's."""

import math
from collections.abc import Sequence

import numpy as np

from bnclass.arrays import Floats, Ints, sums_by
from bnclass.learning.training_data import TrainingSet

_CHUNK_ROWS = 2**16  # Keeps the temporaries in the cache.


def cross_counts(columns: Sequence[Ints], shape: Sequence[int], weights: Floats) -> Floats:
    """A table with one axis for each column, from the rows that have no gap in any of them."""
    padded = [size + 1 for size in shape]  # Gaps are counted at index 0, and cut off at the end.
    counts = np.zeros(math.prod(padded))
    first = np.ravel_multi_index([1] * len(padded), padded)
    step = max(_CHUNK_ROWS, len(counts))
    for start in range(0, len(weights), step):
        cells = columns[0][start : start + step].astype(np.intp)
        for column, size in zip(columns[1:], padded[1:], strict=True):
            cells *= size
            cells += column[start : start + step]
        cells += first
        counts += np.bincount(cells, weights[start : start + step], len(counts))
    return counts.reshape(padded)[(slice(1, None),) * len(padded)]


def counts_over(data: TrainingSet, names: Sequence[str]) -> Floats:
    """With the axes `names`. All zeros if one of them has no column."""
    shape = [len(data.network.states(name)) for name in names]
    if any(name not in data.codes for name in names):
        return np.zeros(shape)
    columns = [data.codes[name] for name in names]
    if math.prod(size + 1 for size in shape) <= max(4 * math.prod(shape), _CHUNK_ROWS):
        return cross_counts(columns, shape, data.weights)
    # With many small axes, the room for gaps would dwarf the table.
    whole = np.logical_and.reduce([column >= 0 for column in columns])
    cells = np.ravel_multi_index([column[whole] for column in columns], shape)
    return sums_by(cells, data.weights[whole], math.prod(shape)).reshape(shape)


def normalised(counts: Floats) -> Floats:
    """Rows that sum to 1 over the last axis. A row with no counts is uniform."""
    totals = counts.sum(axis=-1, keepdims=True)
    return np.divide(counts, totals, np.full(counts.shape, 1 / counts.shape[-1]), where=totals > 0)
