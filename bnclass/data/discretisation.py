"""Cut points for a numeric column."""

import math

import numpy as np
from scipy.special import xlogy

from bnclass.arrays import Floats, Ints, sums_by

_FEW_VALUES = 3  # So few distinct values are codes more likely than measurements.
_QUANTILE_BINS = 4


def learn_cuts(
    values: Floats, labels: Ints | None, weights: Floats, *, needs_bins: bool
) -> tuple[float, ...]:
    """Cuts by the MDL rule of Fayyad and Irani (1993); `labels` are class codes, or -1.

    Without labels the cuts are quartiles. So they are where the rule finds none but the node
    `needs_bins`, because it has other neighbours than the class to tell about.
    """
    known = np.isfinite(values)
    distinct, position = np.unique(values[known], return_inverse=True)
    if len(distinct) <= _FEW_VALUES:
        return _between(distinct, list(range(1, len(distinct))))
    weights = weights[known]
    if labels is not None and (labelled := labels[known] >= 0).any():
        n_classes = int(labels.max()) + 1
        cells = position[labelled] * n_classes + labels[known][labelled]
        counts = sums_by(cells, weights[labelled], len(distinct) * n_classes)
        counts = counts.reshape(len(distinct), n_classes)
        seen = counts.any(axis=1)
        cuts = _between(distinct[seen], _mdl_splits(counts[seen]))
        if cuts or not needs_bins:
            return cuts
    return _between(distinct, _quantile_splits(sums_by(position, weights), _QUANTILE_BINS))


def fine_cuts(
    values: Floats, weights: Floats, n_bins: int, including: tuple[float, ...]
) -> tuple[float, ...]:
    """About `n_bins` bins of equal weight, or one for each value if they are fewer."""
    known = np.isfinite(values)
    distinct, position = np.unique(values[known], return_inverse=True)
    splits = list(range(1, min(len(distinct), n_bins + 1)))
    if len(distinct) > n_bins:
        splits = _quantile_splits(sums_by(position, weights[known]), n_bins)
    taken = set(np.searchsorted(distinct, including).tolist())
    return tuple(sorted(including + _between(distinct, [i for i in splits if i not in taken])))


def _information(counts: Floats) -> Floats:
    """Rows times entropy, in nats, over the last axis."""
    total = counts.sum(axis=-1)
    return xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)


def _mdl_splits(counts: Floats) -> list[int]:
    """The first value of each upper bin, from counts with the axes (distinct value, class)."""
    splits, pending = [], [(0, len(counts))]
    while pending:
        start, stop = pending.pop()
        if stop - start < 2:
            continue
        below = np.cumsum(counts[start:stop], axis=0)
        whole, below = below[-1], below[:-1]
        above = np.maximum(whole - below, 0)
        remaining = _information(below) + _information(above)
        # The first of the best, whatever rounding does to a tie.
        best = int(np.argmax(remaining <= remaining.min() + 1e-9 * whole.sum()))
        if _information(whole) - remaining[best] > _price(whole, below[best], above[best]):
            splits.append(start + best + 1)
            pending += [(start, splits[-1]), (splits[-1], stop)]
    return sorted(splits)


def _price(whole: Floats, below: Floats, above: Floats) -> float:
    """The nats that it takes to describe a cut."""

    def spread(counts: Floats) -> float:
        return float(np.count_nonzero(counts) * _information(counts) / max(counts.sum(), 1e-300))

    n_classes = int(np.count_nonzero(whole))
    labelling = math.log(3**n_classes - 2) - spread(whole) + spread(below) + spread(above)
    return max(math.log(max(whole.sum() - 1, 1)) + labelling, 1e-9)


def _quantile_splits(weights: Floats, n_bins: int) -> list[int]:
    """The boundaries nearest to equal shares of `weights`, which has one for each value."""
    below = np.cumsum(weights)[:-1] / weights.sum()
    shares = np.arange(1, n_bins) / n_bins
    return sorted({int(np.abs(below - share).round(12).argmin()) + 1 for share in shares})


def _between(distinct: Floats, splits: list[int]) -> tuple[float, ...]:
    return tuple(_round_cut(float(distinct[i - 1]), float(distinct[i])) for i in splits)


def _round_cut(low: float, high: float) -> float:
    """The midpoint, in as few digits as keep it near the middle."""
    middle = low / 2 + high / 2
    for digits in range(1, 17):
        cut = float(f"{middle:.{digits}g}")
        if low < cut and abs(cut - middle) <= (high / 2 - low / 2) / 10:
            return cut
    return high
