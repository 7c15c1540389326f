"""The families of decision and utility nodes."""

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, Floats
from bnclass.errors import node_error
from bnclass.network.family import Family
from bnclass.network.node import table_of


class DecisionFamily(Family):
    """It has no table, so any number of parents can be known."""

    @property
    def n_parameters(self) -> int:
        return 0

    @property
    def caption(self) -> str:
        return str(self.node.kind)

    def check_arcs(self) -> None:
        self._check_parents_can_have_children()

    def check_size(self) -> None:
        """`solve` checks that of its policy, which has only the parents that matter."""


class UtilityFamily(Family):
    """The table has an axis for each parent, and none of its own."""

    @property
    def shape(self) -> tuple[int, ...]:
        return super().shape[:-1]

    @property
    def n_parameters(self) -> int:
        return 0

    def labelled(self) -> pd.DataFrame:
        columns = pd.Index(self._column_names(), name=self.node.name)
        return pd.DataFrame(table_of(self.node).ravel(), self._row_index(), columns, copy=True)

    def check_arcs(self) -> None:
        self._check_parents_can_have_children()
        for parent in (each for each in self.parents if not each.is_discrete):
            problem = f"a utility's parents need states, and {parent.name!r} is {parent.kind}"
            raise node_error(self.node.name, "parents", f"{problem}; give it cuts")

    def _axis_names(self) -> tuple[str, ...]:
        return tuple(self.axis_states())

    def _refuse(self, table: Floats, wrong: Flags, problem: str) -> None:
        if wrong.any():
            codes = np.unravel_index(wrong.argmax(), table.shape)
            pairs = zip(self.axis_states().values(), codes, strict=True)
            setting = (states[code] for states, code in pairs)
            raise node_error(self.node.name, "table", f"{problem}; got {table[codes]}", *setting)
