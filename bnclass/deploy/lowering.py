"""From a model to its program. A scorer's formula is written here once, for all the exports."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bnclass.arrays import Ints
from bnclass.deploy.elimination import lower_network
from bnclass.deploy.inputs import inputs_of, readings_of
from bnclass.deploy.limits import check_size
from bnclass.deploy.program import (
    Constant,
    Decision,
    Difference,
    Elementwise,
    Function,
    GapLimit,
    Interpolation,
    MissingWeight,
    Normalisation,
    Operation,
    PairPlace,
    Program,
    Recoded,
    SlotLookup,
    TreeSum,
    WeightedTotal,
)
from bnclass.distributions.categorical import MAX_STATES
from bnclass.errors import BnclassError
from bnclass.features.evidence import NO_EVIDENCE
from bnclass.model.decisions import DecisionRule, cutoff, handicaps, regrets
from bnclass.model.model import Model
from bnclass.model.runtime import Runtime
from bnclass.model.scorers.base import Scorer
from bnclass.model.scorers.derived_columns import MAX_RANK, DerivedColumns
from bnclass.model.scorers.forest import Forest
from bnclass.model.scorers.network import NetworkScorer
from bnclass.model.scorers.pool import Pool
from bnclass.model.scorers.pooling import MAX_NATS_AGAINST, Exponents
from bnclass.model.scorers.recalibrated import Recalibrated
from bnclass.model.scorers.recoding import Recoding, score_name
from bnclass.model.scorers.weighted_sum import WeightedSum
from bnclass.network.matching import MISSING
from bnclass.network.missingness import indicator_codes, indicators
from bnclass.network.network import Network
from bnclass.values import as_text


def lower(model: Model, *, asks_all: bool = False) -> Program:
    """With `asks_all`, a backward pass through a network gives each node's posterior."""
    encoder = model.encoder
    if encoder.n_counted_words:
        problem = "this model was fitted to a matrix of counts, so it does not know its words"
        raise BnclassError(f"{problem}; fit it to the texts, with text=")
    builder = _Builder(len(encoder.nodes.features), asks_all)
    slots = builder.read(encoder.nodes)
    result = _lower(model.scorer, builder, slots)
    most = encoder.max_gaps
    actions = model.rule.actions or ()
    program = Program(
        target=model.target,
        classes=tuple(map(as_text, model.classes.tolist())),
        state_of_class=model.state_of_class,
        log_prior=model.log_prior[np.argsort(model.state_of_class)],
        inputs=tuple(inputs_of(encoder)),
        other_names=tuple(sorted({*encoder.nodes.names, *encoder.columns} - set(encoder.features))),
        readings=tuple(readings_of(encoder)),
        gap_limit=None if most is None else GapLimit(slots.of(encoder.gap_nodes), most),
        recodings=tuple(builder.recodings),
        scores=tuple(builder.scores),
        operations=tuple(builder.operations[: result + 1]),
        networks=tuple(builder.place_of_network[id(network)] for network in model.networks),
        weights=model.weights,
        joint=result if builder.joint is None else builder.joint,
        decision=_decision(DecisionRule() if actions else model.rule, len(model.classes)),
        actions=actions,
        action=_decision(model.rule, len(actions)) if actions else None,
        rule=rule_of(model),
    )
    check_size(program)
    return program


def rule_of(model: Model) -> dict[str, Any]:
    """Return the arguments of `with_rule` for the model's rule, and any `actions`, as text."""
    rule = model.rule.options(np.array(list(map(as_text, model.classes.tolist())), object))
    return rule | ({"actions": model.rule.actions} if model.rule.actions else {})


def _decision(rule: DecisionRule, n_decisions: int) -> Decision:
    handicap = handicaps(n_decisions)
    gains = 1 - handicap if rule.costs is None else -regrets(rule.costs) * (1 + handicap)
    if rule.threshold is None:
        return Decision(gains)
    return Decision(gains, rule.positive, cutoff(rule.threshold))


class _Slots(NamedTuple):
    """Where the evidence is: the slot of each node's code, and of its value."""

    codes: Mapping[str, int]
    values: Mapping[str, int]

    def of(self, names: Iterable[str]) -> Ints:
        return np.array([self.codes[name] for name in names], np.intp)


class _Builder:
    """Collects a program's parts. Adding one returns its slot or its position."""

    def __init__(self, n_readings: int, asks_all: bool) -> None:
        self.asks_all = asks_all
        self._n_readings = n_readings
        self.recodings: list[Recoded] = []
        self.scores: list[SlotLookup] = []
        self.operations: list[Operation] = []
        self.place_of_network: dict[int, int] = {}  # By the network's id.
        self.joint: int | None = None  # As in `Program`, if it is not the last operation.

    def read(self, nodes: Network) -> _Slots:
        """Return the slots of the readings, and of the indicators of their absence."""
        values = {name: slot for slot, name in enumerate(nodes.features)}
        codes = dict(values)
        for name, indicator in indicators(nodes).items():
            if name != nodes.target:
                present, absent = indicator_codes(nodes, indicator)
                n_codes = len(nodes.states(name)) if nodes[name].is_discrete else 1
                table = np.append([present, absent], np.full(n_codes, present))
                codes[indicator] = self._recode(SlotLookup(codes[name], table, is_absence=True))
        return _Slots(codes, values)

    def recoded(self, slots: _Slots, recoding: Recoding) -> _Slots:
        if not recoding.scores:
            return slots._replace(codes={**slots.codes, **self.looked_up(slots, recoding.bins)})
        values = {}
        for name, scores in recoding.scores.items():
            values[score_name(name)] = self._n_readings + len(self.scores)
            self.scores.append(SlotLookup(slots.codes[name], np.append([np.nan] * 2, scores)))
        return _Slots({}, values)

    def looked_up(self, slots: _Slots, tables: Mapping[str, Ints]) -> dict[str, int]:
        return {
            name: self._recode(SlotLookup(slots.codes[name], np.append([MISSING] * 2, table)))
            for name, table in tables.items()
        }

    def derived(self, slots: _Slots, columns: DerivedColumns) -> list[int]:
        """Return the slot of each of a forest's derived columns."""
        ranks = self.looked_up(slots, {n: x + MAX_RANK for n, x in columns.ranks.items()})
        found = []
        for contrast in columns.contrasts:
            first, second = map(ranks.__getitem__, contrast.names)
            found.append(self._recode(Difference((first, second), contrast.sign, MAX_RANK)))
        for tally in columns.tallies:
            first, second = map(slots.codes.__getitem__, tally.names)
            place = self._recode(PairPlace((first, second), MAX_STATES, tally.keys))
            tables = (np.append([MISSING] * 2, codes) for codes in tally.codes.T)
            found += [self._recode(SlotLookup(place, table)) for table in tables]
        return found

    def _recode(self, lookup: Recoded) -> int:
        self.recodings.append(lookup)
        return self._n_readings + len(self.recodings) - 1

    def emit(self, operation: Operation) -> int:
        self.operations.append(operation)
        return len(self.operations) - 1

    def constant(self, values: ArrayLike) -> int:
        return self.emit(Constant(np.array(values, np.float64, ndmin=1)))

    def add(self, *operands: int) -> int:
        return self.emit(Elementwise(Function.ADD, operands))

    def multiply(self, *operands: int) -> int:
        return self.emit(Elementwise(Function.MULTIPLY, operands))


@singledispatch
def _lower(scorer: Scorer, builder: _Builder, slots: _Slots) -> int:
    """Emit the operations of the scorer's `log_scores`, and return the position of its result."""
    raise BnclassError(f"no export can hold a model of the kind {scorer.kind!r}; use the .bnc file")


@_lower.register
def _network(
    scorer: NetworkScorer, builder: _Builder, slots: _Slots, may_rescale: bool = True
) -> int:
    elimination = lower_network(scorer.network, slots.codes, slots.values, builder.asks_all)
    place = builder.emit(replace(elimination, may_rescale=may_rescale))
    builder.place_of_network[id(scorer.network)] = place
    return place


@_lower.register
def _weighted_sum(scorer: WeightedSum, builder: _Builder, slots: _Slots) -> int:
    terms = (
        builder.add(
            _network(term, builder, slots, may_rescale=False), builder.constant(np.log(weight))
        )
        for term, weight in zip(scorer.terms, scorer.weights, strict=True)
    )
    return builder.emit(Elementwise(Function.LOG_ADD_EXP, tuple(terms)))


@_lower.register
def _forest(forest: Forest, builder: _Builder, slots: _Slots) -> int:
    of_features = builder.looked_up(slots, forest.lookups).values()
    codes = np.array([*of_features, *builder.derived(slots, forest.derived)])
    log_ratios = builder.emit(TreeSum(codes, forest.trees, forest.training_log_prior))
    share_missing = builder.emit(MissingWeight(codes, forest.importance))
    correction = builder.multiply(share_missing, builder.constant(-forest.empty_row_log_ratios))
    mean = builder.multiply(
        builder.add(log_ratios, correction), builder.constant(1 / forest.n_folds)
    )
    return builder.add(mean, builder.constant(forest.log_prior))


@_lower.register
def _pool(pool: Pool, builder: _Builder, slots: _Slots) -> int:
    less_prior = builder.constant(-pool.log_prior)
    floor = builder.constant(-MAX_NATS_AGAINST)
    ratios = []
    for view in pool.views:
        recoded = builder.recoded(slots, view.recoding)
        for member in view.members:
            posterior = builder.emit(
                Normalisation(_lower(member, builder, recoded), pool.log_prior)
            )
            ratio = builder.add(posterior, less_prior)
            ratios.append(builder.emit(Elementwise(Function.MAXIMUM, (ratio, floor))))
    total = builder.emit(WeightedTotal(_exponents(pool.exponents, builder, slots), tuple(ratios)))
    return builder.add(total, builder.constant(pool.log_prior))


@_lower.register
def _recalibrated(scorer: Recalibrated, builder: _Builder, slots: _Slots) -> int:
    (log_prior,) = scorer.scorer.log_joint(NO_EVIDENCE, Runtime())
    builder.joint = _lower(scorer.scorer, builder, slots)
    posterior = builder.emit(Normalisation(builder.joint, log_prior))
    return builder.add(
        builder.multiply(posterior, builder.constant(scorer.slope)),
        builder.constant(scorer.intercepts),
    )


def _exponents(exponents: Exponents, builder: _Builder, slots: _Slots) -> int:
    codes = slots.of(exponents.importance)
    if not len(codes):
        return builder.constant(exponents.by_share[0])
    share_missing = builder.emit(
        MissingWeight(codes, np.array(list(exponents.importance.values())))
    )
    blended = builder.emit(
        Interpolation(share_missing, np.array(exponents.shares), np.array(exponents.by_share))
    )
    if not exponents.single:
        return blended
    counted = codes[exponents.is_counted]
    n_missing = builder.emit(MissingWeight(counted, np.ones(len(counted))))
    knots = len(counted) - np.array([2.0, 1.0, 0.0])  # Where two features are known, one and none.
    is_single = np.array([[0.0], [1.0], [0.0]])
    unless_single = builder.emit(Interpolation(n_missing, knots, 1 - is_single))
    if_single = builder.emit(Interpolation(n_missing, knots, is_single * exponents.single))
    return builder.add(builder.multiply(blended, unless_single), if_single)
