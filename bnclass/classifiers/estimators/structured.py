"""Classifiers for which the structure and the fitting of its tables are independent choices."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import pandas as pd
from sklearn.utils.metaestimators import available_if

from bnclass.classifiers.estimators.base import Lesson, NetworkClassifier
from bnclass.classifiers.labels import all_classes, as_column, read_labels, with_labels
from bnclass.classifiers.model import Fitted, Learned, Pairs, Tally
from bnclass.data import LABEL_COLUMN, WEIGHT_COLUMN, Parts
from bnclass.errors import BnclassError
from bnclass.learning import (
    Fit,
    FitOptions,
    PartitionedSet,
    TrainingSet,
    counts_over,
    fit_partitioned,
    fit_tables,
    grown,
    partitioned_set,
    regrown,
    resumed,
    row_weights,
    split_weights,
    training_set,
    warn_if_unconverged,
    weighted_rows,
    without_tables,
)
from bnclass.network import Network
from bnclass.progress import progress_bar
from bnclass.values import as_text

_GROWING = ("categorical", "text")


def _ignore(done: int) -> None:
    pass


def _is_generative(classifier: "StructuredClassifier") -> bool:
    return classifier.objective in ("joint", 0)


@dataclass(repr=False, eq=False, kw_only=True)
class StructuredClassifier(NetworkClassifier):
    """A subclass gives the structures. Their tables are fitted as by `fit_network`."""

    smoothing: float | str = 1.0
    objective: float | str = "joint"
    restarts: int | None = None
    max_iter: int = 200
    tol: float = 1e-6

    _is_additive: ClassVar[bool] = False  # Whether counts from parts can give its structure.

    @available_if(_is_generative)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more chunk of rows. Where counts suffice, the result is that of one fit.

        New states, words and classes may appear in any chunk. Bins stay those of the first.
        """
        if hasattr(self, "classes_"):
            return self._adopt(self._continued(self._frame(X), y, classes, sample_weight))
        lesson, columns, named = self._lesson(X, y, sample_weight, classes)
        learned = self._learn(lesson, keep_pairs=True)
        return self._adopt(Fitted(learned, lesson.classes, columns, named))

    def _structures(self, data: TrainingSet, options: FitOptions) -> list[Network]:
        """From the declared network, or else naive Bayes, with all its states known."""
        return [data.network]

    def _pair_scopes(self, network: Network) -> list[tuple[str, ...]]:
        """The counts from which `_from_pairs` can learn the arcs again, if it can."""
        return []

    def _learn(self, lesson: Lesson, *, keep_pairs: bool = False) -> Learned:
        options = lesson.options
        data = training_set(lesson.network, lesson.frame, lesson.weights, strict=options.strict)
        structures, fits = self._structures(data, options), []
        # A lone network shows the progress of its own iterations.
        bar = (
            progress_bar("Fitting", len(structures))
            if len(structures) > 1
            else nullcontext(_ignore)
        )
        with bar as report:
            for network in structures:
                fits.append(fit_tables(data.for_network(network), options))
                report(len(fits))
        scopes = self._pair_scopes(data.network) if keep_pairs else []
        tally = Tally(
            (), self._growing(data.network), {scope: counts_over(data, scope) for scope in scopes}
        )
        return _learned(fits, tally, options)

    def _growing(self, network: Network) -> tuple[str, ...]:
        closed = {node.name for node in self._declared() or () if node.states is not None}
        return tuple(n.name for n in network if n.kind in _GROWING and n.name not in closed)

    def _structure_of_parts(self, data: PartitionedSet) -> Network:
        return data.empty.network

    def _takes_parts(self) -> bool:
        return self._is_additive and _is_generative(self)

    def _fit_parts(self, parts: Parts, y_name: Any) -> Self:
        if not self._takes_parts():
            return super()._fit_parts(parts, y_name)
        weight = WEIGHT_COLUMN if WEIGHT_COLUMN in parts.head else None
        labels = pd.concat(parts.results(partial(_distinct_labels, weight))).drop_duplicates()
        X = parts.head.drop(columns=[LABEL_COLUMN, WEIGHT_COLUMN, y_name], errors="ignore")
        # The head only shows the columns, and may have no label of its own.
        y = (
            pd.Series(labels.array[:1].repeat(len(X)), X.index, name=y_name)
            if labels.size
            else None
        )
        lesson, columns, _ = self._lesson(X, y, None, labels.array)
        labelled = parts.viewed(partial(_labelled, str(lesson.network.target)))
        data = partitioned_set(lesson.network, labelled, weight, lesson.options)
        fit = fit_partitioned(data, self._structure_of_parts(data), lesson.options)
        learned = _learned([fit], Tally((), self._growing(fit.network)), lesson.options)
        return self._adopt(Fitted(learned, lesson.classes, columns, True))

    def _continued(self, table: Any, y: Any, more_classes: Any, sample_weight: Any) -> Fitted:
        options, learned, target = self._options(), self._fitted.learned, self._target
        if learned.tally is None:
            raise BnclassError("this classifier has no statistics to go on from; fit it first")
        tally, before = learned.tally, learned.networks[0]
        weights = row_weights(sample_weight, len(table))
        labels = read_labels(as_column(y, len(table)), weights > 0, may_be_empty=True)
        labels = labels.including(more_classes).including(self.classes_)
        states = before.states(target)
        states = tuple(map(as_text, labels.classes.tolist())) if target in tally.growing else states
        frame, weights = weighted_rows(with_labels(table, target, labels, states), weights)
        wider = grown(without_tables(before), frame, tally.growing)
        data = training_set(wider, frame, weights, strict=options.strict)

        pairs = {
            scope: regrown(before, wider, scope, counts) + counts_over(data, scope)
            for scope, counts in tally.pairs.items()
        }
        fits = []
        for network, memory in zip(learned.networks, tally.memories, strict=True):
            network, memory = resumed(network, memory, wider)
            fits.append(fit_tables(data.for_network(network), options, memory))
        if pairs:
            fits = [self._from_pairs(fits[0], pairs, data, options)]
        learned = _learned(fits, replace(tally, pairs=pairs), options)
        return replace(
            self._fitted, learned=learned, classes=all_classes(labels.classes, states, target)
        )

    def _from_pairs(self, fit: Fit, pairs: Pairs, data: TrainingSet, options: FitOptions) -> Fit:
        """The fit with its arcs learned again from the counts of all the rows so far."""
        return fit


def _distinct_labels(weight: str | None, part: pd.DataFrame) -> pd.Series:
    return split_weights(part, weight)[0][LABEL_COLUMN].dropna().drop_duplicates()


def _labelled(target: str, part: pd.DataFrame) -> pd.DataFrame:
    return part.drop(columns=target, errors="ignore").rename(columns={LABEL_COLUMN: target})


def _learned(fits: list[Fit], tally: Tally, options: FitOptions) -> Learned:
    warn_if_unconverged(fits, options)
    memories = tuple(fit._memory for fit in fits)
    return Learned(
        networks=tuple(fit.network for fit in fits),
        weights=(1 / len(fits),) * len(fits),
        trace=fits[0].trace,
        converged=all(fit.converged for fit in fits),
        tally=None if options.conditional_share else replace(tally, memories=memories),
    )
