"""Immutable, validated declarations of nodes and networks."""

from bnclass.network.network import Network
from bnclass.network.node import (
    GAUSSIAN_KEYS,
    KINDS,
    MAX_STATES,
    Node,
    default_bin_names,
    node_error,
)
from bnclass.network.validation import ROUNDING_TOLERANCE, parent_states
