"""A network's likelihood on its training rows, as a function of the tables that are free."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bnclass.arrays import Flags, Floats
from bnclass.inference import (
    Engine,
    Job,
    Layout,
    Outcome,
    Tables,
    Task,
    by_parents,
    with_leaf_factors,
)
from bnclass.learning.parameters.families import Family, Multinomials
from bnclass.learning.parameters.statistics import NodeStatistics
from bnclass.learning.training_data import TrainingSet

# One array for each of `Likelihood.families`: tables, their statistics or their coordinates.
Blocks = tuple[Floats, ...]
# An E-step's log-likelihood of the possible rows, its statistics, and the impossible rows.
Expectation = tuple[float, Blocks, Flags]


class Likelihood:
    """The first block has all free discrete tables; each free Gaussian or text node has its own.

    `priors` are the statistics that each free node has before the rows.
    """

    def __init__(
        self,
        data: TrainingSet,
        free: Mapping[str, NodeStatistics],
        priors: Mapping[str, Floats],
        memory_limit: float,
        threads: int,
    ) -> None:
        self.data, self._free = data, free
        self._layout = layout = Layout(data.network)
        self._engine = Engine(layout, None, memory_limit, threads)
        self._discrete = [name for name in free if name in layout.number]
        self._leaves = [name for name in free if name not in layout.number]
        self._template = layout.pack({name: data.network[name].table for name in layout.names}, 1.0)
        every = np.arange(layout.length)
        entries = [layout.view(every, name).ravel() for name in self._discrete]
        self._entries = np.concatenate([every[:0], *entries])
        row_of = np.cumsum(np.diff(layout.pad_of[self._entries], prepend=-1) != 0) - 1
        self.families: tuple[Family, ...] = (
            Multinomials(row_of),
            *(free[name].family for name in self._leaves),
        )
        self.priors = self.blocks(priors)

    def blocks(self, arrays: Mapping[str, Floats]) -> Blocks:
        discrete = np.concatenate([np.zeros(0), *(arrays[name].ravel() for name in self._discrete)])
        return (discrete, *(self._free[name].flat(arrays[name]) for name in self._leaves))

    def by_node(self, blocks: Blocks) -> dict[str, Floats]:
        stops = np.cumsum([math.prod(self._free[name].shape) for name in self._discrete], dtype=int)
        parts = [*np.split(blocks[0], stops)[:-1], *blocks[1:]]
        return {
            name: part.reshape(*self._free[name].shape[:-1], -1)
            for name, part in zip((*self._discrete, *self._leaves), parts, strict=True)
        }

    def each(self, *blocks: Blocks) -> Iterator[Any]:
        """Each family with its array from each of `blocks`."""
        return zip(self.families, *blocks, strict=True)

    def log_prior(self, tables: Blocks) -> float:
        return sum(family.log_likelihood(*own) for family, *own in self.each(self.priors, tables))

    def with_priors(self, statistics: Blocks) -> Blocks:
        return tuple(own + prior for own, prior in zip(statistics, self.priors, strict=True))

    def job(self, task: Task, kept: tuple[str, ...], passes: int) -> Job:
        codes = {name: own for name, own in self.data.codes.items() if name not in kept}
        evidence = with_leaf_factors(self.data.network, replace(self.data.evidence, codes=codes))
        return self._engine.job(task, kept, evidence, passes)

    def forward(self, job: Job, tables: Blocks) -> Outcome:
        job, packed = self._bound(job, tables)
        return job.run(packed)

    def backward(self, job: Job, tables: Blocks, weights: Floats) -> tuple[Outcome, Blocks]:
        """The statistics that are expected under `tables`, for weights over (row, outcome)."""
        job, packed = self._bound(job, tables)
        groups = by_parents(self.data.network, self.data.values).values()
        factor_of = {node.name: place for place, nodes in enumerate(groups) for node in nodes}
        fed = [name for name in self._leaves if name in factor_of]

        def collect(rows: slice, flows: list[Floats]) -> dict[str, Floats]:
            by_setting = [each.reshape(len(each), -1) for each in flows]
            return {n: (self._free[n].design[rows].T @ by_setting[factor_of[n]]).T for n in fed}

        outcome = job.run(packed, weights, collect if fed else None)
        sums = {name: np.sum([slab[name] for slab in outcome.collected], axis=0) for name in fed}
        leaves = [
            self._free[n].flat(sums.get(n, np.zeros(self._free[n].shape))) for n in self._leaves
        ]
        return outcome, (self._layout.spread_pads(outcome.counts, packed)[self._entries], *leaves)

    def expect(self, job: Job, tables: Blocks) -> Expectation:
        outcome, statistics = self.backward(job, tables, self.data.weights[:, np.newaxis])
        by_row = np.where(outcome.impossible, 0.0, outcome.answers[:, 0])
        return float((by_row * self.data.weights).sum()), statistics, outcome.impossible

    def _bound(self, job: Job, tables: Blocks) -> tuple[Job, Tables]:
        packed = self._template.copy()
        packed[self._entries] = tables[0]
        if self._leaves:
            leaves = dict(zip(self._leaves, tables[1:], strict=True))
            evidence = with_leaf_factors(
                self.data.network, replace(job.evidence, factors=()), leaves
            )
            job = replace(job, evidence=evidence)
        return job, Tables(packed)
