"""Fill in what rows leave unknown."""

import numpy as np

from bnclass.arrays import Flags
from bnclass.data import EncodedRows
from bnclass.inference.solver import Reading, Solver
from bnclass.network import Node, table_of


def complete(
    solver: Solver, evidence: EncodedRows, nodes: list[Node], *, jointly: bool
) -> tuple[dict[str, np.ndarray], Flags]:
    """Full columns for `nodes`, as codes or numbers, and the impossible rows.

    A gap gets its likeliest state or its posterior mean: by itself, or in the best completion.
    """
    given = {**evidence.codes, **evidence.values}
    incomplete = [n for n in nodes if n.name not in given or evidence.missing(n.name).any()]
    results, impossible = solver.read(evidence, list(map(_reading, incomplete)), maximise=jointly)
    full = {node.name: given.get(node.name) for node in nodes}
    for node, best in zip(incomplete, results, strict=True):
        full[node.name] = np.where(evidence.missing(node.name), best, given.get(node.name, best))
    return {name: np.asarray(column) for name, column in full.items()}, impossible


def _reading(node: Node) -> Reading:
    if node.is_discrete:
        return Reading((node.name,), lambda posterior: posterior.argmax(axis=1).astype(np.int16))
    means = node.distribution.mean(table_of(node))
    return Reading(node.parents, lambda posterior: np.tensordot(posterior, means, means.ndim))
