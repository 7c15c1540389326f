"""The two kinds of node that make a network an influence diagram. Neither is left to chance."""

import numpy as np

from bnclass.arrays import Flags, Floats
from bnclass.distributions.base import Cuts, RowCheck, States
from bnclass.distributions.categorical import Categorical
from bnclass.errors import node_error

FORBIDDEN = -1e30  # The utility of an impossible setting. No policy chooses it.


class Decision(Categorical):
    """Its states are actions, and its parents are what is known by then. It has no table."""

    kind = "decision"
    is_chance = False

    def checked_states(self, name: str, states: States, cuts: Cuts) -> States:
        if states is None:
            raise node_error(name, "states", "a decision needs its actions; add them as states")
        return super().checked_states(name, states, cuts)


class Utility(Categorical):
    """Its table has the axes (*parents), and says what each of their settings is worth."""

    kind = "utility"
    is_chance = False
    is_discrete = False
    parameter_names = ("utility",)

    def checked_table(self, table: Floats, refuse: RowCheck) -> Floats:
        refuse(~np.isfinite(table), "a utility must be a finite number")
        return table


NOT_CHANCE = (Decision.kind, Utility.kind)


def is_forbidden(utility: Floats | float) -> Flags:
    """Return whether a utility, or a mean of some, has any real share of `FORBIDDEN`."""
    return np.asarray(utility) < FORBIDDEN * 1e-10
