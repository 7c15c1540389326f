"""Advice about evaluating and comparing: leaks, labels, and scores that say little."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from bnclass.advice.issuing import warn
from bnclass.arrays import Floats, Ints
from bnclass.errors import counted, listing

_MAX_MODEL_WARNINGS = 6
_FEW_FLAGGED = 20
_FEW_OUTSIDE = 0.1  # As a share of the rows.
_FAR_BELOW_GOAL = 2 / 3  # As a share of it.
_GUESS = "always naming the commonest class"
_BIASED_AUC = 0.05  # How far from 0.5 the majority class's may be.


def warn_of_unlabelled_rows(count: int) -> None:
    if count:
        warn(f"no label in {counted(count, 'row')}; such a row is not scored")


def warn_of_new_labels(labels: Sequence[object]) -> None:
    problem = f"the model does not know the labels {listing(labels)}; their rows count as mistakes"
    warn(f"{problem}, and as not positive. If a label means that the outcome is unknown, empty it")


def warn_of_rows_without_old_score(column: str, count: int, n_rows: int) -> None:
    problem = f"column {column!r} has no score in {count:,} of {counted(n_rows, 'row')}"
    warn(f"{problem}; those are left out of the comparison, for the model too")


def warn_of_reversed_old_score(column: str, positive: object) -> None:
    problem = f"a higher {column!r} goes with less risk of {positive!r}, but is taken to mean more"
    warn(f"{problem}. If it is a credit score, or the probability of the other class, reverse it")


def warn_if_nearly_probabilities(column: str, scores: Floats) -> None:
    outside = scores[(scores < 0) | (scores > 1)]
    if 0 < len(outside) <= _FEW_OUTSIDE * len(scores):
        problem = f"column {column!r} is from 0 to 1 in all but {counted(len(outside), 'row')}"
        remedy = f"If {outside[0]:g} stands for a missing score, empty it (--missing)"
        warn(f"{problem}, so it only ranks the rows, and is no probability. {remedy}")


def warn_of_sampled_neighbours(n_rows: int) -> None:
    warn(f"neighbours come from a seeded sample of {n_rows:,} training rows")


def warn_of_shared_groups(table: str, what: str, count: int, *, are_fitted: bool) -> None:
    """So many training rows share a group with the table's. `what` says how."""
    if are_fitted:
        problem = f"most training rows have {what} in the {table} table"
        warn(f"{problem}, so its scores do not hold for new cases")
    elif count:
        warn(f"left out {counted(count, 'training row')} with {what} in the {table} table")


def warn_if_test_is_earlier(test_times: Ints, training_times: Ints) -> None:
    if test_times.min() < training_times.max():
        warn("some test rows are earlier than training rows")


def warn_if_target_leaks(name: str, error: float, truth: Ints) -> None:
    """Warn if a column's error on held-out rows is under 1%, and a tenth of the majority's."""
    chance_error = 1 - np.bincount(truth).max() / len(truth)
    if error < min(0.01, chance_error / 10):
        warn(
            f"column {name!r} gives the class away: alone it is right for {1 - error:.1%} of "
            "held-out rows. Remove it if it would not be known when you predict"
        )


def warn_of_leaky_folds(
    folds: Sequence[tuple[Ints, Ints]], groups: Ints | None, times: Ints | None
) -> None:
    """Each fold has the rows to fit on, and those to score."""
    outcome = "so the development scores may be too high"
    if groups is not None and any(np.isin(groups[b], groups[a]).any() for a, b in folds):
        warn(f"cv puts rows of one group on both sides of a fold, {outcome}")
    if times is not None and any(times[a].max() > times[b].min() for a, b in folds):
        warn(f"cv fits a fold on later rows than it scores, {outcome}")


def warn_of_unmet_goal(model: str, rate: str, least: float, able: Sequence[str]) -> None:
    problem = f"no threshold gives {model!r} a {rate} of {least:g} on the development rows"
    others = f"; one does for {listing(able)}" if able else ""
    warn(f"{problem}, so its decisions use none{others}")


def warn_if_threshold_is_fragile(rate: str, counts: pd.Series) -> None:
    """`counts` are the positive class's `tp`, `fp` and `fn`."""
    count = int(counts.tp + (counts.fp if rate == "precision" else counts.fn))
    if count < _FEW_FLAGGED:
        rows = counted(count, "development row")
        warn(f"the threshold rests on just {rows}, so new rows may well not reach that {rate}")


def warn_if_flags_tell_nothing(model: str, counts: pd.Series, least_precision: float) -> None:
    """`counts` are the positive class's, and `least_precision` is the low end of its interval."""
    n_rows = counts.rows + counts.fp + counts.tn
    if least_precision <= counts.rows / n_rows:
        share = (counts.tp + counts.fp) / n_rows
        problem = f"to reach the goal, {model!r} flags {share:.0%} of the development rows"
        warn(f"{problem}; such flags are not clearly more precise than flagging every row")


def warn_of_absent_class(part: str, positive: object) -> None:
    warn(f"the {part} rows have no {positive!r}, so they cannot show its recall or a ROC AUC")


def warn_if_goal_is_missed(
    model: str, rate: str, least: float, value: float, ends: tuple[float, float]
) -> None:
    """Warn if the test interval lies below the goal, or the test score is far below it."""
    start = f"{model!r} misses the goal of a {rate} of {least:g} on the test rows"
    if math.isnan(value):
        warn(f"{start}: it flags none of them")
    elif ends[1] < least or value < _FAR_BELOW_GOAL * least:
        found = f"it has {value:.2f} (95% interval {ends[0]:.2f} to {ends[1]:.2f})"
        warn(f"{start}: {found}. Do not promise that {rate} for new rows")


def warn_if_folds_bias_the_score(metric: str, label: str, chance: float) -> None:
    """`chance` is the majority class's score on the development rows."""
    if math.isnan(chance):
        warn(f"the development rows give no {label}, so the ranking says little")
    elif metric == "roc_auc" and abs(chance - 0.5) > _BIASED_AUC:
        warn(
            "the folds differ in their classes' shares, which moves every ROC AUC on the "
            f"development rows: {_GUESS} gets {chance:.3f}, not 0.5"
        )


def warn_if_no_better_than_chance(
    who: str,
    metric: str,
    label: str,
    sign: float,
    worst: float,
    chance: float,
    prevalence: float | None,
) -> bool:
    """Warn unless the `worst` end of an interval beats the majority class, and return if it warned.

    Scores times `sign` are better when higher. `prevalence` is the positive class's share.
    """
    guess = "making one decision for all rows" if metric == "cost" else _GUESS
    if metric == "roc_auc":
        chance = max(chance, 0.5)
    if metric == "f1" and prevalence is not None:  # Never flagging a row would score 0.
        chance = 2 * prevalence / (prevalence + 1)
        guess = "flagging every row"
    if math.isnan(chance) or sign * worst > sign * chance:
        return False
    problem = f"its {label} cannot be told from the {chance:.3f} of {guess}"
    warn(f"{who} is no better than chance: {problem}")
    return True


def warn_of_models(
    said: Iterable[tuple[str, str]], failures: Mapping[str, str], told: Iterable[str]
) -> None:
    """Pass on one (model, message) of each kind, since folds repeat them with other numbers.

    Leave out any whose first clause is that of a message which was `told` already.
    """
    known = set(map(_first_clause, told))
    kinds: dict[str, str] = {}
    for name, message in (each for each in said if _first_clause(each[1]) not in known):
        kinds.setdefault(re.split(r"[0-9:]", message)[0], f"in a fold of {name!r}: {message}")
    for message in list(kinds.values())[:_MAX_MODEL_WARNINGS]:
        warn(message)
    for name, why in failures.items():
        warn(f"model {name!r} failed, and is not ranked: {why}")


def _first_clause(message: str) -> str:
    return re.split("[:,] ", message)[0]


def warn_if_test_is_reused(winners: Sequence[str]) -> None:
    if winners:
        warn(
            f"this test set has already scored {counted(len(winners), 'winner')} in this folder "
            f"({listing(winners)}). If you changed anything because of a test score, the test "
            "set is now development data, and its score is too high"
        )


def warn_of_unsaved_model(file: str, model: str, error: Exception) -> None:
    warn(f"there is no {file}, since {model!r} cannot be saved: {error}")
