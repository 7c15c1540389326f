"""The dynamics of a `SequenceClassifier` that was given no network.

Two row-wise models read each row: alone, and with its `Context`. Their evidence makes `Terms`,
whose exponents were fitted to held-out sequences. A row with no data is left out of all that, so
that to the others it is just like an absent step. It gets what the chain of classes expects there.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, Floats, Ints, normalised_logs
from bnclass.data.columns import find_columns
from bnclass.data.left_out import table_of_records
from bnclass.data.numbers import blanks
from bnclass.errors import collected_warnings
from bnclass.features.encoder import Encoder
from bnclass.features.encoding import reads_marks
from bnclass.features.evidence import NO_EVIDENCE, Evidence
from bnclass.immutable import Immutable
from bnclass.model.decisions import most_probable
from bnclass.model.model import Model
from bnclass.model.runtime import Runtime
from bnclass.model.scorers.base import Scorer
from bnclass.model.sequences.class_chain import ClassChain
from bnclass.model.sequences.context import Context
from bnclass.model.sequences.model import Dynamics
from bnclass.model.sequences.terms import MAX_LOG_RATIO, n_terms, terms_of
from bnclass.model.sequences.timeline import Order


class _Memory(NamedTuple):
    step: int  # The last row's, from the sequence's start.
    age: int  # The steps since the last row with data, or since the start.
    marginal: Floats  # (state): at that time
    context: Floats
    terms: Floats | None  # None until a row has data.


@dataclass(frozen=True, eq=False)
class ContextModel(Immutable):
    """A row-wise model of a row with its context."""

    context: Context
    encoder: Encoder
    scorer: Scorer

    def ratios(
        self, model: Model, frame: pd.DataFrame, order: Order, steps: Ints, state: Floats
    ) -> Floats:
        """Return (place, state). `model` is that of a row by itself."""
        own = features_in(model.encoder, frame)
        tables = self.context.tables(model.encoder, own, order, steps, state)
        with collected_warnings():  # The rows alone have given all that concern the user.
            parts = [ratios_of(self.scorer, self.encoder.encode(x), model.runtime) for x in tables]
        return np.concatenate(parts)

    def check(self, model: Model) -> None:
        self.scorer.check({node.name: node for node in self.encoder.nodes}, len(model.classes))
        if not all(name in model.encoder.nodes for name in self.context.columns):
            raise ValueError("expected a node for each column of the context")


@dataclass(frozen=True, eq=False)
class LearnedDynamics(Dynamics):
    kind = "learned"

    one_sided: ContextModel  # Its context is the earlier rows.
    two_sided: ContextModel | None  # For smoothing, if it was fitted with lookahead.
    chain: ClassChain
    log_prior: Floats  # (state): where the terms start from
    filtering: Floats  # (term): its exponent
    smoothing: Floats  # (term): the same, with lookahead
    empty_factors: Floats  # (state): what its odds are multiplied by in a row with no data

    def marginals(self, model: Model, frame: pd.DataFrame, order: Order, lookahead: bool) -> Floats:
        found, has_data = self._marginals(model, frame, order, lookahead)
        found[~has_data] = self._if_empty(found[~has_data])
        return found

    def _marginals(
        self, model: Model, frame: pd.DataFrame, order: Order, lookahead: bool
    ) -> tuple[Floats, Flags]:
        """Take an empty row for an absent step. Also return (place): whether it has data."""
        alone = ratios_of(
            model.scorer, model.encoder.encode(frame, strict=model.runtime.strict), model.runtime
        )
        has_data = rows_with_data(model.encoder, frame)[order.rows]
        known = np.empty((0, len(self.log_prior)))
        if has_data.any():
            kept = order.only(has_data)
            steps = order.steps[has_data]
            ratios = np.zeros((2, len(steps), len(self.log_prior)))
            ratios[0] = alone[kept.rows]
            member = self.two_sided if lookahead and self.two_sided else self.one_sided
            ratios[1] = member.ratios(model, frame, kept, steps, member.context.new_state())
            leads = steps[kept.starts[:-1]]
            terms = terms_of(self.chain, self.log_prior, ratios, kept, leads, lookahead=lookahead)
            known = self._pooled(terms.values, lookahead)
        if has_data.all():
            return known, has_data
        return self.chain.with_empty_rows(known, order, has_data, lookahead), has_data

    def path(self, model: Model, frame: pd.DataFrame, order: Order) -> Ints:
        marginals = self.marginals(model, frame, order, True)
        if self.chain.is_static:
            return most_probable(marginals[order.starts[1:] - 1])[order.sequence_of]
        return self.chain.best_path(marginals, order)

    def forecast(self, model: Model, frame: pd.DataFrame, order: Order, n_steps: int) -> Floats:
        filtered, _ = self._marginals(model, frame, order, False)
        last = filtered[order.starts[1:] - 1]
        ahead = np.tile(np.arange(1, n_steps + 1), len(last))
        return self.chain.moved(np.repeat(last, n_steps, axis=0), ahead)

    def advance(
        self, model: Model, memory: _Memory | None, record: Mapping[Any, Any], gap: int
    ) -> tuple[Floats, _Memory]:
        memory = memory or _Memory(
            0, 0, self.chain.initial, self.one_sided.context.new_state(), None
        )
        memory = memory._replace(step=memory.step + gap, age=memory.age + gap)
        evidence = model.encoder.encode_record(record, strict=model.runtime.strict)
        frame = table_of_records([dict(record)])
        age = np.array([memory.age])
        if not rows_with_data(model.encoder, frame)[0]:
            return self._if_empty(self.chain.moved(memory.marginal[np.newaxis], age))[0], memory
        first = Order(np.arange(1), np.arange(2), np.zeros(1, np.int64))
        ratios = np.zeros((2, 1, len(self.log_prior)))
        ratios[0] = ratios_of(model.scorer, evidence, model.runtime)
        state = memory.context.copy()
        order = first if memory.terms is None else replace(first, gaps=age)
        ratios[1] = self.one_sided.ratios(model, frame, order, np.array([memory.step]), state)
        terms = terms_of(
            self.chain, self.log_prior, ratios, first, age, lookahead=False, memory=memory.terms
        )
        (marginal,) = self._pooled(terms.values, False)
        return marginal, _Memory(memory.step, 0, marginal, state, terms.memory)

    def check(self, model: Model) -> None:
        n_classes = len(model.classes)
        for member in self._members:
            member.check(model)
        if self.one_sided.context.is_two_sided:
            raise ValueError("expected a context of the earlier rows")
        chain = self.chain
        shapes = (chain.initial.shape, self.log_prior.shape, chain.transitions.shape[1:])
        if {*shapes, chain.transitions.shape[:1], self.empty_factors.shape} != {(n_classes,)}:
            raise ValueError("expected a chain over the model's classes")
        for exponents, lookahead in ((self.filtering, False), (self.smoothing, True)):
            if exponents.shape != (n_terms(chain, lookahead=lookahead),):
                raise ValueError("expected an exponent for each term")

    def n_parameters(self, model: Model) -> int:
        of_chain = len(self.log_prior) ** (1 if self.chain.is_static else 2) - 1
        of_members = sum(member.scorer.n_parameters for member in self._members)
        return model.scorer.n_parameters + of_members + of_chain + len(self.smoothing)

    @property
    def _members(self) -> list[ContextModel]:
        return [self.one_sided] if self.two_sided is None else [self.one_sided, self.two_sided]

    def _if_empty(self, expected: Floats) -> Floats:
        """The axes are (place, state)."""
        weighted = expected * self.empty_factors
        return weighted / weighted.sum(axis=1, keepdims=True)

    def _pooled(self, terms: Floats, lookahead: bool) -> Floats:
        logs = np.tensordot(self.smoothing if lookahead else self.filtering, terms, 1)
        return np.exp(normalised_logs(logs + self.log_prior, axis=1))


def ratios_of(scorer: Scorer, evidence: Evidence, runtime: Runtime) -> Floats:
    """Return (row, state): the log odds less the prior's."""
    logs = scorer.log_scores(evidence, runtime) - scorer.log_scores(NO_EVIDENCE, runtime)
    return bounded(logs)


def bounded(ratios: Floats) -> Floats:
    """No single row may decide a sequence, and one of probability zero tells nothing."""
    greatest = ratios.max(axis=1, keepdims=True)
    return np.maximum(ratios - np.where(greatest > -np.inf, greatest, 0), -MAX_LOG_RATIO)


def features_in(encoder: Encoder, frame: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that the encoder reads, under its names for them."""
    places = find_columns(frame.columns, [*encoder.features, *encoder.columns])
    places = {name: place for name, place in places.items() if name in encoder.features}
    return frame.iloc[:, list(places.values())].set_axis(list(places), axis=1)


def rows_with_data(encoder: Encoder, frame: pd.DataFrame) -> Flags:
    """Return (row): whether any feature's cell is filled in."""
    has_data = np.zeros(len(frame), np.bool_)
    for name, column in features_in(encoder, frame).items():
        is_number = name in encoder.nodes and reads_marks(encoder.nodes[name])
        has_data |= ~blanks(column, among_numbers=is_number)
        if has_data.all():
            break
    return has_data
