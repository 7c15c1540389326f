"""Fill in missing values and hidden nodes with their most probable values."""

import numpy as np

from bnclass.arrays import Flags
from bnclass.data import EncodedRows
from bnclass.inference.solver import Marginal, Solver
from bnclass.network import Node, table_of


def complete(
    solver: Solver, evidence: EncodedRows, nodes: list[Node], *, jointly: bool
) -> tuple[dict[str, np.ndarray], Flags]:
    """Return a full column of codes or numbers for each of `nodes`, and flag the impossible rows.

    A missing value gets its most probable state, or its posterior mean if it is a number. With
    `jointly` it gets its value in the most probable explanation instead.
    """
    given = {**evidence.codes, **evidence.values}
    incomplete = [n for n in nodes if n.name not in given or evidence.missing(n.name).any()]
    results, impossible = solver.read(evidence, list(map(_estimate, incomplete)), maximise=jointly)
    full = {node.name: given.get(node.name) for node in nodes}
    for node, best in zip(incomplete, results, strict=True):
        full[node.name] = np.where(evidence.missing(node.name), best, given.get(node.name, best))
    return {name: np.asarray(column) for name, column in full.items()}, impossible


def _estimate(node: Node) -> Marginal:
    """Return the posterior that a node's value is estimated from, and the way to estimate it."""
    if node.is_discrete:
        return Marginal((node.name,), lambda posterior: posterior.argmax(axis=1).astype(np.int16))
    means = node.distribution.mean(table_of(node))
    return Marginal(node.parents, lambda posterior: np.tensordot(posterior, means, means.ndim))
