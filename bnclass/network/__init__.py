"""Immutable, validated declarations of nodes and networks."""

from bnclass.network.network import Network, target_of
from bnclass.network.node import Node, table_of, table_rows
from bnclass.network.validation import parent_states
