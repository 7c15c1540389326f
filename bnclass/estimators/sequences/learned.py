"""Learn the default model of sequences: row-wise models, a chain of the classes, and a pool."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bnclass.advice.fitting import warn_of_training_sample
from bnclass.advice.issuing import repeat_warnings
from bnclass.arrays import Flags, Floats, Ints, normalised_logs, sums_by
from bnclass.autobayes.effort import EFFORTS
from bnclass.autobayes.ensemble import Ensemble, fit_ensemble
from bnclass.data.cells import emptied
from bnclass.data.labels import read_labels
from bnclass.distributions.binned import are_codes
from bnclass.errors import Collected, DataError, collected_warnings
from bnclass.estimators.auto import AutoBayes
from bnclass.estimators.sequences.contexts import chosen_context, context_table, n_added_columns
from bnclass.estimators.sequences.held_out import HeldOut, is_clearly_lower, odds_factors
from bnclass.estimators.sequences.sample import (
    Sample,
    dealt_cases,
    distinct_sequences,
    filled_rows,
    labelling_of,
)
from bnclass.estimators.sequences.tables import LongTable
from bnclass.features.evidence import NO_EVIDENCE, EncodedRows
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.sequences.fitting import fit_dynamic_network
from bnclass.learning.training_data import TrainingData
from bnclass.model.model import Model, Training
from bnclass.model.sequences.class_chain import ClassChain
from bnclass.model.sequences.context import Context
from bnclass.model.sequences.layout import laid_out
from bnclass.model.sequences.learned import (
    ContextModel,
    LearnedDynamics,
    bounded,
    ratios_of,
    rows_with_data,
)
from bnclass.model.sequences.model import SequenceModel
from bnclass.model.sequences.timeline import Timeline
from bnclass.network.network import Network
from bnclass.network.node import Node, table_of
from bnclass.network.steps import previous_name
from bnclass.options import generator, one_of
from bnclass.schema.bins.discretisation import quantile_cuts
from bnclass.schema.bins.value_counts import count_values
from bnclass.schema.completion import Schema

_LONGEST_FITTED_GAP = 256  # Steps. A longer one says no more about the transitions.
_GUESSED_PERSISTENCE = 0.8  # Held-out rows then say how far to trust such a chain.
_N_BINS = 8


class _Member(AutoBayes):
    """AutoBayes on given folds. It keeps its answers for the rows that it held out."""

    cases: Ints
    ensemble: Ensemble

    def _ensemble(self, schema: Schema, *arguments: Any) -> Ensemble:
        # Cuts that follow the labels would fence in each slowly changing sequence, and so give
        # the held-out ones away.
        nodes = schema.network
        counts = count_values(nodes, schema.table, schema.binned, None)
        measured = ((nodes[name], x) for name, x in counts if not are_codes(nodes[name].states))
        nodes = nodes.replace(*(n.replace(cuts=quantile_cuts(x, _N_BINS, ())) for n, x in measured))
        on_folds = partial(fit_ensemble, cases=self.cases)
        self.ensemble = on_folds(replace(schema, network=nodes), *arguments)
        return self.ensemble


class _Evidence(NamedTuple):
    model: Model
    ratios: Floats  # (row, state), or NaN for a row that the model has learned from


class _Fit(NamedTuple):
    model: SequenceModel
    losses: Floats  # (row): its log loss with lookahead, or NaN unless it was held out with a label
    warnings: Collected


def fit_learned(
    table: LongTable, options: FitOptions, lookahead: bool, given: Mapping[str, Any]
) -> SequenceModel:
    """`given` are further options of AutoBayes."""
    sample = _sample(table, lookahead, given["effort"])
    fit_to = partial(
        _fit, table.timeline, options, generator(options.random_state), lookahead, given
    )
    fit = fit_to(sample)
    if sample.is_inherited.any():
        # A label at one end may be of the whole sequence, or of only that row.
        own = replace(sample, labels=emptied(sample.labels, sample.is_inherited))
        codes = read_labels(sample.labels).codes
        learnable = codes[~sample.is_inherited & filled_rows(sample.frame)]
        if np.isin(codes[codes >= 0], learnable).all():
            other = fit_to(own)
            fit = other if is_clearly_lower(other.losses, fit.losses) else fit
    repeat_warnings(fit.warnings)
    return fit.model


def _fit(
    timeline: Timeline,
    options: FitOptions,
    rng: np.random.Generator,
    lookahead: bool,
    given: Mapping[str, Any],
    sample: Sample,
) -> _Fit:
    codes = read_labels(sample.labels).codes
    is_used = (codes >= 0) & filled_rows(sample.frame)
    if not is_used.any():
        raise DataError(
            "no row has both a label and a feature; to model labels alone, give a network"
        )
    is_used |= (codes >= 0) & ~np.isin(codes, codes[is_used])  # A class may have only empty rows.
    cases = dealt_cases(codes[is_used], sample.order.sequence_of[is_used], rng)
    settings = {key: getattr(options, key) for key in ("n_jobs", "memory_limit", "progress")}
    settings |= {"random_state": int(rng.integers(2**31)), **given}
    with collected_warnings() as warnings:
        alone = _evidence(sample, is_used, cases, settings | {"strict": options.strict})
    model = alone.model
    states = np.append(model.state_of_class, -1)[model.truth_of(sample.labels)]  # (row)
    is_empty = ~rows_with_data(model.encoder, sample.frame)
    has_data = is_used | ~is_empty
    kept = sample.only(has_data)
    steps = sample.order.steps[has_data]

    def in_context(context: Context) -> tuple[ContextModel, HeldOut]:
        wide = replace(kept, frame=context_table(context, model, sample.frame, kept.order, steps))
        with collected_warnings():  # The rows alone have given all that concern the user.
            found = _evidence(wide, is_used[has_data], cases, settings)
        ratios = np.stack([alone.ratios[has_data], found.ratios])
        member = ContextModel(context, found.model.encoder, found.model.scorer)
        return member, HeldOut.of(ratios, states[has_data], kept, steps)

    context = chosen_context(model, sample.frame, kept.order, steps, states[has_data])
    one_sided, filtered = in_context(context)
    two_sided, smoothed = None, filtered
    if lookahead:
        two_sided, smoothed = in_context(replace(context, is_two_sided=True))
    with collected_warnings():
        chain = _chain(states, sample, len(model.classes), options)
    log_prior = normalised_logs(model.scorer.log_scores(NO_EVIDENCE, model.runtime), axis=1)[0]
    log_prior = np.log(chain.initial) if chain.is_static else log_prior
    filtering, _ = filtered.exponents(chain, log_prior, lookahead=False)
    smoothing, losses = smoothed.exponents(chain, log_prior, lookahead=True)
    dynamics = LearnedDynamics(
        one_sided, two_sided, chain, log_prior, filtering, smoothing, np.ones(len(log_prior))
    )
    dynamics = _with_empty_factors(dynamics, model, sample, np.where(is_empty, states, -1))
    parts = model.encoder, model.scorer, model.classes
    training = Training(private=model.training.private)
    whole = SequenceModel(*parts, training=training, timeline=timeline, dynamics=dynamics)
    by_row = np.full(len(states), np.nan)
    by_row[smoothed.order.rows] = losses
    return _Fit(whole, by_row, warnings)


def _with_empty_factors(
    dynamics: LearnedDynamics, model: Model, sample: Sample, states: Ints
) -> LearnedDynamics:
    """Tests are ordered for a reason, so rows with no data may have other classes than expected.

    `states` (row) are those of such rows, and else -1.
    """
    is_scored = states >= 0
    if dynamics.chain.is_static or not is_scored.any():
        return dynamics
    with collected_warnings():
        expected = dynamics.marginals(model, sample.frame, sample.order, False)[is_scored]
    factors = odds_factors(expected, states[is_scored], sample.order.sequence_of[is_scored])
    return replace(dynamics, empty_factors=factors)


def _sample(table: LongTable, lookahead: bool, effort: str) -> Sample:
    labelling = labelling_of(table)
    counts = labelling.counts
    if not counts.keys() - {0}:
        raise DataError("y has no labels: every one is missing (NaN)")
    n_columns = table.chunks.reduce(_n_columns, max)
    n_columns += n_added_columns(n_columns) * (1 + lookahead)
    max_rows = EFFORTS[one_of("effort", effort, tuple(EFFORTS))].max_rows(n_columns, len(counts))
    sample = distinct_sequences(table, labelling, max_rows)
    if counts.total() > max_rows:
        is_most = effort == "thorough"
        warn_of_training_sample(len(sample.frame), counts.total(), is_most_effort=is_most)
    return sample


def _n_columns(rows: Any) -> int:
    return rows.frame.shape[1]


def _evidence(
    sample: Sample, is_used: Flags, cases: Ints, settings: Mapping[str, Any]
) -> _Evidence:
    frame = sample.frame
    member = _Member(**settings)
    member.cases = cases
    model = member.fit(frame[is_used], sample.labels[is_used], sample.weights[is_used]).model_
    ratios = np.full((len(frame), len(model.classes)), np.nan)
    if not is_used.all():
        with collected_warnings():
            others = model.encoder.encode(frame[~is_used])
        ratios[~is_used] = ratios_of(model.scorer, others, model.runtime)
    if member.ensemble.held_out_ratios is not None:
        held_out = np.flatnonzero(is_used)[member.ensemble.held_out]
        ratios[held_out] = bounded(member.ensemble.held_out_ratios)
    return _Evidence(model, ratios)


def _chain(states: Ints, sample: Sample, n_states: int, options: FitOptions) -> ClassChain:
    order = sample.order
    is_known = states >= 0
    moves = np.diff(states[is_known])[np.diff(order.sequence_of[is_known]) == 0]
    if not moves.any():
        firsts = np.flatnonzero(is_known)[np.diff(order.sequence_of[is_known], prepend=-1) > 0]
        weights = sample.weights[firsts] / sample.weights[firsts].mean()
        counts = 1 + sums_by(states[firsts], weights, n_states)
        shares = counts / counts.sum()
        # Lone labels do not show that the class is static, and a few pairs among them hardly do.
        kept = 1.0 if 2 * len(moves) >= len(firsts) else _GUESSED_PERSISTENCE
        return ClassChain(shares, kept * np.eye(n_states) + (1 - kept) * shares)
    network = Network([Node("class", [previous_name("class")], states=n_states)], "class")
    weights = sample.weights / sample.weights.mean()
    rows = EncodedRows(len(states), {"class": states.astype(np.int16)}, row_weights=weights)
    order = replace(order, gaps=order.gaps.clip(max=_LONGEST_FITTED_GAP))
    index = sample.frame.index
    steps = laid_out(network, rows, order, index, np.inf, sees_later_rows=True).sequences
    data = TrainingData.of(network, replace(steps.rows, groups=np.cumsum(steps.is_first)))
    plain = FitOptions(tol=1e-5, progress=options.progress)
    node = fit_dynamic_network(data, plain, steps.rows.n_rows / rows.n_rows).network["class"]
    return ClassChain(np.array(node.initial), np.array(table_of(node)))
