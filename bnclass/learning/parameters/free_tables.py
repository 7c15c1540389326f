"""The tables that a fit may change, as the blocks of numbers that EM and L-BFGS work on."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnclass.arrays import Floats
from bnclass.distributions.categorical import PackedCategoricals
from bnclass.distributions.registry import PACKED_KINDS
from bnclass.features.evidence import EncodedRows
from bnclass.inference.compiler.question import Task
from bnclass.learning.parameters.statistics import NodeStatistics
from bnclass.learning.training_data import TrainingData
from bnclass.network.network import Network

# Tables, their statistics or their coordinates: one array for each of `FreeTables.distributions`.
Blocks = tuple[Floats, ...]


@dataclass(frozen=True)
class Expectation:
    """A weighted sum over rows, and the statistics that are its gradient. Chunks add up."""

    value: float
    statistics: Blocks
    n_impossible: int = 0  # The rows of probability zero, which are left out of both.

    def __add__(self, other: "Expectation") -> "Expectation":
        statistics = tuple(map(np.add, self.statistics, other.statistics))
        n_impossible = self.n_impossible + other.n_impossible
        return Expectation(self.value + other.value, statistics, n_impossible)


class FreeTables(ABC):
    """The first block packs all free categorical tables. Every other free node has its own block.

    It holds no rows, so that it can be sent to the workers that do.
    """

    def __init__(self, network: Network, free: Mapping[str, NodeStatistics]) -> None:
        self._packed = [name for name in free if type(free[name].distribution) in PACKED_KINDS]
        self._others = [name for name in free if type(free[name].distribution) not in PACKED_KINDS]
        self._shapes = list(map(network.table_shape, self._packed))
        n_rows = [math.prod(shape[:-1]) for shape in self._shapes]
        widths = np.repeat(np.array([shape[-1] for shape in self._shapes], np.intp), n_rows)
        row_of = np.repeat(np.arange(len(widths)), widths)
        others = (free[name].distribution for name in self._others)
        self.distributions = (PackedCategoricals(row_of), *others)
        self.priors = self.blocks({name: node.prior for name, node in free.items()})

    @abstractmethod
    def plan(self, task: Task, data: TrainingData, passes: int) -> Any:
        """Plan once for every chunk, with an effort that suits so many passes over them."""

    @abstractmethod
    def expect(self, job: Any, tables: Blocks, rows: EncodedRows) -> Expectation:
        """Run EM's E-step on one chunk, by a `plan`."""

    def blocks(self, arrays: Mapping[str, Floats]) -> Blocks:
        discrete = np.concatenate([np.zeros(0), *(arrays[name].ravel() for name in self._packed)])
        return (discrete, *(arrays[name] for name in self._others))

    def by_node(self, blocks: Blocks) -> dict[str, Floats]:
        parts = np.split(blocks[0], np.cumsum(list(map(math.prod, self._shapes)), dtype=int))
        arrays = (*map(np.reshape, parts, self._shapes), *blocks[1:])
        return dict(zip((*self._packed, *self._others), arrays, strict=True))

    def each(self, *blocks: Blocks) -> Iterator[Any]:
        """Yield each distribution with its array from each of `blocks`."""
        return zip(self.distributions, *blocks, strict=True)

    def log_prior(self, tables: Blocks) -> float:
        return sum(d.log_likelihood(*both) for d, *both in self.each(self.priors, tables))

    def with_priors(self, statistics: Blocks) -> Blocks:
        return tuple(map(np.add, statistics, self.priors))
