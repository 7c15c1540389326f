"""Any classifier's predictions for some rows, beside their true classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, Floats, Ints
from bnclass.estimators.fitted import FittedClassifier
from bnclass.evaluation.measures.confusion import Confusion
from bnclass.evaluation.measures.ranked_rows import RankedRows
from bnclass.model.decisions import choose, most_probable

_LEAST_MARGIN = -1e300  # Of a class that a model has never seen.
_ROW_FIELDS = ("truth", "labels", "probabilities", "margins", "groups")


@dataclass(frozen=True)
class Predictions:
    truth: Ints  # (row): the true class's position among the classes
    labels: Ints  # (row): the decided class's position, or -1 if it is none of the classes
    probabilities: Floats | None  # (row, class), if the model gives any
    costs: Floats | None = None  # (truth, decision)
    margins: Floats | None = None  # (row, class): the decision scores, if it has no probabilities
    positive: int | None = None  # The class of interest.
    threshold: float | None = None  # On its score.
    groups: Ints | None = None  # (row): rows with equal values are not independent
    actions: tuple[str, ...] | None = None  # The decisions of `costs`, if they are not the classes.

    @cached_property
    def decisions(self) -> Ints:
        """(row): its column of `costs`. Without probabilities, its label is taken as certain."""
        if self.actions is None or self.costs is None:
            return self.labels
        if self.probabilities is not None:
            return choose(self.probabilities, self.costs)
        n_classes = len(self.costs)
        beliefs = np.vstack([np.eye(n_classes), np.full(n_classes, 1 / n_classes)])
        return choose(beliefs, self.costs)[self.labels]

    def action_counts(self) -> Ints | None:
        """Return (truth, action)."""
        if self.actions is None or self.costs is None:
            return None
        cells = self.truth.astype(np.int64) * len(self.actions) + self.decisions
        return np.bincount(cells, minlength=self.costs.size).reshape(self.costs.shape)

    @property
    def scores(self) -> Floats | None:
        """(row, class): what ranks the rows."""
        return self.margins if self.probabilities is None else self.probabilities

    @cached_property
    def is_positive(self) -> Flags:
        """(row): whether it is truly of the positive class."""
        return self.truth == self.positive

    @cached_property
    def ranked(self) -> RankedRows:
        """The rows by the positive class's score, which they must have."""
        assert self.scores is not None and self.positive is not None
        return RankedRows.of(self.is_positive, self.scores[:, self.positive])

    def ranked_by(self, label: int) -> RankedRows:
        assert self.scores is not None
        if label == self.positive:
            return self.ranked
        is_mirrored = self.positive is not None and self.scores.shape[1] == 2
        likely_order = self.ranked.order[::-1] if is_mirrored else None
        return RankedRows.of(self.truth == label, self.scores[:, label], likely_order)

    @cached_property
    def group_numbers(self) -> Ints | None:
        """(row): its group, numbered from 0 with no gaps."""
        return None if self.groups is None else renumbered(self.groups)

    @cached_property
    def n_groups(self) -> int:
        return len(self.truth) if self.group_numbers is None else int(self.group_numbers.max()) + 1

    def decided(self, n_choices: int | None = None) -> "Predictions":
        """Label the rows by the threshold or the costs, where the model allows either.

        Only the first `n_choices` classes can be decided for.
        """
        costs = None
        if self.probabilities is not None and self.costs is not None:
            if self.actions and self.threshold is None:
                return replace(self, labels=most_probable(self.probabilities))
            costs = self.costs[:, :n_choices]
        if self.scores is None or (costs is None and self.threshold is None):
            return self
        return replace(self, labels=choose(self.scores, costs, self.positive, self.threshold))

    def with_threshold(self, threshold: float | None) -> "Predictions":
        return replace(self, threshold=threshold).decided()

    def take(self, rows: Flags | Ints | slice) -> "Predictions":
        arrays = {name: getattr(self, name) for name in _ROW_FIELDS}
        return replace(self, **{name: x[rows] for name, x in arrays.items() if x is not None})

    def padded(self, n_classes: int) -> "Predictions":
        """Add classes that are never predicted, up to `n_classes`."""
        if self.scores is None or self.scores.shape[1] == n_classes:
            return self
        added = (0, 0), (0, n_classes - self.scores.shape[1])
        if self.probabilities is None:
            return replace(self, margins=np.pad(self.scores, added, constant_values=_LEAST_MARGIN))
        return replace(self, probabilities=np.pad(self.scores, added))

    def confusion(self, n_classes: int | None = None) -> Confusion:
        """Return the confusion matrix. By default it ends at the last class that it needs."""
        size = n_classes or int(max(self.truth.max(), self.labels.max(), self.positive or 0)) + 1
        cells = self.truth.astype(np.int64) * (size + 1) + self.labels + 1
        counts = np.bincount(cells, minlength=size * (size + 1)).reshape(size, size + 1)
        return Confusion(np.roll(counts, -1, axis=1), self.positive)


def renumbered(codes: Ints) -> Ints:
    """Close the gaps between codes from 0 up. Counting them is quicker than sorting."""
    is_used = np.bincount(codes) > 0
    return codes if is_used.all() else (np.cumsum(is_used) - 1)[codes]


def pooled(parts: Sequence[Predictions]) -> Predictions:
    """Concatenate the predictions of several folds or chunks, under the last one's rule."""
    joined: dict[str, Any] = {}
    for name in _ROW_FIELDS:
        arrays = [getattr(part, name) for part in parts]
        joined[name] = None if any(x is None for x in arrays) else np.concatenate(arrays)
    return replace(parts[-1], **joined)


def predict(
    model: Any, features: Any, truth: Ints, classes: np.ndarray, *, takes_likeliest: bool = False
) -> Predictions:
    """Predict the rows in terms of `classes`, of which the model may have seen only some.

    A model that `takes_likeliest` need not be asked for its labels as well. Rows whose `truth` is
    -1 are only evidence for the others of their sequences, and are left out of the result.
    """
    found = _of_all_rows(model, features, truth, classes, takes_likeliest)
    return found if truth.min(initial=0) >= 0 else found.take(truth >= 0)


def _of_all_rows(
    model: Any, features: Any, truth: Ints, classes: np.ndarray, takes_likeliest: bool
) -> Predictions:
    index = pd.Index(classes)

    def by_class(scores: Floats, least: float) -> Floats:
        if index.equals(pd.Index(model.classes_)):
            return np.asarray(scores, float)
        # A class that only the model knows gets the index -1: a spare last column.
        spread = np.full((len(truth), len(classes) + 1), least)
        spread[:, index.get_indexer(model.classes_)] = scores
        return spread[:, :-1]

    if hasattr(model, "predict_proba"):
        posterior = model.predict_proba(features)
        if isinstance(model, FittedClassifier):
            labels = index.get_indexer(model.classes_)[model.model_.rule.choose(posterior)]
        elif takes_likeliest:
            labels = index.get_indexer(model.classes_)[posterior.argmax(axis=1)]
        else:
            labels = index.get_indexer(model.predict(features))
        return Predictions(truth, labels, by_class(posterior, 0.0))
    predictions = Predictions(truth, index.get_indexer(model.predict(features)), None)
    if not (hasattr(model, "decision_function") and hasattr(model, "classes_")):
        return predictions
    margins = np.asarray(model.decision_function(features))
    margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    is_by_class = margins.shape[1] == len(model.classes_)  # And not by pair of classes.
    return replace(predictions, margins=by_class(margins, _LEAST_MARGIN) if is_by_class else None)
