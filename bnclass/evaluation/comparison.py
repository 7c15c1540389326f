"""Rank models on the same development rows, and score only the winner on the test part."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnclass.classifiers import Costs, NetworkClassifier, cost_matrix
from bnclass.data import column_named
from bnclass.errors import BnclassError, BnclassWarning, DataError, counted, warn
from bnclass.evaluation import folds as trials, leakage
from bnclass.evaluation.candidates import CHANCE, candidates, declared_columns, users_models
from bnclass.evaluation.cross_validation import CrossValidation, Record
from bnclass.evaluation.decision_regions import plane_for
from bnclass.evaluation.metrics import METRICS
from bnclass.evaluation.problem import Problem, fingerprint, gather, row_hashes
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

_MODEL_WARNINGS = 6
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
    problem = gather({"data": frame, "dev": dev, "test": test}, target, group, time)
    if costs is not None or rank_by == "cost":
        problem = replace(problem, costs=cost_matrix(costs, problem.labels.classes))
    own = users_models(models, str(problem.y.name))
    problem, words, notes = _with_usable_columns(problem, as_list(text), declared_columns(own))
    splitter = Splitter(problem.labels.codes, generator(seed), problem.groups, problem.times)
    split = splitter.split(folds, test_size, problem.given("dev"), problem.given("test"))
    hashes = row_hashes([problem.y, *(column for _, column in problem.features.items())])
    notes += leakage.shared_rows(hashes, problem, split)
    notes += leakage.target_leaks(problem, split.development, words)

    plane, classes = plane_for(problem, split.development), problem.labels.classes
    contest = CrossValidation(
        problem,
        split,
        plane,
        words,
        rank_by,
        seed % 2**31,
        n_jobs and thread_count(n_jobs),
        progress,
    )
    records, failures = contest.run(candidates(own, as_list(skip), words, len(classes)))
    clusters = contest.clusters(np.concatenate(split.folds))
    scores = {name: score(r.predictions, classes, rank_by, clusters) for name, r in records.items()}
    winner = next(iter(records))
    networks = [
        n for n, record in records.items() if isinstance(record.estimator, NetworkClassifier)
    ]
    fitted, on_test = _finals(contest, {name: records[name] for name in (winner, *networks)})

    notes += _against_chance(winner, scores, rank_by) + _model_warnings(records)
    notes += [f"model {name!r} failed, and is not ranked: {why}" for name, why in failures.items()]
    for note in notes:
        warn(note, BnclassWarning)
    truth = problem.labels.codes
    return Comparison(
        leaderboard=contest.leaderboard(records, scores),
        winner=winner,
        test=on_test,
        test_chance=float(
            np.mean(truth[split.test] == np.bincount(truth[split.development]).argmax())
        ),
        entries={
            n: Entry(scores[n], fitted.get(n), r.trials[0].regions) for n, r in records.items()
        },
        missing_inputs=_missing_inputs(records, split),
        best_network=next(iter(networks), None),
        importance=_importance(fitted[networks[0]], contest) if networks else None,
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
    problem: Problem, text: Sequence[str], wanted: set[str]
) -> tuple[Problem, list[str], list[str]]:
    """Also the columns of free text, and the warnings so far."""
    columns = list(problem.features.columns)
    named = [columns[column_named(name, columns)] for name in text]
    found, unfit = leakage.sort_columns(problem.features, {*named, *wanted})
    if len(unfit) == len(columns):
        raise DataError(f"the data has no column beside {problem.y.name!r} that can be a feature")
    notes = list(unfit.values())
    if unlabelled := int((problem.labels.codes < 0).sum()):
        notes.append(
            f"there is no label in {counted(unlabelled, 'row')}; such a row is never scored"
        )
    return (
        replace(problem, features=problem.features.drop(columns=list(unfit))),
        named + found,
        notes,
    )


def _finals(
    contest: CrossValidation, records: Mapping[str, Record]
) -> tuple[dict[str, Any], Scores]:
    """Fit each on all development rows. Only the first, the winner, sees the test part."""
    problem, split = contest.problem, contest.split
    with trials.contained():
        fitted = {
            name: trials.fit(record.estimator, problem, split.development, contest.seed)
            for name, record in records.items()
        }
        features, truth = problem.features.iloc[split.test], problem.labels.codes[split.test]
        predictions = trials.predict(
            next(iter(fitted.values())), features, truth, problem.labels.classes, problem.costs
        )
    return fitted, score(
        predictions, problem.labels.classes, contest.rank_by, contest.clusters(split.test)
    )


def _importance(model: NetworkClassifier, contest: CrossValidation) -> pd.Series | None:
    """A mean over rows needs only a few permutations for each."""
    features = contest.problem.features
    if features.shape[1] > _MAX_EXPLAINED_FEATURES:
        return None
    count = int(np.clip(3000 // features.shape[1], 20, 150))
    rows = np.random.default_rng(contest.seed).permutation(contest.split.development)[:count]
    with trials.contained():
        return model.explain(features.iloc[rows], method="permutation", n_permutations=8).importance


def _against_chance(winner: str, scores: Mapping[str, Scores], rank_by: str) -> list[str]:
    measure, chance = METRICS[rank_by], getattr(scores[CHANCE], rank_by)
    worst = min(measure.sign * end for end in scores[winner].intervals[rank_by])
    if winner != CHANCE and worst > measure.sign * chance:
        return []
    return [
        f"the winner is no better than chance: its {measure.label} cannot be told from the "
        f"{chance:.3f} of always naming the commonest class"
    ]


def _model_warnings(records: Mapping[str, Record]) -> list[str]:
    """Folds and models repeat a warning with small changes, so pass on one of each kind."""
    kinds: dict[str, str] = {}
    for name, record in records.items():
        for message in (message for trial in record.trials for message in trial.warnings):
            kinds.setdefault(re.split(r"[0-9:]", message)[0], f"in a fold of {name!r}: {message}")
    return list(kinds.values())[:_MODEL_WARNINGS]


def _missing_inputs(records: Mapping[str, Record], split: Split) -> pd.DataFrame:
    weights = [len(fold) for fold in split.folds]
    curves = {
        name: np.average([trial.with_gaps for trial in record.trials], axis=0, weights=weights)
        for name, record in records.items()
    }
    return pd.DataFrame(curves, pd.Index(trials.MISSING_RATES, name="missing"))


def _protocol(split: Split, problem: Problem, group: str | None, time: str | None) -> str:
    how = "stratified by class"
    if group is not None or time is not None:
        how = f"keeping each {group!r} together" if time is None else f"in the order of {time!r}"
    rows, n_folds = f"{len(split.development):,} development rows", len(split.folds)
    if "dev" in problem.origin:
        return f"the {len(split.folds[0]):,} given development rows"
    return f"{rows} in {f'{n_folds} folds' if n_folds > 1 else 'one split'}, {how}"
