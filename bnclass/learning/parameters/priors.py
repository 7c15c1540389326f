"""Dirichlet priors, as pseudo-counts: what each table believes before it sees the data."""

import numpy as np

from bnclass.arrays import Floats

# The strengths that "auto" chooses among, in rows for each setting of the parents.
_STRENGTHS = 2.0 ** np.arange(-1, 13)
# Added to every cell: shrinking level by level makes the cells with no rows too sure of themselves.
_FLOOR = 0.1
_MIN_SHARE = 0.02  # For each state, so that no wide table is left nearly unsmoothed.


def pseudo_counts(observed: Floats, earlier: Floats, smoothing: float | str) -> Floats:
    """Return one for each cell of `earlier`. The arrays are those of `NodeStatistics`."""
    if not isinstance(smoothing, str):
        return np.broadcast_to(float(smoothing), earlier.shape)
    if observed.shape == earlier.shape:
        return np.broadcast_to(shrinkage(observed + earlier) + _FLOOR, earlier.shape)
    # Under a hidden parent there are no counts to choose a strength by, so take one row a state.
    smoothed = observed + shrinkage(observed)
    shares = smoothed.shape[-1] * smoothed / smoothed.sum(-1, keepdims=True)
    return np.broadcast_to(shares, earlier.shape)


def shrinkage(counts: Floats) -> Floats:
    """Return pseudo-counts that pull a table toward the smoothed one without its last parent.

    Each level's strength is the one that best predicts each row from all the others.
    """
    n_parents, n_states = counts.ndim - 1, counts.shape[-1]
    cells = np.nonzero(counts)
    rows, one = counts[cells], np.minimum(counts[cells], 1)
    strengths = _STRENGTHS[min(_MIN_SHARE * n_states, _STRENGTHS[-1]) <= _STRENGTHS]
    table, left_out = np.full(n_states, 1 / n_states), np.full(len(rows), 1 / n_states)
    pseudo = table
    for level in range(n_parents + 1):
        level_counts = counts.sum(axis=tuple(range(level, n_parents)), keepdims=True)
        totals = level_counts.sum(axis=-1, keepdims=True)
        others = np.maximum(np.broadcast_to(level_counts, counts.shape)[cells] - one, 0)
        all_others = np.maximum(np.broadcast_to(totals, counts.shape)[cells] - one, 0)
        # The root has no simpler table to lean on, and few states to judge a strength by.
        choices = strengths if level else np.array([n_states / 2])
        scores = [rows @ np.log((others + m * left_out) / (all_others + m)) for m in choices]
        strength = choices[np.argmax(np.array(scores) >= max(scores) - 1e-9 * rows.sum())]
        left_out = (others + strength * left_out) / (all_others + strength)
        pseudo = strength * table
        table = (level_counts + pseudo) / (totals + strength)
    return pseudo
