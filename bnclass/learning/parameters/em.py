"""Expectation-maximisation (EM), accelerated by SQUAREM, from several starts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from bnclass.advice.fitting import warn_of_falling_objective
from bnclass.inference.compiler.question import Task
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters.free_tables import Blocks, Expectation, FreeTables
from bnclass.learning.training_data import TrainingData
from bnclass.network.families import regression_nodes
from bnclass.progress import progress_bar

_PLAIN_ITERATIONS = 10  # Extrapolating before EM has settled on a direction finds worse optima.
_CYCLE = 3  # One iteration in so many extrapolates, and progress is judged over that many.
# The typical iterations with hidden nodes and without, against which planning is measured.
_MANY_ITERATIONS = 40
_FEW_ITERATIONS = 8
_ROUNDING = 1e-9  # The share of the objective by which rounding alone can lower it.
_QUADRATURE_ERROR = 1e-7  # The same, where there are integrals.
_MAX_HALVINGS = 20
_NUDGE = 1e-30
_NEEDED = 1e-9  # The share of a row that shows a zero to be contradicted.


@dataclass(frozen=True)
class Iterate:
    """A point on EM's path. The last one has the objective after each iteration as `trace`."""

    tables: Blocks
    objective: float  # The log-likelihood of the possible rows, plus the log prior.
    expected: Expectation
    trace: tuple[float, ...] = ()
    converged: bool = False


class EM:
    """Fits the free tables of `likelihood`. Each E-step is one pass over the chunks."""

    def __init__(
        self, likelihood: FreeTables, data: TrainingData, options: FitOptions, n_starts: int
    ) -> None:
        self._likelihood = likelihood
        self._data = data
        self._options = options
        self._n_starts = n_starts
        is_all_seen = data.summary.observed.issuperset(data.network.names)
        typical = _FEW_ITERATIONS if is_all_seen else _MANY_ITERATIONS
        passes = n_starts * (1 + min(options.max_iter, typical))
        self._job = likelihood.plan(Task.COUNTS, data, passes)
        self._has_steps = any(each.is_regression for each in likelihood.distributions)
        has_integrals = data.summary.censored or regression_nodes(data.network)
        self._rounding = _QUADRATURE_ERROR if has_integrals else _ROUNDING

    def best_run(self, starts: Iterable[Blocks]) -> Iterate:
        options = self._options
        runs = list[Iterate]()
        # A later start must win by more than the tolerance, or rounding could swap hidden states.
        margin = max(10 * options.tol, 1e-12) * self._data.summary.weight
        with progress_bar("Fitting", self._n_starts * options.max_iter) as report:
            for number, start in enumerate(islice(starts, self._n_starts)):
                run = self._run(start, report, number * options.max_iter)
                if not runs or run.trace[-1] > runs[0].trace[-1] + margin:
                    runs = [run]
        return runs[0]

    def _run(self, start: Blocks, report: Callable[[int], None], n_done: int) -> Iterate:
        """Iterate until a cycle gains no more than `tol` for each unit of weight."""
        before = now = self._begin(start)
        trace = [now.objective]
        max_step = 4.0
        weight = self._data.summary.weight
        for iteration in range(self._options.max_iter):
            report(n_done + iteration)
            tables = self._maximise(now)
            after = None
            if iteration >= _PLAIN_ITERATIONS and iteration % _CYCLE == 0:
                after = self._extrapolate(before.tables, now, tables, max_step)
                max_step = max(max_step / 4, 4.0) if after is None else min(2 * max_step, 1e4)
            after = after or self._climb(now, tables)
            # The first step may fall, because a given table can be under the variance floor.
            fall = now.objective - after.objective
            if iteration and fall > 0:
                if fall <= self._rounding * (abs(now.objective) + weight):
                    break
                warn_of_falling_objective(fall)
            before = now
            now = after
            trace.append(now.objective)
            if np.ptp(trace[-1 - _CYCLE :]) <= self._options.tol * weight:
                break
        else:
            return replace(now, trace=tuple(trace[1:]))
        return replace(now, trace=tuple(trace[1:]), converged=True)

    def _begin(self, start: Blocks) -> Iterate:
        """Give up the zeros of the start that rows contradict, and keep the others."""
        iterate = self._expect(start)
        if not iterate.expected.n_impossible:
            return iterate
        each = self._likelihood.each
        # If zeros are nearly impossible, only a row with no other explanation counts in one.
        nudged = tuple(t + _NUDGE * (d.without_zeros(t) - t) for d, t in each(start))
        counts = self._expect(nudged).expected.statistics
        needed = _NEEDED * min(self._data.summary.weight / self._data.summary.n_rows, 1)
        opened = (
            t if d.parameter_names else d.estimate(np.where(n > needed, d.without_zeros(t), t))
            for d, t, n in each(start, counts)
        )
        return self._expect(tuple(opened))

    def _expect(self, tables: Blocks) -> Iterate:
        expected = self._data.chunks.reduce(partial(self._likelihood.expect, self._job, tables))
        return Iterate(tables, expected.value + self._likelihood.log_prior(tables), expected)

    def _maximise(self, iterate: Iterate, length: float = 1.0) -> Blocks:
        totals = self._likelihood.with_priors(iterate.expected.statistics)
        blocks = self._likelihood.each(iterate.tables, totals)
        return tuple(d.improved(table, total, length) for d, table, total in blocks)

    def _climb(self, now: Iterate, tables: Blocks) -> Iterate:
        """A regression's M-step is one Newton step (Lange, 1995), halved if it overshoots."""
        after = self._expect(tables)
        slack = self._rounding * (abs(now.objective) + self._data.summary.weight)
        for halvings in range(1, _MAX_HALVINGS * self._has_steps):
            if after.objective >= now.objective - slack:
                break
            after = self._expect(self._maximise(now, 0.5**halvings))
        return after

    def _extrapolate(
        self, before: Blocks, now: Iterate, after: Blocks, max_step: float
    ) -> Iterate | None:
        """Follow the curve of two EM steps, if that is better (Varadhan and Roland, 2008).

        Lengths are weighted by curvature, or entries on their way to zero would decide them.
        """
        curves = []
        speed = 0.0
        turn = 1e-300
        totals = self._likelihood.with_priors(now.expected.statistics)
        paths = self._likelihood.each(totals, before, now.tables, after)
        for distribution, total, *tables in paths:
            first, second, third = map(distribution.to_coordinates, tables)
            step = second - first
            bend = third - 2 * second + first
            curvature = distribution.curvature(total, tables[1])
            speed += (curvature * step**2).sum()
            turn += (curvature * bend**2).sum()
            curves.append((distribution, first, step, bend))
        length = min(np.sqrt(speed) / np.sqrt(turn), max_step)
        if length <= 1:
            return None
        moved = (d.from_coordinates(x + 2 * length * r + length**2 * v) for d, x, r, v in curves)
        iterate = self._expect(tuple(moved))
        same_rows = iterate.expected.n_impossible == now.expected.n_impossible
        return iterate if same_rows and iterate.objective > now.objective else None
