"""Immutable, validated declarations of nodes and networks."""

from bnclass.network.causes import cause_rows
from bnclass.network.families import (
    distribution_in,
    doubtful_absences,
    effects_of,
    expanded,
    file_format,
    gaussian_in,
    linear_parents,
    linked_nodes,
    table_parents,
    with_ancestors,
)
from bnclass.network.matching import (
    MISSING,
    UNKNOWN,
    canonical_value,
    code_of,
    expectation,
    is_missing,
    matcher_for,
    number_in,
    state_order,
)
from bnclass.network.missingness import (
    indicators,
    may_link,
    predictors,
    with_indicators,
)
from bnclass.network.network import Network, target_of
from bnclass.network.node import (
    INDICATOR_STATES,
    INFORMATIVE,
    LATER_KEYS,
    Node,
    display_name,
    indicator_name,
    table_of,
    table_rows,
)
from bnclass.network.validation import parent_states
