"""Discriminative fitting: L-BFGS on the conditional likelihood, or on a blend with the joint."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

from bnclass.arrays import Floats
from bnclass.inference import Task
from bnclass.learning.parameters.likelihood import Blocks, Likelihood

_WINDOW = 5  # Progress is judged over so many iterations.


@dataclass(frozen=True)
class Ascent:
    tables: Blocks
    trace: tuple[float, ...]
    converged: bool


class BlendedObjective:
    """share * log P(class | features) + (1 - share) * log P(class, features) + the log prior.

    A row with no label has only the second part, summed over the classes.
    """

    def __init__(self, likelihood: Likelihood, share: float, passes: int) -> None:
        self._likelihood, self._share, data = likelihood, share, likelihood.data
        self._labels, self._weights = data.codes[data.target].astype(np.intp), data.weights
        self._forward = likelihood.job(Task.JOINT, (data.target,), passes)
        self._backward = likelihood.job(Task.FLOWS, (data.target,), passes)

    def value_and_gradient(self, tables: Blocks) -> tuple[float, Blocks]:
        """The gradient is by the families' coordinates."""
        likelihood, rows = self._likelihood, np.arange(len(self._labels))
        joint = likelihood.forward(self._forward, tables).answers
        totals, labelled = logsumexp(joint, axis=1), self._labels >= 0
        own = np.where(labelled, joint[rows, self._labels], totals)
        possible = own > -np.inf  # Only a fixed table can rule a row out.
        weights, totals = self._weights * possible, np.where(possible, totals, 0.0)
        value = (weights * (np.where(possible, own, 0.0) - self._share * totals)).sum()

        flows = np.exp(np.where(possible[:, None], joint - totals[:, None], 0.0))
        flows *= (~labelled - self._share)[:, np.newaxis]
        flows[rows, self._labels] += labelled
        statistics = likelihood.backward(self._backward, tables, flows * weights[:, None])[1]
        mass = likelihood.with_priors(statistics)
        gradient = tuple(family.gradient(*own) for family, *own in likelihood.each(mass, tables))
        return float(value) + likelihood.log_prior(tables), gradient

    def ascend(
        self, start: Blocks, mass: Blocks, max_iter: int, tol: float, report: Callable[[int], None]
    ) -> Ascent:
        """From a generative fit, whose statistics `mass` set the scale of each coordinate."""
        each = self._likelihood.each
        origins = [family.coordinates(family.softened(table)) for family, table in each(start)]
        scales = [np.sqrt(f.curvature(own + 0.1, table)) for f, own, table in each(mass, start)]
        stops = np.cumsum([origin.size for origin in origins])

        def tables_at(point: Floats) -> Blocks:
            steps = (*np.split(point, stops[:-1]),)
            return tuple(
                family.table_at(origin + step.reshape(origin.shape) / scale)
                for family, origin, step, scale in each(tuple(origins), steps, tuple(scales))
            )

        def loss(point: Floats) -> tuple[float, Floats]:
            value, gradient = self.value_and_gradient(tables_at(point))
            slopes = [(own / scale).ravel() for own, scale in zip(gradient, scales, strict=True)]
            return -value, -np.concatenate(slopes)

        trace: list[float] = []

        def has_settled() -> bool:
            gain = trace[-1] - trace[-1 - _WINDOW] if len(trace) > _WINDOW else np.inf
            return bool(gain <= tol * self._weights.sum())

        def after_iteration(intermediate_result: OptimizeResult) -> None:
            trace.append(-float(intermediate_result.fun))
            report(len(trace))
            if has_settled():
                raise StopIteration

        options = {"maxiter": max_iter, "ftol": 0, "gtol": 1e-10}
        with threadpool_limits(1):  # Threads would change the order of BLAS's sums.
            result = minimize(
                loss,
                np.zeros(stops[-1]),
                jac=True,
                method="L-BFGS-B",
                callback=after_iteration,
                options=options,
            )
        converged = len(trace) < max_iter or has_settled()
        return Ascent(tables_at(result.x), tuple(trace) or (-float(result.fun),), converged)
