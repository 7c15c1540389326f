"""What `evaluate` returns, and how it is made from the running scores."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bnclass.data.labels import class_position
from bnclass.errors import counted, listing
from bnclass.estimators.fitted import FittedClassifier
from bnclass.evaluation.measures.against import (
    Against,
    against_model,
    against_old_scores,
)
from bnclass.evaluation.measures.predictions import Predictions
from bnclass.evaluation.measures.running_scores import RunningScores
from bnclass.evaluation.measures.scores import Scores, score
from bnclass.evaluation.measures.subgroups import (
    MIN_ROWS,
    Subgroups,
    subgroup_table,
    within_subgroups,
)
from bnclass.evaluation.reading import ChunkReader
from bnclass.evaluation.splitting.agreement import first_rows
from bnclass.evaluation.splitting.groups import Grouping
from bnclass.model.decisions import positive_class


@dataclass(frozen=True)
class Evaluation:
    """The result of `bnclass.evaluate`.

    Attributes
    ----------
    scores : Scores
        Every metric, with the confusion matrix and each class's precision and recall.
    chance : float
        The accuracy of always predicting these rows' commonest class.
    missing_inputs : pandas.Series
        The accuracy with 0 to 50% of the feature values removed at random, by missing rate, on up
        to 5,000 rows. It is NaN for a model that refuses missing values.
    missing_inputs_by_metric : pandas.DataFrame or None
        The same for every metric, with the axes (missing rate, metric).
    target : str
        The column that holds the labels.
    model_name : str
        What a report calls the model.
    source : str or None
        The name of the data's file, if it was read from one.
    warnings : tuple of str
        The warnings about the rows.
    grouping : Grouping or None
        Which rows the intervals take to belong together: its `kind`, its `columns` and `n_groups`,
        which counts those in the sample for the curves. None if every row is a case of its own.
    by : pandas.DataFrame or None
        With `by=`, one row for each subgroup, indexed by its value or by "(missing)". It has the
        `rows`, the `events` (rows of the positive class), and every figure of `Scores`, with the
        ends of any interval as in `roc_auc_low` and `roc_auc_high`. With a threshold, it has the
        `net_benefit` there. A subgroup of under 10 rows has only its counts.
    subgroups : mapping of object to Scores
        The whole `Scores`, with their curves, of each subgroup that has 10 rows or more.
    against : Against or None
        With `against=`, the other's `scores`, the `differences`, and those in `net_benefit`.
    """

    scores: Scores
    chance: float
    missing_inputs: pd.Series
    missing_inputs_by_metric: pd.DataFrame | None = None
    target: str = ""
    model_name: str = ""
    source: str | None = None
    warnings: tuple[str, ...] = ()
    grouping: Grouping | None = None
    by: pd.DataFrame | None = None
    subgroups: Mapping[Any, Scores] = field(default_factory=dict)
    against: Against | None = None

    def __repr__(self) -> str:
        lines = [f"Evaluation of {self.model_name} for {self.target!r}. {self.scores!r}"]
        if self.grouping is not None:
            groups = counted(self.grouping.n_groups, "group")
            lines.append(f"The intervals allow for {groups} of rows.")
        if self.by is not None:
            lines.append(
                f".by has the subgroups of {self.by.index.name!r}: {listing(self.by.index)}"
            )
        if self.against is not None:
            gain, low, high, _ = self.against.differences.loc["roc_auc"]
            difference = f"{gain:+.3f} ({low:.3f} to {high:.3f})"
            found = "has no value" if math.isnan(gain) else f"differs by {difference}"
            lines.append(f".against {self.against.name!r}, its ROC AUC {found}")
        return "\n".join(lines)

    @property
    def measure(self) -> str:
        """The metric that a report leads with, chosen as `compare` would choose it."""
        if self.scores.costs is not None:
            return "cost"
        is_telling = self.scores.intervals["accuracy"][0] > self.chance
        if (is_telling and self.scores.threshold is None) or math.isnan(self.scores.roc_auc):
            return "accuracy"
        return "roc_auc"


def evaluation_of(
    running: RunningScores,
    reader: ChunkReader,
    subgroups: Subgroups | None,
    curves: pd.DataFrame,
    *,
    is_rule_given: bool,
) -> Evaluation:
    class_counts = running.class_counts()
    own = running.sample.own
    groups = None if reader.keys is None or own.groups is None else reader.keys.groups(own.groups)
    if running.positive is None:
        case_counts = class_counts
        if groups and groups.kind == "copies":
            cases = first_rows(groups.of_row)
            case_counts = np.bincount(own.truth[cases], minlength=len(class_counts))
        running.positive = positive_class(running.classes, case_counts)
    own = replace(own, positive=running.positive, groups=groups.of_row if groups else None)
    names = {} if subgroups is None else subgroups.names()
    scores = running.scores(own)
    by_subgroup = _subgroup_scores(running, own, names)
    table = None
    if subgroups is not None:
        counts = {name: running.class_counts(number) for number, name in names.items()}
        table = subgroup_table(subgroups.column, counts, by_subgroup, scores, running.positive)
    return Evaluation(
        scores=scores,
        chance=float(class_counts.max() / class_counts.sum()),
        missing_inputs=curves.accuracy,
        missing_inputs_by_metric=curves,
        target=reader.target,
        model_name=type(reader.model).__name__,
        grouping=groups.grouping if groups else None,
        by=table,
        subgroups=by_subgroup,
        against=_against(running, reader, own, scores, subgroups, is_rule_given=is_rule_given),
    )


def _subgroup_scores(
    running: RunningScores, own: Predictions, names: Mapping[int, Any]
) -> dict[Any, Scores]:
    if running.sample.subgroups is None:
        return {}
    own = within_subgroups(own, running.sample.subgroups)
    rows = {number: np.flatnonzero(running.sample.subgroups == number) for number in names}
    return {
        name: running.scores(own.take(rows[number]), number)
        for number, name in names.items()
        if len(rows[number]) >= MIN_ROWS
    }


def _against(
    running: RunningScores,
    reader: ChunkReader,
    own: Predictions,
    scores: Scores,
    subgroups: Subgroups | None,
    *,
    is_rule_given: bool,
) -> Against | None:
    sample = running.sample
    classes = running.classes
    if reader.old_score is None and sample.other is None:
        return None
    of_row = None if subgroups is None else subgroups.named(sample.subgroups)
    if scores.n_rows > len(own.truth):  # Both must be scored on the sample alone.
        scores = score(own, classes)
    if sample.other is None:
        assert reader.old_score is not None and sample.old_scores is not None
        return against_old_scores(reader.old_score, own, sample.old_scores, classes, scores, of_row)
    other = replace(
        sample.other.padded(len(classes)),
        truth=own.truth,
        costs=own.costs,
        actions=own.actions,
        positive=own.positive,
        groups=own.groups,
    )
    # A threshold on probabilities says nothing of decision scores, nor the other way round.
    is_same_scale = (other.probabilities is None) == (own.probabilities is None)
    if is_rule_given and (is_same_scale or own.threshold is None):
        other = replace(other, threshold=own.threshold).decided(len(reader.model.classes_))
    elif isinstance(reader.other, FittedClassifier):
        rule = reader.other.rule_
        if "threshold" in rule and class_position(classes, rule["positive"]) == own.positive:
            other = replace(other, threshold=rule["threshold"])
    name = type(reader.other).__name__
    if name == type(reader.model).__name__:
        name = f"the other {name}"
    return against_model(name, own, other, classes, scores, of_row)
