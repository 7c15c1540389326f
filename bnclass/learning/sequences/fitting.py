"""Fit a dynamic network: by counting where that is exact, else by EM; then discriminatively.

The priors and the starting points are those of its unfolded form, as of any other network.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from bnclass.advice import fitting as advice
from bnclass.advice.sequences import warn_of_impossible_sequences
from bnclass.arrays import Floats
from bnclass.errors import BnclassError, DataError
from bnclass.features.evidence import EncodedRows
from bnclass.inference.sequences.rows import Sequences
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters.em import EM
from bnclass.learning.parameters.fitting import (
    Fit,
    by_counting,
    climbed_from,
    counts_suffice,
    fit_of_run,
    n_starts_for,
)
from bnclass.learning.parameters.initialisation import starting_tables
from bnclass.learning.parameters.statistics import NodeStatistics, node_statistics
from bnclass.learning.parameters.wild_cells import without_wild_cells
from bnclass.learning.sequences.hidden_states import advise_on_hidden_states, with_named_states
from bnclass.learning.sequences.likelihood import ConditionalObjective, SequenceLikelihood
from bnclass.learning.training_data import TrainingData
from bnclass.network.matching import MISSING
from bnclass.network.network import Network
from bnclass.network.steps import initial_name, previous_name
from bnclass.network.unfolding import folded, has_own_start, unfolded
from bnclass.options import generator

Free = Mapping[str, NodeStatistics]


def fit_dynamic_network(data: TrainingData, options: FitOptions, steps_for_a_row: float) -> Fit:
    """Each chunk holds whole `Sequences`. `steps_for_a_row` is above 1 if some steps are absent."""
    network = data.network
    if options.conditional_share and network.target not in data.summary.observed:
        raise BnclassError("a conditional objective needs a network with a target, and its labels")
    if not data.summary.observed:
        raise DataError("every cell of the network's columns is empty")
    data = _without_wild_cells(data, options)
    tables = unfolded(network)
    counted = TrainingData.of(tables, data.chunks.map(partial(_unfolded_rows, network)))
    stand_ins = {*network.lagged, *(node.name for node in network if node.static)}
    nodes = node_statistics(counted, options.smoothing, {})
    nodes = {name: each for name, each in nodes.items() if name not in stand_ins}
    free = {name: each for name, each in nodes.items() if not each.node.fixed}
    has_transitions = counted.summary.observed.issuperset(network.lagged)
    fit = by_counting(tables, nodes) if has_transitions and counts_suffice(data) else None
    if fit is None or fit.trace[-1] == -np.inf:
        free |= _as_if_unchanged_in_gaps(data, tables, free, options)
        # A stand-in's table must not pass for one that the user gave.
        bare = (node.replace(table=None, fixed=False) for node in tables if node.name in stand_ins)
        starts = counted.with_network(tables.replace(*bare))
        fit = _by_em(data, tables, starts, free, options, steps_for_a_row)
    if options.conditional_share and free:
        likelihood = SequenceLikelihood(network, tables, free, options)
        objective = ConditionalObjective(likelihood, data, options)
        fit = climbed_from(fit, objective, likelihood, data.with_network(tables), free, options)
    counts = {name: free[name].row_counts(stored) for name, stored in fit._statistics.items()}
    fit = with_named_states(network, replace(fit, _row_counts=counts), options)
    fitted = folded(network, fit.network)
    if not fit.converged:
        advice.warn_of_no_convergence(options.max_iter)
    advise_on_hidden_states(network, fitted, options)
    return replace(fit, network=fitted)


def _without_wild_cells(data: TrainingData, options: FitOptions) -> TrainingData:
    """A static value stands in every step, which would hide its rarity; and all steps need it."""
    changing = frozenset(name for name in data.summary.observed if not data.network[name].static)
    screened = replace(data, summary=replace(data.summary, observed=changing))
    screened = without_wild_cells(screened, options.smoothing, strict=options.strict)
    return data if screened.chunks is data.chunks else screened


def _unfolded_rows(network: Network, rows: EncodedRows) -> EncodedRows:
    """Add the columns of the nodes `previous(NAME)` and `initial(NAME)`."""
    sequences = Sequences.of_groups(rows)
    rows = sequences.with_previous(network.lagged.values(), MISSING)
    names = [node.name for node in network if has_own_start(network, node)]
    firsts = rows.masked(names, np.broadcast_to(sequences.is_first, (len(names), rows.n_rows)))
    unread = {node.name for node in network if node.static and not node.distribution.is_linear}

    def extended(key: str) -> dict[str, np.ndarray]:
        own = getattr(firsts, key)
        kept = {n: x for n, x in getattr(rows, key).items() if key == "codes" or n not in unread}
        return kept | {initial_name(name): own[name] for name in names if name in own}

    return replace(
        rows, codes=extended("codes"), values=extended("values"), censored=extended("censored")
    )


def _as_if_unchanged_in_gaps(
    data: TrainingData, tables: Network, free: Free, options: FitOptions
) -> dict[str, NodeStatistics]:
    """Return the transitions' priors and starts, as if each state lasted until the next.

    Neighbouring steps that are both known may be rare. From a start that forgets the state within
    a gap, EM would hardly move.
    """
    network = data.network
    gapped = (set(network.lagged.values()) & data.summary.observed) - data.summary.complete
    names = [n for n in gapped if n in free and network[n].table is None]
    names = [name for name in names if previous_name(name) in network[name].parents]
    if not names:
        return {}
    filled = data.chunks.map(partial(_carried_forward, names)).map(partial(_unfolded_rows, network))
    found = node_statistics(TrainingData.of(tables, filled), options.smoothing, {})
    return {name: found[name] for name in names}


def _carried_forward(names: list[str], rows: EncodedRows) -> EncodedRows:
    is_first = Sequences.of_groups(rows).is_first
    codes = dict(rows.codes)
    for name in names:
        sources = np.where(is_first | (codes[name] >= 0), np.arange(rows.n_rows), 0)
        codes[name] = codes[name][np.maximum.accumulate(sources)]
    return replace(rows, codes=codes)


def _by_em(
    data: TrainingData,
    tables: Network,
    counted: TrainingData,
    free: Free,
    options: FitOptions,
    steps_for_a_row: float,
) -> Fit:
    likelihood = SequenceLikelihood(data.network, tables, free, options)
    starts = starting_tables(counted, free, generator(options.random_state))
    starts = _sticky(starts, data, 1 - 0.5 / steps_for_a_row)
    em = EM(likelihood, data, options, n_starts_for(counted, options))
    run = em.best_run(map(likelihood.blocks, starts))
    warn_of_impossible_sequences(run.expected.n_impossible, strict=options.strict)
    return fit_of_run(run, likelihood, tables, free)


def _sticky(
    starts: Iterator[dict[str, Floats]], data: TrainingData, stay: float
) -> Iterator[dict[str, Floats]]:
    """Mix each unobserved chain's random table with one in which the state stays as it is."""
    identities = {}
    for node in data.network:
        is_open = node.table is None and node.name not in data.summary.observed
        if is_open and previous_name(node.name) in node.parents and not node.distribution.keys:
            shape = np.ones(len(node.parents) + 1, np.intp)
            shape[[node.parents.index(previous_name(node.name)), -1]] = node.width or 1
            identities[node.name] = np.eye(shape[-1]).reshape(shape)
    for start in starts:
        yield start | {n: stay * eye + (1 - stay) * start[n] for n, eye in identities.items()}
