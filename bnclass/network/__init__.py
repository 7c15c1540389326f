"""Immutable, validated declarations of nodes and networks."""

from bnclass.network.network import Network
from bnclass.network.node import MAX_STATES, Node, node_error
from bnclass.network.text import as_number, as_text

__all__ = ["MAX_STATES", "Network", "Node", "as_number", "as_text", "node_error"]
