"""Fit one model on some rows, and see how it does on others."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from bnclass.arrays import Floats, Ints
from bnclass.baselines import LogisticUnit, Perceptron
from bnclass.classifiers import NaiveBayes, NetworkClassifier
from bnclass.evaluation.metrics import Predictions
from bnclass.evaluation.problem import Problem
from bnclass.progress import progress_bar

MISSING_RATES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
# Rows that are predicted again in each fold, for training accuracy and at each missing rate.
SAMPLED_ROWS = 1000


@dataclass(frozen=True)
class FoldResult:
    predictions: Predictions
    train_accuracy: float
    with_gaps: Floats  # (missing rate): the accuracy; NaN if the model takes no gaps
    fit_seconds: float
    predict_seconds: float
    warnings: tuple[str, ...]
    regions: Ints | None  # The class at each point of the grid, if there is one.


@contextmanager
def contained() -> Iterator[list[warnings.WarningMessage]]:
    """One thread, so that numbers repeat; no bar of its own; and its warnings kept as a list."""
    with (
        threadpool_limits(1),
        progress_bar("", 0, show=False),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        yield caught


def fit(estimator: Any, problem: Problem, rows: Ints, seed: int) -> Any:
    """A fitted copy. Networks also learn from unlabelled rows, unless those could leak."""
    model, labels = clone(estimator), problem.labels
    unseeded = [
        key for key, value in model.get_params().items() if value is None and "random_state" in key
    ]
    model.set_params(**dict.fromkeys(unseeded, seed))
    if not isinstance(model, NetworkClassifier):
        return model.fit(problem.features.iloc[rows], labels.classes[labels.codes[rows]])
    if problem.groups is None and problem.times is None:
        rows = np.union1d(rows, np.flatnonzero((labels.codes < 0) & (problem.origin == "data")))
    return model.fit(problem.features.iloc[rows], problem.y.iloc[rows])


def predict(
    model: Any, features: pd.DataFrame, truth: Ints, classes: np.ndarray, costs: Floats | None
) -> Predictions:
    """In terms of `classes`, of which the model may have seen only some."""
    index = pd.Index(classes)
    if not hasattr(model, "predict_proba"):
        return Predictions(truth, index.get_indexer(model.predict(features)), None, costs)
    # A class that the data lacks goes to a last column, which is dropped.
    own, probabilities = model.predict_proba(features), np.zeros((len(truth), len(classes) + 1))
    probabilities[:, index.get_indexer(model.classes_)] = own
    is_ours = isinstance(model, NetworkClassifier)
    labels = model.classes_[own.argmax(axis=1)] if is_ours else model.predict(features)
    return Predictions(truth, index.get_indexer(labels), probabilities[:, :-1], costs)


def accuracy_with_gaps(model: Any, features: pd.DataFrame, truth: np.ndarray, seed: int) -> Floats:
    """(missing rate). Every model gets the same blanks, and each rate adds to the one before."""
    draws = np.random.default_rng(seed).random(features.shape)
    copies = pd.concat([features.mask(draws < rate) for rate in MISSING_RATES])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            predicted = np.asarray(model.predict(copies))
        except (ValueError, TypeError):
            return np.full(len(MISSING_RATES), np.nan)
    return (predicted.reshape(len(MISSING_RATES), -1) == truth).mean(axis=1)


@cache
def _warm_up() -> None:
    """Compile or load the kernels, so that the first model is not charged for it."""
    X, y = np.resize([0.0, 1.0], (20_000, 1)), np.resize([0, 1], 20_000)
    for model in (NaiveBayes(), Perceptron(), LogisticUnit(max_iter=1)):
        model.fit(X, y).predict(X)


def run_fold(
    estimator: Any,
    problem: Problem,
    fitted: Ints,
    held_out: Ints,
    seed: int,
    grid: pd.DataFrame | None,
) -> FoldResult | str:
    """The trial, or the reason why it failed."""
    features, labels, rng = problem.features, problem.labels, np.random.default_rng(seed)
    seen, unseen = (np.sort(rng.permutation(rows)[:SAMPLED_ROWS]) for rows in (fitted, held_out))
    try:
        with contained() as caught:
            _warm_up()
            started = time.perf_counter()
            model = fit(estimator, problem, fitted, seed)
            halfway = time.perf_counter()
            predictions = predict(
                model,
                features.iloc[held_out],
                labels.codes[held_out],
                labels.classes,
                problem.costs,
            )
            ended, messages = time.perf_counter(), tuple(str(each.message) for each in caught)
            on_seen = model.predict(features.iloc[seen]) == labels.classes[labels.codes[seen]]
            truth = labels.classes[labels.codes[unseen]]
            with_gaps = accuracy_with_gaps(model, features.iloc[unseen], truth, seed)
            regions = (
                None if grid is None else pd.Index(labels.classes).get_indexer(model.predict(grid))
            )
    except Exception as error:  # Any estimator may be entered, and may raise anything.
        return str(error).strip() or type(error).__name__
    times = (halfway - started, ended - halfway)
    return FoldResult(predictions, float(np.mean(on_seen)), with_gaps, *times, messages, regions)
