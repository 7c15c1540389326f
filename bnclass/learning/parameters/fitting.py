"""Fit a network's tables: by counting where that is exact, else by EM; then discriminatively."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np

from bnclass.arrays import Flags, Floats
from bnclass.errors import BnclassError, ConvergenceWarning, warn
from bnclass.inference import Solver, Task
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters.discriminative import BlendedObjective
from bnclass.learning.parameters.em import EM, Run
from bnclass.learning.parameters.initialisation import default_restarts, starting_tables
from bnclass.learning.parameters.likelihood import Blocks, Expectation, Likelihood
from bnclass.learning.parameters.priors import pseudo_counts
from bnclass.learning.parameters.statistics import Memory, NodeStatistics
from bnclass.learning.training_data import TrainingSet
from bnclass.network import Network
from bnclass.options import generator, thread_count
from bnclass.progress import progress_bar

_TYPICAL_ITERATIONS = 40  # What planning effort is measured against.


@dataclass(frozen=True)
class Fit:
    """`trace` has the objective + sum(pseudo-count * log p) after each step of the best start."""

    network: Network
    trace: tuple[float, ...]
    converged: bool
    _memory: Memory = field(default_factory=dict, compare=False, repr=False)


def warn_if_unconverged(fits: list[Fit], options: FitOptions) -> None:
    if not all(fit.converged for fit in fits):
        problem = f"fitting did not converge in max_iter={options.max_iter} iterations"
        warn(f"{problem}; raise max_iter or tol", ConvergenceWarning)


def fit_tables(data: TrainingSet, options: FitOptions, memory: Memory | None = None) -> Fit:
    """`memory` stands for rows that were seen before."""
    if options.conditional_share and data.network.target not in data.observed:
        raise BnclassError("a conditional objective needs a network with a target, and its labels")
    fitter = _in_memory(data, options, memory or {})
    fit = (fitter.by_counting() if counts_suffice(data) else None) or fitter.by_em()
    return fitter.refined(fit) if options.conditional_share and fitter.free else fit


def fit_by_counting(data: TrainingSet, options: FitOptions, memory: Memory | None = None) -> Fit:
    """Each table from the rows that have its whole family. No fixed table may have zeros."""
    fit = _in_memory(data, options, memory or {}).by_counting()
    assert fit is not None
    return fit


def counts_suffice(data: TrainingSet) -> bool:
    """A gap in a childless node says nothing about any table, so it needs no EM."""
    parents = {parent for node in data.network for parent in node.parents}
    every_column = len(data.codes) + len(data.values) == len(data.network)
    return every_column and all(data.codes[parent].min() >= 0 for parent in parents)


def _in_memory(data: TrainingSet, options: FitOptions, memory: Memory) -> "Fitter":
    nodes = {name: NodeStatistics(data, name, memory.get(name)) for name in data.network.names}
    return Fitter(data, options, nodes, float(data.weights.sum()))


class Fitter:
    def __init__(
        self,
        data: TrainingSet,
        options: FitOptions,
        nodes: Mapping[str, NodeStatistics],
        total_weight: float,
    ) -> None:
        self.data, self.options, self._nodes, self._total_weight = (
            data,
            options,
            nodes,
            total_weight,
        )
        self.free = {name: own for name, own in self._nodes.items() if not own.node.fixed}
        self._pseudo = {n: pseudo_counts(own, options.smoothing) for n, own in self.free.items()}
        self._priors = {name: self._pseudo[name] + own.earlier for name, own in self.free.items()}

    @cached_property
    def likelihood(self) -> Likelihood:
        limit, threads = self.options.memory_limit, thread_count(self.options.n_jobs)
        return Likelihood(self.data, self.free, self._priors, limit, threads)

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
        network = self._network(self.likelihood.by_node(run.estimate.tables))
        if run.estimate.impossible.any():
            self.report_impossible(network, run.estimate.impossible)
        memory = self._memory(self.likelihood.by_node(run.estimate.statistics))
        return Fit(network, run.trace, run.converged, memory)

    def expectation(self, passes: int) -> Callable[[Blocks], Expectation]:
        """The E-step, planned for so many passes."""
        return partial(self.likelihood.expect, self.likelihood.job(Task.COUNTS, (), passes))

    def report_impossible(self, network: Network, impossible: Flags) -> None:
        Solver(network, memory_limit=self.options.memory_limit).report_impossible(
            self.data.evidence,
            impossible,
            self.data.index,
            "fitting leaves out the rows that a fixed table makes impossible",
            strict=self.options.strict,
        )

    def _best_run(self) -> Run:
        data, options = self.data, self.options
        n_starts = default_restarts(data) if options.restarts is None else max(options.restarts, 1)
        passes = n_starts * (1 + min(options.max_iter, _TYPICAL_ITERATIONS))
        em = EM(self.likelihood, self.expectation(passes), self._total_weight)
        starts = starting_tables(data, self.free, self._priors, generator(options.random_state))
        # A later start must win by more than the tolerance, or rounding could swap hidden states.
        margin = max(10 * options.tol, 1e-12) * self._total_weight
        best, done = None, 0
        with progress_bar("Fitting", n_starts * options.max_iter, show=options.progress) as report:

            def report_iteration(iteration: int) -> None:
                report(done + iteration)

            for start in map(self.likelihood.blocks, islice(starts, n_starts)):
                run = em.run(start, options.max_iter, options.tol, report_iteration)
                done += options.max_iter
                if best is None or run.trace[-1] > best.trace[-1] + margin:
                    best = run
        assert best is not None
        return best

    def refined(self, fit: Fit) -> Fit:
        """Move from a generative fit to the optimum of the conditional objective."""
        likelihood, options = self.likelihood, self.options
        start = likelihood.blocks({name: np.asarray(fit.network[name].table) for name in self.free})
        mass = likelihood.blocks(
            {name: fit._memory[name] + self._pseudo[name] for name in self.free}
        )
        blend = BlendedObjective(likelihood, options.conditional_share, min(options.max_iter, 100))
        with progress_bar("Fitting", options.max_iter, show=options.progress) as report:
            ascent = blend.ascend(start, mass, options.max_iter, options.tol, report)
        network = self._network(likelihood.by_node(ascent.tables))
        return replace(fit, network=network, trace=ascent.trace, converged=ascent.converged)

    def _memory(self, statistics: Mapping[str, Floats]) -> Memory:
        return {n: own.as_memory(statistics[n] + own.earlier) for n, own in self.free.items()}

    def _network(self, tables: Mapping[str, Floats]) -> Network:
        network = self.data.network
        return network.replace(
            *(network[name].replace(table=table, prior_weight=0) for name, table in tables.items())
        )
