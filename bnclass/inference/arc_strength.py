"""An arc's strength: the mutual information of its ends, given the child's other parents."""

import math
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
import scipy

from bnclass.arrays import Floats
from bnclass.errors import IntractableError
from bnclass.inference.sampling import sample_columns
from bnclass.inference.solver import NO_EVIDENCE, Marginal, Solver
from bnclass.network import (
    Network,
    Node,
    gaussian_in,
    linear_parents,
    table_of,
    table_parents,
    table_rows,
    with_ancestors,
    with_full_table,
)

Arc = tuple[str, str]  # The parent, and the child.

_MAX_CAUSES = 8  # With more, a noisy-OR node's other causes are summed out, and not given.
_MAX_CELLS = 2**25  # Of a Gaussian node's densities at its quadrature's points.
_N_SAMPLES = 4000


def arc_strengths(solver: Solver) -> dict[Arc, float]:
    """Return bits, or NaN where that would take too much memory.

    They are exact but for a child with Gaussian parents, whose spread is taken from a sample.
    """
    network = solver.network
    children = [node for node in network if node.parents]
    try:
        joints = _joints(solver, [scope for node in children for scope in _scopes(network, node)])
    except IntractableError:
        return {(parent, node.name): math.nan for node in children for parent in node.parents}

    @cache
    def sample() -> dict[str, np.ndarray]:
        linked = Network(map(network.__getitem__, sorted(with_ancestors(network, solver.linked))))
        return sample_columns(linked, _N_SAMPLES, np.random.default_rng(0), {})

    found: dict[Arc, float] = {}
    for node in children:
        weights = [joints[scope] for scope in _scopes(network, node)]
        if _has_many_causes(node):
            bits = {p: _mutual_information(x) for p, x in zip(node.parents, weights, strict=True)}
        elif node.distribution.is_linear:
            columns = sample() if linear_parents(network, node) else {}
            bits = dict(_of_gaussian(network, node, weights[0], columns))
        else:
            table = table_of(with_full_table(node, [network[p] for p in node.parents], "this"))
            bits = {p: _information(weights[0], table, i) for i, p in enumerate(node.parents)}
        found |= {(parent, node.name): bits[parent] for parent in node.parents}
    return found


def _has_many_causes(node: Node) -> bool:
    return node.distribution.has_causes and len(table_of(node)) > 1 + _MAX_CAUSES


def _scopes(network: Network, node: Node) -> list[tuple[str, ...]]:
    if _has_many_causes(node):
        return [(parent, node.name) for parent in node.parents]
    return [tuple(parent for parent in node.parents if network[parent].is_discrete)]


def _joints(solver: Solver, scopes: list[tuple[str, ...]]) -> dict[tuple[str, ...], Floats]:
    distinct = list(filter(None, dict.fromkeys(scopes)))
    marginals = [Marginal(scope, np.asarray) for scope in distinct]
    found = solver.read(NO_EVIDENCE, marginals)[0] if distinct else []
    return {(): np.ones(())} | {scope: x[0] for scope, x in zip(distinct, found, strict=True)}


def _information(weights: Floats, table: Floats, axis: int) -> float:
    """`weights` are P(parents), and `table` has the axes (*parents, state)."""
    joint, weights = weights[..., np.newaxis] * table, weights[..., np.newaxis]
    others = weights.sum(axis, keepdims=True)
    unlinked = joint.sum(axis, keepdims=True) * (weights / np.where(others > 0, others, 1))
    return max(float(scipy.special.rel_entr(joint, unlinked + 1e-300).sum()) / math.log(2), 0.0)


def _mutual_information(joint: Floats) -> float:
    weights = joint.sum(axis=1)
    return _information(weights, joint / np.where(weights > 0, weights, 1)[:, np.newaxis], 0)


def _of_gaussian(
    network: Network, node: Node, weights: Floats, sample: Mapping[str, np.ndarray]
) -> Iterator[tuple[str, float]]:
    """The discrete parents' arcs are measured with the Gaussian parents at their means."""
    gaussian, rows = gaussian_in(network, node.name), table_rows(node)
    discrete, linear = table_parents(network, node), linear_parents(network, node)
    pairs = list(zip(gaussian.parents, linear, strict=True))
    normal = [parent.to_normal(sample[name]) for parent, name in pairs]
    codes = [sample[name] for name in discrete] if linear else []
    for place, name in enumerate(linear):
        variance = _residual_variance(normal[place], normal[:place] + normal[place + 1 :], codes)
        bits = np.log2(1 + variance * np.square(rows[:, 1 + place] / rows[:, -1])) / 2
        yield name, float(weights.ravel() @ bits)
    means = [parent.from_normal(x.mean()) for (parent, _), x in zip(pairs, normal, strict=True)]
    points, sizes = gaussian.quadrature(rows := gaussian.at_parents(rows, means))
    if len(points) * len(rows) > _MAX_CELLS or not len(points):
        yield from ((name, math.nan) for name in discrete)
        return
    masses = np.exp(gaussian.log_density(rows, points)).T * sizes
    masses = masses.reshape(*weights.shape, -1)
    yield from ((name, _information(weights, masses, axis)) for axis, name in enumerate(discrete))


def _residual_variance(values: Floats, others: list[Floats], codes: list[np.ndarray]) -> float:
    """Return what is left of the values' variance, given other numbers and discrete codes."""
    columns = np.column_stack([values, *others])
    groups = np.unique([np.zeros(len(values)), *codes], axis=1, return_inverse=True)[1].ravel()
    sums = np.zeros((groups.max() + 1, columns.shape[1]))
    np.add.at(sums, groups, columns)
    columns -= (sums / np.bincount(groups)[:, np.newaxis])[groups]
    target, design = columns[:, 0], columns[:, 1:] / (columns[:, 1:].std(axis=0) + 1e-300)
    return float(np.var(target - design @ np.linalg.lstsq(design, target)[0]))
