"""A network's likelihood as a function of its free tables, through the engine's backward pass."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from bnclass.arrays import Floats, add_by_key
from bnclass.features.evidence import NO_EVIDENCE, EncodedRows
from bnclass.inference.compiler.layout import Layout, Tables
from bnclass.inference.compiler.question import Task
from bnclass.inference.densities import Densities, DensityPlan
from bnclass.inference.engine.dispatch import Engine
from bnclass.inference.engine.job import Job, Outcome
from bnclass.inference.regressions.groups import Request
from bnclass.inference.regressions.statistics import expected_statistics
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters.free_tables import Blocks, Expectation, FreeTables
from bnclass.learning.parameters.statistics import NodeStatistics
from bnclass.learning.training_data import TrainingData
from bnclass.network.families import linked_nodes
from bnclass.options import thread_count


class Likelihood(FreeTables):
    """That of rows which are independent of each other."""

    def __init__(
        self,
        data: TrainingData,
        free: Mapping[str, NodeStatistics],
        options: FitOptions,
        kept: tuple[str, ...] = (),
    ) -> None:
        """The `kept` nodes are those that its plans will ask about, whatever the rows say."""
        super().__init__(data.network, free)
        network = data.network
        summary = data.summary
        layout = Layout(network)
        self._network = network
        self._layout = layout
        present = [n.name for n in network if not n.is_discrete and n.name in summary.observed]
        self._kept = kept
        complete = summary.complete.difference(kept)
        known = summary.observed.intersection(network.names)
        request = Request(known, complete, summary.censored & known, frozenset(kept))
        self._densities = DensityPlan.of(
            network, present, complete, linked_nodes(network), options.memory_limit, request
        )
        n_threads = thread_count(options.n_jobs)
        self._engine = Engine(layout, None, options.memory_limit, n_threads)
        discrete = (name for name in self._others if network[name].is_discrete)
        self._in_the_engine = [n for n in discrete if not network[n].distribution.is_regression]
        self._summed = [name for each in self._densities.regression_groups for name in each.summed]
        self._template = layout.tables(network).values
        every = np.arange(layout.length)
        entries = [layout.view(every, name).ravel() for name in self._packed]
        self._entries = np.concatenate([every[:0], *entries])

    @property
    def kept(self) -> tuple[str, ...]:
        """The kept nodes, in the order of an outcome's axes."""
        return tuple(sorted(self._kept, key=self._layout.number.__getitem__))

    def plan(self, task: Task, data: TrainingData, passes: int) -> Job:
        sample = data.sample()
        rows = replace(self._evidence(sample), factors=self._densities.placeholders(sample.n_rows))
        job = self._engine.job(
            task, self._kept, rows, passes * data.summary.n_rows // sample.n_rows
        )
        return replace(job, evidence=NO_EVIDENCE)

    def forward(self, job: Job, tables: Blocks, rows: EncodedRows) -> Outcome:
        job, packed, _ = self._bound(job, tables, rows)
        return job.run(packed)

    def backward(
        self, job: Job, tables: Blocks, rows: EncodedRows, weights: Floats
    ) -> tuple[Outcome, Blocks]:
        """Also return the expected statistics, under `weights` with the axes (row, outcome)."""
        job, packed, densities = self._bound(job, tables, rows)
        rows = self._evidence(rows)
        others: dict[str, Any] = dict(zip(self._others, self.distributions[1:], strict=True))

        def collect(slab: slice, flows: list[Floats]) -> dict[str, Floats]:
            """Weigh each row's statistics by the posterior of the parents: (setting, statistic)."""
            of_leaves, of_groups, of_regressions = densities.split(flows)
            found = {
                node.name: flow.reshape(len(flow), -1).T
                @ others[node.name].row_statistics(rows.values[node.name][slab])
                for nodes, flow in zip(densities.leaves.values(), of_leaves, strict=True)
                for node in nodes
                if node.name in others
            }
            for each, flow in zip(densities.integrators, of_groups, strict=True):
                found |= each.statistics(rows, slab, flow, others)
            for factor, flow in zip(densities.regressions, of_regressions, strict=True):
                found = add_by_key(found, expected_statistics(factor, rows, slab, flow, others))
            return found

        outcome = job.run(packed, weights, collect if others or self._summed else None)
        sums = reduce(add_by_key, filter(None, outcome.collected), dict[str, Floats]())
        counts = self._layout.spread_pads(outcome.counts, packed)
        for name in filter(sums.__contains__, self._summed):
            self._layout.view(counts, name)[:] += sums[name]
        sums |= {n: self._layout.view(counts, n) for n in self._in_the_engine}
        statistics = [
            sums[name].reshape(prior.shape) if name in sums else np.zeros(prior.shape)
            for name, prior in zip(others, self.priors[1:], strict=True)
        ]
        return outcome, (counts[self._entries], *statistics)

    def expect(self, job: Job, tables: Blocks, rows: EncodedRows) -> Expectation:
        outcome, statistics = self.backward(job, tables, rows, rows.weights[:, np.newaxis])
        by_row = np.where(outcome.impossible, 0.0, outcome.answers[:, 0]) * rows.weights
        return Expectation(float(by_row.sum()), statistics, int(outcome.impossible.sum()))

    def _bound(self, job: Job, tables: Blocks, rows: EncodedRows) -> tuple[Job, Tables, Densities]:
        packed = self._template.copy()
        packed[self._entries] = tables[0]
        others = dict(zip(self._others, tables[1:], strict=True))
        for name in self._in_the_engine:
            self._layout.write(packed, name, others[name])
        summed = {name: self._layout.view(packed, name) for name in self._summed}
        densities = self._densities.under(others | summed)
        return (
            replace(job, evidence=densities.with_factors(self._evidence(rows))),
            Tables(packed),
            densities,
        )

    def _evidence(self, rows: EncodedRows) -> EncodedRows:
        return replace(rows, codes={n: x for n, x in rows.codes.items() if n not in self._kept})
