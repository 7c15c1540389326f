"""Pearl's do-operator, on one node."""

import numpy as np

from bnclass.distributions import POINT_SD, Gaussian
from bnclass.errors import DataError
from bnclass.network.matching import code_of, expectation, number_in
from bnclass.network.node import Node


def set_to(node: Node, value: object) -> Node:
    """Return the node with no parents, and a fixed table that makes it certain of `value`."""
    distribution = node.distribution
    if isinstance(distribution, Gaussian):
        number = np.array([number_in(value)], float)
        is_valid = not (np.isnan(number) | distribution.out_of_range(number))[0]
        table = np.append(distribution.to_normal(number), POINT_SD) if is_valid else None
    elif node.is_discrete and node.states:
        code = code_of(node, value)
        table = np.eye(1, len(node.states), code)[0] if code >= 0 else None
    else:
        problem = "its states are not known" if node.is_discrete else f"it is {node.kind}"
        raise DataError(f"node {node.name!r} cannot be set, because {problem}")
    if table is None:
        problem = f"node {node.name!r} cannot be set to {value!r}"
        raise DataError(f"{problem}; expected {expectation(node)}")
    kind = None if distribution.has_causes else node.kind
    return node.replace(parents=(), table=table, kind=kind, fixed=True, prior_weight=0)
