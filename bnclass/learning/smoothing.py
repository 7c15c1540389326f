"""Pseudo-counts: what each table believes before it sees the data."""

import numpy as np

from bnclass.arrays import Floats
from bnclass.learning.training import TrainingSet


def pseudo_counts(data: TrainingSet, smoothing: float) -> dict[str, Floats]:
    """For each node that is fitted, with the axes of its table."""
    network, result = data.network, {}
    for node in network:
        if not node.fixed:
            shape = [len(network.states(name)) for name in (*node.parents, node.name)]
            result[node.name] = np.full(shape, smoothing)
            if node.table is not None:
                result[node.name] += node.prior_weight * node.table
    return result
