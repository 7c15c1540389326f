"""Compare a model with another, or with a column of old scores, on the same rows."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bnclass.advice import evaluation as advice
from bnclass.arrays import Floats
from bnclass.data.cells import map_cells
from bnclass.data.numbers import blanks, has_numeric_dtype, numbers_in
from bnclass.errors import DataError, rows_text
from bnclass.evaluation.measures.metrics import MEASURES, RATES
from bnclass.evaluation.measures.net_benefit import paired_decision_curve
from bnclass.evaluation.measures.predictions import Predictions
from bnclass.evaluation.measures.scores import Scores, score
from bnclass.evaluation.measures.subgroups import MIN_ROWS, within_subgroups
from bnclass.evaluation.measures.uncertainty import paired_differences
from bnclass.model.decisions import NAME_THE_POSITIVE, most_probable
from bnclass.network.matching import number_in
from bnclass.values import as_text

_COMPARED = ("roc_auc", "brier", "log_loss", "accuracy", *RATES, "cost")
_OF_DECISIONS = [name for name, metric in MEASURES.items() if metric.is_of_decisions]


@dataclass(frozen=True)
class Against:
    """How a model compares with another, or with an old score, on the rows that both scored.

    Attributes
    ----------
    name : str
        The column of old scores, or what a report calls the other model.
    scores : Scores
        The other's scores. Old scores that are not probabilities only rank the rows, so whatever
        needs probabilities or decisions is NaN.
    model_scores : Scores
        The evaluated model's scores on the same rows.
    differences : pandas.DataFrame
        The evaluated model's scores less the other's, by measure: the `difference`, the `low` and
        `high` ends of its 95% interval, and its `p_value`. The ROC AUC has DeLong's paired test.
    net_benefit : pandas.DataFrame or None
        The `difference` in net benefit, with `low` and `high`, by threshold. None unless both have
        a decision curve.
    by : pandas.DataFrame or None
        With `by=`, the same `differences` for each subgroup of 10 rows or more, with the axes
        (subgroup and measure, figure).
    """

    name: str
    scores: Scores
    model_scores: Scores
    differences: pd.DataFrame
    net_benefit: pd.DataFrame | None
    by: pd.DataFrame | None = None

    def __repr__(self) -> str:
        heading = f"The model less {self.name!r}, on {self.scores.n_rows:,} rows:"
        return f"{heading}\n{self.differences.round(3).rename_axis(None)}"


def old_scores_in(column: pd.Series) -> Floats:
    """Return (row): the score, or NaN if the cell is empty. A cell such as "12%" is 0.12."""

    def number(cell: Any) -> float:
        if isinstance(cell, str) and cell.rstrip().endswith("%"):
            return number(cell.rstrip()[:-1].replace(",", ".")) / 100
        found = number_in(cell)
        return math.nan if found is None else found

    scores = numbers_in(column) if has_numeric_dtype(column) else map_cells(column, number, float)
    is_wrong = ~np.isfinite(scores)
    if is_wrong.any():
        is_wrong &= ~blanks(column, among_numbers=True)
    if is_wrong.any():
        found = f"has {as_text(column[is_wrong].iloc[0])!r} in {rows_text(column.index, is_wrong)}"
        raise DataError(f"column {column.name!r} {found}; give old scores as finite numbers")
    return scores


def against_model(
    name: str,
    own: Predictions,
    other: Predictions,
    classes: np.ndarray,
    scores: Scores,
    subgroups: pd.Series | None,
) -> Against:
    """`scores` are those of `own`, and `subgroups` is a Categorical with the axis (row)."""
    return _compared(name, _COMPARED, (own, other), (scores, score(other, classes)), subgroups)


def against_old_scores(
    name: str,
    own: Predictions,
    old: Floats,
    classes: np.ndarray,
    scores: Scores,
    subgroups: pd.Series | None,
) -> Against:
    """`old` and `subgroups` have the axis (row). `scores` are those of `own` on all the rows."""
    if own.positive is None:
        raise DataError(f"column {name!r} scores one class against the others; {NAME_THE_POSITIVE}")
    has_score = ~np.isnan(old)
    if not has_score.any():
        raise DataError(f"column {name!r} has no score in any labelled row; give another")
    if not has_score.all():
        advice.warn_of_rows_without_old_score(name, int((~has_score).sum()), len(old))
        own = own.take(has_score)
        old = old[has_score]
        subgroups = None if subgroups is None else subgroups[has_score]
        scores = score(own, classes)
    other, others = _of_old_scores(old, own, classes)
    advice.warn_if_nearly_probabilities(name, old)
    measures = _COMPARED if len(classes) == 2 else ("roc_auc", *RATES)
    return _compared(name, measures, (own, other), (scores, others), subgroups)


def _of_old_scores(
    old: Floats, own: Predictions, classes: np.ndarray
) -> tuple[Predictions, Scores]:
    """Return predictions of two classes, and their scores. Probabilities follow `own`'s rule."""
    if len(classes) > 2:
        label = classes[own.positive]
        classes = np.array([f"not {as_text(label)}", label], object)
        own = replace(own, truth=own.is_positive.astype(np.intp), positive=1)
        own = replace(own, costs=None, actions=None)
    are_probabilities = old.min() >= 0 and old.max() <= 1
    rest = 1 - old if are_probabilities else -old
    by_class = np.column_stack([rest, old] if own.positive else [old, rest])
    if are_probabilities:
        labels = most_probable(by_class)
        threshold = None if own.probabilities is None else own.threshold  # Not one on margins.
        other = replace(own, labels=labels, probabilities=by_class, margins=None)
        other = other.with_threshold(threshold)
        return other, score(other, classes)
    undecided = np.full(len(old), -1)
    other = Predictions(own.truth, undecided, None, None, by_class, own.positive, None, own.groups)
    found = score(other, classes)
    blank: dict[str, Any] = dict.fromkeys(_OF_DECISIONS, math.nan)
    no_intervals = {name: (math.nan, math.nan) for name in found.intervals if name in blank}
    per_class = found.per_class[["rows"]].reindex(columns=found.per_class.columns)
    intervals = {**found.intervals, **no_intervals}
    return other, replace(found, **blank, intervals=intervals, per_class=per_class)


def _compared(
    name: str,
    measures: tuple[str, ...],
    pair: tuple[Predictions, Predictions],
    scores: tuple[Scores, Scores],
    subgroups: pd.Series | None,
) -> Against:
    """Compare the ROC AUC, and those other measures that both have. The model comes first."""
    shared = [x for x in measures[1:] if not any(math.isnan(getattr(s, x)) for s in scores)]
    shared = [measures[0], *shared]
    by = None
    if subgroups is not None:
        codes = subgroups.cat.codes.to_numpy()
        within = [within_subgroups(each, codes) for each in pair]
        tables = {}
        for code, value in enumerate(subgroups.cat.categories):
            rows = np.flatnonzero(codes == code)
            if len(rows) >= MIN_ROWS:
                tables[value] = paired_differences(shared, *(each.take(rows) for each in within))
        by = pd.concat(tables, names=[subgroups.name]) if tables else None
    differences = paired_differences(shared, *pair)
    return Against(name, scores[1], scores[0], differences, paired_decision_curve(*pair), by)
