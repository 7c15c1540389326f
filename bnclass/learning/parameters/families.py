"""The two families of distribution, each as a function of additive statistics.

A table's *coordinates* are unconstrained numbers that stand for it, so optimisers keep it valid.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from bnclass.arrays import Floats, Ints, sums_by

VARIANCE_FLOOR = 1e-6  # As a share of the feature's own variance, so that units do not matter.
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Multinomials:
    """Many rows of probabilities in one flat array. Their statistics are counts."""

    row_of: Ints  # (entry): its row, in rising order

    @cached_property
    def _starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.row_of, prepend=-1))

    def _totals(self, values: Floats) -> Floats:
        return sums_by(self.row_of, values)[self.row_of]

    @cached_property
    def _uniform(self) -> Floats:
        return 1 / self._totals(np.ones(len(self.row_of)))

    def estimate(self, counts: Floats) -> Floats:
        totals = self._totals(counts)
        return np.divide(counts, totals, self._uniform.copy(), where=totals > 0)

    def softened(self, table: Floats) -> Floats:
        """Without zeros, which neither EM nor a gradient ever leaves."""
        return self.estimate(table + 1e-4 * self._uniform)

    def log_likelihood(self, counts: Floats, table: Floats) -> float:
        return float(xlogy(counts, table).sum())

    def coordinates(self, table: Floats) -> Floats:
        return np.log(np.maximum(table, _TINY))

    def table_at(self, logits: Floats) -> Floats:
        peaks = np.maximum.reduceat(logits, self._starts)[self.row_of] if len(logits) else logits
        return self.estimate(np.exp(np.maximum(logits - peaks, math.log(_TINY))))

    def gradient(self, counts: Floats, table: Floats) -> Floats:
        return counts - self._totals(counts) * table

    def curvature(self, counts: Floats, table: Floats) -> Floats:
        """Roughly the Fisher information of each coordinate."""
        return counts


@dataclass(frozen=True)
class Gaussians:
    """Tables have the axes (setting, mean or sd).

    Statistics have (setting, power): the sums of 1, x and x squared, with x taken from `centre`.
    """

    centre: float
    scale: float  # The feature's standard deviation over all rows, or 0 if it is constant.

    def summary(self, sums: Floats) -> Floats:
        """(setting): the weight, the mean and the variance, which need no centre."""
        count, first, second = np.moveaxis(sums, -1, 0)
        mean = np.divide(first, count, np.zeros_like(first), where=count > 0)
        square = np.divide(second, count, np.zeros_like(first), where=count > 0)
        return np.stack([count, mean + self.centre, np.maximum(square - mean**2, 0)], axis=-1)

    def sums(self, summary: Floats) -> Floats:
        count, mean, variance = np.moveaxis(summary, -1, 0)
        shift = mean - self.centre
        return np.stack([count, count * shift, count * (variance + shift**2)], axis=-1)

    @property
    def _least_sd(self) -> float:
        # A constant feature gets one sd in every setting, and so favours none.
        return math.sqrt(VARIANCE_FLOOR) * self.scale or max(abs(self.centre), 1.0)

    def estimate(self, sums: Floats) -> Floats:
        """Maximum likelihood. A setting with no rows gets the feature's overall distribution."""
        count, mean, variance = np.moveaxis(self.summary(sums), -1, 0)
        sd = np.where(count > 0, np.sqrt(variance), self.scale)
        return np.stack([mean, np.maximum(sd, self._least_sd)], axis=-1)

    def softened(self, table: Floats) -> Floats:
        return table

    def _standard(self, sums: Floats, table: Floats) -> tuple[Floats, Floats, Floats]:
        """The sums of 1, z and z squared."""
        (count, first, second), shift, sd = sums.T, table[:, 0] - self.centre, table[:, 1]
        squares = (second - 2 * shift * first + count * shift**2) / sd**2
        return count, (first - count * shift) / sd, squares

    def log_likelihood(self, sums: Floats, table: Floats) -> float:
        count, _, squares = self._standard(sums, table)
        return float(-(squares / 2 + count * np.log(table[:, 1] * math.sqrt(2 * math.pi))).sum())

    def coordinates(self, table: Floats) -> Floats:
        return np.column_stack([table[:, 0] - self.centre, np.log(table[:, 1])])

    def table_at(self, coordinates: Floats) -> Floats:
        sd = np.exp(np.minimum(coordinates[:, 1], math.log(self._least_sd) + 30))
        return np.column_stack([coordinates[:, 0] + self.centre, np.maximum(sd, self._least_sd)])

    def gradient(self, sums: Floats, table: Floats) -> Floats:
        count, first, squares = self._standard(sums, table)
        above_floor = table[:, 1] > self._least_sd
        return np.column_stack([first / table[:, 1], (squares - count) * above_floor])

    def curvature(self, sums: Floats, table: Floats) -> Floats:
        count = sums[:, 0] + 1
        return np.column_stack([count / table[:, 1] ** 2, 2 * count])


Family = Multinomials | Gaussians


def gaussians_for(summary: Floats) -> Gaussians:
    """For a feature whose rows, in any number of groups, have these (weight, mean, variance)."""
    count, mean, variance = summary.reshape(-1, 3)[summary.reshape(-1, 3)[:, 0] > 0].T
    if not len(count):
        return Gaussians(0.0, 0.0)
    centre = float(np.clip(np.average(mean, weights=count), mean.min(), mean.max()))
    return Gaussians(centre, math.sqrt(np.average(variance + (mean - centre) ** 2, weights=count)))
