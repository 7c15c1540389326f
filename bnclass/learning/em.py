"""Expectation-maximisation on the packed tables, with the backward pass as its E-step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from bnclass.arrays import Flags, Floats
from bnclass.inference import Job, Tables

_PLAIN_ITERATIONS = 10  # Leaping before EM has settled on a direction leads to worse optima.
_CYCLE = 3  # One iteration in so many leaps; progress is judged over that many.


@dataclass(frozen=True)
class Estimate:
    tables: Tables
    objective: float  # The log-likelihood of the possible rows + sum(pseudo-count * log p)
    counts: Floats  # (entry): expected under `tables`
    impossible: Flags  # (row)


@dataclass(frozen=True)
class Run:
    estimate: Estimate
    trace: tuple[float, ...]
    converged: bool


class EM:
    """One fitting problem. `pseudo` has the pseudo-counts of the tables that may change."""

    def __init__(self, job: Job, weights: Floats, pseudo: Mapping[str, Floats]) -> None:
        self._job, self._weights, self._layout = job, weights, job.layout
        self._pseudo = job.layout.pack(pseudo, 0.0)
        self._free = job.layout.pack(dict.fromkeys(pseudo, 1.0), 0.0) > 0
        self._believed = np.flatnonzero(self._pseudo)
        self._uniform = self._free / np.maximum(job.layout.row_sums(self._free.astype(float)), 1)

    def run(self, start: Tables, max_iter: int, tol: float, report: Callable[[int], None]) -> Run:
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
            if trace[-1] - trace[-1 - _CYCLE :][0] <= tol * self._weights.sum():
                return Run(estimate, tuple(trace[1:]), converged=True)
        return Run(path[-1], tuple(trace[1:]), converged=False)

    def _begin(self, start: Tables) -> Estimate:
        """A zero in a starting table must not shut out the rows that contradict it."""
        estimate = self._expect(start)
        if not estimate.impossible.any():
            return estimate
        return self._expect(self._normalised(start.values + 1e-3 * self._uniform, start))

    def _expect(self, tables: Tables) -> Estimate:
        outcome = self._job.run(tables, self._weights[:, np.newaxis])
        impossible = outcome.impossible
        log_likelihood = (np.where(impossible, 0.0, outcome.answers[:, 0]) * self._weights).sum()
        log_prior = (self._pseudo[self._believed] * tables.logs[self._believed]).sum()
        counts = self._layout.spread_pads(outcome.counts, tables)
        return Estimate(tables, float(log_likelihood + log_prior), counts, impossible)

    def _maximise(self, estimate: Estimate) -> Tables:
        return self._normalised(estimate.counts + self._pseudo, estimate.tables)

    def _normalised(self, mass: Floats, others: Tables) -> Tables:
        """Free rows in proportion to `mass`, and the remaining entries from `others`."""
        totals = self._layout.row_sums(mass * self._free)
        values = np.divide(mass, totals, self._uniform.copy(), where=totals > 0)
        return Tables(np.where(self._free, values, others.values))

    def _leap(self, before: Tables, now: Estimate, after: Tables, reach: float) -> Estimate | None:
        """SQUAREM (Varadhan and Roland, 2008): follow the curve of two EM steps, if that is better.

        It works on square roots, so that any result squares to probabilities.
        """
        first, second, third = (np.sqrt(each.values) for each in (before, now.tables, after))
        step, bend = second - first, third - 2 * second + first
        length = min(np.sqrt(np.square(step).sum() / max(np.square(bend).sum(), 1e-300)), reach)
        if length <= 1:
            return None
        mass = np.square(first + 2 * length * step + length**2 * bend)
        estimate = self._expect(self._normalised(mass, after))
        same_rows = np.array_equal(estimate.impossible, now.impossible)
        return estimate if same_rows and estimate.objective > now.objective else None
