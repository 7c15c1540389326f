"""The script of a live network, in which any node can be a finding and all the others follow.

It is the calculator's program, for a model in which every node is an input.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bnclass.deploy.limits import terms_of_a_row
from bnclass.deploy.lowering import lower
from bnclass.deploy.web.module import page_script
from bnclass.distributions.base import ColumnKind
from bnclass.errors import IntractableError
from bnclass.features.column_summaries import Summaries
from bnclass.features.encoder import Encoder
from bnclass.model.model import Model
from bnclass.model.scorers.network import NetworkScorer
from bnclass.network.diagrams import chance_network, influenced
from bnclass.network.families import connected, linear_parents
from bnclass.network.missingness import indicator_codes, indicators
from bnclass.network.network import Network
from bnclass.network.node import Node, table_of

MAX_TERMS = 8_000_000  # A browser takes about half a second for so many.


def live_script(network: Network, summaries: Summaries | None) -> str:
    """Raise a BnclassError if a browser could not give the exact answers, or not quickly."""
    nodes = list(_as_inputs(network))
    root = Node("_" * (1 + max(map(len, network.names))), states=1, table=[1])  # A model's class.
    inputs = Network([root, *nodes], root.name)
    encoder = Encoder(inputs, inputs.features, summaries=summaries)
    model = Model(encoder, NetworkScorer(inputs), np.array(root.states))
    program = lower(model, asks_all=True)
    if (terms := terms_of_a_row(program)) > MAX_TERMS:
        raise IntractableError(f"each finding would take {terms:,} terms to sum")
    slots = {name: slot for slot, name in enumerate(inputs.features)}
    later = {name: influenced(network, [name]) for name in network.decisions}
    tilted = _tied_to_regressions(network)
    about = [
        {
            "slot": slots.get(node.name),
            "needs": [slots[name] for name in later if node.name in later[name] - {name}],
            "is_decision": node.name in later,
            "has_moments": node.distribution.is_linear and node.name not in tilted,
            "scale": _scale(node) if node.name in network.utilities else None,
            "presence": _presence(network, node.name, slots),
        }
        for node in network
    ]
    return page_script(program, {"nodes": about}, ("marginals.js", "viewport.js", "live.js"))


def _as_inputs(network: Network) -> Iterator[Node]:
    """Leave out text, whose words may be private. A utility's gains and losses become states."""
    chances = chance_network(network, network.decisions)
    for node in chances:
        if node.distribution.column_kind is not ColumnKind.TEXT:
            yield node.replace(hidden=False, anchor=None, missing=None)
    for node in map(network.__getitem__, network.utilities):
        shares = table_of(node) / _scale(node)
        table = np.stack([shares.clip(min=0), (-shares).clip(min=0), 1 - np.abs(shares)], -1)
        yield Node(node.name, node.parents, states=3, table=table)


def _scale(utility: Node) -> float:
    return float(np.abs(table_of(utility)).max()) or 1.0


def _tied_to_regressions(network: Network) -> set[str]:
    """Name the Gaussian nodes whose posteriors are no mixtures of normal ones."""
    arcs = ((parent, node.name) for node in network for parent in linear_parents(network, node))
    regressions = (node.name for node in network if node.distribution.is_regression)
    return connected(regressions, arcs)


def _presence(network: Network, name: str, slots: dict[str, int]) -> dict[str, Any] | None:
    """A finding of a node whose absence is evidence also says that it is not missing."""
    if (indicator := indicators(network).get(name)) is None:
        return None
    return {"slot": slots[indicator], "code": int(indicator_codes(network, indicator)[False])}
