"""Each node's sufficient statistics, from the rows and from before them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from bnclass.arrays import Floats
from bnclass.distributions import Distribution, Gaussian
from bnclass.errors import DataError
from bnclass.learning.parameters.prior_draws import JEFFREYS, drawn_prior
from bnclass.learning.parameters.priors import for_causes, for_indicator, pseudo_counts, pseudo_rows
from bnclass.learning.training_data import TrainingData, family_scope, statistics_shape
from bnclass.network import (
    Network,
    Node,
    indicators,
    linear_parents,
    linked_nodes,
    table_of,
    table_parents,
    table_rows,
)

_MAX_SCALE = 1e60  # Integration takes fourth powers.

# For each node that is not fixed, its statistics in stored form. This is all that a later fit
# needs to know of the rows seen so far.
StoredStatistics = Mapping[str, Floats]


@dataclass(frozen=True)
class NodeStatistics:
    """The arrays have the axes (*parents, statistic)."""

    node: Node
    distribution: Distribution  # Adapted to the node's column.
    # From the rows that have the whole family. A parent that no row has gets an axis of length 1.
    # A noisy-OR node has its own counts, whatever its causes are, as one row.
    observed: Floats
    earlier: Floats  # From earlier rows, or from the node's own table at its `prior_weight`.
    pseudo_counts: Floats

    @property
    def prior(self) -> Floats:
        return self.pseudo_counts + self.earlier

    def stored(self, statistics: Floats) -> Floats:
        """Return what a later fit needs of these rows' `statistics`, and of the earlier ones."""
        return self.distribution.to_stored(statistics + self.earlier)

    def row_counts(self, stored: Floats) -> Floats:
        """Return (*parents): the rows that have the whole family, or EM's share of them."""
        n_rows = self.distribution.n_rows
        expected = np.maximum(n_rows(stored) - n_rows(self.earlier), 0)
        if self.node.hidden or self.distribution.has_causes:
            return np.asarray(expected)
        observed = n_rows(self.observed)
        if observed.shape == expected.shape:
            return np.asarray(observed)
        unseen = tuple(np.flatnonzero(np.not_equal(observed.shape, expected.shape)))
        return observed * expected / np.maximum(expected.sum(unseen, keepdims=True), 1e-300)


def node_statistics(
    data: TrainingData, smoothing: float | str, earlier: StoredStatistics
) -> dict[str, NodeStatistics]:
    """Count every node's family, and give each node its prior."""
    network, seen, linked = data.network, data.summary.observed, linked_nodes(data.network)
    distributions, stored = _adapted(data, earlier)
    derived = set(indicators(network).values())
    if data.draw and not isinstance(smoothing, str):
        smoothing = max(smoothing, JEFFREYS)
    families = (family_scope(network, node) for node in network)
    scopes = [(*filter(seen.__contains__, family[:-1]), family[-1]) for family in families]
    own = {
        s[-1]: (*(n for n in s[:-1] if network[n].is_discrete), s[-1])
        for s in scopes
        if s[-1] in linked
    }
    alone, result = dict(zip(own, data.statistics(own.values()), strict=True)), {}
    for node, counted in zip(network, data.statistics(scopes), strict=True):
        distribution, strength = distributions[node.name], 0.0 if node.fixed else smoothing
        is_seen = [name in seen for name in linear_parents(network, node)]
        if not all(is_seen):
            counted = cast(Gaussian, distribution).with_unseen_parents(counted, is_seen)
        unseen = [i for i, name in enumerate(table_parents(network, node)) if name not in seen]
        observed = np.expand_dims(counted, [0] if distribution.has_causes else unseen)
        observed, before = map(distribution.from_stored, (observed, stored[node.name]))
        if node.name in linked:
            _check_scale(node.name, cast(Gaussian, distribution).scale)
            # Rows are shared evenly among hidden states. A hidden node is inferred in every row.
            share = observed[..., 0].size / before[..., 0].size
            n_rows = np.expand_dims(alone[node.name][..., 0], unseen) * share
            n_rows += 0 if node.name in seen else data.summary.weight / before[..., 0].size
            n_rows *= _least_observed(data, linear_parents(network, node))
            totals, n_rows = observed * share + before, n_rows + before[..., 0]
            pseudo = pseudo_rows(cast(Gaussian, distribution), totals, n_rows, strength)
        elif node.name in derived:
            pseudo = for_indicator(observed, before, strength)
        else:
            strength = 0.0 if distribution.parameter_names else strength
            pseudo = pseudo_counts(observed, before, strength)
            pseudo = for_causes(pseudo, len(node.parents)) if distribution.has_causes else pseudo
        if data.draw and not node.fixed:
            before, pseudo = drawn_prior(
                distribution, observed, before, pseudo, smoothing, data.draw
            )
        result[node.name] = NodeStatistics(node, distribution, observed, before, pseudo)
    return result


def _check_scale(name: str, scale: float) -> None:
    if scale and not 1 / _MAX_SCALE < scale < _MAX_SCALE:
        problem = f"column {name!r} has an sd of {scale:.2g}, too extreme for linked Gaussians"
        raise DataError(f"{problem}; use other units, or transform: log")


def _least_observed(data: TrainingData, parents: Sequence[str]) -> float:
    """Return the share of the rows that have the rarest parent. Its slope rests on them."""
    seen = (data.summary.columns[name] for name in parents if name in data.summary.observed)
    return min((sum(x[0] for x in each) / data.summary.weight for each in seen), default=1.0)


def _as_children_imply(data: TrainingData, name: str) -> Iterator[Floats]:
    """Yield the stored statistics of a hidden Gaussian, as its children's given slopes show it."""
    for child in data.network:
        if child.table is None or child.name not in data.summary.observed:
            continue
        if name in (parents := linear_parents(data.network, child)):
            intercept, slope = table_rows(child)[0, [0, 1 + parents.index(name)]]
            column = cast(Gaussian, child.distribution.adapted(data.summary.columns[child.name]))
            if slope:
                yield np.array(
                    [1, (column.centre - intercept) / slope, (column.scale / slope) ** 2]
                )


def _adapted(
    data: TrainingData, earlier: StoredStatistics
) -> tuple[dict[str, Distribution], dict[str, Floats]]:
    """Return each node's distribution, adapted to its column, and its earlier stored statistics."""
    network, distributions, stored = data.network, dict[str, Distribution](), {}
    for node in map(network.__getitem__, network.order):
        parents = [distributions[name] for name in linear_parents(network, node)]
        distribution, name = node.distribution.given(parents), node.name
        stored[name] = earlier.get(name, _prior_statistics(network, node, distribution))
        known = [*data.summary.columns.get(name, ()), stored[name]]
        if name not in data.summary.observed and node.table is not None:
            known.append(distribution.stored_row(node.table))
        elif name not in data.summary.observed and distribution.is_linear:
            known += _as_children_imply(data, name)
        distributions[name] = distribution.adapted(known)
    return distributions, stored


def _prior_statistics(network: Network, node: Node, distribution: Distribution) -> Floats:
    if node.prior_weight:
        return distribution.reweighted(distribution.stored_row(table_of(node)), node.prior_weight)
    if distribution.has_causes:
        return np.zeros(network.table_shape(node.name))
    return np.broadcast_to(0.0, statistics_shape(network, family_scope(network, node)))
