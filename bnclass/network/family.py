"""A node with its parents, and all that depends on the form of its table."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, cast

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, Floats, Ints
from bnclass.distributions.base import Distribution, setting_numbers
from bnclass.distributions.gaussian import Gaussian
from bnclass.errors import NetworkError, listing, node_error
from bnclass.network.node import Node, has_posterior, may_turn_logistic, table_of, table_rows

MAX_TABLE_CELLS = 100_000_000
MAX_EXPANDED_CELLS = 2**22  # Of the full table of a node that has a shorter one.
MAX_PARENTS = 30
MAX_LINEAR_PARENTS = 500


@dataclass
class Family:
    """The table has an axis for each parent.

    A kind whose parents play another part has a subclass, which `family_of` chooses.
    """

    node: Node
    parents: list[Node]

    @property
    def distribution(self) -> Distribution:
        return self.node.distribution

    @property
    def axes(self) -> list[Node]:
        """The parents that are axes of the table."""
        return [parent for parent in self.parents if parent.is_discrete]

    @property
    def causes(self) -> list[Node]:
        """The parents that have rows of their own in the table."""
        return []

    @property
    def shape(self) -> tuple[int, ...]:
        """The table's shape. States that are not known yet count as one."""
        return (*[parent.width or 1 for parent in self.axes], self.node.width or 1)

    @property
    def n_parameters(self) -> int:
        """The number of free numbers in the table."""
        *sizes, width = self.shape
        return math.prod(sizes) * (width - (not self.node.distribution.parameter_names))

    @property
    def caption(self) -> str:
        """What a reader must know of a table that is no plain table of probabilities."""
        return "" if self.node.is_discrete else str(self.node.kind)

    def axis_states(self) -> dict[str, tuple[str, ...]]:
        """Return the states of each of `axes`, or raise if some parent's are not known."""
        for parent in self.parents:
            if parent.width is None:
                problem = f"its table needs the states of its parent {parent.name!r}; declare them"
                raise node_error(self.node.name, "table", problem)
        return {parent.name: parent.states or () for parent in self.axes}

    def unseen_axes(self, observed: Collection[str]) -> list[int]:
        """Return the table's axes along which rows with only these nodes cannot be counted."""
        return [axis for axis, parent in enumerate(self.axes) if parent.name not in observed]

    def any_table(self) -> Floats:
        """Return a valid table."""
        return np.full(self.shape, 1 / self.shape[-1])

    def labelled(self) -> pd.DataFrame:
        """Return the table with names in place of positions."""
        columns = pd.Index(self._column_names(), name=self.node.name)
        return pd.DataFrame(table_rows(self.node), self._row_index(), columns, copy=True)

    def conditions(self) -> list[tuple[tuple[str, ...], str]]:
        """Return each row's key, and the words that follow the bar in P(node | ...)."""
        axes = self.axis_states()
        return [
            (setting, ", ".join(map(" = ".join, zip(axes, setting, strict=True))))
            for setting in product(*axes.values())
        ]

    def with_full_table(self, purpose: str) -> Node:
        """Return the node with an axis for each discrete parent. An error names the `purpose`."""
        return self.node

    def given(self, columns: Mapping[str, Any]) -> tuple[Floats, Ints]:
        """Return rows (setting, parameter) of the distribution, and the one that each draw has.

        `columns` has the parents' codes or numbers.
        """
        codes = [columns[parent.name] for parent in self.axes]
        return table_rows(self.node), setting_numbers(codes, self.shape[:-1])

    def ignores(self, parent: str) -> bool:
        """Return whether the table is the same whatever this parent is."""
        axis = list(self.axis_states()).index(parent)
        return not np.ptp(table_of(self.node), axis).any()

    def shared_prior(self, pseudo_counts: Floats | float) -> Floats | float:
        """Return pseudo-counts for this table, from those that would suit each row alone."""
        return pseudo_counts

    def check_arcs(self) -> None:
        """A node of no kind yet may have any parents, since its column will decide."""
        self._check_parents_can_have_children()
        node = self.node
        numbers = (parent.name for parent in self.parents if not parent.is_discrete)
        if node.kind and not node.distribution.is_linear and (name := next(numbers, None)):
            problem = f"its parent {name!r} is gaussian, which a {node.kind} node's cannot be"
            remedy = "make it logistic, ordinal or gaussian"
            if may_turn_logistic(node):
                remedy = "give it an intercept and slopes in place of a table"
            raise node_error(node.name, "parents", f"{problem}; {remedy}, or bin {name!r}")

    def _check_parents_can_have_children(self) -> None:
        for parent in (each for each in self.parents if not has_posterior(each)):
            problem = f"its parent {parent.name!r} is {parent.kind}, so can have no children"
            remedy = "remove the arc, or use bins"
            if not parent.distribution.is_chance:
                remedy = "remove the arc, since utilities add up by themselves"
            if parent.distribution.is_regression:
                remedy = f"make {parent.name!r} gaussian, ordinal or binned"
            raise node_error(self.node.name, "parents", f"{problem}; {remedy}")

    def check_size(self) -> None:
        """Refuse a table that is too large before anything allocates it."""
        if len(self.axes) > MAX_PARENTS:
            raise self._too_large(f"it has {len(self.axes):,} parents", MAX_PARENTS)
        if (cells := self._n_cells()) > MAX_TABLE_CELLS:
            raise self._too_large(f"its table would have {cells:,} cells", MAX_TABLE_CELLS)

    def checked(self) -> Node:
        """Check any table, and return the node with its rounded rows renormalised."""
        if self.node.table is None:
            return self.node
        table = self._checked_table(self.node.table)
        return self.node if table is self.node.table else self.node.replace(table=table)

    def _checked_table(self, table: Floats) -> Floats:
        axes = self._axis_names()
        if table.shape != self.shape:
            expected = f"a table of shape {self.shape}, with the axes {listing(axes)}"
            raise node_error(self.node.name, "table", f"expected {expected}; got {table.shape}")
        return self.distribution.checked_table(table, partial(self._refuse, table))

    def _refuse(self, table: Floats, wrong: Flags, problem: str) -> None:
        """Raise an error that names the first row that `wrong` marks."""
        if wrong.any():
            row = int(wrong.argmax())
            subject, where = self._row_in_messages(row)
            numbers = listing(table.reshape(-1, table.shape[-1])[row])
            message = f"{subject} is [{numbers}]; {problem}"
            raise node_error(self.node.name, where[0], message, *where[1:])

    def _row_in_messages(self, row: int) -> tuple[str, tuple[str, ...]]:
        """Return what to call a row, and the keys that lead to it in YAML."""
        axes = self.axis_states()
        codes = np.unravel_index(row, self.shape[:-1])
        setting = {name: axes[name][code] for name, code in zip(axes, codes, strict=True)}
        given = ", ".join(f"{name}={state}" for name, state in setting.items())
        subject = f"the table's row for {given}" if given else "the table's row"
        return subject, ("table", *setting.values())

    def _n_cells(self) -> int:
        return math.prod(self.shape)

    def _too_large(self, problem: str, limit: int) -> NetworkError:
        message = f"{problem}, and the limit is {limit:,}; {self._remedy_for_size()}"
        return node_error(self.node.name, "parents", message)

    def _remedy_for_size(self) -> str:
        remedy = f"remove some of its parents ({listing(self.node.parents)}), or merge their states"
        is_plain = self.node.is_discrete and not self.node.distribution.keys
        return f"{remedy}, or use kind: noisy-or or logistic" if is_plain else remedy

    def _axis_names(self) -> tuple[str, ...]:
        return (*self.axis_states(), self.node.name)

    def _column_names(self) -> tuple[str, ...]:
        return self.node.distribution.parameter_names or self.node.states or ()

    def _row_index(self) -> pd.Index:
        axes = self.axis_states()
        if not axes:
            return pd.Index([""])
        index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
        return index if len(axes) > 1 else index.get_level_values(0)


class GaussianFamily(Family):
    """The table has an axis for each discrete parent, and then (intercept, *slopes, sd)."""

    @property
    def linear(self) -> list[Node]:
        """The parents that have a slope."""
        return [parent for parent in self.parents if not parent.is_discrete]

    @property
    def shape(self) -> tuple[int, ...]:
        *sizes, width = super().shape
        return (*sizes, width + len(self.linear))

    @property
    def caption(self) -> str:
        transform = self.node.transform
        return f"{super().caption}, of its {transform}" if transform else super().caption

    def given(self, columns: Mapping[str, Any]) -> tuple[Floats, Ints]:
        rows, settings = super().given(columns)
        if not self.linear:
            return rows, settings
        parents = [parent.distribution for parent in self.linear]
        gaussian = cast(Gaussian, self.node.distribution).given(parents)
        values = [columns[parent.name] for parent in self.linear]
        return row_for_each_draw(gaussian.at_parents(rows[settings], values))

    def ignores(self, parent: str) -> bool:
        names = [each.name for each in self.linear]
        if parent not in names:
            return super().ignores(parent)
        return not table_of(self.node)[..., 1 + names.index(parent)].any()

    def check_size(self) -> None:
        if (count := len(self.linear)) > MAX_LINEAR_PARENTS:
            raise self._too_large(f"it has {count:,} Gaussian parents", MAX_LINEAR_PARENTS)
        super().check_size()

    def _n_cells(self) -> int:
        """Fitting a regression needs the covariances of each setting."""
        return math.prod(self.shape) * (self.shape[-1] if self.linear else 1)

    def _axis_names(self) -> tuple[str, ...]:
        return (*self.axis_states(), "intercept, slopes and sd" if self.linear else self.node.name)

    def _column_names(self) -> tuple[str, ...]:
        slopes = [f"slope({parent.name})" for parent in self.linear]
        return ("intercept", *slopes, "sd") if slopes else super()._column_names()


def row_for_each_draw(rows: Floats) -> tuple[Floats, Ints]:
    """Return what `Family.given` does, from an array with the axes (*draws, parameter)."""
    settings = np.arange(rows[..., 0].size).reshape(rows.shape[:-1])
    return rows.reshape(-1, rows.shape[-1]), settings
