"""The costs that a network with one decision gives to a classifier."""

from collections.abc import Mapping
from typing import Any

from bnclass.errors import DataError, NetworkError, counted, listing
from bnclass.inference.decisions.knowledge import d_connected
from bnclass.inference.decisions.solution import Solution, solve
from bnclass.model.costs import ActionCosts
from bnclass.network.diagrams import chance_network, classifier_network, influenced
from bnclass.network.network import Network, target_of

_OTHERWISE = "use solve, which takes what is known as given, and fit_network"


def check_for_classifier(network: Network) -> None:
    """The class's probabilities must be all that the choice of an action needs."""
    target = target_of(network)
    later = influenced(network, network.decisions)
    if len(network.decisions) != 1 or not network.utilities:
        found = counted(len(network.decisions), "decision") if network.utilities else "no utility"
        problem = (
            f"a classifier takes one decision with utility nodes, and this network has {found}"
        )
    elif target in later:
        problem = f"the class {target!r} depends on the decision, and so cannot come before it"
    elif others := _other_causes(network):
        problem = (
            f"a classifier's utilities depend on its class alone, but here on {listing(others)}"
        )
    elif unfitted := _unfitted(network):
        problem = f"a classifier fits only what its features bear on; give a table to {unfitted}"
        raise NetworkError(f"{problem}, or fit what follows the decision with fit_network first")
    else:
        return
    raise NetworkError(f"{problem}; {_OTHERWISE}")


def _unfitted(network: Network) -> str:
    others = {*classifier_network(network).names, *network.decisions}
    return listing(x.name for x in network if x.table is None and x.name not in others)


def _other_causes(network: Network) -> list[str]:
    linked = d_connected(network, network.utilities, {target_of(network), *network.decisions})
    return [name for name in chance_network(network).features if name in linked]


def costs_of(network: Network, labels: Mapping[Any, str]) -> ActionCosts:
    """Return minus the expected utility of each action, by class. `labels` has their states."""
    (decision,) = network.decisions
    actions = network.states(decision)
    costs = ActionCosts()
    for label, state in labels.items():
        given = {target_of(network): state}
        try:
            found = [solve(network, given | {decision: each}) for each in actions]
        except DataError:  # The class has probability zero.
            found = [solve(network.do(given), {decision: each}) for each in actions]
        costs[label] = dict(zip(actions, map(_as_cost, found), strict=True))
    return costs


def _as_cost(solution: Solution) -> float:
    """Rounding gives back the numbers that the user wrote."""
    return 0 - float(f"{solution.expected_utility:.13g}")
