"""Fit a declared network to the codes 0 to k-1 that scikit-learn's wrappers put in place of y."""

import numpy as np

from bnclass.errors import listing, warn
from bnclass.network import Network, matcher_for, target_of
from bnclass.values import as_number


def with_coded_class(network: Network, classes: np.ndarray) -> Network:
    """Rename the class's states to the codes, if `classes` are codes and not its states.

    A wrapper numbers the labels in sorted order, but nothing shows what the labels were. The fitted
    network therefore claims no name for a code. The order matters only to tables that are given.
    """
    node, codes = network[target_of(network)], classes.tolist()
    states = node.states or ()
    if classes.dtype.kind not in "iu" or not set(codes) <= set(range(len(states))):
        return network
    if min(matches := list(map(matcher_for(states).code, codes))) >= 0:
        return network
    family = (each for each in network if each is node or node.name in each.parents)
    # Codes among which some are states may rather be labels with a slip.
    is_doubtful = any(each.table is not None for each in family) or max(matches) >= 0
    if max(codes) < len(states) - 1:  # Some state has no code, and it could be any of them.
        return network if is_doubtful else network.replace(node.replace(states=None))
    are_numbers = None not in map(as_number, states)
    ordered = sorted(states, key=float) if are_numbers else sorted(states)
    if is_doubtful:
        warn(
            f"y has the codes {listing(range(len(states)))}, which are taken for the states "
            f"{listing(ordered)} of {node.name!r}, since scikit-learn's wrappers sort the labels; "
            "if the codes mean something else, declare them as the states"
        )
    return network.replace(node.replace(states=[str(ordered.index(state)) for state in states]))
