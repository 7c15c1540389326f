"""Choose which hidden state is which, as in any network, but alike in all steps."""

from dataclasses import replace

import numpy as np

from bnclass.advice.fitting import warn_if_unanchored
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters.fitting import Fit, is_pinned, relabelled
from bnclass.learning.parameters.hidden_states import advise_on_anchors, relabellings
from bnclass.network.families import fixes_labels, with_children
from bnclass.network.network import Network
from bnclass.network.node import Node
from bnclass.network.steps import initial_name, previous_name
from bnclass.network.unfolding import first_slice, folded, unfolded


def with_named_states(network: Network, fit: Fit, options: FitOptions) -> Fit:
    """`fit` is of the unfolded network. The first step's shares and effects decide."""
    declared = unfolded(network)
    steps = _one_step(network), _one_step(folded(network, fit.network))
    for change in list(relabellings(*steps, options, may_have_moved=(options.restarts or 1) > 1)):
        copies = (change.name, previous_name(change.name), initial_name(change.name))
        names = [name for name in copies if name in declared]
        family = (node for name in names for node in with_children(declared, name))
        own = [node for node in family if node.name in fit._statistics or node.name in network]
        own = [node for node in own if not (node.name in network and network[node.name].static)]
        if not any(is_pinned(node) or fixes_labels(node) for node in own):
            for name in names:
                fit = relabelled(fit, replace(change, name=name))
    return fit


def advise_on_hidden_states(declared: Network, fitted: Network, options: FitOptions) -> None:
    if any(node.hidden for node in declared):
        step = first_slice(declared)
        for node in step:
            warn_if_unanchored(step, node)
        advise_on_anchors(_one_step(fitted), options)


def _one_step(network: Network) -> Network:
    """The next step is a child of each hidden node, so no parent may give it other labels."""
    hidden = (node for node in network if node.hidden and node.is_discrete)
    children = (
        Node(f"next({node.name})", [node.name], states=1, table=np.ones((node.width or 1, 1)))
        for node in hidden
    )
    return first_slice(network).replace(*children)
