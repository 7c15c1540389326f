"""Discriminative fitting: L-BFGS on the conditional likelihood, or on a blend with the joint."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

from bnclass.arrays import Floats
from bnclass.features.evidence import EncodedRows
from bnclass.inference.compiler.question import Task
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters.free_tables import Blocks, Expectation, FreeTables
from bnclass.learning.parameters.likelihood import Likelihood
from bnclass.learning.training_data import TrainingData
from bnclass.progress import progress_bar

_WINDOW = 5  # Progress is judged over so many iterations.

Objective = Callable[[Blocks, EncodedRows], Expectation]  # Of some tables, on one chunk.


class BlendedObjective:
    """share * log P(class | features) + (1 - share) * log P(class, features).

    A row with no label has only the second part, summed over the classes.
    """

    def __init__(self, likelihood: Likelihood, data: TrainingData, options: FitOptions) -> None:
        self.likelihood = likelihood
        self.target = data.target
        self.share = options.conditional_share
        passes = min(options.max_iter, 100)
        self.forward = likelihood.plan(Task.JOINT, data, passes)
        self.backward = likelihood.plan(Task.FLOWS, data, passes)

    def __call__(self, tables: Blocks, rows: EncodedRows) -> Expectation:
        labels = rows.codes[self.target].astype(np.intp)
        every = np.arange(rows.n_rows)
        joint = self.likelihood.forward(self.forward, tables, rows).answers  # (row, class)
        marginal = logsumexp(joint, axis=1)
        labelled = labels >= 0
        of_label = np.where(labelled, joint[every, labels], marginal)
        possible = of_label > -np.inf  # Only a fixed table can rule a row out.
        weights = rows.weights * possible
        marginal = np.where(possible, marginal, 0.0)
        value = (weights * (np.where(possible, of_label, 0.0) - self.share * marginal)).sum()

        # The derivatives of that value by each log P(class, row), which start the backward pass.
        slopes = np.exp(np.where(possible[:, None], joint - marginal[:, None], 0.0))
        slopes *= (~labelled - self.share)[:, np.newaxis]
        slopes[every, labels] += labelled
        slopes *= weights[:, np.newaxis]
        statistics = self.likelihood.backward(self.backward, tables, rows, slopes)
        return Expectation(float(value), statistics[1])


def value_and_gradient(
    objective: Objective, likelihood: FreeTables, tables: Blocks, data: TrainingData
) -> tuple[float, Blocks]:
    """Add the log prior. The gradient is with respect to the distributions' coordinates."""
    sums = data.chunks.reduce(partial(objective, tables))
    totals = likelihood.with_priors(sums.statistics)
    gradient = tuple(d.gradient(*both) for d, *both in likelihood.each(totals, tables))
    return sums.value + likelihood.log_prior(tables), gradient


def fit_discriminatively(
    objective: Objective,
    likelihood: FreeTables,
    data: TrainingData,
    options: FitOptions,
    start: Blocks,
    totals: Blocks,
) -> tuple[Blocks, tuple[float, ...], bool]:
    """Climb from a generative fit, and return the tables, the trace and whether it converged.

    `totals` are that fit's statistics with their priors. They set the scale of each coordinate.
    """
    each = likelihood.each
    origins = tuple(d.to_coordinates(table) for d, table in each(start))
    scales = tuple(np.sqrt(d.curvature(sums + 0.1, t)) for d, sums, t in each(totals, start))
    stops = np.cumsum([origin.size for origin in origins])
    trace = list[float]()

    def tables_at(point: Floats) -> Blocks:
        steps = tuple(np.split(point, stops[:-1]))
        return tuple(
            distribution.from_coordinates(origin + step.reshape(origin.shape) / scale)
            for distribution, origin, step, scale in each(origins, steps, scales)
        )

    def loss(point: Floats) -> tuple[float, Floats]:
        value, gradient = value_and_gradient(objective, likelihood, tables_at(point), data)
        return -value, -np.concatenate(list(map(np.divide, gradient, scales)), axis=None)

    def has_settled() -> bool:
        gain = trace[-1] - trace[-1 - _WINDOW] if len(trace) > _WINDOW else np.inf
        return bool(gain <= options.tol * data.summary.weight)

    def after_iteration(intermediate_result: OptimizeResult) -> None:
        trace.append(-float(intermediate_result.fun))
        report(len(trace))
        if has_settled():
            raise StopIteration

    settings = {"maxiter": options.max_iter, "ftol": 0, "gtol": 1e-10}
    origin = np.zeros(stops[-1])
    lbfgs = partial(minimize, method="L-BFGS-B", jac=True, options=settings)
    # Threads would change the order of BLAS's sums.
    with threadpool_limits(1), progress_bar("Fitting", options.max_iter) as report:
        result = lbfgs(loss, origin, callback=after_iteration)
    converged = len(trace) < options.max_iter or has_settled()
    return tables_at(result.x), tuple(trace) or (-float(result.fun),), converged
