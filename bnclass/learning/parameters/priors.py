"""Conjugate priors, as pseudo-data: what each table believes before it sees the data."""

from collections.abc import Mapping

import numpy as np

from bnclass.arrays import Floats
from bnclass.distributions import Gaussian, Moments
from bnclass.network import Network

# The strengths that "auto" chooses among, in rows for each setting of the parents.
_STRENGTHS = 2.0 ** np.arange(-1, 13)
# Added to every cell: shrinking level by level makes the cells with no rows too sure of themselves.
_FLOOR = 0.1
_MIN_SHARE = 0.02  # For each state, so that no wide table is left nearly unsmoothed.
# How much probability a prior may move among the states of the class, and of another node.
_MAX_CLASS_SHIFT, _MAX_SHIFT = 0.1, 0.15
_CELLS_AT_ONCE = 4096
_UNSEEN = 1e-3  # The count of an indicator's state that no row has.
_OUTWEIGHS, _SWAMPS = 0.5, 0.8  # The prior's share in a table.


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


def for_causes(pseudo: Floats, n_causes: int) -> Floats:
    """Let a noisy-OR node's causes share their prior effect, since rare causes add theirs up."""
    shared = np.array(pseudo)
    shared[1:, 1:] /= max(n_causes, 1)
    return shared


def for_indicator(observed: Floats, earlier: Floats, smoothing: float | str) -> Floats:
    """Pull toward the overall rate, with `smoothing` for the rarer state in each setting.

    Equal pseudo-counts would make any rare gap strong evidence for the rarest class.
    """
    totals = sum(x.reshape(-1, x.shape[-1]).sum(axis=0) for x in (observed, earlier)) + _UNSEEN
    return np.broadcast_to(_as_number(smoothing) * totals / np.min(totals), earlier.shape)


def _as_number(smoothing: float | str) -> float:
    return 1.0 if isinstance(smoothing, str) else smoothing


def pseudo_rows(
    distribution: Gaussian, totals: Floats, n_rows: Floats, smoothing: float | str
) -> Floats:
    """Return the statistics of the rows that a linked Gaussian node's prior adds to each setting.

    With p parameters and n rows, they weigh smoothing * p^4 / 2(n + p)^2. So they decide a setting
    that has too few rows for its regression, and soon cease to matter. They have the setting's own
    means, and the covariances within all settings together, which p more rows shrink toward
    independence. `totals` are the statistics of the rows that have the whole family.
    """
    p, origin = len(distribution.parents) + 2, distribution.origin
    weight = _as_number(smoothing) * p**4 / (2 * (n_rows + p) ** 2)
    family = Moments.of_sums(totals, origin)
    total, _, within = family._replace(means=0 * family.means).pooled()
    # Each setting spends a row on its means. The columns' variances count as one more.
    freedom = np.maximum(family.weight - 1, 0).sum()
    columns = np.diag(distribution.uncorrelated(weight).covariances)
    variances = (total * np.diag(within) + columns) / (freedom + 1)
    covariances = (total * within + p * np.diag(variances)) / (freedom + p)
    return Moments(np.asarray(weight), family.means, covariances).sums(origin)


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
        setting = (*cells[:level], *[0] * (n_parents - level))
        others = np.maximum(level_counts[(*setting, cells[-1])] - one, 0)
        all_others = np.maximum(totals[(*setting, 0)] - one, 0)
        # The root has no simpler table to lean on, and few states to judge a strength by.
        strength = n_states / 2
        if level:
            scores = _scores(rows, others, all_others, left_out, strengths)
            strength = strengths[(scores >= scores.max() - 1e-9 * rows.sum()).argmax()]
        left_out = (others + strength * left_out) / (all_others + strength)
        pseudo = strength * table
        table = (level_counts + pseudo) / (totals + strength)
    return pseudo


def _scores(
    rows: Floats, others: Floats, all_others: Floats, shares: Floats, strengths: Floats
) -> Floats:
    """Return each strength's leave-one-out log-likelihood. The other arrays are by cell."""
    if len(rows) > _CELLS_AT_ONCE and len(strengths) > 1:
        return np.hstack([_scores(rows, others, all_others, shares, m) for m in strengths[:, None]])
    m = strengths[:, np.newaxis]
    return (rows * np.log((others + m * shares) / (all_others + m))).sum(axis=1)


def outweighed(network: Network, counts: Mapping[str, Floats], smoothing: float) -> list[str]:
    """Name the discrete nodes whose prior distorts their states' shares, or swamps most tables."""
    tables = {n: x for n, x in counts.items() if network[n].is_discrete and x.shape[-1] > 1}
    pulls = {name: _pull(table, smoothing) for name, table in tables.items() if table.any()}
    swamped = [name for name, (share, _) in pulls.items() if share > _SWAMPS]
    if swamped and 2 * len(swamped) >= len(pulls):
        return swamped
    return [
        name
        for name, (share, shift) in pulls.items()
        if (share > _OUTWEIGHS and shift > _MAX_SHIFT)
        or (name == network.target and shift > _MAX_CLASS_SHIFT)
    ]


def _pull(counts: Floats, smoothing: float) -> tuple[float, float]:
    """Return the prior's share in a table, and how far it moves the node's marginal distribution.

    Each setting of the parents weighs as its rows do. The distance is the total variation.
    """
    counts = counts.reshape(-1, counts.shape[-1])
    totals, strength = counts.sum(axis=1), smoothing * counts.shape[1]
    scale = totals / (totals + strength) / totals.sum()
    shift = scale @ (counts + smoothing) - counts.sum(axis=0) / totals.sum()
    return float(strength * scale.sum()), float(np.abs(shift).sum() / 2)
