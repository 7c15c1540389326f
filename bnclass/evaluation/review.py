"""Measure what a comparison warns of: leaks, which make scores too high, and weak results."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bnclass.advice import evaluation as advice
from bnclass.arrays import Ints
from bnclass.data.censoring import holds_measurements, numbers_or_limits
from bnclass.errors import BnclassError, collected_warnings, listing
from bnclass.estimators.family import NaiveBayes
from bnclass.evaluation.candidates import CHANCE
from bnclass.evaluation.measures.metrics import METRICS
from bnclass.evaluation.measures.operating_points import Goal
from bnclass.evaluation.measures.scores import Scores
from bnclass.evaluation.problem import Problem
from bnclass.evaluation.splitting.groups import Grouping
from bnclass.evaluation.splitting.splits import Split

_MAX_LEAK_ROWS = 4000
_MIN_LEAK_ROWS = 20


def advise_on_split(problem: Problem, split: Split, *, has_own_folds: bool) -> None:
    groups = problem.groups
    folds = list(zip(split.training, split.folds, strict=True))
    parts = {"test": (split.development, split.test), "dev": folds[0]}
    for name, (fitted, scored) in parts.items():
        if groups is not None and problem.grouping is not None and name in problem.origin:
            is_shared = np.isin(groups, groups[scored]) & (problem.truth >= 0)
            count = int((is_shared & (problem.origin == "data")).sum())
            advice.warn_of_shared_groups(
                name, _shared(problem.grouping), count, are_fitted=is_shared[fitted].any()
            )
    if problem.times is not None:
        advice.warn_if_test_is_earlier(problem.times[split.test], problem.times[split.development])
    _try_each_feature(problem, split.development)
    if has_own_folds:
        advice.warn_of_leaky_folds(folds, groups, problem.times)


def _shared(grouping: Grouping) -> str:
    """Say what the rows of a group have in common."""
    same = f"the same {listing(grouping.columns)}"
    return {"copies": "copies", "sequences": f"{same}, or a copied sequence,"}.get(
        grouping.kind, same
    )


def _try_each_feature(problem: Problem, rows: Ints) -> None:
    rows = np.random.default_rng(0).permutation(rows)[:_MAX_LEAK_ROWS]
    if len(rows) < _MIN_LEAK_ROWS:
        return
    training, held_out = np.array_split(rows, [2 * len(rows) // 3])
    truth = problem.truth
    for name in problem.features.columns.difference(list(problem.text), sort=False):
        column = problem.features[[name]]
        if holds_measurements(column[name]):  # The held-out rows may have other detection limits.
            column = pd.DataFrame({name: numbers_or_limits(column[name])})
        with warnings.catch_warnings(action="ignore"), collected_warnings():
            try:
                model = NaiveBayes(smoothing=0.01).fit(column.iloc[training], truth[training])
            except BnclassError:  # It cannot be a feature by itself, so it cannot leak.
                continue
            error = 1 - model.score(column.iloc[held_out], truth[held_out])
        advice.warn_if_target_leaks(name, error, truth[held_out])


def advise_on_scores(
    scores: Mapping[str, Scores],
    tests: Mapping[str, Scores],
    test_chance: float,
    goal: Goal | None,
    rank_by: str,
) -> None:
    """`scores` and `tests` are by model, with the winner first. `test_chance` is the majority's."""
    winner, best = next(iter(scores.items()))
    if goal:
        for name, test in tests.items():
            _advise_on_goal(name, scores, test, goal)
    for part, each in (("test", tests[winner]), ("development", best)):
        if each.positive is not None and not each.per_class.rows.loc[each.positive]:
            advice.warn_of_absent_class(part, each.positive)
    metric = METRICS[rank_by]
    chance = getattr(scores[CHANCE], rank_by)
    advice.warn_if_folds_bias_the_score(rank_by, metric.label, chance)
    # The baseline beats nothing, even where it has won.
    if _warn_if_no_better(
        "the winner", replace(best, intervals={}) if winner == CHANCE else best, chance, rank_by
    ):
        return
    for name, test in tests.items():
        if not math.isnan(getattr(test, rank_by)):
            _warn_if_no_better(f"on the test rows, {name!r}", test, test_chance, rank_by)


def _advise_on_goal(name: str, scores: Mapping[str, Scores], test: Scores, goal: Goal) -> None:
    if scores[name].threshold is None:
        able = [other for other, each in scores.items() if each.threshold is not None]
        advice.warn_of_unmet_goal(name, goal.rate, goal.least, able)
        return
    counts = scores[name].per_class.loc[test.positive]
    advice.warn_if_threshold_is_fragile(goal.rate, counts)
    advice.warn_if_flags_tell_nothing(name, counts, scores[name].intervals["precision"][0])
    if test.per_class.rows.loc[test.positive]:
        ends = test.intervals[goal.rate]
        advice.warn_if_goal_is_missed(name, goal.rate, goal.least, getattr(test, goal.rate), ends)


def _warn_if_no_better(who: str, scores: Scores, chance: float, rank_by: str) -> bool:
    metric = METRICS[rank_by]
    worst = min(scores.intervals.get(rank_by, [math.nan]), key=lambda end: metric.sign * end)
    share = None
    if scores.positive is not None:
        share = scores.per_class.rows.loc[scores.positive] / scores.n_rows
    return advice.warn_if_no_better_than_chance(
        who, rank_by, metric.label, metric.sign, worst, chance, share
    )
