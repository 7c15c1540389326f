"""A *part* is some nodes of one step, which give the sweep one factor."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.distributions.base import setting_numbers
from bnclass.distributions.gaussian import Gaussian
from bnclass.features.evidence import EncodedRows
from bnclass.inference.gaussians.groups import Group, find_groups
from bnclass.inference.gaussians.integration import Integrator
from bnclass.inference.sequences.trellis import Factor
from bnclass.inference.solver import Solver
from bnclass.network.network import Network
from bnclass.network.node import table_of, table_rows

_ROWS_IN_CACHE = 2**11


@dataclass(frozen=True, eq=False)
class Part(ABC):
    network: Network  # Its own nodes, and a stand-in for each parent that is not among them.
    tables: Mapping[str, str]  # By own node: the name of its table in the unfolded network.
    scope: tuple[str, ...]  # The sweep's variables among all those, in the sweep's order.

    @abstractmethod
    def factor(self, rows: EncodedRows, tables: Mapping[str, Floats]) -> Factor:
        """Return P(own nodes' evidence, own variables | the others), under its nodes' `tables`."""

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.network.states(name)) for name in self.scope)

    @property
    def entries_for_a_step(self) -> int:
        return math.prod(self.shape)

    def evidence(self, rows: EncodedRows) -> EncodedRows:
        """Return the columns that it reads. The sweep itself reads those of its variables."""
        names = set(self.network.names).difference(self.scope)
        codes, values, censored = (
            {name: x for name, x in columns.items() if name in names}
            for columns in (rows.codes, rows.values, rows.censored)
        )
        return EncodedRows(rows.n_rows, codes, values, (), rows.row_weights, censored=censored)

    def in_order(self, by_row: Floats, names: tuple[str, ...]) -> Floats:
        """Return (row, entry) with the scope's order of axes, from one with that of `names`."""
        shape = [len(self.network.states(name)) for name in names]
        axes = [1 + names.index(name) for name in self.scope]
        return by_row.reshape(len(by_row), *shape).transpose(0, *axes).reshape(len(by_row), -1)

    def in_order_of(self, by_row: Floats, names: tuple[str, ...]) -> Floats:
        """Undo `in_order`."""
        axes = [1 + self.scope.index(name) for name in names]
        return by_row.reshape(len(by_row), *self.shape).transpose(0, *axes).reshape(len(by_row), -1)


class TablePart(Part):
    """One table, whose family is made of variables, and of nodes that every step has."""

    @property
    def entries_for_a_step(self) -> int:
        return 0

    def factor(self, rows: EncodedRows, tables: Mapping[str, Floats]) -> Factor:
        table = tables.get(self._name, self.network[self._name].table)
        assert table is not None
        with np.errstate(divide="ignore"):
            logs = np.log(table.transpose(self._axes).reshape(-1, math.prod(self.shape)))
        sizes = [len(self.network.states(name)) for name in self._given]
        settings: Ints = setting_numbers([rows.codes[name] for name in self._given], sizes)
        return Factor(logs, settings if self._given else 0)

    def counts(self, flows: Floats) -> Floats:
        """Return the factor's flows in the shape of the table."""
        shape = np.take(self.network.table_shape(self._name), self._axes)
        return flows.reshape(shape).transpose(np.argsort(self._axes))

    @cached_property
    def _name(self) -> str:
        return next(name for name in self.network.order[::-1])

    @cached_property
    def _given(self) -> tuple[str, ...]:
        return tuple(name for name in self.network.names if name not in self.scope)

    @cached_property
    def _axes(self) -> list[int]:
        family = (*self.network[self._name].parents, self._name)
        return [family.index(name) for name in (*self._given, *self.scope)]


class GaussianPart(Part):
    """Gaussian leaves whose parents are the scope. They need no elimination."""

    def factor(self, rows: EncodedRows, tables: Mapping[str, Floats]) -> Factor:
        integrator = Integrator(self.network, self._group, tables)
        logs = integrator.log_density(rows, slice(0, rows.n_rows))
        return Factor(self.in_order(logs, self._group.scope))

    def statistics(
        self, rows: EncodedRows, flows: Floats, adapted: Mapping[str, Gaussian]
    ) -> dict[str, Floats]:
        """Return the `adapted` nodes' statistics (setting, statistic), under the factor's flows."""
        sums = np.zeros((3, len(adapted), flows.shape[1]))  # (power, node, entry)
        for start in range(0, rows.n_rows, _ROWS_IN_CACHE):
            block = slice(start, start + _ROWS_IN_CACHE)
            powers = np.ones((3, len(adapted), len(flows[block])))
            for shifts, (name, each) in zip(powers[1], adapted.items(), strict=True):
                np.subtract(each.to_normal(rows.values[name][block]), each.centre, out=shifts)
            if (is_missing := np.isnan(powers[1])).any():
                powers[:2, is_missing] = 0
            np.square(powers[1], out=powers[2])
            sums += (powers.reshape(-1, powers.shape[2]) @ flows[block]).reshape(sums.shape)
        parents = (self.network[name].parents for name in adapted)
        by_node = map(self.in_order_of, sums.swapaxes(0, 1), parents)
        return {name: own.T for name, own in zip(adapted, by_node, strict=True)}

    @cached_property
    def _group(self) -> Group:
        (group,) = find_groups(self.network, self.tables, (), math.inf)
        return group


@dataclass(frozen=True, eq=False)
class EnginePart(Part):
    """Nodes of any kind. The engine sums out what a step lacks, for each setting of the scope."""

    n_jobs: int | None
    memory_limit: float

    def factor(self, rows: EncodedRows, tables: Mapping[str, Floats]) -> Factor:
        assert not tables  # Fitting runs the engine by a `Likelihood`.
        logs = self._solver.log_joint(self.evidence(rows), self.scope)
        return self.without_stand_ins(logs, rows)

    def without_stand_ins(self, logs: Floats, rows: EncodedRows) -> Factor:
        """Return the factor, from the log joint probabilities (row, entry) of the network."""
        for node in (node for node in self.network if node.name not in self.tables):
            if node.is_discrete:
                logs -= math.log(table_of(node)[0])
            else:
                logs -= node.distribution.log_density(table_rows(node), rows.values[node.name])
        return Factor(logs)

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self.network, self.n_jobs, self.memory_limit)
