"""Fill in what rows leave unknown."""

from functools import partial

import numpy as np

from bnclass.arrays import Flags, Floats, Ints
from bnclass.inference.evidence import Evidence
from bnclass.inference.solver import Reading, Solver
from bnclass.network import Node


def gaps_in(evidence: Evidence, name: str) -> Flags:
    if name in evidence.codes:
        return evidence.codes[name] < 0
    if name in evidence.values:
        return np.isnan(evidence.values[name])
    return np.ones(evidence.n_rows, np.bool_)


def complete(
    solver: Solver, evidence: Evidence, nodes: list[Node], *, jointly: bool
) -> tuple[dict[str, np.ndarray], Flags]:
    """Full columns for `nodes`, as codes or numbers, and the impossible rows.

    A gap gets its likeliest state or its posterior mean: by itself, or in the best completion.
    """
    given = {**evidence.codes, **evidence.values}
    open_nodes = [
        node for node in nodes if node.name not in given or gaps_in(evidence, node.name).any()
    ]
    results, impossible = solver.read(evidence, list(map(_reading, open_nodes)), maximise=jointly)
    full = {node.name: given.get(node.name) for node in nodes}
    for node, best in zip(open_nodes, results, strict=True):
        full[node.name] = np.where(gaps_in(evidence, node.name), best, given.get(node.name, best))
    return {name: np.asarray(column) for name, column in full.items()}, impossible


def _reading(node: Node) -> Reading:
    if node.is_discrete:
        return Reading((node.name,), _likeliest)
    return Reading(node.parents, partial(_expected, np.asarray(node.table)[..., 0]))


def _likeliest(posterior: Floats) -> Ints:
    return posterior.argmax(axis=1).astype(np.int16)


def _expected(means: Floats, posterior: Floats) -> Floats:
    return np.tensordot(posterior, means, means.ndim)
