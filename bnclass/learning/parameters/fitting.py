"""Fit a network's tables: by counting where that is exact, else by EM; then discriminatively."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from bnclass.advice import fitting as advice
from bnclass.arrays import Floats
from bnclass.display import Displayed
from bnclass.errors import BnclassError, collected_warnings
from bnclass.features.evidence import EncodedRows
from bnclass.inference.solver import Solver
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters.discriminative import (
    BlendedObjective,
    Objective,
    fit_discriminatively,
)
from bnclass.learning.parameters.em import EM, Iterate
from bnclass.learning.parameters.empty_parents import EmptyParents
from bnclass.learning.parameters.free_tables import FreeTables
from bnclass.learning.parameters.hidden_states import (
    Relabelling,
    advise_on_anchors,
    relabellings,
    rescaling,
)
from bnclass.learning.parameters.initialisation import default_restarts, starting_tables
from bnclass.learning.parameters.likelihood import Likelihood
from bnclass.learning.parameters.standard_errors import standard_errors
from bnclass.learning.parameters.statistics import (
    NodeStatistics,
    StoredStatistics,
    needs_expected_counts,
    node_statistics,
)
from bnclass.learning.parameters.wild_cells import without_wild_cells
from bnclass.learning.training_data import TrainingData
from bnclass.network.anchors import claims_of
from bnclass.network.families import fixes_labels, regression_nodes, with_ancestors, with_children
from bnclass.network.network import Network
from bnclass.network.node import Node, has_zeros, table_of
from bnclass.options import generator

_MAX_PILOT_FITS = 8
_PILOT_ITERATIONS = 3
_SETTLED = 0.01


@dataclass(frozen=True)
class Fit(Displayed):
    """The result of `fit_network`.

    Attributes
    ----------
    network : Network
        The network with all its states, cuts and tables.
    trace : tuple of float
        The objective after each iteration of the best start: the log-likelihood in nats, plus
        the sum of each pseudo-count times the logarithm of its probability. Counting has one step.
    converged : bool
        False if the fit stopped at `max_iter` while it was still improving.
    """

    network: Network
    trace: tuple[float, ...]
    converged: bool
    _statistics: StoredStatistics = field(default_factory=dict, compare=False, repr=False)
    _row_counts: Mapping[str, Floats] = field(default_factory=dict, compare=False, repr=False)
    _standard_errors: Mapping[str, Floats] = field(default_factory=dict, compare=False, repr=False)


def advise_on_rows(data: TrainingData) -> None:
    advice.warn_of_empty_parents(EmptyParents.of(data, {}).names)
    advice.warn_of_protective_causes(data.cause_counts())


def advise_on_fits(
    fits: list[Fit], declared: Network, data: TrainingData, options: FitOptions
) -> None:
    if not all(fit.converged for fit in fits):
        advice.warn_of_no_convergence(options.max_iter)
    n_rows = max(data.summary.n_rows, data.summary.weight)
    counts = [(fit.network, fit._statistics) for fit in fits]
    advice.warn_if_oversmoothed(counts, options.smoothing, n_rows)
    for node in declared:
        advice.warn_if_unanchored(declared, node)
    for fit in fits:
        advise_on_anchors(fit.network, options)


def fit_parameters(
    data: TrainingData, options: FitOptions, earlier: StoredStatistics | None = None
) -> Fit:
    """Fit the tables that are not fixed. `earlier` stands for rows that were seen before."""
    if options.conditional_share and data.network.target not in data.summary.observed:
        raise BnclassError("a conditional objective needs a network with a target, and its labels")
    data = without_wild_cells(data, options.smoothing)
    earlier = earlier or {}
    declared = data.network
    fit = _fit_any_labels(data, options, earlier)
    may_have_moved = (options.restarts or 1) > 1 or data.draw is not None
    for change in list(relabellings(declared, fit.network, options, may_have_moved=may_have_moved)):
        if _is_symmetry(change, declared):
            fit = relabelled(fit, change)
        elif declared[change.name].anchor:
            tables = change.tables(fit.network)
            # The new labels change the likelihood, so they can only be a start.
            free = (node for node in declared if not is_pinned(node))
            start = {n.name: tables.get(n.name, table_of(fit.network[n.name])) for n in free}
            again = data.with_network(with_tables(declared, start))
            fit = _fit_any_labels(again, replace(options, restarts=1), earlier)
    for node in map(declared.__getitem__, declared.order):
        if node.hidden and not node.is_discrete and (node.table is None or may_have_moved):
            counts = fit._row_counts.get(node.name, np.zeros(1))
            if scaling := rescaling(declared, fit.network[node.name], counts):
                fit = relabelled(fit, scaling)
    return fit


def relabelled(fit: Fit, change: Relabelling) -> Fit:
    return replace(
        fit,
        network=with_tables(fit.network, change.tables(fit.network)),
        _statistics=change.statistics(fit.network, fit._statistics),
        _row_counts=change.row_counts(fit.network, fit._row_counts),
    )


def is_pinned(node: Node) -> bool:
    """Tell whether the node's given table is more than a starting point."""
    return bool(node.fixed or node.prior_weight or has_zeros(node))


def _is_symmetry(change: Relabelling, declared: Network) -> bool:
    """Tell whether new labels keep the likelihood and the prior, as a fixed table may not."""
    nodes = with_children(declared, change.name)
    pinned = filter(is_pinned, nodes)
    return not any(map(fixes_labels, nodes)) and all(
        np.array_equal(change.table(declared, node), table_of(node)) for node in pinned
    )


def _fit_any_labels(data: TrainingData, options: FitOptions, earlier: StoredStatistics) -> Fit:
    """Fit the tables, and leave the hidden states in whatever order EM finds them."""
    empty = EmptyParents.of(data, earlier)
    if not (empty.names or empty.arrived):
        return _fit_all(data, options, earlier)
    network, earlier = empty.without_arcs(earlier)
    fit = _fit_all(data.with_network(network), options, earlier)
    network, stored = empty.with_arcs(fit.network, fit._statistics)
    lacking = {node.name for node in network if not empty.names.isdisjoint(node.parents)}
    lacking.intersection_update(regression_nodes(network))  # Their tables have more rows now.
    counts = {name: x for name, x in fit._row_counts.items() if name not in lacking}
    errors = {name: x for name, x in fit._standard_errors.items() if name not in lacking}
    return Fit(network, fit.trace, fit.converged, stored, counts, errors)


def _fit_all(data: TrainingData, options: FitOptions, earlier: StoredStatistics) -> Fit:
    """Choose the priors, and fit the tables.

    Complete rows may be few, or unlike the others, and a hidden node has none. Then EM's expected
    counts choose the priors, in turns with brief runs of EM, until they settle.
    """
    nodes = node_statistics(data, options.smoothing, earlier)
    names = [node.name for node in data.network if needs_expected_counts(data, node)]
    if names and isinstance(options.smoothing, str):
        joint = replace(options, objective="joint")
        brief = replace(joint, restarts=1, max_iter=_PILOT_ITERATIONS)
        with collected_warnings():  # The last fit gives them.
            pilot = _fit_nodes(data, nodes, joint if any(n.hidden for n in data.network) else brief)
            for _ in range(_MAX_PILOT_FITS):
                expected = {name: pilot._statistics[name] for name in names}
                again = node_statistics(data, options.smoothing, earlier, expected)
                nodes |= {name: again[name] for name in names}
                pilot = _fit_nodes(data.with_network(pilot.network), nodes, brief)
                if all(_has_settled(expected[name], pilot._statistics[name]) for name in names):
                    break
        # The priors now suit the pilot's labels for the hidden states, so go on from its tables.
        data = data.with_network(pilot.network)
        options = replace(options, restarts=1)
    fit = _fit_nodes(data, nodes, options)
    counts = {name: nodes[name].row_counts(stored) for name, stored in fit._statistics.items()}
    errors = standard_errors(data, fit.network, nodes, options)
    return replace(fit, _row_counts=counts, _standard_errors=errors)


def _has_settled(before: Floats, after: Floats) -> bool:
    """Tell whether few of each state's expected rows moved. The axes are (*parents, state)."""
    parents = tuple(range(before.ndim - 1))
    moved = np.abs(after - before).sum(parents)
    return bool((moved <= _SETTLED * (np.abs(after).sum(parents) + 1)).all())


def _fit_nodes(data: TrainingData, nodes: Mapping[str, NodeStatistics], options: FitOptions) -> Fit:
    informed = _informed(data)
    if len(informed) == len(nodes):
        return _fit_informed(data, nodes, options)
    # No row bears on a barren node, so it has its prior. EM would leave it near its random start.
    barren = by_counting(data.network, {n: nodes[n] for n in nodes if n not in informed})
    if not informed:
        return barren
    target = data.network.target if data.network.target in informed else None
    part = data.with_network(Network(map(data.network.__getitem__, informed), target))
    fit = _fit_informed(part, {name: nodes[name] for name in informed}, options)
    trace = tuple(objective + barren.trace[0] for objective in fit.trace)
    statistics = {**fit._statistics, **barren._statistics}
    return Fit(barren.network.replace(*fit.network), trace, fit.converged, statistics)


def _informed(data: TrainingData) -> list[str]:
    """Name the nodes that are observed, in an anchor, or hidden with a table; and ancestors."""
    network = data.network
    known = {n.name for n in network if n.hidden and n.table is not None} | data.summary.observed
    known |= {claim.node for node in network if node.anchor for claim in claims_of(node)}
    found = with_ancestors(network, known.intersection(network.names))
    return [name for name in network.names if name in found]


def _fit_informed(
    data: TrainingData, nodes: Mapping[str, NodeStatistics], options: FitOptions
) -> Fit:
    free = {name: each for name, each in nodes.items() if not each.node.fixed}
    fit = by_counting(data.network, nodes) if counts_suffice(data) else None
    # If a fixed table rules out some rows, counting cannot leave them out, but EM can.
    if fit is None or fit.trace[-1] == -np.inf:
        fit = _by_em(data, free, options)
    if not (options.conditional_share and free):
        return fit
    likelihood = Likelihood(data, free, options, (data.target,))
    objective = BlendedObjective(likelihood, data, options)
    return climbed_from(fit, objective, likelihood, data, free, options)


def climbed_from(
    fit: Fit,
    objective: Objective,
    likelihood: FreeTables,
    data: TrainingData,
    free: Mapping[str, NodeStatistics],
    options: FitOptions,
) -> Fit:
    """Go on from a generative fit, to the best tables for a conditional objective."""
    start = likelihood.blocks({n: _opened(free[n], table_of(fit.network[n])) for n in free})
    counted = {n: free[n].distribution.from_stored(fit._statistics[n]) for n in free}
    totals = likelihood.blocks({n: counted[n] + free[n].pseudo_counts for n in free})
    tables, trace, converged = fit_discriminatively(
        objective, likelihood, data, options, start, totals
    )
    network = with_tables(data.network, likelihood.by_node(tables))
    return Fit(network, trace, converged, fit._statistics)


def _opened(node: NodeStatistics, table: Floats) -> Floats:
    """Return a nearby table with only the declared zeros, since no optimiser leaves a zero."""
    opened = node.distribution.without_zeros(table)
    return opened if node.ruled_out is None else np.where(node.ruled_out, table, opened)


def fit_by_counting(data: TrainingData, smoothing: float | str) -> Network:
    """Count each table from the rows that have its whole family, which is quick but inexact."""
    data = without_wild_cells(data, smoothing)
    return by_counting(data.network, node_statistics(data, smoothing, {})).network


def counts_suffice(data: TrainingData) -> bool:
    """A missing value of a childless node says nothing about any table, so it needs no EM."""
    if data.summary.censored or not all(node.distribution.is_countable for node in data.network):
        return False
    network = data.network
    parents = {network.lagged.get(parent, parent) for node in network for parent in node.parents}
    return parents <= data.summary.complete and set(network.names) <= set(data.summary.columns)


def by_counting(network: Network, nodes: Mapping[str, NodeStatistics]) -> Fit:
    tables = {}
    stored = {}
    objective = 0.0
    for name, each in nodes.items():
        totals = each.observed + each.prior
        if not each.node.fixed:
            tables[name] = each.counted_table()
            stored[name] = each.stored(each.observed)
        table = tables[name] if name in tables else table_of(each.node)
        objective += each.distribution.log_likelihood(totals, table)
    return Fit(with_tables(network, tables), (objective,), True, stored)


def _by_em(data: TrainingData, free: Mapping[str, NodeStatistics], options: FitOptions) -> Fit:
    likelihood = Likelihood(data, free, options)
    starts = starting_tables(data, free, generator(options.random_state))
    em = EM(likelihood, data, options, n_starts_for(data, options))
    run = em.best_run(map(likelihood.blocks, starts))
    fit = fit_of_run(run, likelihood, data.network, free)
    if run.expected.n_impossible:
        data.chunks.reduce(partial(_report_impossible, options.solver(fit.network), options.strict))
    return fit


def n_starts_for(data: TrainingData, options: FitOptions) -> int:
    return default_restarts(data) if options.restarts is None else max(options.restarts, 1)


def fit_of_run(
    run: Iterate, likelihood: FreeTables, network: Network, free: Mapping[str, NodeStatistics]
) -> Fit:
    expected = likelihood.by_node(run.expected.statistics)
    stored = {name: free[name].stored(expected[name]) for name in free}
    fitted = with_tables(network, likelihood.by_node(run.tables))
    return Fit(fitted, run.trace, run.converged, stored)


def _report_impossible(solver: Solver, strict: bool, rows: EncodedRows) -> int:
    impossible = solver.log_joint(rows)[:, 0] == -np.inf
    solver.report_impossible(rows, impossible, rows.index, strict=strict, in_fit=True)
    return int(impossible.sum())


def with_tables(network: Network, tables: Mapping[str, Floats]) -> Network:
    return network.replace(*(network[n].replace(table=tables[n], prior_weight=0) for n in tables))
