"""A node's additive statistics, whatever its kind, and its table from them."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bnclass.arrays import Floats
from bnclass.learning.parameters.counts import counts_over, normalised
from bnclass.learning.parameters.families import Family, Gaussians, Multinomials, gaussians_for
from bnclass.learning.training_data import TrainingSet

# For each node, with the axes (*parents, last): its counts or, if it is Gaussian, the weight, mean
# and variance of its rows. This is all that a later fit needs to know of the rows seen so far.
Memory = Mapping[str, Floats]


class NodeStatistics:
    """One node's share of a training set. Statistics have the axes (*parents, last).

    `earlier` is what the node brings beside the rows: a memory, or its table at `prior_weight`.
    `elsewhere` is the memory of rows that are not in `data`, and then stands for `observed`.
    """

    def __init__(
        self,
        data: TrainingSet,
        name: str,
        memory: Floats | None = None,
        elsewhere: Floats | None = None,
    ) -> None:
        self._elsewhere = elsewhere
        self._data, self.node = data, data.network[name]
        self._is_gaussian = self.node.kind == "gaussian"
        self.table_shape = data.network.table_shape(name)
        self.shape = (*self.table_shape[:-1], 3) if self._is_gaussian else self.table_shape
        self._memory = self._belief() if memory is None else memory

    def _belief(self) -> Floats:
        table, weight = self.node.table, self.node.prior_weight
        if table is None or not weight:
            return np.zeros(self.shape)
        if not self._is_gaussian:
            return weight * table
        return np.stack([np.full(self.shape[:-1], weight), table[..., 0], table[..., 1] ** 2], -1)

    @cached_property
    def family(self) -> Family:
        if not self._is_gaussian:
            return Multinomials(np.arange(math.prod(self.shape)) // self.shape[-1])
        numbers = self._numbers
        rows = np.column_stack([self._data.weights * ~np.isnan(numbers), numbers, 0 * numbers])
        rows = rows if self._elsewhere is None else self._elsewhere.reshape(-1, 3)
        return gaussians_for(np.vstack([rows, self._memory.reshape(-1, 3)]))

    @property
    def _numbers(self) -> Floats:
        return self._data.values.get(self.node.name, np.full(len(self._data.weights), np.nan))

    @property
    def earlier(self) -> Floats:
        return self.from_memory(self._memory)

    def from_memory(self, memory: Floats) -> Floats:
        return self._gaussians.sums(memory) if self._is_gaussian else memory

    def as_memory(self, statistics: Floats) -> Floats:
        return self._gaussians.summary(statistics) if self._is_gaussian else statistics

    @property
    def _gaussians(self) -> Gaussians:
        assert isinstance(self.family, Gaussians)
        return self.family

    @cached_property
    def design(self) -> Any:
        """(row, last): each row's statistics, for a Gaussian or text node."""
        if not self._is_gaussian:
            nothing = sparse.csr_array((len(self._data.weights), self.shape[-1]))
            return self._data.values.get(self.node.name, nothing)
        shift = self._numbers - self._gaussians.centre
        return np.nan_to_num(np.column_stack([~np.isnan(shift), shift, shift**2]))

    @cached_property
    def observed(self) -> Floats:
        """From the rows that have the whole family. A parent that no row has gets length 1."""
        data, parents = self._data, self.node.parents
        if self._elsewhere is not None:
            return self.from_memory(self._elsewhere)
        if not len(data.weights) and data.seen is None:
            return np.zeros(self.shape)
        seen = [parent for parent in parents if parent in data.observed]
        shape = [size if p in seen else 1 for p, size in zip(parents, self.shape, strict=False)]
        if self.node.is_discrete:
            return counts_over(data, (*seen, self.node.name)).reshape(*shape, -1)
        sums = _settings(data, seen) @ self.design
        return (sums.toarray() if sparse.issparse(sums) else sums).reshape(*shape, -1)

    def flat(self, array: Floats) -> Floats:
        """A table or its statistics in the form that `family` takes."""
        return array.reshape(-1, array.shape[-1]) if self._is_gaussian else array.ravel()

    def estimate(self, statistics: Floats) -> Floats:
        return self.family.estimate(statistics) if self._is_gaussian else normalised(statistics)

    def log_likelihood(self, statistics: Floats, table: Floats) -> float:
        family = self.family if self._is_gaussian else Multinomials(np.zeros(0, np.intp))
        return family.log_likelihood(self.flat(statistics), self.flat(table))


def _settings(data: TrainingSet, parents: Sequence[str]) -> Any:
    """A sparse (setting of the parents, row) with each row's weight, unless it has a gap there."""
    setting, whole, count = np.zeros(len(data.weights), np.intp), data.weights > 0, 1
    for parent in parents:
        size = len(data.network.states(parent))
        setting, count = setting * size + data.codes[parent], count * size
        whole &= data.codes[parent] >= 0
    cells = (setting[whole], np.flatnonzero(whole))
    return sparse.csr_array((data.weights[whole], cells), shape=(count, len(whole)))
