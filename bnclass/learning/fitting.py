"""Fit a network's tables: by counting where that is exact, else by EM; then discriminatively."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Floats
from bnclass.errors import BnclassError, ConvergenceWarning, warn
from bnclass.inference import DEFAULT_MEMORY_LIMIT, Solver
from bnclass.learning.conditional import Blend
from bnclass.learning.em import EM, Run
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.likelihood import Likelihood
from bnclass.learning.smoothing import pseudo_counts
from bnclass.learning.starts import default_restarts, starting_tables
from bnclass.learning.statistics import Memory, NodeStatistics
from bnclass.learning.training import TrainingSet, training_set
from bnclass.network import Network
from bnclass.options import Seed, generator, thread_count
from bnclass.progress import progress_bar

_TYPICAL_ITERATIONS = 40  # What planning effort is measured against.


@dataclass(frozen=True)
class Fit:
    """`trace` has the objective + sum(pseudo-count * log p) after each step of the best start."""

    network: Network
    trace: tuple[float, ...]
    converged: bool
    _memory: Memory = field(default_factory=dict, compare=False, repr=False)


def fit_network(
    network: Network,
    frame: pd.DataFrame,
    *,
    smoothing: float | str = 1.0,
    objective: float | str = "joint",
    restarts: int | None = None,
    max_iter: int = 200,
    tol: float = 1e-6,
    random_state: Seed = 0,
    sample_weight: Any = None,
    n_jobs: int | None = 1,
    memory_limit: float = DEFAULT_MEMORY_LIMIT,
    strict: bool = False,
    progress: bool = True,
) -> Fit:
    """Learn the states, bins and tables that `network` leaves open. No row is dropped for a gap.

    `smoothing` is a pseudo-count for every cell of every table, or "auto". `objective` is "joint",
    "conditional", or the conditional's share of a blend. EM runs from `restarts` starts (by
    default 5 with hidden nodes, but 1 if tables are given for them), each until three iterations
    gain at most `tol` for each row. A row's `sample_weight` counts as that many copies.
    """
    if not isinstance(network, Network):
        raise BnclassError(f"expected a Network, got {network!r}; read_network reads a file")
    options = FitOptions(
        smoothing=smoothing,
        objective=objective,
        restarts=restarts,
        max_iter=max_iter,
        tol=tol,
        random_state=random_state,
        n_jobs=n_jobs,
        memory_limit=memory_limit,
        strict=strict,
        progress=progress,
    )
    fit = fit_tables(training_set(network, frame, sample_weight, strict=strict), options)
    warn_if_unconverged([fit], options)
    return fit


def warn_if_unconverged(fits: list[Fit], options: FitOptions) -> None:
    if not all(fit.converged for fit in fits):
        problem = f"fitting did not converge in max_iter={options.max_iter} iterations"
        warn(f"{problem}; raise max_iter or tol", ConvergenceWarning)


def fit_tables(data: TrainingSet, options: FitOptions, memory: Memory | None = None) -> Fit:
    """`memory` stands for rows that were seen before."""
    if options.conditional_share and data.network.target not in data.observed:
        raise BnclassError("a conditional objective needs a network with a target, and its labels")
    fitter = _Fitter(data, options, memory or {})
    fit = (fitter.by_counting() if counts_suffice(data) else None) or fitter.by_em()
    return fitter.refined(fit) if options.conditional_share and fitter.free else fit


def fit_by_counting(data: TrainingSet, options: FitOptions, memory: Memory | None = None) -> Fit:
    """Each table from the rows that have its whole family. No fixed table may have zeros."""
    fit = _Fitter(data, options, memory or {}).by_counting()
    assert fit is not None
    return fit


def counts_suffice(data: TrainingSet) -> bool:
    """A gap in a childless node says nothing about any table, so it needs no EM."""
    parents = {parent for node in data.network for parent in node.parents}
    every_column = len(data.codes) + len(data.values) == len(data.network)
    return every_column and all(data.codes[parent].min() >= 0 for parent in parents)


class _Fitter:
    def __init__(self, data: TrainingSet, options: FitOptions, memory: Memory) -> None:
        self._data, self._options = data, options
        self._nodes = {n: NodeStatistics(data, n, memory.get(n)) for n in data.network.names}
        self.free = {name: own for name, own in self._nodes.items() if not own.node.fixed}
        self._pseudo = {n: pseudo_counts(own, options.smoothing) for n, own in self.free.items()}
        self._priors = {name: self._pseudo[name] + own.earlier for name, own in self.free.items()}

    @cached_property
    def _likelihood(self) -> Likelihood:
        limit, threads = self._options.memory_limit, thread_count(self._options.n_jobs)
        return Likelihood(self._data, self.free, self._priors, limit, threads)

    def by_counting(self) -> Fit | None:
        """None if a fixed table rules out some rows; EM knows how to leave those out."""
        tables, objective = {}, 0.0
        for name, own in self._nodes.items():
            mass = own.observed + self._priors.get(name, 0.0)
            if name in self.free:
                tables[name] = own.estimate(mass)
            objective += own.log_likelihood(mass, np.asarray(tables.get(name, own.node.table)))
        if objective == -np.inf:
            return None
        memory = self._memory({name: own.observed for name, own in self.free.items()})
        return Fit(self._network(tables), (objective,), True, memory)

    def by_em(self) -> Fit:
        run = self._best_run()
        network = self._network(self._likelihood.by_node(run.estimate.tables))
        if run.estimate.impossible.any():
            Solver(network, memory_limit=self._options.memory_limit).report_impossible(
                self._data.evidence,
                run.estimate.impossible,
                self._data.index,
                "fitting leaves out the rows that a fixed table makes impossible",
                strict=self._options.strict,
            )
        memory = self._memory(self._likelihood.by_node(run.estimate.statistics))
        return Fit(network, run.trace, run.converged, memory)

    def _best_run(self) -> Run:
        data, options = self._data, self._options
        n_starts = default_restarts(data) if options.restarts is None else max(options.restarts, 1)
        em = EM(self._likelihood, n_starts * (1 + min(options.max_iter, _TYPICAL_ITERATIONS)))
        starts = starting_tables(data, self.free, self._priors, generator(options.random_state))
        # A later start must win by more than the tolerance, or rounding could swap hidden states.
        margin = max(10 * options.tol, 1e-12) * data.weights.sum()
        best, done = None, 0
        with progress_bar("Fitting", n_starts * options.max_iter, show=options.progress) as report:

            def report_iteration(iteration: int) -> None:
                report(done + iteration)

            for start in map(self._likelihood.blocks, islice(starts, n_starts)):
                run = em.run(start, options.max_iter, options.tol, report_iteration)
                done += options.max_iter
                if best is None or run.trace[-1] > best.trace[-1] + margin:
                    best = run
        assert best is not None
        return best

    def refined(self, fit: Fit) -> Fit:
        """Move from a generative fit to the optimum of the conditional objective."""
        likelihood, options = self._likelihood, self._options
        start = likelihood.blocks({name: np.asarray(fit.network[name].table) for name in self.free})
        mass = likelihood.blocks(
            {name: fit._memory[name] + self._pseudo[name] for name in self.free}
        )
        blend = Blend(likelihood, options.conditional_share, min(options.max_iter, 100))
        with progress_bar("Fitting", options.max_iter, show=options.progress) as report:
            ascent = blend.ascend(start, mass, options.max_iter, options.tol, report)
        network = self._network(likelihood.by_node(ascent.tables))
        return replace(fit, network=network, trace=ascent.trace, converged=ascent.converged)

    def _memory(self, statistics: Mapping[str, Floats]) -> Memory:
        return {n: own.as_memory(statistics[n] + own.earlier) for n, own in self.free.items()}

    def _network(self, tables: Mapping[str, Floats]) -> Network:
        network = self._data.network
        return network.replace(
            *(network[name].replace(table=table, prior_weight=0) for name, table in tables.items())
        )
