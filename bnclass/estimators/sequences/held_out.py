"""Calibrate the default model of sequences, on rows that its members did not learn from."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.stats import norm

from bnclass.arrays import Floats, Ints, normalised_logs, sums_by
from bnclass.estimators.sequences.sample import Sample
from bnclass.model.sequences.class_chain import ClassChain
from bnclass.model.sequences.terms import n_terms, terms_of
from bnclass.model.sequences.timeline import Order

_PULL = 2.0  # Toward the rows by themselves, so that a few sequences cannot make exponents wild.
_MAX_EXPONENT = 8.0
_CLEAR = 2.0  # Standard errors.
_LEAST_GAIN = 0.05  # Nats. Two models that are both nearly certain differ steadily, but by less.
_SIGNIFICANCE = 0.001
_N_SCALINGS = 50


class HeldOut(NamedTuple):
    """The rows whose evidence is from models that did not learn from them."""

    ratios: Floats  # (member, place, state)
    states: Ints  # (place): the true one, or -1
    weights: Floats  # (place)
    order: Order
    leads: Ints  # (sequence)

    @classmethod
    def of(cls, ratios: Floats, states: Ints, sample: Sample, steps: Ints) -> "HeldOut":
        is_held_out = ~np.isnan(ratios[0, :, 0] + ratios[1, :, 0])
        order = sample.order.only(is_held_out)
        leads = steps[is_held_out][order.starts[:-1]]
        rows = states[is_held_out], sample.weights[is_held_out]
        return cls(ratios[:, is_held_out], *rows, order, leads)

    def exponents(
        self, chain: ClassChain, log_prior: Floats, *, lookahead: bool
    ) -> tuple[Floats, Floats]:
        """Return those of least log loss, and each place's loss, which is NaN if it has no label.

        Each run of one class counts as one case.
        """
        start = np.eye(1, n_terms(chain, lookahead=lookahead))[0]
        is_scored = self.states >= 0
        losses = np.full(len(is_scored), np.nan)
        if not is_scored.any():
            return start, losses
        terms = terms_of(chain, log_prior, self.ratios, self.order, self.leads, lookahead=lookahead)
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

        def logs_at(exponents: Floats) -> Floats:
            return normalised_logs(np.tensordot(exponents, values, 1) + log_prior, axis=1)

        def loss(exponents: Floats) -> tuple[float, Floats]:
            logs = logs_at(exponents)
            away = exponents - start
            excess = (np.exp(logs) - truth) * weights[:, np.newaxis]
            value = pull * away @ away - weights @ (logs * truth).sum(axis=1)
            return value, np.tensordot(values, excess, 2) + 2 * pull * away

        best = minimize(loss, start, jac=True, bounds=[(0, _MAX_EXPONENT)] * len(start)).x
        losses[is_scored] = -logs_at(best)[np.arange(len(states)), states]
        return best, losses


def is_clearly_lower(losses: Floats, others: Floats) -> bool:
    """Compare the rows that have both. Nearly all of those must be of different sequences."""
    gains = (others - losses)[~np.isnan(others - losses)]
    if len(gains) < 2:
        return False
    return gains.mean() - _CLEAR * gains.std(ddof=1) / np.sqrt(len(gains)) > _LEAST_GAIN


def odds_factors(expected: Floats, states: Ints, sequences: Ints) -> Floats:
    """Return (state): what makes the `expected` shares (row, state) add up to the true counts.

    They are all 1 if chance explains the difference. The rows of a sequence may err together.
    """
    n_states = expected.shape[1]
    errors = np.eye(n_states)[states] - expected
    cases = sequences if sequences.min() < sequences.max() else np.arange(len(states))
    spreads = np.sqrt([np.square(sums_by(cases, each)).sum() for each in errors.T])
    factors = np.ones(n_states)
    if (np.abs(errors.sum(axis=0)) <= norm.isf(_SIGNIFICANCE / n_states / 2) * spreads).all():
        return factors
    counts = np.bincount(states, minlength=n_states) + 0.5
    for _ in range(_N_SCALINGS):
        scaled = expected * factors
        factors *= counts / ((scaled / scaled.sum(axis=1, keepdims=True)).sum(axis=0) + 0.5)
    return factors / factors.max()
