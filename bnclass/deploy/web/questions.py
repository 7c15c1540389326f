"""The answers that a page tries for each input, to find out which to ask for next."""

from typing import NamedTuple

import numpy as np

from bnclass.arrays import Floats, Ints, normalised_logs, sums_by
from bnclass.distributions.base import ColumnKind
from bnclass.explain.effects import synthetic_rows
from bnclass.features.evidence import EncodedRows
from bnclass.model.model import Model
from bnclass.network.node import Node

_MAX_CANDIDATES = 200
_N_POINTS = 48
_RANK_WEIGHT = 0.15  # Bins that are alike alone may differ beside other features.


class Question(NamedTuple):
    """An answer's chance is in proportion to its width, times the `networks`' P(answer, row)."""

    slot: int
    answers: list[float]  # Codes; or numbers, on the scale on which they are normal.
    widths: list[float]
    networks: list[int]
    cost: float  # Of asking it.


def questions(model: Model, most: int) -> list[Question]:
    """Return those that tell most alone first, each with at `most` so many states.

    Synthetic rows show which values are likely. Text and dates are never asked for.
    """
    nodes = model.encoder.nodes
    rows = synthetic_rows(model)
    found = []
    for slot, node in enumerate(nodes[name] for name in nodes.features):
        is_text = node.distribution.column_kind is ColumnKind.TEXT
        if is_text or node.name in model.encoder.dates.column_of:
            continue
        answers: np.ndarray
        if node.is_discrete:
            answers, widths, spread = _codes(model, node, rows.codes.get(node.name), most)
        else:
            drawn = rows.values[node.name]
            answers, widths = (
                _points(node, drawn) if node.distribution.is_linear else _counts(drawn)
            )
            spread = 1.0
        networks = [place for place, each in enumerate(model.networks) if node.name in each]
        found.append(
            (spread, Question(slot, answers.tolist(), widths.tolist(), networks, node.cost))
        )
    return [question for _, question in sorted(found, key=lambda pair: -pair[0])]


def _codes(model: Model, node: Node, drawn: Ints | None, most: int) -> tuple[Ints, Floats, float]:
    """Take all the states; or else one for each group of states that tell much the same.

    Also return how much they differ in what they tell.
    """
    every = np.arange(node.width or 1)
    counts = np.bincount(every if drawn is None else drawn, minlength=len(every))
    codes = np.sort(
        np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MAX_CANDIDATES)]
    )
    logs = model.log_scores_of(EncodedRows(len(codes), {node.name: codes.astype(np.int16)}))
    points = np.exp(normalised_logs(logs, axis=1) / 2)  # Their distances are Hellinger's.
    shares = counts[codes] / counts[codes].sum()
    spread = float(shares @ np.square(points - shares @ points).sum(axis=1))
    if len(every) <= most:
        return every, np.ones(len(every)), spread
    if node.cuts is not None:
        points = np.column_stack([points, _RANK_WEIGHT * (shares.cumsum() - shares / 2)])
    chosen, masses = _representatives(points, shares, most)
    return codes[chosen], masses / shares[chosen], spread


def _representatives(points: Floats, shares: Floats, most: int) -> tuple[Ints, Floats]:
    """Choose points greedily, so that all lie near one of them, as k-medoids begins.

    Return them, with the share of all the points that each is nearest to.
    """
    distances = np.square(points[:, np.newaxis] - points).sum(axis=2)
    nearest = np.full(len(points), np.inf)
    chosen = list[int]()
    while len(chosen) < most and nearest.any():
        chosen.append(int((np.minimum(distances, nearest) @ shares).argmin()))
        nearest = np.minimum(nearest, distances[chosen[-1]])
    return np.array(chosen), sums_by(distances[chosen].argmin(axis=0), shares, len(chosen))


def _points(node: Node, drawn: Floats) -> tuple[Floats, Floats]:
    """Use the trapezoidal rule, on points that are both where the values are and evenly spread."""
    normal = np.log(drawn) if node.transform else drawn
    normal = normal[np.isfinite(normal)]
    low = normal.min()
    high = normal.max()
    margin = normal.std()
    even = np.linspace(low - margin, high + margin, _N_POINTS)
    points = np.union1d(even, np.quantile(normal, np.linspace(0, 1, _N_POINTS)))
    return points, np.gradient(points)


def _counts(drawn: Floats) -> tuple[Floats, Floats]:
    """Take each small count. A larger one stands for all those that are nearest to it."""
    drawn = drawn[np.isfinite(drawn)]
    margin = 1 + drawn.std()
    low, high = np.sqrt([max(drawn.min() - margin, 0), drawn.max() + margin])
    spaced = np.square(np.linspace(low, high, _N_POINTS))
    points = np.unique(np.append(spaced, np.quantile(drawn, np.linspace(0, 1, _N_POINTS))).round())
    return points, np.gradient(np.concatenate([points[:1] - 1, points, points[-1:] + 1]))[1:-1]
