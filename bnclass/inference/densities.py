"""A Gaussian or text node enters inference as a row factor: its density given its parents."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from bnclass.arrays import Floats
from bnclass.data import EncodedRows, RowFactor
from bnclass.network import Network, Node, table_of


def by_parents(network: Network, names: Iterable[str]) -> dict[tuple[str, ...], list[Node]]:
    """Group the named nodes by their parents, and skip names that the network lacks."""
    groups: dict[tuple[str, ...], list[Node]] = {}
    for name in names:
        if name in network:
            groups.setdefault(network[name].parents, []).append(network[name])
    return groups


def with_density_factors(
    network: Network, rows: EncodedRows, tables: Mapping[str, Floats] | None = None
) -> EncodedRows:
    """Return the rows with a density factor for each group of `by_parents`, before other factors.

    A table in `tables` is used in place of that node's table in the network.
    """

    def log_densities(nodes: list[Node], shape: tuple[int, ...], slab: slice) -> Floats:
        total = np.zeros((slab.stop - slab.start, math.prod(shape)))
        for node in nodes:
            table = tables[node.name] if tables and node.name in tables else table_of(node)
            values = rows.values[node.name][slab]
            total += node.distribution.log_density(table.reshape(total.shape[1], -1), values)
        return total.reshape(len(total), *shape)

    factors = [
        RowFactor(parents, partial(log_densities, nodes, network.table_shape(nodes[0].name)[:-1]))
        for parents, nodes in by_parents(network, rows.values).items()
    ]
    return replace(rows, factors=(*factors, *rows.factors)) if factors else rows
