"""Ancestral sampling, and likelihood weighting for what exact inference cannot afford."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.data import EncodedRows
from bnclass.network import Network, Node, table_rows

_SLAB_CELLS = 2**24  # rows x samples x nodes held at once
_MAX_VECTOR = 2**17


def sample_columns(network: Network, n_rows: int, rng: np.random.Generator) -> dict[str, Any]:
    """Codes for the discrete nodes, and numbers or text for the others."""
    columns: dict[str, Any] = {}
    for name in network.order:
        node = network[name]
        settings = np.broadcast_to(_setting(network, node, columns), n_rows)
        columns[name] = node.distribution.sample(table_rows(node), settings, node.states, rng)
    return columns


def weigh_samples(
    network: Network, evidence: EncodedRows, names: tuple[str, ...], n_samples: int, seed: int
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
    network: Network,
    evidence: EncodedRows,
    rows: slice,
    relevant: set[str],
    n_samples: int,
    seed: int,
) -> tuple[dict[str, Ints], Floats]:
    """States for each node and log weights, all with the axes (row, sample)."""
    logs = np.zeros((rows.stop - rows.start, n_samples))
    row = np.arange(len(logs))[:, np.newaxis]
    codes: dict[str, Ints] = {}
    for place, name in enumerate(network.order):
        if name not in relevant:
            continue
        node, rng = network[name], np.random.default_rng([seed, place])
        table, setting = table_rows(node), _setting(network, node, codes)
        settings = np.broadcast_to(setting, logs.shape if setting.ndim else n_samples)
        drawn = node.distribution.sample(table, settings, node.states, rng)
        if name in evidence.codes:
            given = evidence.codes[name][rows, np.newaxis]
            logs += node.distribution.log_density(table, given[:, 0])[row, setting]
            drawn = np.where(given >= 0, given, drawn)
        codes[name] = np.broadcast_to(drawn, logs.shape)
    for factor in evidence.factors:
        shape = (len(logs), *(len(network.states(name)) for name in factor.scope))
        logs += np.broadcast_to(factor.logs(rows), shape)[(row, *map(codes.get, factor.scope))]
    return codes, logs


def _setting(network: Network, node: Node, codes: Mapping[str, Ints]) -> Ints:
    setting = np.zeros((), np.int64)
    for parent in node.parents:
        setting = setting * len(network.states(parent)) + codes[parent]
    return setting
