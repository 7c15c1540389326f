"""Fit to a table in parts. Workers return additive statistics, and only those are gathered."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, Floats
from bnclass.data import Parts, encode_columns, find_columns
from bnclass.errors import BnclassError, complain, counted
from bnclass.inference import Task
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters.counts import counts_over
from bnclass.learning.parameters.families import gaussians_for
from bnclass.learning.parameters.fitting import Fit, Fitter
from bnclass.learning.parameters.likelihood import Blocks, Expectation, Likelihood
from bnclass.learning.parameters.statistics import Memory, NodeStatistics
from bnclass.learning.survey import split_weights, surveyed
from bnclass.learning.training_data import TrainingSet
from bnclass.network import Network
from bnclass.options import generator, thread_count


@dataclass(frozen=True)
class PartitionedSet:
    """`parts` hold a TrainingSet each, and `empty` is one with no rows."""

    parts: Parts
    empty: TrainingSet

    def counts(self, scopes: list[tuple[str, ...]]) -> dict[tuple[str, ...], Floats]:
        each = self.parts.results(partial(_counts, scopes))
        return reduce(lambda one, other: {s: one[s] + other[s] for s in scopes}, each)


def partitioned_set(
    network: Network, parts: Parts, weight: str | None, options: FitOptions
) -> PartitionedSet:
    if options.conditional_share:
        raise BnclassError("a conditional objective needs all rows in memory; pass a pandas table")
    network, seen = surveyed(
        network, parts, weight, int(generator(options.random_state).integers(2**31))
    )
    encode = partial(_encoded, network, seen, weight, options.strict)
    return PartitionedSet(parts.transformed(encode), encode(parts.head[:0]))


def fit_partitioned(data: PartitionedSet, network: Network, options: FitOptions) -> Fit:
    """`network` has the states of `data`, under any arcs."""
    tally = reduce(partial(_added, network), data.parts.results(partial(_observe, network)))
    empty = data.empty.for_network(network)
    nodes = {name: NodeStatistics(empty, name, elsewhere=own) for name, own in tally.memory.items()}
    fitter = _PartitionedFitter(empty, options, nodes, tally.weight, data.parts)
    every_column = len(empty.codes) + len(empty.values) == len(network)
    return (fitter.by_counting() if every_column and not tally.count else None) or fitter.by_em()


@dataclass(frozen=True)
class _Tally:
    memory: Memory
    weight: float  # Of the rows; or, from an E-step, their weighted log-likelihood.
    count: int  # Of the parents that have gaps; or, from an E-step, of the impossible rows.


class _PartitionedFitter(Fitter):
    def __init__(
        self,
        empty: TrainingSet,
        options: FitOptions,
        nodes: Mapping[str, NodeStatistics],
        total_weight: float,
        parts: Parts,
    ) -> None:
        super().__init__(empty, options, nodes, total_weight)
        self._parts = parts

    def expectation(self, passes: int) -> Callable[[Blocks], Expectation]:
        network, options = self.data.network, replace(self.options, random_state=0)

        def expect(tables: Blocks) -> Expectation:
            work = partial(_expect, network, self.likelihood.by_node(tables), options)
            total = reduce(partial(_added, network), self._parts.results(work))
            statistics = {n: own.from_memory(total.memory[n]) for n, own in self.free.items()}
            return total.weight, self.likelihood.blocks(statistics), np.ones(total.count, np.bool_)

        return expect

    def report_impossible(self, network: Network, impossible: Flags) -> None:
        problem = f"probability zero in {counted(len(impossible), 'row')}, under a fixed table"
        complain(problem, "fitting leaves those rows out", strict=self.options.strict)


def _encoded(
    network: Network, seen: frozenset[str], weight: str | None, strict: bool, part: pd.DataFrame
) -> TrainingSet:
    part, weights = split_weights(part, weight)
    places = find_columns(part.columns, [node.name for node in network if not node.hidden])
    columns = {name: part.iloc[:, place] for name, place in places.items()}
    codes, values = encode_columns(network, columns, strict=strict)
    return TrainingSet(network, codes, values, weights, pd.RangeIndex(len(weights)), seen)


def _counts(scopes: list[tuple[str, ...]], data: TrainingSet) -> dict[tuple[str, ...], Floats]:
    return {scope: counts_over(data, scope) for scope in scopes}


def _observe(network: Network, data: TrainingSet) -> _Tally:
    data, parents = data.for_network(network), {p for node in network for p in node.parents}
    nodes = (NodeStatistics(data, name) for name in network.names)
    gappy = sum(own.min(initial=0) < 0 for name, own in data.codes.items() if name in parents)
    memory = {own.node.name: own.as_memory(own.observed) for own in nodes}
    return _Tally(memory, float(data.weights.sum()), int(gappy))


def _expect(
    network: Network, tables: Mapping[str, Floats], options: FitOptions, data: TrainingSet
) -> _Tally:
    data = data.for_network(network)
    free = {name: NodeStatistics(data, name) for name in tables}
    none = {name: np.zeros(own.shape) for name, own in free.items()}
    if not len(data.weights):
        return _Tally(none, 0.0, 0)
    likelihood = Likelihood(data, free, none, options.memory_limit, thread_count(options.n_jobs))
    job = likelihood.job(Task.COUNTS, (), 1)
    value, statistics, impossible = likelihood.expect(job, likelihood.blocks(tables))
    memory = {
        name: free[name].as_memory(own) for name, own in likelihood.by_node(statistics).items()
    }
    return _Tally(memory, value, int(impossible.sum()))


def _added(network: Network, one: _Tally, other: _Tally) -> _Tally:
    def total(name: str) -> Any:
        both = np.stack([one.memory[name], other.memory[name]])
        if network[name].kind != "gaussian":
            return both.sum(axis=0)
        family = gaussians_for(both)
        return family.summary(family.sums(both).sum(axis=0))

    return _Tally(
        {n: total(n) for n in one.memory}, one.weight + other.weight, one.count + other.count
    )
