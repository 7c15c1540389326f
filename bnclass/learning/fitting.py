"""Fit a network's tables: by counting where that is exact, and otherwise by EM."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from bnclass.arrays import Floats
from bnclass.errors import BnclassError, ConvergenceWarning, warn
from bnclass.inference import DEFAULT_MEMORY_LIMIT, Engine, Layout, Solver, Tables, Task
from bnclass.learning.counts import counts_over, normalised
from bnclass.learning.em import EM, Run
from bnclass.learning.smoothing import pseudo_counts
from bnclass.learning.starts import default_restarts, starting_tables
from bnclass.learning.training import TrainingSet, training_set
from bnclass.network import Network
from bnclass.options import Seed, generator, non_negative, thread_count, whole_number
from bnclass.progress import progress_bar

_TYPICAL_ITERATIONS = 40  # What planning effort is measured against.


@dataclass(frozen=True)
class FitOptions:
    """The options of `fit_network`, checked."""

    smoothing: float = 1.0
    restarts: int | None = None
    max_iter: int = 200
    tol: float = 1e-6
    random_state: Seed = 0
    n_jobs: int | None = 1
    memory_limit: float = DEFAULT_MEMORY_LIMIT
    strict: bool = False
    progress: bool = True

    def __post_init__(self) -> None:
        for name in ("smoothing", "tol", "memory_limit"):
            non_negative(name, getattr(self, name))
        whole_number("restarts", 0 if self.restarts is None else self.restarts, 0)
        whole_number("max_iter", self.max_iter, 1)
        thread_count(self.n_jobs)


@dataclass(frozen=True)
class Fit:
    """`trace` has log-likelihood + sum(pseudo-count * log p) after each step of the best start."""

    network: Network
    trace: tuple[float, ...]
    converged: bool


def fit_network(
    network: Network,
    frame: pd.DataFrame,
    *,
    smoothing: float = 1.0,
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

    `smoothing` is a pseudo-count for every cell of every table. EM runs from `restarts` starts
    (by default 5 with hidden nodes, but 1 if tables are given for them), each until three
    iterations gain at most `tol` for each row. A row's `sample_weight` counts as that many copies.
    """
    if not isinstance(network, Network):
        raise BnclassError(f"expected a Network, got {network!r}; read_network reads a file")
    options = FitOptions(
        smoothing, restarts, max_iter, tol, random_state, n_jobs, memory_limit, strict, progress
    )
    return fit_tables(training_set(network, frame, sample_weight, strict=strict), options)


def fit_tables(data: TrainingSet, options: FitOptions) -> Fit:
    pseudo = pseudo_counts(data, float(options.smoothing))
    fit = _by_counting(data, pseudo) if _counts_suffice(data) else None
    return fit or _by_em(data, pseudo, options)


def _counts_suffice(data: TrainingSet) -> bool:
    """A gap in a childless node says nothing about any table, so it needs no EM."""
    parents = {parent for node in data.network for parent in node.parents}
    return len(data.codes) == len(data.network) and all(data.codes[p].min() >= 0 for p in parents)


def _by_counting(data: TrainingSet, pseudo: Mapping[str, Floats]) -> Fit | None:
    """None if a fixed table rules out some rows; EM knows how to leave those out."""
    tables, objective = {}, 0.0
    for node in data.network:
        mass = counts_over(data, (*node.parents, node.name)) + pseudo.get(node.name, 0.0)
        if not node.fixed:
            tables[node.name] = normalised(mass)
        objective += xlogy(mass, tables.get(node.name, node.table)).sum()
    if objective == -np.inf:
        return None
    return Fit(_with_tables(data.network, tables), (float(objective),), converged=True)


def _by_em(data: TrainingSet, pseudo: Mapping[str, Floats], options: FitOptions) -> Fit:
    layout = Layout(data.network)
    run = _best_run(data, layout, pseudo, options)
    values = run.estimate.tables.values
    network = _with_tables(data.network, {name: layout.view(values, name) for name in pseudo})
    if run.estimate.impossible.any():
        Solver(network, memory_limit=options.memory_limit).report_impossible(
            data.evidence,
            run.estimate.impossible,
            data.index,
            "fitting leaves out the rows that a fixed table makes impossible",
            strict=options.strict,
        )
    if not run.converged:
        warn(
            f"EM did not converge in max_iter={options.max_iter} iterations; raise max_iter or tol",
            ConvergenceWarning,
        )
    return Fit(network, run.trace, run.converged)


def _best_run(
    data: TrainingSet, layout: Layout, pseudo: Mapping[str, Floats], options: FitOptions
) -> Run:
    n_starts = default_restarts(data) if options.restarts is None else max(options.restarts, 1)
    engine = Engine(layout, None, options.memory_limit, thread_count(options.n_jobs))
    passes = n_starts * (1 + min(options.max_iter, _TYPICAL_ITERATIONS))
    em = EM(engine.job(Task.COUNTS, (), data.evidence, passes), data.weights, pseudo)
    starts = islice(starting_tables(data, pseudo, generator(options.random_state)), n_starts)
    # A later start must win by more than the tolerance, or rounding could swap the hidden states.
    margin = max(10 * options.tol, 1e-12) * data.weights.sum()
    best, done = None, 0
    with progress_bar("Fitting", n_starts * options.max_iter, show=options.progress) as report:

        def report_iteration(iteration: int) -> None:
            report(done + iteration)

        for start in starts:
            tables = Tables(layout.pack(start, 1.0))
            run = em.run(tables, options.max_iter, options.tol, report_iteration)
            done += options.max_iter
            if best is None or run.trace[-1] > best.trace[-1] + margin:
                best = run
    assert best is not None
    return best


def _with_tables(network: Network, tables: Mapping[str, Floats]) -> Network:
    return network.replace(
        *(network[name].replace(table=table, prior_weight=0) for name, table in tables.items())
    )
