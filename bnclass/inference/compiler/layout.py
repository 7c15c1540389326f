"""Where each number of a network lies in one flat array. It depends on the structure alone."""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from bnclass.arrays import Flags, Floats, Ints
from bnclass.inference.compiler.variables import Role, variable_order, variables_of
from bnclass.network.matching import MISSING
from bnclass.network.network import Network


def contiguous_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(accumulate(shape[:0:-1], operator.mul, initial=1))[: len(shape)][::-1]


@dataclass(frozen=True)
class Tables:
    """A network's conditional probability tables, packed by a `Layout`."""

    values: Floats

    @cached_property
    def logs(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.values)

    def extended(self, logs: Floats) -> "Tables":
        """Return these tables with further entries, whose logarithms survive underflow."""
        tables = Tables(np.append(self.values, np.exp(logs)))
        vars(tables)["logs"] = np.append(self.logs, logs)
        return tables


class Zeros(NamedTuple):
    """What a plan can use of the zeros in some tables."""

    has_none: Flags  # (variable)
    firsts: Ints  # (variable): with `sizes`, the range of states outside which all are impossible
    sizes: Ints
    support: Flags  # (entry): it is positive. If all are, this is empty.


class Layout:
    """Numbers the discrete variables and packs their conditional probability tables.

    A packed table has its axes by rising variable number. Hidden nodes and the class are numbered
    last, so that what remains of a table after slicing is contiguous. The node's own axis has a
    *pad* of ones before state 0, which the code -1 of a missing value selects. The lookup itself
    then sums out a childless node. Entry 0 of the packed array is the constant 1.
    """

    def __init__(self, network: Network) -> None:
        by_node = variables_of(network)
        nodes = variable_order(network)
        self.variables = tuple(variable for name in nodes for variable in by_node[name])
        number = {variable.key: v for v, variable in enumerate(self.variables)}
        self.names = tuple(variable.node for variable in self.variables)
        self.number = {name: number[name] for name in nodes}  # Of each node's own variable.
        self._places = {name: place for place, name in enumerate(network.names)}
        self.sizes = tuple(len(network.states(name)) for name in self.names)
        self.parents = tuple(tuple(number[p] for p in each.parents) for each in self.variables)
        in_order = (number[each.key] for name in network.order for each in by_node.get(name, ()))
        self.children_first = tuple(in_order)[::-1]
        self.families = tuple(tuple(sorted((*each, v))) for v, each in enumerate(self.parents))
        # For each noisy-OR node: the variables that hold its table's rows, in their order; and the
        # auxiliary ones that are absent wherever it is.
        self._holders: dict[str, list[int]] = {}
        self._implied: dict[str, list[int]] = {}
        for name in (name for name in nodes if by_node[name][0].role is Role.LEAK):
            keys = [each.key for each in by_node[name]]
            effect_of = {each.parents[0]: each.key for each in by_node[name][1::2]}
            holders = (keys[0], *map(effect_of.__getitem__, network[name].parents))
            self._holders[name] = [number[key] for key in holders]
            self._implied[name] = [number[key] for key in keys[:-1:2]]
        self._shapes = tuple(
            tuple(self.sizes[u] + (u == v) for u in family)
            for v, family in enumerate(self.families)
        )
        self._starts = np.cumsum([1, *map(math.prod, self._shapes)]).tolist()
        self.length: int = self._starts[-1]

    @cached_property
    def stages(self) -> Floats:
        """An elimination order that advances all noisy-OR chains together, one cause at a time.

        No greedy order finds it. The ranks are below 1, and the other variables have 1. The
        array is empty if there is no chain.
        """
        stages = np.ones(len(self.variables) if self._holders else 0)
        for v, variable in enumerate(self.variables):
            if variable.role is Role.MAXIMUM:
                so_far, effect = self.parents[v]
                (cause,) = self.parents[effect]
                rank = self._places[self.names[cause]]
                ranks = np.array([0, rank + 0.25, rank + 0.5])
                stages[[effect, so_far, cause]] = ranks / len(self._places)
        return stages

    def numbers(self, names: Iterable[str]) -> tuple[int, ...]:
        return tuple(map(self.number.__getitem__, names))

    def shape(self, variables: Sequence[int]) -> tuple[int, ...]:
        return tuple(map(self.sizes.__getitem__, variables))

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

    def table(self, packed: np.ndarray, v: int) -> np.ndarray:
        """Return a variable's part of a packed array, with the axes (*parents, state)."""
        return self._padded(packed, v)[..., 1:]

    def view(self, packed: np.ndarray, name: str) -> np.ndarray:
        """Return a node's part of a packed array, in the shape of its table."""
        if name not in self._holders:
            return self.table(packed, self.number[name])
        return np.vstack(self._rows(packed, name))

    def write(self, packed: Floats, name: str, table: Floats) -> None:
        if name not in self._holders:
            self.view(packed, name)[...] = table
            return
        for part in self._rows(packed, name):
            part[...] = table[: len(part)]
            table = table[len(part) :]

    def _rows(self, packed: np.ndarray, name: str) -> list[np.ndarray]:
        """Return views (row, state) of a noisy-OR node's leak, and of each parent's causes."""
        leak, *effects = (self.table(packed, v) for v in self._holders[name])
        return [leak[np.newaxis], *(effect[1:] for effect in effects)]

    def tables(self, network: Network) -> Tables:
        """Pack the network's tables. Pads, and nodes that have no table, get ones."""
        packed = np.ones(self.length)
        for v, variable in enumerate(self.variables if self._holders else ()):
            states = np.arange(self.sizes[v])
            table = self.table(packed, v)
            if variable.role is Role.EFFECT:
                table[0] = states == 0
            elif variable.role is Role.MAXIMUM:
                table[...] = np.maximum.outer(states, states)[..., np.newaxis] == states
        for name, v in self.number.items():
            if self.variables[v].role is Role.UNIFORM:
                self.table(packed, v)[...] = 1 / self.sizes[v]
            elif (given := network[name].table) is not None:
                self.write(packed, name, given)
        return Tables(packed)

    def columns(self, names: Iterable[str]) -> tuple[int, ...]:
        """Return the variables that get codes from the columns of these nodes.

        An absent noisy-OR node shows that all its chain is absent. Its causes then stay
        independent, which keeps negative findings cheap however many causes they share.
        """
        groups = ((self.number[name], *self._implied.get(name, ())) for name in names)
        return tuple(sorted(v for group in groups for v in group))

    def codes(self, v: int, by_node: Mapping[str, Ints], rows: slice = slice(None)) -> Ints:
        """Return the codes of one of `columns`."""
        name = self.names[v]
        codes = by_node[name][rows]
        return codes if self.number[name] == v else np.where(codes == 0, codes, MISSING)

    def case_codes(self, by_node: Mapping[str, int]) -> list[int]:
        """Return the code of every variable, in one case."""
        codes = [MISSING] * len(self.names)
        for name, code in by_node.items():
            codes[self.number[name]] = code
            for v in () if code else self._implied.get(name, ()):
                codes[v] = 0
        return codes

    def nodes_of(self, variables: Iterable[int]) -> tuple[str, ...]:
        """Name the variables for users, who see an auxiliary one only as part of its node."""
        return tuple(dict.fromkeys(self.names[v] for v in variables))

    def zeros(self, tables: Tables) -> Zeros:
        """A state is impossible if it has probability 0 for all possible states of the parents."""
        has_none = np.minimum.reduceat(tables.values, self._starts[:-1]) > 0
        firsts = np.zeros(len(self.sizes), np.int64)
        sizes = np.array(self.sizes, np.int64)
        for v in reversed(self.children_first):
            if not has_none[v] and self.variables[v].role is Role.TABLE:
                ranges = tuple(slice(firsts[u], firsts[u] + sizes[u]) for u in self.parents[v])
                table = self.table(tables.values, v)[ranges]
                possible = np.flatnonzero(table.any(axis=tuple(range(len(ranges)))))
                firsts[v] = possible[0]
                sizes[v] = possible[-1] + 1 - possible[0]
        support = np.zeros(0, np.bool_) if has_none.all() else tables.values > 0
        return Zeros(has_none, firsts, sizes, support)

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
