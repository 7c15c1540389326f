"""Fit a model on one fold's training rows, and predict its held-out rows."""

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
# The most rows of a fold that are used for training accuracy, and for each missing rate.
SAMPLED_ROWS = 1000


@dataclass(frozen=True)
class FoldResult:
    predictions: Predictions
    train_accuracy: float
    accuracy_by_missing_rate: Floats  # (missing rate); NaN if the model refuses missing values
    fit_seconds: float
    predict_seconds: float
    warnings: tuple[str, ...]
    regions: Ints | None  # The class at each point of the grid, if there is one.


@contextmanager
def isolated() -> Iterator[list[warnings.WarningMessage]]:
    """Run a block on one thread, for reproducibility, with no progress bar. Yield its warnings."""
    with (
        threadpool_limits(1),
        progress_bar("", 0, show=False),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        yield caught


def fit(estimator: Any, problem: Problem, rows: Ints, seed: int) -> Any:
    """Return a copy of `estimator` that is fitted on `rows`.

    Network classifiers also learn from the unlabelled rows, unless the split is by group or by
    time, where those rows could leak information about the held-out ones.
    """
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
    """Predict the rows in terms of `classes`, of which the model may have seen only some."""
    index = pd.Index(classes)
    if not hasattr(model, "predict_proba"):
        return Predictions(truth, index.get_indexer(model.predict(features)), None, costs)
    # A class that only the model knows gets the index -1: a spare last column, which is dropped.
    model_probabilities, probabilities = (
        model.predict_proba(features),
        np.zeros((len(truth), len(classes) + 1)),
    )
    probabilities[:, index.get_indexer(model.classes_)] = model_probabilities
    is_network = isinstance(model, NetworkClassifier)
    labels = (
        model.classes_[model_probabilities.argmax(axis=1)]
        if is_network
        else model.predict(features)
    )
    return Predictions(truth, index.get_indexer(labels), probabilities[:, :-1], costs)


def accuracy_with_missing_values(
    model: Any, features: pd.DataFrame, truth: np.ndarray, seed: int
) -> Floats:
    """Return the accuracy at each of `MISSING_RATES`, with values removed completely at random.

    For one seed every model loses the same cells, and each rate's cells include the lower rates'.
    """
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
    """Compile or load the kernels, so that this does not count in the first model's fit time."""
    X, y = np.resize([0.0, 1.0], (20_000, 1)), np.resize([0, 1], 20_000)
    for model in (NaiveBayes(), Perceptron(), LogisticUnit(max_iter=1)):
        model.fit(X, y).predict(X)


def run_fold(
    estimator: Any,
    problem: Problem,
    training: Ints,
    held_out: Ints,
    seed: int,
    grid: pd.DataFrame | None,
) -> FoldResult | str:
    """Fit and score an estimator on one fold. If it fails, return the error message instead."""
    features, labels, rng = problem.features, problem.labels, np.random.default_rng(seed)
    training_sample, held_out_sample = (
        np.sort(rng.permutation(rows)[:SAMPLED_ROWS]) for rows in (training, held_out)
    )
    try:
        with isolated() as caught:
            _warm_up()
            started = time.perf_counter()
            model = fit(estimator, problem, training, seed)
            halfway = time.perf_counter()
            predictions = predict(
                model,
                features.iloc[held_out],
                labels.codes[held_out],
                labels.classes,
                problem.costs,
            )
            ended, messages = time.perf_counter(), tuple(str(each.message) for each in caught)
            is_right = (
                model.predict(features.iloc[training_sample])
                == labels.classes[labels.codes[training_sample]]
            )
            truth = labels.classes[labels.codes[held_out_sample]]
            accuracy_by_missing_rate = accuracy_with_missing_values(
                model, features.iloc[held_out_sample], truth, seed
            )
            regions = (
                None if grid is None else pd.Index(labels.classes).get_indexer(model.predict(grid))
            )
    except Exception as error:  # Any estimator may be entered, and may raise anything.
        return str(error).strip() or type(error).__name__
    times = (halfway - started, ended - halfway)
    return FoldResult(
        predictions, float(np.mean(is_right)), accuracy_by_missing_rate, *times, messages, regions
    )
