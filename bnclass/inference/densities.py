"""Gaussian and text nodes enter inference as row factors over their parents."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bnclass.arrays import Floats
from bnclass.inference.evidence import Evidence, RowFactor
from bnclass.network import Network, Node

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


def by_parents(network: Network, names: Iterable[str]) -> dict[tuple[str, ...], list[Node]]:
    """Those of `names` that the network has, grouped, since one factor serves each group."""
    groups: dict[tuple[str, ...], list[Node]] = {}
    for name in names:
        if name in network:
            groups.setdefault(network[name].parents, []).append(network[name])
    return groups


def with_leaf_factors(
    network: Network, evidence: Evidence, tables: Mapping[str, Floats] | None = None
) -> Evidence:
    """Put a factor for each group of `by_parents` first. `tables` stand in for the nodes' own."""

    def factor(parents: tuple[str, ...], nodes: list[Node]) -> RowFactor:
        shape = network.table_shape(nodes[0].name)[:-1]
        densities = [
            (
                _LOG_DENSITY[str(node.kind)],
                np.asarray((tables or {}).get(node.name, node.table)),
                node.name,
            )
            for node in nodes
        ]

        def logs(rows: slice) -> Floats:
            total = np.zeros((rows.stop - rows.start, math.prod(shape)))
            for density, table, name in densities:
                total += density(
                    np.reshape(table, (total.shape[1], -1)), evidence.values[name][rows]
                )
            return total.reshape(len(total), *shape)

        return RowFactor(parents, logs)

    groups = by_parents(network, evidence.values)
    leaves = [factor(parents, nodes) for parents, nodes in groups.items()]
    return replace(evidence, factors=(*leaves, *evidence.factors)) if leaves else evidence


def _gaussian(table: Floats, numbers: Floats) -> Floats:
    """(row, setting), from a table with the axes (setting, mean or sd). A gap gives 0."""
    mean, sd = table.T
    with np.errstate(over="ignore"):
        logs = -0.5 * np.square((numbers[:, np.newaxis] - mean) / sd)
    logs -= np.log(sd) + _LOG_ROOT_TWO_PI
    logs[np.isnan(numbers)] = 0
    return logs


def _bag_of_words(table: Floats, counts: Any) -> Floats:
    """(row, setting): the log probability of the words in their order, given their number."""
    used = np.unique(counts.indices)
    with np.errstate(divide="ignore"):
        return counts[:, used] @ np.log(table[:, used].T)


_LOG_DENSITY: dict[str, Callable[[Floats, Any], Floats]] = {
    "gaussian": _gaussian,
    "text": _bag_of_words,
}
