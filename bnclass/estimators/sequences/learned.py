"""Learn the default model of sequences: two row-wise models, a chain of the classes, and a pool."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from bnclass.advice.fitting import warn_of_training_sample
from bnclass.arrays import Flags, Floats, Ints, normalised_logs, sums_by
from bnclass.autobayes.effort import EFFORTS
from bnclass.autobayes.ensemble import Ensemble, fit_ensemble
from bnclass.data.labels import read_labels
from bnclass.data.numbers import blanks
from bnclass.distributions.binned import are_codes
from bnclass.errors import DataError, collected_warnings
from bnclass.estimators.auto import AutoBayes
from bnclass.estimators.sequences.sample import (
    Sample,
    class_counts,
    dealt_cases,
    distinct_sequences,
)
from bnclass.estimators.sequences.tables import LongTable
from bnclass.features.encoder import Encoder
from bnclass.features.evidence import NO_EVIDENCE, EncodedRows
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.sequences.fitting import fit_dynamic_network
from bnclass.learning.training_data import TrainingData
from bnclass.model.model import Model, Training
from bnclass.model.sequences.class_chain import ClassChain
from bnclass.model.sequences.context import Context
from bnclass.model.sequences.layout import laid_out
from bnclass.model.sequences.learned import (
    LearnedDynamics,
    bounded,
    features_in,
    ratios_of,
    rows_with_data,
)
from bnclass.model.sequences.model import SequenceModel
from bnclass.model.sequences.terms import n_terms, terms_of
from bnclass.model.sequences.timeline import Order
from bnclass.network.network import Network
from bnclass.network.node import Node, table_of
from bnclass.network.steps import previous_name
from bnclass.options import generator, one_of
from bnclass.schema.bins.discretisation import quantile_cuts
from bnclass.schema.bins.value_counts import count_values
from bnclass.schema.completion import Schema

_MAX_CONTEXT_COLUMNS = 32
_ADDED_FOR_A_COLUMN = 5
_SHARING_SEQUENCES = 10  # A step's number is a feature as far as so many sequences reach.
_LONGEST_FITTED_GAP = 256  # Steps. A longer one says no more about the transitions.
_PULL = 2.0  # Toward the rows by themselves, so that a few sequences cannot make exponents wild.
_GUESSED_PERSISTENCE = 0.8  # Held-out rows then say how far to trust such a chain.
_MAX_EXPONENT = 8.0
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


def fit_learned(
    table: LongTable, options: FitOptions, lookahead: bool, given: Mapping[str, Any]
) -> SequenceModel:
    """`given` are further options of AutoBayes."""
    rng = generator(options.random_state)
    sample = _with_static_labels(_sample(table, lookahead, given["effort"]))
    codes = read_labels(sample.labels).codes
    is_filled = ~np.logical_and.reduce([blanks(x) for _, x in sample.frame.items()], initial=True)
    is_used = (codes >= 0) & is_filled
    if not is_used.any():
        raise DataError(
            "no row has both a label and a feature; to model labels alone, give a network"
        )
    cases = dealt_cases(codes[is_used], sample.order.sequence_of[is_used], rng)
    settings = {key: getattr(options, key) for key in ("n_jobs", "memory_limit", "progress")}
    settings |= {"random_state": int(rng.integers(2**31)), **given}
    alone = _evidence(sample.frame, sample, is_used, cases, settings | {"strict": options.strict})
    model = alone.model
    truth = model.truth_of(sample.labels)
    states = np.append(model.state_of_class, -1)[truth]  # (row)

    has_data = is_used | rows_with_data(model.encoder, sample.frame)
    kept = sample.order.only(has_data)
    steps = sample.order.steps[has_data]
    context = _context(model, sample.frame, kept, steps, lookahead)
    own = features_in(model.encoder, sample.frame)
    tables = context.tables(model.encoder, own, kept, steps, context.new_state())
    wide = pd.concat(tables, ignore_index=True)
    wide = wide.astype(dict.fromkeys(context.coded_columns(model.encoder), "category"))
    with_data = Sample(wide, sample.labels[has_data], sample.weights[has_data], kept)
    with collected_warnings():  # The rows alone have given all that concern the user.
        second = _evidence(wide, with_data, is_used[has_data], cases, settings)
        chain = _chain(states, sample, len(model.classes), options)

    ratios = np.stack([alone.ratios[has_data], second.ratios])
    log_prior = normalised_logs(model.scorer.log_scores(NO_EVIDENCE, model.runtime), axis=1)[0]
    log_prior = np.log(chain.initial) if chain.is_static else log_prior
    held_out = _HeldOut.of(ratios, states[has_data], with_data, steps)
    filtering = held_out.exponents(chain, log_prior, lookahead=False, has_context=not lookahead)
    smoothing = held_out.exponents(chain, log_prior, lookahead=True, has_context=True)
    member = second.model
    dynamics = LearnedDynamics(
        context, member.encoder, member.scorer, chain, log_prior, filtering, smoothing
    )
    parts = model.encoder, model.scorer, model.classes
    training = Training(private=model.training.private)
    return SequenceModel(*parts, training=training, timeline=table.timeline, dynamics=dynamics)


def _sample(table: LongTable, lookahead: bool, effort: str) -> Sample:
    counts = class_counts(table)
    if not counts.keys() - {0}:
        raise DataError("y has no labels: every one is missing (NaN)")
    n_columns = table.chunks.reduce(_n_columns, max)
    n_columns += min(n_columns, _MAX_CONTEXT_COLUMNS) * _ADDED_FOR_A_COLUMN * (1 + lookahead)
    max_rows = EFFORTS[one_of("effort", effort, tuple(EFFORTS))].max_rows(n_columns, len(counts))
    sample = distinct_sequences(table, counts, max_rows)
    if counts.total() > max_rows:
        is_most = effort == "thorough"
        warn_of_training_sample(len(sample.frame), counts.total(), is_most_effort=is_most)
    return sample


def _n_columns(rows: Any) -> int:
    return rows.frame.shape[1]


def _with_static_labels(sample: Sample) -> Sample:
    """If only first rows have labels, or only last ones, those are of their whole sequences."""
    labelled = np.flatnonzero(read_labels(sample.labels).codes >= 0)
    for ends in (sample.order.starts[:-1], sample.order.starts[1:] - 1):
        if np.isin(labelled, ends).all():
            return replace(sample, labels=sample.labels.iloc[ends[sample.order.sequence_of]])
    return sample


def _evidence(
    frame: pd.DataFrame, sample: Sample, is_used: Flags, cases: Ints, settings: Mapping[str, Any]
) -> _Evidence:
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


def _context(
    model: Model, frame: pd.DataFrame, order: Order, steps: Ints, is_two_sided: bool
) -> Context:
    encoder: Encoder = model.encoder
    with collected_warnings():
        rows = encoder.encode(frame).take(order.rows)
    is_later = order.gaps[1:] > 0

    def changes(name: str) -> bool:
        codes = rows.codes[name]
        return bool(
            (is_later & (codes[1:] != codes[:-1]) & (codes[1:] >= 0) & (codes[:-1] >= 0)).any()
        )

    names = [name for name in encoder.features if name in rows.codes and changes(name)]
    importance = getattr(model.scorer, "exponents").importance  # noqa: B009
    telling = sorted(names, key=lambda name: -importance.get(name, 0))[:_MAX_CONTEXT_COLUMNS]
    gaps = order.gaps[order.gaps > 0] if is_later.any() else np.ones(1)
    runs = np.sort(steps[order.starts[1:] - 1])
    longest_run = runs[-_SHARING_SEQUENCES] if len(runs) >= _SHARING_SEQUENCES else 0
    columns = tuple(name for name in names if name in telling)
    long_gap = float(np.quantile(gaps, 0.99, method="higher"))
    return Context(columns, float(np.median(gaps)), long_gap, float(longest_run), is_two_sided)


def _chain(states: Ints, sample: Sample, n_states: int, options: FitOptions) -> ClassChain:
    order = sample.order
    is_known = states >= 0
    moves = np.diff(states[is_known])[np.diff(order.sequence_of[is_known]) == 0]
    if not moves.any():
        firsts = np.flatnonzero(is_known)[np.diff(order.sequence_of[is_known], prepend=-1) > 0]
        weights = sample.weights[firsts] / sample.weights[firsts].mean()
        counts = 1 + sums_by(states[firsts], weights, n_states)
        shares = counts / counts.sum()
        # Without two labels in any sequence, nothing shows that the class is static.
        kept = 1.0 if len(moves) else _GUESSED_PERSISTENCE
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


class _HeldOut(NamedTuple):
    """The rows whose evidence is from models that did not learn from them."""

    ratios: Floats  # (member, place, state)
    states: Ints  # (place): the true one, or -1
    weights: Floats  # (place)
    order: Order
    leads: Ints  # (sequence)

    @classmethod
    def of(cls, ratios: Floats, states: Ints, sample: Sample, steps: Ints) -> "_HeldOut":
        is_held_out = ~np.isnan(ratios[0, :, 0] + ratios[1, :, 0])
        order = sample.order.only(is_held_out)
        leads = steps[is_held_out][order.starts[:-1]]
        rows = states[is_held_out], sample.weights[is_held_out]
        return cls(ratios[:, is_held_out], *rows, order, leads)

    def exponents(
        self, chain: ClassChain, log_prior: Floats, *, lookahead: bool, has_context: bool
    ) -> Floats:
        """Return those of least log loss. Each run of one class counts as one case."""
        start = np.eye(1, n_terms(chain, lookahead=lookahead))[0]
        is_scored = self.states >= 0
        if not is_scored.any():
            return start
        ratios = self.ratios * np.array([1, has_context])[:, np.newaxis, np.newaxis]
        terms = terms_of(chain, log_prior, ratios, self.order, self.leads, lookahead=lookahead)
        values = terms.values[:, is_scored]
        states = self.states[is_scored]
        sequences = self.order.sequence_of[is_scored]
        n_cases = 1 + np.count_nonzero(np.diff(states) | np.diff(sequences))
        weights = self.weights[is_scored]
        truth = np.eye(len(log_prior))[states]
        if chain.is_static:  # A few sequences may all be right by luck (Platt's correction).
            weights = weights / np.bincount(sequences)[sequences]
            truth += (1 / len(log_prior) - truth) / (n_cases + 2)
        weights = weights / weights.sum()
        pull = _PULL / n_cases

        def loss(exponents: Floats) -> tuple[float, Floats]:
            logs = normalised_logs(np.tensordot(exponents, values, 1) + log_prior, axis=1)
            away = exponents - start
            excess = (np.exp(logs) - truth) * weights[:, np.newaxis]
            value = pull * away @ away - weights @ (logs * truth).sum(axis=1)
            return value, np.tensordot(values, excess, 2) + 2 * pull * away

        return minimize(loss, start, jac=True, bounds=[(0, _MAX_EXPONENT)] * len(start)).x
