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
from bnclass.evaluation.candidates import CHANCE, declared_columns, resolve_models, settings_for
from bnclass.evaluation.cross_validation import CrossValidation, Results
from bnclass.evaluation.folds import MISSING_RATES, fit, isolated, predict
from bnclass.evaluation.metrics import METRICS
from bnclass.evaluation.problem import Problem, build_problem, fingerprint, row_hashes
from bnclass.evaluation.results import Comparison, Entry
from bnclass.evaluation.scores import Scores, score
from bnclass.evaluation.splits import Split, Splitter
from bnclass.options import Seed, as_list, generator, non_negative, one_of, whole_number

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
        problem = replace(problem, costs=cost_matrix(costs, problem.classes))
    user_models = resolve_models(models, str(problem.y.name))
    problem, notes = _with_usable_columns(problem, as_list(text), declared_columns(user_models))
    splitter = Splitter(problem.truth, generator(seed), problem.groups, problem.times)
    split = splitter.split(problem.origin, folds, test_size)
    hashes = row_hashes(problem)
    notes += leakage.train_test_overlap(hashes, problem, split)
    notes += leakage.target_leaks(problem, split.development)

    validation = CrossValidation(problem, split, rank_by, seed % 2**31, n_jobs, progress)
    results, failures = validation.run(settings_for(problem, user_models, as_list(skip)))
    classes, groups = problem.classes, problem.groups_of(np.concatenate(split.folds))
    scores = {name: score(results[name].predictions, classes, rank_by, groups) for name in results}
    winner = next(iter(results))
    networks = [name for name in results if isinstance(results[name].estimator, NetworkClassifier)]

    fitted, test_truth = {}, problem.truth[split.test]
    with isolated():
        for name in dict.fromkeys([winner, *networks]):
            fitted[name] = fit(results[name].estimator, problem, split.development, validation.seed)
        test_rows = problem.features.iloc[split.test]
        predictions = predict(fitted[winner], test_rows, test_truth, classes, problem.costs)
    majority_class = np.bincount(problem.truth[split.development]).argmax()

    notes += _chance_warnings(winner, scores, rank_by) + _model_warnings(results)
    notes += [f"model {name!r} failed, and is not ranked: {why}" for name, why in failures.items()]
    for note in notes:
        warn(note, BnclassWarning)
    return Comparison(
        leaderboard=validation.leaderboard(results, scores),
        winner=winner,
        test=score(predictions, classes, rank_by, problem.groups_of(split.test)),
        test_chance=float(np.mean(test_truth == majority_class)),
        entries={n: Entry(scores[n], fitted.get(n), results[n].folds[0].regions) for n in results},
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
        plane=validation.plane,
    )


def _with_usable_columns(
    problem: Problem, text: Sequence[str], declared: set[str]
) -> tuple[Problem, list[str]]:
    """Drop the columns that cannot be features, find those of free text, and return warnings."""
    columns = list(problem.features.columns)
    named = [columns[column_named(name, columns)] for name in text]
    detected, unusable = leakage.screen_columns(problem.features, {*named, *declared})
    if len(unusable) == len(columns):
        raise DataError(f"the data has no column beside {problem.y.name!r} that can be a feature")
    notes = list(unusable.values())
    if n_unlabelled := int((problem.truth < 0).sum()):
        rows = counted(n_unlabelled, "row")
        notes.append(f"there is no label in {rows}; such a row is never scored")
    features = problem.features.drop(columns=list(unusable))
    return replace(problem, features=features, text=named + detected), notes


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


def _model_warnings(results: Results) -> list[str]:
    """Return one warning of each kind, since folds and models repeat them with other numbers."""
    kinds: dict[str, str] = {}
    for name, result in results.items():
        for message in (message for fold in result.folds for message in fold.warnings):
            kinds.setdefault(re.split(r"[0-9:]", message)[0], f"in a fold of {name!r}: {message}")
    return list(kinds.values())[:_MAX_MODEL_WARNINGS]


def _missing_inputs(results: Results, split: Split) -> pd.DataFrame:
    """Return the accuracy over all folds, with the axes (missing rate, model)."""
    weights = [len(fold) for fold in split.folds]
    by_fold = {name: [f.accuracy_by_missing_rate for f in results[name].folds] for name in results}
    curves = {name: np.average(each, axis=0, weights=weights) for name, each in by_fold.items()}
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
