"""Choose among models on held-out rows, with the same result for weights as for repeated rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bnclass.arrays import Floats, Ints, sums_by
from bnclass.features.evidence import EncodedRows
from bnclass.inference.solver import Solver
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.training_data import TrainingData
from bnclass.network.network import Network, target_of
from bnclass.options import generator

N_FOLDS = 4
_ENOUGH_HELD_OUT = 1000  # No further fold is scored once this many rows have been.
_PATIENCE = 2  # How many candidates are tried after the best so far.
_MIN_GAIN = 0.01  # The share of the loss that a more complex candidate must save.
_MAX_CELLS = 2**21  # Of the posteriors that are held at once.


def deal_cases(
    network: Network, rows: EncodedRows, rng: np.random.Generator
) -> tuple[EncodedRows, Ints]:
    """Shuffle the rows within their classes, and number their cases; -1 if a row is unlabelled.

    A case's number modulo `N_FOLDS` is its fold, so the folds are stratified. The rows of a group,
    and the copies of a case, have one number, or they would be scored where they were fitted. A row
    that counts several real cases is split among the folds, since new rows will repeat it too.
    """
    target = target_of(network)
    rows = _distinct_rows(rows, target)
    order = shuffled_within_classes(rows.codes[target], rng)
    groups = np.zeros(rows.n_rows, np.int64)
    if rows.groups is not None and len(np.unique(rows.groups)) > 1:
        groups = rows.groups
    pieces = np.where(groups == 0, np.floor(rows.weights + 1e-9).clip(1, N_FOLDS), 1).astype(int)
    order = np.repeat(order, pieces[order])
    rows = replace(rows, row_weights=rows.weights / pieces).take(order)
    groups = groups[order]
    labels = rows.codes[target]
    numbers = np.arange(rows.n_rows)
    if groups.any():
        # A group goes with the rarest class that it has, so that every fold gets some of that.
        turns = np.argsort(np.bincount(labels + np.intp(1))[labels + np.intp(1)], kind="stable")
        numbers[turns] = pd.factorize(np.where(groups == 0, numbers, groups)[turns])[0]
    return rows, np.where(labels >= 0, numbers, -1)


def shuffled_within_classes(labels: Ints, rng: np.random.Generator) -> Ints:
    order = rng.permutation(len(labels))
    return order[np.argsort(labels[order], kind="stable")]


def select_model(
    candidates: Callable[[TrainingData], Iterator[Network]],
    data: TrainingData,
    options: FitOptions,
    purpose: str,
) -> int:
    """Return the position of the candidate of least held-out log loss.

    `candidates` takes the training rows of a fold, and yields fits of rising complexity.
    """
    rng = generator(options.random_state)
    rows, numbers = deal_cases(data.network, data.gathered(purpose), rng)
    folds = np.where(numbers >= 0, numbers % N_FOLDS, -1)
    if (folds >= 0).sum() < 2 * N_FOLDS:
        return 0
    used = np.unique(folds[folds >= 0])[: -(-_ENOUGH_HELD_OUT * N_FOLDS // len(folds))]
    held_out = [rows.take(folds == fold) for fold in used]
    fits = (candidates(TrainingData.of(data.network, rows.take(folds != fold))) for fold in used)
    best = 0
    least = np.inf
    for place, networks in enumerate(zip(*fits, strict=True)):
        loss = sum(map(_log_loss, map(options.solver, networks), held_out))
        if loss < least * (1 - _MIN_GAIN):
            best = place
            least = loss
        if place == best + _PATIENCE:
            break
    return best


def _distinct_rows(rows: EncodedRows, target: str) -> EncodedRows:
    """Return each different row of a group once, in a canonical order, with its summed weight."""
    keys = [rows.codes[name] for name in (target, *sorted(rows.codes.keys() - {target}))]
    keys += [np.unique(rows.as_numbers(n), return_inverse=True)[1] for n in sorted(rows.values)]
    keys += [] if rows.groups is None else [rows.groups]
    order = np.lexsort(keys)
    is_new = np.ones(len(order), np.bool_)
    is_new[1:] = np.logical_or.reduce([np.diff(key[order]) != 0 for key in keys])
    weights = sums_by(np.cumsum(is_new) - 1, rows.weights[order])
    return replace(rows.take(order[is_new]), row_weights=weights)


def n_right(solver: Solver, rows: EncodedRows) -> float:
    """Return the weight of the rows whose label is the likeliest class."""
    return _total(solver, rows, lambda labels, p: p.round(9).argmax(axis=1) == labels)


def _log_loss(solver: Solver, rows: EncodedRows) -> float:
    def losses(labels: Ints, posterior: Floats) -> Floats:
        return -np.log(np.maximum(posterior[np.arange(len(labels)), labels], 1e-15))

    return _total(solver, rows, losses)


def _total(solver: Solver, rows: EncodedRows, score: Callable[[Ints, Floats], Floats]) -> float:
    """Sum a weighted score of each row's label and posterior, in slabs that bound memory."""
    target = target_of(solver.network)
    total = 0.0
    step = _MAX_CELLS // len(solver.network.states(target))
    for start in range(0, rows.n_rows, step):
        slab = rows.take(np.arange(start, min(start + step, rows.n_rows)))
        codes = dict(slab.codes)
        labels = codes.pop(target)
        posterior = solver.posterior(replace(slab, codes=codes), (target,))[0]
        total += float((slab.weights * score(labels, posterior)).sum())
    return total
