"""The likelihood of sequences, as a function of a dynamic network's free tables.

The sweep's backward pass gives the posterior of each part's scope. That weighs the part's rows.
"""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from bnclass.arrays import Floats, add_by_key
from bnclass.features.evidence import EncodedRows
from bnclass.inference.compiler.question import Task
from bnclass.inference.engine.job import Job
from bnclass.inference.sequences.chain import Chain, Pattern
from bnclass.inference.sequences.parts import EnginePart, GaussianPart, Part, TablePart
from bnclass.inference.sequences.rows import Sequences
from bnclass.inference.sequences.trellis import Factor
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters.free_tables import Blocks, Expectation, FreeTables
from bnclass.learning.parameters.likelihood import Likelihood
from bnclass.learning.parameters.statistics import NodeStatistics
from bnclass.learning.training_data import TrainingData
from bnclass.network.network import Network

Tables = Mapping[str, Floats]  # By a part's own names for its free nodes.


@dataclass(frozen=True, eq=False)
class _Direct:
    """A table, or Gaussian leaves."""

    part: TablePart | GaussianPart
    distributions: Mapping[str, Any]  # Of its free nodes.

    def factor(self, rows: EncodedRows, tables: Tables) -> Factor:
        return self.part.factor(rows, tables)

    def statistics(self, rows: EncodedRows, tables: Tables, flows: Floats) -> Tables:
        part = self.part
        if isinstance(part, TablePart):
            return {name: part.counts(flows) for name in tables}
        found = part.statistics(rows, flows, self.distributions) if tables else {}
        return {name: found[name].reshape(*tables[name].shape[:-1], -1) for name in found}


@dataclass(frozen=True, eq=False)
class _ByEngine:
    part: EnginePart
    likelihood: Likelihood
    forward: Job
    backward: Job

    def factor(self, rows: EncodedRows, tables: Tables) -> Factor:
        blocks = self.likelihood.blocks(tables)
        logs = self.likelihood.forward(self.forward, blocks, self.part.evidence(rows)).answers
        return self.part.without_stand_ins(self.part.in_order(logs, self.likelihood.kept), rows)

    def statistics(self, rows: EncodedRows, tables: Tables, flows: Floats) -> Tables:
        if not tables:
            return {}
        likelihood = self.likelihood
        weights = self.part.in_order_of(flows, likelihood.kept)
        rows = self.part.evidence(rows)
        _, statistics = likelihood.backward(self.backward, likelihood.blocks(tables), rows, weights)
        return likelihood.by_node(statistics)


class _Plan(NamedTuple):
    chain: Chain
    first: list[_Direct | _ByEngine]
    later: list[_Direct | _ByEngine]


class SequenceLikelihood(FreeTables):
    """The `free` tables are those of the unfolded network. Chunks hold whole `Sequences`."""

    def __init__(
        self,
        network: Network,
        unfolded: Network,
        free: Mapping[str, NodeStatistics],
        options: FitOptions,
    ) -> None:
        super().__init__(unfolded, free)
        self._network = network
        self._free = free
        self._options = options

    def plan(self, task: Task, data: TrainingData, passes: int) -> _Plan:
        summary = data.summary
        pattern = Pattern(summary.observed, summary.complete, summary.censored)
        chain = Chain.of(self._network, pattern, self._options.n_jobs, self._options.memory_limit)

        def planned(part: Part, stage: int) -> _Direct | _ByEngine:
            free = {n: self._free[table] for n, table in part.tables.items() if table in self._free}
            if isinstance(part, TablePart | GaussianPart):
                return _Direct(part, {name: each.distribution for name, each in free.items()})
            assert isinstance(part, EnginePart)
            own = TrainingData.of(part.network, data.chunks.map(partial(_of, chain, stage, part)))
            likelihood = Likelihood(own, free, self._options, part.scope)
            jobs = (likelihood.plan(each, own, passes) for each in (Task.JOINT, Task.FLOWS))
            return _ByEngine(part, likelihood, *jobs)

        first = [planned(part, 0) for part in chain.first]
        return _Plan(chain, first, [planned(part, 1) for part in chain.later])

    def expect(self, job: _Plan, tables: Blocks, rows: EncodedRows) -> Expectation:
        """Here `n_impossible` counts sequences."""
        nothing = Expectation(0.0, tuple(map(np.zeros_like, self.priors)))
        batches = job.chain.batches(Sequences.of_groups(rows))
        parts = map(partial(self._of_batch, job, self.by_node(tables)), batches)
        return reduce(operator.add, parts, nothing)

    def _of_batch(self, plan: _Plan, tables: Tables, batch: Sequences) -> Expectation:
        first, later = plan.chain.evidence(batch)
        parts = [*plan.first, *plan.later]
        rows = [first] * len(plan.first) + [later] * len(plan.later)
        own = [{n: tables[x] for n, x in each.part.tables.items() if x in tables} for each in parts]
        factors = [x.factor(rows[place], own[place]) for place, x in enumerate(parts)]
        stages = factors[: len(plan.first)], factors[len(plan.first) :]
        weights = batch.rows.weights[batch.firsts]
        found = plan.chain.trellis(batch, stages).with_flows(weights)
        sums = {name: np.zeros(each.prior.shape) for name, each in self._free.items()}
        for place, each in enumerate(parts):
            statistics = each.statistics(rows[place], own[place], found.flows[place])
            sums = add_by_key(
                sums, {each.part.tables[name]: statistics[name] for name in statistics}
            )
        is_possible = found.log_totals > -np.inf
        value = float(weights[is_possible] @ found.log_totals[is_possible])
        return Expectation(value, self.blocks(sums), int((~is_possible).sum()))


def _of(chain: Chain, stage: int, part: Part, rows: EncodedRows) -> EncodedRows:
    return part.evidence(chain.evidence(Sequences.of_groups(rows))[stage])


class ConditionalObjective:
    """log P(labels, features) - share * log P(features), which is a linear-chain CRF's at 1."""

    def __init__(
        self, likelihood: SequenceLikelihood, data: TrainingData, options: FitOptions
    ) -> None:
        self._likelihood = likelihood
        self._target = data.target
        self._share = options.conditional_share
        unlabelled = TrainingData.of(data.network, data.chunks.map(self._without_labels))
        passes = min(options.max_iter, 100)
        self._plans = [likelihood.plan(Task.FLOWS, each, passes) for each in (data, unlabelled)]

    def __call__(self, tables: Blocks, rows: EncodedRows) -> Expectation:
        joint = self._likelihood.expect(self._plans[0], tables, rows)
        alone = self._likelihood.expect(self._plans[1], tables, self._without_labels(rows))
        pairs = zip(joint.statistics, alone.statistics, strict=True)
        statistics = tuple(with_labels - self._share * without for with_labels, without in pairs)
        return Expectation(joint.value - self._share * alone.value, statistics)

    def _without_labels(self, rows: EncodedRows) -> EncodedRows:
        return replace(rows, codes={n: x for n, x in rows.codes.items() if n != self._target})
