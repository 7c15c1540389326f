"""How many bits about the class each missing feature is expected to give."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import entr, softmax

from bnclass.arrays import Floats
from bnclass.classifiers.model import Predictor, copies, in_batches, observed

_REACH = 7  # Standard deviations on each side of a mean.
_MAX_PIECES, _POINTS_IN_A_PIECE = 200, 5


def value_of_information(
    predictor: Predictor, frame: pd.DataFrame, *, strict: bool
) -> pd.DataFrame:
    evidence, names = predictor.possible_evidence(frame, strict=strict)[0], predictor.nodes.features
    missing, bits = ~observed(evidence, names), np.zeros((len(frame), len(names)))
    for place, name in enumerate(names):
        node = predictor.nodes[name]
        if node.kind == "text":
            bits[:, place] = math.nan
            continue
        if node.is_discrete:
            points, widths = np.arange(node.width or 0, dtype=np.int16), np.ones(node.width or 0)
        else:
            points, widths = _quadrature(
                [np.asarray(n[name].table) for n in predictor.networks if name in n]
            )
        for rows in in_batches(np.flatnonzero(missing[:, place]), len(points) * len(names)):
            answered, column = (
                copies(evidence, np.repeat(rows, len(points))),
                {name: np.tile(points, len(rows))},
            )
            if node.is_discrete:
                answered = replace(answered, codes={**answered.codes, **column})
            else:
                answered = replace(answered, values={**answered.values, **column})
            logs = predictor.log_joint_of(answered).reshape(len(rows), len(points), -1)
            bits[rows, place] = _mutual_information(
                softmax(logs + np.log(widths)[:, None], axis=(1, 2))
            )
    return pd.DataFrame(bits, frame.index, list(names))


def _quadrature(tables: list[Floats]) -> tuple[np.ndarray, Floats]:
    """Gauss-Legendre points and weights, on pieces no wider than the narrowest density there."""
    mean, sd = np.vstack([table.reshape(-1, 2) for table in tables]).T
    edges = np.unique(mean + np.multiply.outer(np.arange(-_REACH, _REACH + 1), sd))
    if len(edges) > _MAX_PIECES:
        edges = np.quantile(edges, np.linspace(0, 1, _MAX_PIECES), method="nearest")
    points, weights = np.polynomial.legendre.leggauss(_POINTS_IN_A_PIECE)
    halves = np.diff(edges)[:, np.newaxis] / 2
    return (edges[:-1, np.newaxis] + halves * (points + 1)).ravel(), (halves * weights).ravel()


def _mutual_information(joint: Floats) -> Floats:
    """(row), in bits, from probabilities with the axes (row, answer, class)."""
    apart = entr(joint.sum(axis=1)).sum(axis=1) + entr(joint.sum(axis=2)).sum(axis=1)
    return np.maximum(apart - entr(joint).sum(axis=(1, 2)), 0) / math.log(2)
