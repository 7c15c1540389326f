"""How many bits about the class each missing feature is expected to give."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import entr, softmax

from bnclass.arrays import Floats
from bnclass.classifiers.explain.shapley import in_batches
from bnclass.classifiers.model import Predictor
from bnclass.network import table_rows


def value_of_information(predictor: Predictor, frame: pd.DataFrame) -> pd.DataFrame:
    """Try every value of each missing feature, or every point of its quadrature rule."""
    model, evidence = predictor.model, predictor.possible_evidence(frame)[0]
    bits = np.zeros((len(frame), len(names := model.nodes.features)))
    for place, name in enumerate(names):
        node = model.nodes[name]
        tables = [table_rows(network[name]) for network in model.networks if name in network]
        if (rule := node.distribution.quadrature(np.vstack(tables))) is None:
            bits[:, place] = math.nan
            continue
        points, widths = rule
        for rows in in_batches(np.flatnonzero(evidence.missing(name)), len(points) * len(names)):
            copies, column = evidence.take(np.repeat(rows, len(points))), np.tile(points, len(rows))
            if node.is_discrete:
                copies = replace(copies, codes={**copies.codes, name: column})
            else:
                copies = replace(copies, values={**copies.values, name: column})
            logs = predictor.log_joint_of(copies).reshape(len(rows), len(points), -1)
            joint = softmax(logs + np.log(widths)[:, None], axis=(1, 2))
            bits[rows, place] = _mutual_information(joint)
    return pd.DataFrame(bits, frame.index, list(names))


def _mutual_information(joint: Floats) -> Floats:
    """Return bits for each row, from probabilities with the axes (row, answer, class)."""
    apart = entr(joint.sum(axis=1)).sum(axis=1) + entr(joint.sum(axis=2)).sum(axis=1)
    return np.maximum(apart - entr(joint).sum(axis=(1, 2)), 0) / math.log(2)
