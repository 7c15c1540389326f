"""Noisy-OR takes a first state to mean "absent". Catch the states that are in another order."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from bnclass.errors import listing, node_error
from bnclass.network.matching import canonical_value
from bnclass.network.node import Node

_SURELY_ABSENT = {"false", "no", "none", "never", "absent"}
_ABSENT = {0, "f", "n", "negative", "neg", "normal", "off", *_SURELY_ABSENT}


def _absent_states(node: Node) -> list[str]:
    return [state for state in node.states or () if canonical_value(state.lower()) in _ABSENT]


def check_absent_first(node: Node) -> None:
    """With [yes, no], the node would be "yes" only if every cause said so."""
    absent = _absent_states(node) if node.distribution.has_causes else []
    surely = [state for state in absent if state.lower() in _SURELY_ABSENT]
    if surely and node.states and node.states[0] not in absent:
        problem = f'noisy-or takes its first state, {node.states[0]!r}, to mean "absent"'
        remedy = f"declare the states in rising order, with {surely[0]!r} first"
        raise node_error(node.name, "states", f"{problem}; {remedy}")


def doubtful_absences(nodes: Iterable[Node], learned: Collection[str]) -> Iterator[str]:
    """Say where fitting a noisy-OR node would take a doubtful first state to mean "absent".

    The states of the `learned` nodes came from the data, and so have no order that anyone chose.
    """
    by_name: Mapping[str, Node] = {node.name: node for node in nodes}
    to_fit = (n for n in by_name.values() if n.distribution.has_causes and n.table is None)
    doubtful = []
    for name in dict.fromkeys(name for node in to_fit for name in (node.name, *node.parents)):
        states, absent = by_name[name].states or (), _absent_states(by_name[name])
        if len(states) > 1 and states[0] not in absent and (absent or name in learned):
            doubtful.append(f"{name} = {states[0]}")
    if doubtful:
        yield (
            f'noisy-or takes a first state to mean "absent", which here is {listing(doubtful)}; '
            'if that is wrong, declare the states in rising order, with "absent" first'
        )
