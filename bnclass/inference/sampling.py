"""Ancestral sampling, and likelihood weighting for what exact inference cannot afford."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.inference.evidence import Evidence
from bnclass.network import Network, Node

_SLAB_CELLS = 2**24  # rows x samples x nodes held at once
_MAX_VECTOR = 2**17
_WORDS_IN_A_SAMPLE = 10  # A text node has no model of length.


def sample_columns(network: Network, n_rows: int, rng: np.random.Generator) -> dict[str, Any]:
    """Codes for the discrete nodes, and numbers or text for the others."""
    columns: dict[str, Any] = {}
    for name in network.order:
        node = network[name]
        table, setting = _rows_of(node), _setting(network, node, columns)
        if node.kind == "gaussian":
            columns[name] = rng.normal(table[setting, 0], table[setting, 1], n_rows)
        elif node.kind == "text":
            columns[name] = _draw_texts(node, np.broadcast_to(setting, n_rows), rng)
        else:
            columns[name] = _draw(table, setting, rng.random(n_rows))
    return columns


def _draw_texts(node: Node, setting: Ints, rng: np.random.Generator) -> np.ndarray:
    table, words = _rows_of(node), np.array(node.states, object) + " "
    drawn = np.empty((len(setting), _WORDS_IN_A_SAMPLE), np.intp)
    for each in np.unique(setting):
        rows = setting == each
        drawn[rows] = rng.choice(len(words), (rows.sum(), _WORDS_IN_A_SAMPLE), p=table[each])
    return np.frompyfunc(str.rstrip, 1, 1)(words[drawn].sum(axis=1))


def weigh_samples(
    network: Network, evidence: Evidence, names: tuple[str, ...], n_samples: int, seed: int
) -> tuple[Floats, Floats]:
    """The posterior (row, outcome) and each row's effective sample size.

    That size is 0, and the posterior NaN, where no sample agrees with the row. All rows share
    their random numbers, so that a row's answer does not depend on the rest of its batch.
    """
    relevant = {*names, *evidence.codes, *(n for f in evidence.factors for n in f.scope)}
    for name in reversed(network.order):
        if name in relevant:
            relevant.update(network[name].parents)
    shape = [len(network.states(name)) for name in names]
    n_outcomes = int(np.prod(shape))
    answers, effective = np.empty((evidence.n_rows, n_outcomes)), np.empty(evidence.n_rows)
    step = max(1, min(_SLAB_CELLS // len(relevant), _MAX_VECTOR) // n_samples)
    for start in range(0, evidence.n_rows, step):
        rows = slice(start, min(start + step, evidence.n_rows))
        codes, logs = _weighted_samples(network, evidence, rows, relevant, n_samples, seed)
        cells = np.ravel_multi_index([codes[name] for name in names], shape)
        cells = cells + n_outcomes * np.arange(len(logs))[:, np.newaxis]
        with np.errstate(invalid="ignore"):
            weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        sums = np.bincount(cells.ravel(), weights.ravel(), len(logs) * n_outcomes)
        answers[rows] = sums.reshape(len(logs), n_outcomes)
        effective[rows] = np.nan_to_num(1 / np.square(weights).sum(axis=1))
    return answers, effective


def _weighted_samples(
    network: Network, evidence: Evidence, rows: slice, relevant: set[str], n_samples: int, seed: int
) -> tuple[dict[str, Ints], Floats]:
    """States for each node and log weights, all with the axes (row, sample)."""
    logs = np.zeros((rows.stop - rows.start, n_samples))
    codes: dict[str, Ints] = {}
    for place, name in enumerate(network.order):
        if name not in relevant:
            continue
        table, setting = _rows_of(network[name]), _setting(network, network[name], codes)
        drawn = _draw(table, setting, np.random.default_rng([seed, place]).random(n_samples))
        if name in evidence.codes:
            given = evidence.codes[name][rows, np.newaxis]
            with np.errstate(divide="ignore"):
                logs += np.where(given >= 0, np.log(table)[setting, given], 0.0)
            drawn = np.where(given >= 0, given, drawn)
        codes[name] = np.broadcast_to(drawn, logs.shape)
    for factor in evidence.factors:
        shape = (len(logs), *(len(network.states(name)) for name in factor.scope))
        row = np.arange(len(logs))[:, np.newaxis]
        logs += np.broadcast_to(factor.logs(rows), shape)[(row, *map(codes.get, factor.scope))]
    return codes, logs


def _rows_of(node: Node) -> Floats:
    """(setting of the parents, state)"""
    assert node.table is not None
    return node.table.reshape(-1, node.table.shape[-1])


def _setting(network: Network, node: Node, codes: Mapping[str, Ints]) -> Ints:
    setting = np.zeros((), np.int64)
    for parent in node.parents:
        setting = setting * len(network.states(parent)) + codes[parent]
    return setting


def _draw(table: Floats, setting: Ints, uniform: Floats) -> Ints:
    cumulative = np.cumsum(table, axis=1)
    cumulative /= cumulative[:, -1:]  # Ends at exactly 1, so no impossible last state is drawn.
    drawn = np.zeros(np.broadcast_shapes(setting.shape, uniform.shape), np.int16)
    for threshold in cumulative.T[:-1]:
        drawn += uniform >= threshold[setting]
    return drawn
