"""The measures of one fitted classifier on labelled rows, which may come in chunks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bnclass.classifiers import Costs, cost_matrix
from bnclass.data import (
    Labels,
    class_positions,
    column_named,
    in_parallel,
    read_labels,
    typed_array,
)
from bnclass.errors import BnclassError, DataError, counted, listing, warn
from bnclass.evaluation import folds
from bnclass.evaluation.metrics import METRICS, Predictions, pooled
from bnclass.evaluation.scores import Scores, confusion_counts, score, with_counts
from bnclass.io import frames_of
from bnclass.network import Network
from bnclass.options import whole_number
from bnclass.progress import tracked
from bnclass.values import as_text

_ROWS_FOR_GAPS = 5 * folds.SAMPLED_ROWS
_CELLS_FOR_CURVES = 2_000_000  # Rows times classes that are kept for what does not add up.
_MEANS = ("log_loss", "brier", "cost")


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    chance: float  # The accuracy of always naming these rows' commonest class.
    missing_inputs: pd.Series  # Accuracy by the share of inputs blanked.


def evaluate(
    model: Any,
    frame: Any,
    target: str | None = None,
    *,
    costs: Costs = None,
    random_state: int = 0,
) -> Evaluation:
    """`target` names the column of labels; by default it is the class of the model's networks."""
    networks: Sequence[Network] = getattr(model, "networks_", ())
    if target is None and not networks:
        raise BnclassError("name the column that holds the class with target=")
    target = as_text(networks[0].target if target is None else target)
    scores = _RunningScores(model, costs, whole_number("random_state", random_state, 0))
    chunks = in_parallel(partial(_answered, model, target), frames_of(frame, networks, target))
    for answered in tracked(chunks, "Evaluating"):
        scores.add(*answered)
    return scores.result()


def _answered(
    model: Any, target: str, frame: pd.DataFrame
) -> tuple[pd.DataFrame, Labels, Predictions | None]:
    """A chunk's labelled rows, and their predictions among the model's classes."""
    place = column_named(target, [as_text(label) for label in frame.columns])
    labels = read_labels(frame.iloc[:, place], may_be_empty=True)
    labelled = labels.codes >= 0
    features = frame.loc[labelled, np.arange(frame.shape[1]) != place]
    truth = labels.codes[labelled]
    own = folds.predict(model, features, truth, model.classes_, None) if len(truth) else None
    return features, labels, own


class _RunningScores:
    """Counts and means add up. ROC AUC and the curves come from the rows of least random key."""

    def __init__(self, model: Any, costs: Costs, seed: int) -> None:
        self._model, self._costs, self._seed = model, costs, seed
        self._rng, self._classes = np.random.default_rng(seed), typed_array(model.classes_.tolist())
        self._counts, self._sums = np.zeros((0, 1), np.int64), np.zeros(len(_MEANS))
        self._kept: list[Predictions] = []
        self._keys, self._unlabelled = np.zeros(0), 0
        self._rows: list[pd.DataFrame] = []  # Indexed by key and truth.

    def add(self, features: pd.DataFrame, labels: Labels, own: Predictions | None) -> None:
        self._unlabelled += len(labels.codes) - len(features)
        if own is None:
            return
        truth = self._places(labels.classes)[own.truth]
        size = len(self._classes)
        matrix = None if self._costs is None else cost_matrix(self._costs, self._classes)
        own = replace(_widened(own, size), truth=truth, costs=matrix)
        self._counts = np.pad(self._counts, (0, size - len(self._counts))) + confusion_counts(
            own, size
        )
        self._sums += len(truth) * np.array([METRICS[name].of(own) for name in _MEANS])
        self._sample(own, features)

    def _places(self, seen: np.ndarray) -> np.ndarray:
        """Among the model's classes, which labels that it does not know now join."""
        places = np.array(class_positions(self._classes, seen.tolist()))
        if new := seen[places < 0].tolist():
            places[places < 0] = len(self._classes) + np.arange(len(new))
            self._classes = np.array([*self._classes.tolist(), *new], object)
        return places

    def _sample(self, own: Predictions, features: pd.DataFrame) -> None:
        new, size = self._rng.random(len(features)), len(self._classes)
        keys = np.concatenate([self._keys, new])
        chosen = keys <= np.sort(keys)[: _CELLS_FOR_CURVES // size][-1]
        every = pooled([*(_widened(each, size) for each in self._kept), own])
        self._kept, self._keys = [replace(every, costs=own.costs).take(chosen)], keys[chosen]
        first = np.argsort(new)[:_ROWS_FOR_GAPS]
        rows = features.iloc[first].set_axis(
            pd.MultiIndex.from_arrays([new[first], own.truth[first]])
        )
        self._rows = [pd.concat([*self._rows, rows]).sort_index().iloc[:_ROWS_FOR_GAPS]]

    def result(self) -> Evaluation:
        counts, classes, known = self._counts, self._classes, self._model.classes_.tolist()
        new = classes[len(known) :].tolist()
        if not counts[: len(known)].any():
            raise DataError(
                f"expected labels such as {listing(known)}; got {listing(new) or 'none'}"
            )
        if new:
            warn(f"the model does not know the labels {listing(new)}; their rows count as mistakes")
        if self._unlabelled:
            warn(f"no label in {counted(self._unlabelled, 'row')}; such a row is not scored")
        means: dict[str, Any] = dict(zip(_MEANS, (self._sums / counts.sum()).tolist(), strict=True))
        scores = replace(with_counts(score(self._kept[0], classes), counts), **means)
        rows, truth = self._rows[0].reset_index(drop=True), self._rows[0].index.get_level_values(1)
        curve = folds.accuracy_with_gaps(self._model, rows, classes[truth], self._seed)
        rates = pd.Index(folds.MISSING_RATES, name="missing")
        chance = float(counts.sum(axis=1).max() / counts.sum())
        return Evaluation(scores, chance, pd.Series(curve, rates, name="accuracy"))


def _widened(own: Predictions, n_classes: int) -> Predictions:
    if own.probabilities is None:
        return own
    more = n_classes - own.probabilities.shape[1]
    return replace(own, probabilities=np.pad(own.probabilities, ((0, 0), (0, more))))
