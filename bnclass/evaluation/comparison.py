"""Rank models on the same development folds, and score only the winner on the test part."""

import re
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from bnclass.classifiers.labels import read_labels
from bnclass.encoding import as_frame
from bnclass.errors import BnclassError, BnclassWarning, DataError, counted, warn
from bnclass.evaluation.candidates import Settings, candidates
from bnclass.evaluation.measures import Scores, accuracy, log_loss, score
from bnclass.evaluation.splits import Split, stratified_split
from bnclass.evaluation.trials import Problem
from bnclass.formats.data_files import column_named
from bnclass.network import as_text
from bnclass.options import Seed, generator, non_negative, whole_number
from bnclass.progress import progress_bar

_WARNINGS_PER_MODEL = 3


@dataclass(frozen=True)
class Comparison:
    """`leaderboard` has development scores, best first; `test` has the winner's on the test part.

    `model` is the winner, fitted on all development rows. `failures` gives the reason for each
    model that could not be fitted.
    """

    leaderboard: pd.DataFrame
    winner: str
    model: Any
    test: Scores
    failures: Mapping[str, str]
    split: Split


def compare(
    frame: pd.DataFrame,
    target: str,
    models: Mapping[str, Any] | None = None,
    *,
    folds: int = 5,
    test_size: float = 0.2,
    random_state: Seed = 0,
    progress: bool = True,
) -> Comparison:
    """Compare `models` with naive Bayes, logistic regression, KNN and the majority class.

    A model is a scikit-learn classifier, a `Network` or a network file. Models rank by accuracy
    over the development folds, then by log loss.
    """
    if not 0 < non_negative("test_size", test_size) < 1:
        raise BnclassError(f"test_size must be a share between 0 and 1; got {test_size!r}")
    rng = generator(random_state)
    problem = _problem(as_frame(frame), as_text(target), int(rng.integers(2**31)))
    split = stratified_split(problem.labels.codes, test_size, whole_number("folds", folds, 2), rng)
    entrants = candidates(models, str(problem.y.name), len(split.development) - len(split.folds[0]))

    results, failures, done = {}, {}, count(1)
    n_fits = folds * sum(map(len, entrants.values()))
    with progress_bar("Comparing", n_fits, show=progress) as report:
        for name, settings in entrants.items():
            try:
                with _warnings_named(name):
                    results[name] = _best_of(settings, problem, split, lambda: report(next(done)))
            except Exception as error:  # Any estimator may be entered, and may raise anything.
                failures[name] = str(error) or type(error).__name__
    for name, reason in failures.items():
        warn(f"model {name!r} failed, and is not ranked: {reason}", BnclassWarning)

    ranked = sorted(results, key=lambda name: _rank(results[name]))
    leaderboard = pd.DataFrame([results[name] for name in ranked], pd.Index(ranked, name="model"))
    with _warnings_named(ranked[0]):
        model = problem.fit(entrants[ranked[0]][results[ranked[0]]["setting"]], split.development)
        predictions = problem.predict(model, split.test)
    test = score(problem.labels.codes[split.test], predictions, problem.labels.classes)
    return Comparison(leaderboard, ranked[0], model, test, failures, split)


def _problem(frame: pd.DataFrame, target: str, seed: int) -> Problem:
    frame = frame.rename(columns=as_text)
    y = frame.iloc[:, column_named(target, list(frame.columns))]
    labels = read_labels(y, np.ones(len(y), bool))
    if len(labels.classes) < 2:
        raise DataError(f"column {y.name!r} has only one class, so there is nothing to compare")
    if frame.shape[1] < 2:
        raise DataError(f"the data has no column other than {y.name!r}")
    if unlabelled := int((labels.codes < 0).sum()):
        warn(f"no label in {counted(unlabelled, 'row')}: only networks learn from them")
    return Problem(frame.drop(columns=y.name), y, labels, seed)


def _rank(result: Mapping[str, Any]) -> tuple[float, float]:
    return -round(result["accuracy"], 12), np.nan_to_num(result["log_loss"], nan=np.inf)


def _best_of(
    settings: Settings, problem: Problem, split: Split, tick: Callable[[], None]
) -> dict[str, Any]:
    """The leaderboard's row for a model's best setting."""
    results = []
    for label, estimator in settings.items():
        scores, started = [], time.perf_counter()
        for held_out in split.folds:
            model = problem.fit(estimator, np.setdiff1d(split.development, held_out))
            truth, predictions = problem.labels.codes[held_out], problem.predict(model, held_out)
            scores.append((accuracy(truth, predictions), log_loss(truth, predictions)))
            tick()
        pooled = np.average(scores, axis=0, weights=list(map(len, split.folds)))
        seconds = time.perf_counter() - started
        results.append(
            {"accuracy": pooled[0], "log_loss": pooled[1], "seconds": seconds, "setting": label}
        )
    return min(results, key=_rank)


@contextmanager
def _warnings_named(model: str) -> Iterator[None]:
    """Every fold tends to repeat a warning with small changes, so pass on one of each kind."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    kinds: dict[str, warnings.WarningMessage] = {}
    for each in caught:
        kinds.setdefault(re.split(r"[0-9:]", str(each.message))[0], each)
    for each in list(kinds.values())[:_WARNINGS_PER_MODEL]:
        category = each.category if issubclass(each.category, BnclassWarning) else BnclassWarning
        warn(f"model {model!r}: {each.message}", category)
