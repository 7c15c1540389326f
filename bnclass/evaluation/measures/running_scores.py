"""Score predictions that come in chunks, in bounded memory."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, Floats, Ints
from bnclass.data.labels import class_positions, typed_array
from bnclass.errors import collected_warnings
from bnclass.evaluation.measures.confusion import Confusion
from bnclass.evaluation.measures.metrics import METRICS, ROW_LOSSES
from bnclass.evaluation.measures.missing_inputs import blanked_copies, missing_value_curves
from bnclass.evaluation.measures.predictions import Predictions, pooled, predict
from bnclass.evaluation.measures.scores import Scores, score
from bnclass.model.costs import Costs, actions_in, cost_matrix
from bnclass.model.decisions import refuse_threshold

_MAX_BLANKED_ROWS = 5000
_MAX_SAMPLED_CELLS = 2_000_000  # Rows times classes.


@dataclass(frozen=True)
class ScoredRows:
    """A model's predictions, and what else is known of the same rows."""

    own: Predictions
    other: Predictions | None = None  # Those of a model to compare with.
    old_scores: Floats | None = None  # (row)
    subgroups: Ints | None = None  # (row)

    def take(self, rows: Flags) -> "ScoredRows":
        return ScoredRows(
            self.own.take(rows),
            self.other and self.other.take(rows),
            None if self.old_scores is None else self.old_scores[rows],
            None if self.subgroups is None else self.subgroups[rows],
        )

    def followed_by(self, later: "ScoredRows", n_classes: int) -> "ScoredRows":
        def joined(first: Any, second: Any) -> Any:
            return None if first is None else np.concatenate([first, second])

        return ScoredRows(
            pooled([self.own.padded(n_classes), later.own]),
            self.other and later.other and pooled([self.other, later.other]),
            joined(self.old_scores, later.old_scores),
            joined(self.subgroups, later.subgroups),
        )


class _Totals:
    """The confusion matrix, and the sums of the metrics that are means, over all rows so far."""

    def __init__(self) -> None:
        self._counts = np.zeros((0, 1), np.int64)
        self._sums = dict.fromkeys(ROW_LOSSES, 0.0)
        self.actions: Any = None  # (truth, action). With actions, no class can be added later.

    def add(self, predictions: Predictions, n_classes: int, n_known: int) -> None:
        self._counts = self.counts(n_classes) + predictions.confusion(n_classes).counts
        if (taken := predictions.action_counts()) is not None:
            self.actions = taken if self.actions is None else self.actions + taken
        for name in self._sums:
            # A label that the model lacks must not end the halving for two classes.
            divisor = 2 if name == "brier" and n_classes > n_known == 2 else 1
            self._sums[name] += len(predictions.truth) * METRICS[name].of(predictions) / divisor

    def counts(self, n_classes: int) -> Ints:
        """Return those of a `Confusion`."""
        return np.pad(self._counts, (0, n_classes - len(self._counts)))

    def means(self) -> dict[str, float]:
        return {name: total / int(self._counts.sum()) for name, total in self._sums.items()}


class RunningScores:
    """The confusion matrix, and the metrics that are means over rows, are of all the rows.

    The rest come from a reservoir sample: each row gets a random key, and the lowest keys are kept.
    """

    def __init__(
        self, model: Any, costs: Costs, positive: int | None, threshold: float | None, seed: int
    ) -> None:
        self.classes = typed_array(model.classes_.tolist())  # Unknown labels are added at the end.
        self.positive = positive
        self.sample: ScoredRows  # Set by the first chunk.
        self._model = model
        self._costs = costs
        self._actions = actions_in(costs, self.classes)
        if threshold is not None:
            refuse_threshold(self._actions)
        self._threshold = threshold
        self._seed = seed
        self._rng = np.random.default_rng(seed)
        self._totals: dict[int | None, _Totals] = defaultdict(_Totals)  # By subgroup; None is all.
        self._keys = np.zeros(0)  # (row of the sample)
        self._rows_to_blank: pd.DataFrame | None = None  # Indexed by key and truth.

    def add(
        self, features: pd.DataFrame, sampled: Ints | None, labels: np.ndarray, rows: ScoredRows
    ) -> None:
        """Add a chunk, whose `rows.own.truth` has positions among its own distinct `labels`.

        `features` has all its rows, or only those `sampled` by `may_be_blanked`.
        """
        truth = self._class_positions(labels)[rows.own.truth]
        own = self._decided(replace(rows.own, truth=truth))
        sizes = len(self.classes), len(self._model.classes_)
        self._totals[None].add(own, *sizes)
        if rows.subgroups is not None:
            for number in np.flatnonzero(np.bincount(rows.subgroups)).tolist():
                self._totals[number].add(own.take(np.flatnonzero(rows.subgroups == number)), *sizes)
        keys = self._rng.random(len(truth))
        shown = slice(None) if sampled is None else sampled
        self._update_rows_to_blank(features, keys[shown], truth[shown])
        self._update_sample(replace(rows, own=own), keys)

    def class_counts(self, subgroup: int | None = None) -> Ints:
        """Return (class): how many of all the rows so far, or of one subgroup's, have it."""
        return self._totals[subgroup].counts(len(self.classes)).sum(axis=1)

    def scores(self, sample: Predictions, subgroup: int | None = None) -> Scores:
        """Return the scores of all rows or of one subgroup, given its part of the sample."""
        totals = self._totals[subgroup]
        wanted = ["roc_auc"] if self._costs is None else ["roc_auc", "cost"]
        if sample.probabilities is not None and len(self.classes) == len(self._model.classes_):
            wanted.append("brier")
        confusion = Confusion(totals.counts(len(self.classes)), self.positive)
        return score(sample, self.classes, wanted, confusion, totals.means(), totals.actions)

    def missing_inputs(self) -> pd.DataFrame:
        """Return (missing rate, metric)."""
        assert self._rows_to_blank is not None
        copies = blanked_copies(self._rows_to_blank.reset_index(drop=True), self._seed)
        truth = self._rows_to_blank.index.get_level_values(1).to_numpy()
        return missing_value_curves(self.answer, copies, truth, METRICS)

    def answer(self, rows: pd.DataFrame, truth: Ints) -> Predictions:
        """Predict copies of rows that have been added, and have given their warnings then."""
        with collected_warnings():
            return self._decided(predict(self._model, rows, truth, self._model.classes_))

    def _decided(self, predictions: Predictions) -> Predictions:
        costs = None if self._costs is None else cost_matrix(self._costs, self.classes)
        ruled = replace(predictions, costs=costs, positive=self.positive, threshold=self._threshold)
        ruled = replace(ruled, actions=self._actions)
        return ruled.padded(len(self.classes)).decided(len(self._model.classes_))

    def _class_positions(self, labels: np.ndarray) -> Ints:
        """Return the labels' positions among the classes, adding those that the model lacks."""
        places = np.array(class_positions(self.classes, labels.tolist()))
        if new := labels[places < 0].tolist():
            places[places < 0] = len(self.classes) + np.arange(len(new))
            self.classes = np.array([*self.classes.tolist(), *new], object)
        return places

    def _update_rows_to_blank(self, features: pd.DataFrame, keys: Floats, truth: Ints) -> None:
        if not len(keys):
            return
        lowest = np.flatnonzero(_are_lowest(keys, _MAX_BLANKED_ROWS))
        index = pd.MultiIndex.from_arrays([keys[lowest], truth[lowest]])
        to_blank = pd.concat([self._rows_to_blank, features.iloc[lowest].set_axis(index)])
        self._rows_to_blank = to_blank.sort_index().iloc[:_MAX_BLANKED_ROWS]

    def _update_sample(self, rows: ScoredRows, keys: Floats) -> None:
        if len(self._keys):
            rows = self.sample.followed_by(rows, len(self.classes))
            keys = np.concatenate([self._keys, keys])
        most = _MAX_SAMPLED_CELLS // len(self.classes)
        if len(keys) > most:
            is_kept = _are_lowest(keys, most)
            rows = rows.take(is_kept)
            keys = keys[is_kept]
        self.sample = rows
        self._keys = keys


def may_be_blanked(seed: int, offset: int, n_rows: int) -> Ints:
    """Return those of a chunk's rows whose keys may be among the lowest, given the rows before it.

    Twice the expected bound is 50 standard deviations too high.
    """
    keys = np.random.Generator(np.random.PCG64(seed).advance(offset)).random(n_rows)
    return np.flatnonzero(keys * (offset + n_rows) < 2 * _MAX_BLANKED_ROWS)


def _are_lowest(keys: Floats, count: int) -> Flags:
    last = min(count, len(keys)) - 1
    return keys <= np.partition(keys, last)[last]
