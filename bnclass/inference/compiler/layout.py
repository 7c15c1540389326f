"""Where each number of a network lies in one flat array. It depends on the structure alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnclass.arrays import Flags, Floats, Ints
from bnclass.network import Network


def contiguous_strides(shape: Sequence[int]) -> tuple[int, ...]:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return tuple(strides)


@dataclass(frozen=True)
class Tables:
    """A network's conditional probability tables, packed by a `Layout`."""

    values: Floats

    @cached_property
    def logs(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.values)


class Layout:
    """Numbers the discrete variables and packs their conditional probability tables.

    A packed table has its axes by rising variable number. Hidden nodes and the class are numbered
    last, so that what remains of a table after slicing is contiguous. The node's own axis has a
    *pad* of ones before state 0, which the code -1 of a missing value selects. The lookup itself
    then sums out a childless node. Entry 0 of the packed array is the constant 1.
    """

    def __init__(self, network: Network) -> None:
        discrete = (node for node in network if node.is_discrete)
        nodes = sorted(discrete, key=lambda node: (node.name == network.target, node.hidden))
        self.names = tuple(node.name for node in nodes)
        self.number = {name: v for v, name in enumerate(self.names)}
        self.sizes = tuple(len(network.states(name)) for name in self.names)
        self.parents = tuple(tuple(self.number[p] for p in node.parents) for node in nodes)
        self.children_first = tuple(self.number[n] for n in network.order[::-1] if n in self.number)
        self.families = tuple(tuple(sorted((*self.parents[v], v))) for v in range(len(nodes)))
        self._shapes = tuple(
            tuple(self.sizes[u] + (u == v) for u in family)
            for v, family in enumerate(self.families)
        )
        self._starts = np.cumsum([1, *map(math.prod, self._shapes)]).tolist()
        self.length: int = self._starts[-1]

    def shape(self, variables: Sequence[int]) -> tuple[int, ...]:
        return tuple(self.sizes[v] for v in variables)

    def entries(self, variables: Sequence[int]) -> int:
        return math.prod(self.shape(variables))

    def strides(self, v: int) -> tuple[int, ...]:
        """Return the strides of the packed table of `v`, along the axes `families[v]`."""
        return contiguous_strides(self._shapes[v])

    def offset(self, v: int) -> int:
        """Return the position in the table of `v` at which every variable is in state 0."""
        return self._starts[v] + self.strides(v)[self.families[v].index(v)]

    def _padded(self, packed: np.ndarray, v: int) -> np.ndarray:
        block = packed[self._starts[v] : self._starts[v + 1]].reshape(self._shapes[v])
        return block.transpose([self.families[v].index(u) for u in (*self.parents[v], v)])

    def view(self, packed: np.ndarray, name: str) -> np.ndarray:
        """Return a node's part of a packed array, with the axes (*parents, state)."""
        return self._padded(packed, self.number[name])[..., 1:]

    def pack(self, arrays: Mapping[str, Floats | float | None], fill: float) -> Floats:
        """Pack the nodes' arrays into one. Pads, and nodes that have no array, get `fill`."""
        packed = np.full(self.length, fill)
        for name, array in arrays.items():
            if array is not None:
                self.view(packed, name)[...] = array
        return packed

    def tables(self, network: Network) -> Tables:
        return Tables(self.pack({name: network[name].table for name in self.names}, 1.0))

    def without_zeros(self, tables: Tables) -> Flags:
        """Return a flag for each variable, which is set if its table has no zero."""
        return np.minimum.reduceat(tables.values, self._starts[:-1]) > 0

    @cached_property
    def pad_of(self) -> Ints:
        """The position of the pad in each entry's table row, which also identifies that row."""
        pads = np.arange(self.length)
        for v in range(len(self.names)):
            block = self._padded(pads, v)
            block[..., 1:] = block[..., :1]
        return pads

    @cached_property
    def is_pad(self) -> Flags:
        return self.pad_of == np.arange(self.length)

    def spread_pads(self, counts: Floats, tables: Tables) -> Floats:
        """Share the counts of missing values among the states, in proportion to the tables."""
        return np.where(self.is_pad, 0.0, counts + counts[self.pad_of] * tables.values)
