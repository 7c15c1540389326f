"""Rank models by cross-validation on the same folds, and score only the winner on the test rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnclass.classifiers import Costs, NetworkClassifier, cost_matrix
from bnclass.data import column_named
from bnclass.errors import BnclassError, BnclassWarning, DataError, counted, warn
from bnclass.evaluation import leakage
from bnclass.evaluation.candidates import (
    CHANCE,
    candidate_settings,
    declared_columns,
    resolve_models,
)
from bnclass.evaluation.cross_validation import CrossValidation, SettingResult
from bnclass.evaluation.decision_regions import plane_for
from bnclass.evaluation.folds import MISSING_RATES, fit, isolated, predict
from bnclass.evaluation.metrics import METRICS
from bnclass.evaluation.problem import Problem, build_problem, fingerprint, row_hashes
from bnclass.evaluation.results import Comparison, Entry
from bnclass.evaluation.scores import Scores, score
from bnclass.evaluation.splits import Split, Splitter
from bnclass.options import (
    Seed,
    as_list,
    generator,
    non_negative,
    one_of,
    thread_count,
    whole_number,
)

_MAX_MODEL_WARNINGS = 6
_MAX_EXPLAINED_FEATURES = 300


def compare(
    frame: pd.DataFrame,
    target: str,
    models: Mapping[str, Any] | Iterable[Any] | None = None,
    *,
    skip: Iterable[str] = (),
    rank_by: str = "accuracy",
    costs: Costs = None,
    folds: int = 5,
    test_size: float = 0.2,
    dev: pd.DataFrame | None = None,
    test: pd.DataFrame | None = None,
    group: str | None = None,
    time: str | None = None,
    text: Iterable[str] = (),
    random_state: Seed = 0,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Compare `models` with the standard ones, less those in `skip`; see docs/comparing.md.

    A model is a scikit-learn classifier, a `Network`, a network file or a standard model's name.
    `folds=1` makes a single split. `dev` and `test` are tables to use as those parts. `group` and
    `time` name a column to split by, and `text` the columns of free text. `costs`, as in
    `decide`, adds the measure "cost".
    """
    if not 0 < non_negative("test_size", test_size) < 1:
        raise BnclassError(f"test_size must be a share between 0 and 1; got {test_size!r}")
    rank_by, folds = one_of("rank_by", rank_by, tuple(METRICS)), whole_number("folds", folds, 1)
    rng = generator(random_state)
    seed = random_state if isinstance(random_state, int) else int(rng.integers(2**31))
    problem = build_problem({"data": frame, "dev": dev, "test": test}, target, group, time)
    if costs is not None or rank_by == "cost":
        problem = replace(problem, costs=cost_matrix(costs, problem.labels.classes))
    user_models = resolve_models(models, str(problem.y.name))
    problem, text_columns, notes = _with_usable_columns(
        problem, as_list(text), declared_columns(user_models)
    )
    splitter = Splitter(problem.labels.codes, generator(seed), problem.groups, problem.times)
    split = splitter.split(folds, test_size, problem.given("dev"), problem.given("test"))
    hashes = row_hashes([problem.y, *(column for _, column in problem.features.items())])
    notes += leakage.train_test_overlap(hashes, problem, split)
    notes += leakage.target_leaks(problem, split.development, text_columns)

    plane, classes = plane_for(problem, split.development), problem.labels.classes
    validation = CrossValidation(
        problem,
        split,
        plane,
        text_columns,
        rank_by,
        seed % 2**31,
        n_jobs and thread_count(n_jobs),
        progress,
    )
    results, failures = validation.run(
        candidate_settings(user_models, as_list(skip), text_columns, len(classes))
    )
    groups = validation.groups(np.concatenate(split.folds))
    scores = {
        name: score(result.predictions, classes, rank_by, groups)
        for name, result in results.items()
    }
    winner = next(iter(results))
    networks = [
        name for name, result in results.items() if isinstance(result.estimator, NetworkClassifier)
    ]
    fitted, on_test = _refit_and_test(
        validation, {name: results[name] for name in (winner, *networks)}
    )

    notes += _chance_warnings(winner, scores, rank_by) + _model_warnings(results)
    notes += [f"model {name!r} failed, and is not ranked: {why}" for name, why in failures.items()]
    for note in notes:
        warn(note, BnclassWarning)
    truth = problem.labels.codes
    return Comparison(
        leaderboard=validation.leaderboard(results, scores),
        winner=winner,
        test=on_test,
        test_chance=float(
            np.mean(truth[split.test] == np.bincount(truth[split.development]).argmax())
        ),
        entries={
            name: Entry(scores[name], fitted.get(name), result.folds[0].regions)
            for name, result in results.items()
        },
        missing_inputs=_missing_inputs(results, split),
        best_network=next(iter(networks), None),
        importance=_importance(fitted[networks[0]], validation) if networks else None,
        failures=failures,
        warnings=tuple(notes),
        target=str(problem.y.name),
        features=tuple(problem.features.columns),
        rank_by=rank_by,
        protocol=_protocol(split, problem, group, time),
        split=split,
        seed=seed,
        fingerprint=fingerprint(hashes),
        test_fingerprint=fingerprint(hashes[split.test]),
        plane=plane,
    )


def _with_usable_columns(
    problem: Problem, text: Sequence[str], declared: set[str]
) -> tuple[Problem, list[str], list[str]]:
    """Drop the columns that cannot be features, find those of free text, and return warnings."""
    columns = list(problem.features.columns)
    named = [columns[column_named(name, columns)] for name in text]
    detected, unusable = leakage.screen_columns(problem.features, {*named, *declared})
    if len(unusable) == len(columns):
        raise DataError(f"the data has no column beside {problem.y.name!r} that can be a feature")
    notes = list(unusable.values())
    if unlabelled := int((problem.labels.codes < 0).sum()):
        notes.append(
            f"there is no label in {counted(unlabelled, 'row')}; such a row is never scored"
        )
    return (
        replace(problem, features=problem.features.drop(columns=list(unusable))),
        named + detected,
        notes,
    )


def _refit_and_test(
    validation: CrossValidation, results: Mapping[str, SettingResult]
) -> tuple[dict[str, Any], Scores]:
    """Refit each model on all development rows, and score only the first on the test rows."""
    problem, split = validation.problem, validation.split
    with isolated():
        fitted = {
            name: fit(result.estimator, problem, split.development, validation.seed)
            for name, result in results.items()
        }
        features, truth = problem.features.iloc[split.test], problem.labels.codes[split.test]
        predictions = predict(
            next(iter(fitted.values())), features, truth, problem.labels.classes, problem.costs
        )
    return fitted, score(
        predictions, problem.labels.classes, validation.rank_by, validation.groups(split.test)
    )


def _importance(model: NetworkClassifier, validation: CrossValidation) -> pd.Series | None:
    """Return each feature's mean absolute Shapley value, or None if there are too many features."""
    features = validation.problem.features
    if features.shape[1] > _MAX_EXPLAINED_FEATURES:
        return None
    count = int(np.clip(3000 // features.shape[1], 20, 150))
    rows = np.random.default_rng(validation.seed).permutation(validation.split.development)[:count]
    with isolated():  # A mean over rows needs only a few permutations for each row.
        return model.explain(features.iloc[rows], method="permutation", n_permutations=8).importance


def _chance_warnings(winner: str, scores: Mapping[str, Scores], rank_by: str) -> list[str]:
    """Return a warning unless the winner's whole interval beats the majority-class baseline."""
    metric, chance = METRICS[rank_by], getattr(scores[CHANCE], rank_by)
    worst = min(metric.sign * end for end in scores[winner].intervals[rank_by])
    if winner != CHANCE and worst > metric.sign * chance:
        return []
    return [
        f"the winner is no better than chance: its {metric.label} cannot be told from the "
        f"{chance:.3f} of always naming the commonest class"
    ]


def _model_warnings(results: Mapping[str, SettingResult]) -> list[str]:
    """Return one warning of each kind, since folds and models repeat them with other numbers."""
    kinds: dict[str, str] = {}
    for name, result in results.items():
        for message in (message for fold in result.folds for message in fold.warnings):
            kinds.setdefault(re.split(r"[0-9:]", message)[0], f"in a fold of {name!r}: {message}")
    return list(kinds.values())[:_MAX_MODEL_WARNINGS]


def _missing_inputs(results: Mapping[str, SettingResult], split: Split) -> pd.DataFrame:
    """Return the accuracy over all folds, with the axes (missing rate, model)."""
    weights = [len(fold) for fold in split.folds]
    curves = {
        name: np.average(
            [fold.accuracy_by_missing_rate for fold in result.folds], axis=0, weights=weights
        )
        for name, result in results.items()
    }
    return pd.DataFrame(curves, pd.Index(MISSING_RATES, name="missing"))


def _protocol(split: Split, problem: Problem, group: str | None, time: str | None) -> str:
    """Describe how the development rows were split, as a phrase for the report."""
    how = "stratified by class"
    if group is not None or time is not None:
        how = f"keeping each {group!r} together" if time is None else f"in the order of {time!r}"
    rows, n_folds = f"{len(split.development):,} development rows", len(split.folds)
    if "dev" in problem.origin:
        return f"the {len(split.folds[0]):,} given development rows"
    return f"{rows} in {f'{n_folds} folds' if n_folds > 1 else 'one split'}, {how}"
