"""The answers that a page tries for each input, to find out which to ask for next."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bnclass import classifiers
from bnclass.arrays import Floats, Ints
from bnclass.classifiers import Predictor
from bnclass.network import Node

_MAX_ANSWERS, _MAX_IN_A_POOL, _N_POINTS = 64, 6, 48


class Question(NamedTuple):
    """An answer's chance is in proportion to its width, times the `networks`' P(answer, row)."""

    slot: int
    answers: list[float]  # Codes; or numbers, on the scale on which they are normal.
    widths: list[float]
    networks: list[int]


def questions(predictor: Predictor) -> Iterator[Question]:
    """Synthetic rows show which values are likely. Text and dates are never asked for."""
    model, rows = predictor.model, classifiers.synthetic_rows(predictor)
    most = _MAX_IN_A_POOL if model.pooling else _MAX_ANSWERS
    for slot, node in enumerate(map(model.nodes.__getitem__, model.nodes.features)):
        if node.name in model.dates.column_of:
            continue
        answers: np.ndarray
        if node.is_discrete:
            answers, widths = _codes(node, rows.codes.get(node.name), most)
        elif node.distribution.is_linear:
            answers, widths = _points(node, rows.values[node.name])
        else:
            continue
        networks = [place for place, each in enumerate(model.networks) if node.name in each]
        yield Question(slot, answers.tolist(), widths.tolist(), networks)


def _codes(node: Node, drawn: Ints | None, most: int) -> tuple[Ints, Floats]:
    """Take all the states; or else bins that stand for equal shares, or the commonest states."""
    every = np.arange(node.width or 1)
    if len(every) <= most:
        return every, np.ones(len(every))
    counts = np.bincount(every if drawn is None else drawn, minlength=len(every))
    if node.cuts is None:
        return np.argsort(-counts, kind="stable")[:most], np.ones(most)
    middles = np.searchsorted(counts.cumsum(), (np.arange(most) + 0.5) / most * counts.sum())
    codes, repeats = np.unique(middles, return_counts=True)
    return codes, repeats / counts[codes]


def _points(node: Node, drawn: Floats) -> tuple[Floats, Floats]:
    """Use the trapezoidal rule, on points that are both where the values are and evenly spread."""
    normal = np.log(drawn) if node.transform else drawn
    normal = normal[np.isfinite(normal)]
    low, high, margin = normal.min(), normal.max(), normal.std()
    even = np.linspace(low - margin, high + margin, _N_POINTS)
    points = np.union1d(even, np.quantile(normal, np.linspace(0, 1, _N_POINTS)))
    return points, np.gradient(points)
