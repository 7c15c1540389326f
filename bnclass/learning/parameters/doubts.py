"""What the training rows show to be doubtful about Gaussian and noisy-OR nodes."""

from collections.abc import Iterator

import numpy as np

from bnclass.arrays import Floats
from bnclass.errors import listing
from bnclass.learning.parameters.empty_parents import EmptyParents
from bnclass.learning.training_data import TrainingData
from bnclass.network import linked_nodes, table_parents

_CLEAR = 5  # Standard errors.
_FEW_VALUES, _SPARSE = 5, 0.1  # In a setting; and as a share of its rows.


def doubts_about(data: TrainingData) -> Iterator[str]:
    if empty := sorted(EmptyParents.of(data, {}).names):
        yield (
            f"no row has a value for {listing(empty)}, so its children get slopes of 0; "
            "if it is a factor that is never observed, mark it hidden"
        )
    if sparse := list(_sparse_gaussians(data)):
        yield (
            f"column {listing(sparse)} has too few values to fit an sd, so a row that has it may "
            "get extreme probabilities; leave it out, or bin it"
        )
    if causes := list(_protective_causes(data)):
        yield (
            f"noisy-or cannot fit a cause that makes its effect rarer, as {listing(causes)} does; "
            'declare the states of both with "absent" first, or use a full table'
        )


def _sparse_gaussians(data: TrainingData) -> Iterator[str]:
    """Name the mostly empty columns with a setting of few values. A lone node has no prior."""
    network, summary, linked = data.network, data.summary, linked_nodes(data.network)
    for node in network:
        if node.distribution.is_linear and node.name not in linked and node.table is None:
            weight = sum(each[0] for each in summary.columns.get(node.name, ()))
            if 0 < weight < _SPARSE * summary.weight:
                parents = filter(summary.observed.__contains__, table_parents(network, node))
                (stored,) = data.statistics([(*parents, node.name)])
                if ((stored[..., 0] > 0) & (stored[..., 0] < _FEW_VALUES)).any():
                    yield node.name


def _protective_causes(data: TrainingData) -> Iterator[str]:
    nodes = (node for node in data.network if node.distribution.has_causes and not node.fixed)
    arcs = [(name, node.name) for node in nodes for name in node.parents]
    arcs = [arc for arc in arcs if data.summary.observed.issuperset(arc)]
    for arc, counts in zip(arcs, data.statistics(arcs), strict=True):
        if _lowers(counts):
            yield " -> ".join(arc)


def _lowers(counts: Floats) -> bool:
    """Judge counts (cause, effect) by the log odds ratio of their being present."""
    (a, b), (c, d) = cells = 0.5 + np.array(
        [[part[:, 0].sum(), part[:, 1:].sum()] for part in (counts[:1], counts[1:])]
    )
    return bool(np.log(b * c / (a * d)) > max(_CLEAR * np.sqrt((1 / cells).sum()), 1))
