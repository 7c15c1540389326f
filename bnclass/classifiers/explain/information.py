"""How many bits about the class each missing feature is expected to give."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import entr, softmax

from bnclass.arrays import Floats, Ints
from bnclass.classifiers.explain.shapley import in_batches
from bnclass.classifiers.model import Predictor
from bnclass.data import EncodedRows
from bnclass.network import Node, table_rows

_MAX_POINTS = 1000  # Of a Gaussian's quadrature rule.
_NEGLIGIBLE = 1e-12  # The weight of a component that needs no points of its own.

Rule = tuple[np.ndarray, Floats]  # The values to try, and their weights.


def value_of_information(predictor: Predictor, frame: pd.DataFrame) -> pd.DataFrame:
    """Try every value of each missing feature, or every point of its quadrature rule."""
    model, evidence = predictor.model, predictor.possible_evidence(frame)[0]
    bits = np.zeros((len(frame), len(names := tuple(model.features))))
    for place, name in enumerate(names):
        if name in model.dates.orders:
            bits[evidence.missing(model.features[name][0]), place] = math.nan
            continue
        node, missing = model.nodes[name], np.flatnonzero(evidence.missing(name))
        if name in predictor.linked:
            for rows in in_batches(missing, _MAX_POINTS * len(names)):
                rule = _rules(node, predictor.mixtures(evidence.take(rows), name))
                bits[rows, place] = _bits(predictor, evidence, rows, node, rule)
            continue
        tables = [table_rows(network[name]) for network in model.networks if name in network]
        if not tables:  # A pool keeps no network for a feature that tells nothing.
            continue
        if (shared := node.distribution.quadrature(np.vstack(tables))) is None:
            bits[:, place] = math.nan
            continue
        shared = predictor.one_in_each_bin(name, shared[0]), shared[1]
        for rows in in_batches(missing, len(shared[0]) * len(names)) if len(shared[0]) else ():
            bits[rows, place] = _bits(predictor, evidence, rows, node, shared)
    return pd.DataFrame(bits, frame.index, list(names))


def _rules(node: Node, mixtures: Floats) -> Rule:
    """Return a rule for each row's own posterior, as (row, point). Padding has no weight."""
    likely = (mixture[mixture[:, 0] > _NEGLIGIBLE, 1:] for mixture in mixtures)
    rules = [node.distribution.quadrature(each) or ((), ()) for each in likely]
    points, widths = np.ones((2, len(rules), max(1, *(len(rule[0]) for rule in rules))))
    widths[:, 1:] = 0  # A value that is known exactly has no points, and tells nothing.
    points[:] = node.distribution.mean(
        mixtures[np.arange(len(rules)), mixtures[..., 0].argmax(1), None, 1:]
    )
    for row, (values, weights) in enumerate(rules):
        points[row, : len(values)], widths[row, : len(values)] = values, weights
    return points, widths


def _bits(
    predictor: Predictor, evidence: EncodedRows, rows: Ints, node: Node, rule: Rule
) -> Floats:
    points, widths = (np.broadcast_to(each, (len(rows), each.shape[-1])) for each in rule)
    copies = evidence.take(np.repeat(rows, points.shape[1]))
    column: dict[str, np.ndarray] = {node.name: points.ravel()}
    if node.is_discrete:
        copies = replace(copies, codes={**copies.codes, **column})
    else:
        copies = replace(copies, values={**copies.values, **column})
    logs = predictor.log_joint_of(copies).reshape(*points.shape, -1)
    with np.errstate(divide="ignore", invalid="ignore"):
        joint = softmax(logs + np.log(widths)[..., np.newaxis], axis=(1, 2))
    return _mutual_information(np.nan_to_num(joint))


def _mutual_information(joint: Floats) -> Floats:
    """Return bits for each row, from probabilities with the axes (row, answer, class)."""
    apart = entr(joint.sum(axis=1)).sum(axis=1) + entr(joint.sum(axis=2)).sum(axis=1)
    return np.maximum(apart - entr(joint).sum(axis=(1, 2)), 0) / math.log(2)
