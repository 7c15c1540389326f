"""Convert to and from pgmpy. Importing it takes seconds, so each function does that itself."""

from typing import Any

import numpy as np

from bnclass.errors import NetworkError, node_error
from bnclass.formats.portable import unheld_nodes
from bnclass.network.diagrams import refuse_diagram
from bnclass.network.families import expanded
from bnclass.network.network import Network
from bnclass.network.node import Node, table_rows
from bnclass.network.unfolding import refuse_dynamic
from bnclass.values import as_text


def to_pgmpy(network: Network) -> Any:
    """Convert a network of discrete nodes to a pgmpy model.

    Hidden nodes become its latents, and bins become plain states. The name and the target are kept
    as attributes of its graph. A noisy-OR, logistic or ordinal node gets its full table. Cuts,
    `fixed`, `prior_weight`, `missing`, `label` and `unit` are lost.

    Parameters
    ----------
    network : Network
        The network. A node that has no table gets no CPD.

    Returns
    -------
    pgmpy.models.DiscreteBayesianNetwork
        The model, with a `TabularCPD` for each table.

    Raises
    ------
    NetworkError
        If the network has a Gaussian, count or text node, or a full table would be too large.

    Examples
    --------
    >>> from bnclass import Network, Node, to_pgmpy
    >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
    >>> to_pgmpy(Network([flu])).get_cpds("flu").values
    array([0.9, 0.1])
    """
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    refuse_dynamic(network, "to_pgmpy")
    refuse_diagram(network, "to_pgmpy")
    if unheld := unheld_nodes(network, holds_gaussians=False):
        raise NetworkError(f"pgmpy's discrete networks have no {unheld}")
    network = expanded(network, "pgmpy")
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(network.names)
    model.add_edges_from((parent, node.name) for node in network for parent in node.parents)
    model.latents = {node.name for node in network if node.hidden}
    model.graph.update(name=network.name or "", target=network.target)
    for node in network:
        if node.table is not None:
            *shape, width = node.table.shape
            states = {name: list(network.states(name)) for name in (node.name, *node.parents)}
            columns = table_rows(node).T
            model.add_cpds(TabularCPD(node.name, width, columns, list(node.parents), shape, states))
    return model


def from_pgmpy(model: Any, target: str | None = None) -> Network:
    """Convert a pgmpy model to a network, with whichever tables the model has.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork
        The model. Its latents become hidden nodes, and its states become text.
    target : str, default None
        The name of the class variable. None keeps any that `to_pgmpy` stored in the model.

    Returns
    -------
    Network
        The network with the model's arcs, states and tables.

    Raises
    ------
    NetworkError
        If the model is of another type, or its tables disagree with its graph or with each other.

    Examples
    --------
    >>> from pgmpy.models import DiscreteBayesianNetwork
    >>> from bnclass import from_pgmpy
    >>> from_pgmpy(DiscreteBayesianNetwork([("flu", "fever"), ("flu", "cough")]), target="flu")
    Network(3 nodes, 2 arcs, target='flu')
    """
    from pgmpy.models import DiscreteBayesianNetwork

    if not isinstance(model, DiscreteBayesianNetwork):
        raise NetworkError(f"expected a DiscreteBayesianNetwork, got {type(model).__name__}")
    cpds = {cpd.variable: cpd for cpd in model.get_cpds()}
    states = {name: listed for cpd in cpds.values() for name, listed in cpd.state_names.items()}
    states |= {name: cpd.state_names[name] for name, cpd in cpds.items()}
    latents = set(model.latents)
    nodes = [
        Node(
            name,
            # A table's axes are `variables`, the child first; `get_evidence` has them reversed.
            cpds[name].variables[1:] if name in cpds else list(model.predecessors(name)),
            states=states.get(name),
            table=_table(model, cpds[name], states) if name in cpds else None,
            hidden=name in latents,
        )
        for name in model.nodes
    ]
    target = model.graph.get("target") if target is None else target
    return Network(nodes, target, model.name or None)


def _table(model: Any, cpd: Any, states: dict[Any, list[Any]]) -> np.ndarray:
    """Return a CPD's table with the axes (*parents, state), each in the order of `states`."""
    name = as_text(cpd.variable)
    if set(cpd.variables[1:]) != set(model.predecessors(cpd.variable)):
        raise node_error(name, "table", "its table and the graph disagree about its parents")
    table = np.asarray(cpd.values, np.float64)
    for axis, variable in enumerate(cpd.variables):
        listed = cpd.state_names[variable]
        if set(listed) != set(states[variable]):
            problem = f"its table has the states {listed} for {variable!r}, not {states[variable]}"
            raise node_error(name, "table", problem)
        table = table.take([listed.index(state) for state in states[variable]], axis)
    return np.moveaxis(table, 0, -1)
