"""Hold rows out, in a way that gives weights and repeated rows the same result."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy import sparse

from bnclass.arrays import Ints, sums_by
from bnclass.inference import Solver
from bnclass.learning.training_data import TrainingSet
from bnclass.network import Network

T = TypeVar("T")

FOLDS = 4
_ENOUGH_HELD_OUT = 1000  # No further fold is scored once this many rows have been.
_PATIENCE = 2
_WORTHWHILE = 0.01  # The share of the loss that a more complex candidate must save.


def distinct_rows(data: TrainingSet) -> TrainingSet:
    """Each different row once, in a canonical order, with its summed weight."""
    keys = [data.codes[name] for name in sorted(data.codes)]
    for name in sorted(data.values):
        values = data.values[name]
        if sparse.issparse(values):  # Texts are told apart by a random projection of their counts.
            values = values @ np.random.default_rng(0).integers(2**30, size=values.shape[1])
        keys.append(np.unique(values, return_inverse=True)[1])
    order = np.lexsort(keys)
    is_new = np.ones(len(order), np.bool_)
    is_new[1:] = np.logical_or.reduce([np.diff(key[order]) != 0 for key in keys])
    weights = sums_by(np.cumsum(is_new) - 1, data.weights[order])
    return replace(data.take(order[is_new]), weights=weights)


def deal_folds(data: TrainingSet, rng: np.random.Generator) -> tuple[TrainingSet, Ints]:
    """The rows in canonical order, and each one's fold, stratified by class; -1 if unlabelled.

    Where weights count repeats, a repeated row is shared among folds as its copies would be:
    new rows will repeat old ones too, and holding all copies out would make every model look
    worse than it is. Any other weight stays whole, or its row would be scored where it was fitted.
    """
    data = distinct_rows(data)
    order = rng.permutation(len(data.weights))
    order = order[np.argsort(data.codes[data.target][order], kind="stable")]
    pieces = np.minimum(data.weights, FOLDS) if _counts_repeats(data) else np.ones(len(order))
    data = replace(data, weights=data.weights / pieces).take(
        np.repeat(order, pieces[order].astype(int))
    )
    return data, np.where(data.codes[data.target] >= 0, np.arange(len(data.weights)) % FOLDS, -1)


def _counts_repeats(data: TrainingSet) -> bool:
    """Whole numbers; and either some row is single, or there are more rows than could differ."""
    possible = math.prod(len(data.network.states(name)) for name in data.codes)
    crowded = not data.values and possible <= float(data.weights.sum())
    return bool((data.weights % 1 == 0).all() and (data.weights.min() == 1 or crowded))


def select(
    candidates: Iterable[T],
    fit: Callable[[T, TrainingSet], Network],
    data: TrainingSet,
    rng: np.random.Generator,
) -> T:
    """The candidate of least held-out log loss, from candidates of rising complexity."""
    (data, folds), candidates = deal_folds(data, rng), list(candidates)
    if (folds >= 0).sum() < 2 * FOLDS:
        return candidates[0]
    used = np.unique(folds[folds >= 0])[: -(-_ENOUGH_HELD_OUT * FOLDS // len(folds))]
    splits = [(data.take(folds != fold), data.take(folds == fold)) for fold in used]
    best, least = 0, np.inf
    for place, candidate in enumerate(candidates):
        if place > best + _PATIENCE:
            break
        loss = sum(_log_loss(fit(candidate, fitted), held_out) for fitted, held_out in splits)
        if loss < least * (1 - _WORTHWHILE):
            best, least = place, loss
    return candidates[best]


def _log_loss(network: Network, data: TrainingSet) -> float:
    codes = dict(data.codes)
    labels = codes.pop(data.target)
    posterior = Solver(network).posterior(replace(data.evidence, codes=codes), (data.target,))[0]
    of_truth = posterior[np.arange(len(labels)), labels]
    return float(-(data.weights * np.log(np.maximum(of_truth, 1e-15))).sum())
