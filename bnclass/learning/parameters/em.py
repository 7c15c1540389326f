"""Expectation-maximisation, with the backward pass as its E-step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bnclass.arrays import Flags
from bnclass.learning.parameters.likelihood import Blocks, Expectation, Likelihood

_PLAIN_ITERATIONS = 10  # Leaping before EM has settled on a direction leads to worse optima.
_CYCLE = 3  # One iteration in so many leaps; progress is judged over that many.


@dataclass(frozen=True)
class Estimate:
    tables: Blocks
    objective: float  # The log-likelihood of the possible rows + sum(pseudo-count * log p)
    statistics: Blocks  # Expected under `tables`.
    impossible: Flags  # (row)


@dataclass(frozen=True)
class Run:
    estimate: Estimate
    trace: tuple[float, ...]
    converged: bool


class EM:
    """One fitting problem. `expect` is its E-step, here or on workers."""

    def __init__(
        self, likelihood: Likelihood, expect: Callable[[Blocks], Expectation], total_weight: float
    ) -> None:
        self._likelihood, self._e_step, self._total_weight = likelihood, expect, total_weight

    def run(self, start: Blocks, max_iter: int, tol: float, report: Callable[[int], None]) -> Run:
        """Iterate until a cycle gains no more than `tol` for each unit of weight."""
        path = [self._begin(start)]
        trace, reach = [path[0].objective], 4.0
        for iteration in range(max_iter):
            report(iteration)
            proposal, estimate = self._maximise(path[-1]), None
            if iteration >= _PLAIN_ITERATIONS and iteration % _CYCLE == 0:
                estimate = self._leap(path[-2].tables, path[-1], proposal, reach)
                reach = max(reach / 4, 4.0) if estimate is None else min(2 * reach, 1e4)
            estimate = estimate or self._expect(proposal)
            if iteration and estimate.objective < trace[-1]:  # Only rounding can do that.
                return Run(path[-1], tuple(trace[1:]), converged=True)
            path = [path[-1], estimate]
            trace.append(estimate.objective)
            if trace[-1] - trace[-1 - _CYCLE :][0] <= tol * self._total_weight:
                return Run(estimate, tuple(trace[1:]), converged=True)
        return Run(path[-1], tuple(trace[1:]), converged=False)

    def _begin(self, start: Blocks) -> Estimate:
        """A zero in a starting table must not shut out the rows that contradict it."""
        estimate = self._expect(start)
        if not estimate.impossible.any():
            return estimate
        return self._expect(tuple(f.softened(table) for f, table in self._likelihood.each(start)))

    def _expect(self, tables: Blocks) -> Estimate:
        value, statistics, impossible = self._e_step(tables)
        return Estimate(tables, value + self._likelihood.log_prior(tables), statistics, impossible)

    def _maximise(self, estimate: Estimate) -> Blocks:
        mass = self._likelihood.with_priors(estimate.statistics)
        return tuple(family.estimate(own) for family, own in self._likelihood.each(mass))

    def _leap(self, before: Blocks, now: Estimate, after: Blocks, reach: float) -> Estimate | None:
        """SQUAREM (Varadhan and Roland, 2008): follow the curve of two EM steps, if that is better.

        Lengths are weighted by curvature, or entries on their way to zero would decide them.
        """
        curves, speed, turn = [], 0.0, 1e-300
        mass = self._likelihood.with_priors(now.statistics)
        for family, own, *tables in self._likelihood.each(mass, before, now.tables, after):
            first, second, third = map(family.coordinates, tables)
            step, bend = second - first, third - 2 * second + first
            curvature = family.curvature(own, tables[1])
            speed, turn = speed + (curvature * step**2).sum(), turn + (curvature * bend**2).sum()
            curves.append((family, first, step, bend))
        length = min(np.sqrt(speed) / np.sqrt(turn), reach)
        if length <= 1:
            return None
        estimate = self._expect(
            tuple(
                f.table_at(x + 2 * length * step + length**2 * bend) for f, x, step, bend in curves
            )
        )
        same_rows = np.array_equal(estimate.impossible, now.impossible)
        return estimate if same_rows and estimate.objective > now.objective else None
