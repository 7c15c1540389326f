"""What each decision knows, and which part of that matters to it. Only the arcs decide."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from bnclass.network.diagrams import causal_arcs
from bnclass.network.families import reachable
from bnclass.network.network import Network

Knowledge = Mapping[str, tuple[str, ...]]  # By decision, in their order: the nodes that it knows.
Arcs = Mapping[str, Collection[str]]


class Stage(NamedTuple):
    decision: str
    requisite: tuple[str, ...]  # What it knows that can change its best action.
    utilities: frozenset[str]  # Those that it can change.


def known_by_each(network: Network) -> Knowledge:
    """No decision forgets: it knows its parents, and all that the earlier ones knew and did."""
    so_far = dict[str, None]()
    known = {}
    for name in network.decisions:
        so_far |= dict.fromkeys(network[name].parents)
        known[name] = tuple(so_far)
        so_far[name] = None
    return known


def stages(network: Network, known: Knowledge, given: Collection[str]) -> list[Stage]:
    """Return the open decisions from last to first, as Lauritzen and Nilsson (2001) reduce them."""
    parents, children = causal_arcs(network)
    found = []
    for decision in reversed([name for name in known if name not in given]):
        utilities = reachable([decision], children.__getitem__).intersection(network.utilities)
        linked = _connected(parents, children, utilities, {decision, *known[decision], *given})
        requisite = tuple(name for name in known[decision] if name in linked and name not in given)
        found.append(Stage(decision, requisite, frozenset(utilities)))
        parents[decision] = requisite
        for name in requisite:
            children[name].append(decision)
    return found


def d_connected(network: Network, names: Collection[str], observed: Collection[str]) -> set[str]:
    """Name the nodes that can tell about `names`, beside the other `observed` ones."""
    return _connected(*causal_arcs(network), names, observed)


def _connected(
    parents: Arcs, children: Arcs, names: Collection[str], observed: Collection[str]
) -> set[str]:
    """Walk the moral graph of the ancestors, and stop at each observed node."""
    ancestors = reachable([*names, *observed], parents.__getitem__)

    def neighbours(name: str) -> list[str]:
        if name in observed:
            return []
        below = [child for child in children[name] if child in ancestors]
        return [*parents[name], *below, *(each for child in below for each in parents[child])]

    return reachable(names, neighbours)
