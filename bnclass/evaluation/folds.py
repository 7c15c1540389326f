"""Fit copies of any estimator reproducibly on a fold's training rows, and predict its others."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from bnclass.arrays import Ints
from bnclass.data.censoring import censored_cells
from bnclass.data.columns import find_columns
from bnclass.errors import BnclassWarning, RangeWarning
from bnclass.estimators.base import NetworkClassifier
from bnclass.estimators.fitted import FittedClassifier
from bnclass.evaluation.candidates import Candidate
from bnclass.evaluation.decision_regions import Plane
from bnclass.evaluation.measures.missing_inputs import blanked_copies, missing_value_curves
from bnclass.evaluation.measures.predictions import Predictions, predict
from bnclass.evaluation.neighbours import SampledNeighbours, Search
from bnclass.evaluation.problem import Problem
from bnclass.evaluation.sequences import blanked_sequences, copy_by_copy, leading_rows, timeline_of
from bnclass.evaluation.warming import warm_up
from bnclass.model.model import Model
from bnclass.network.detection_limits import with_limits
from bnclass.progress import progress_shown

_SAMPLED_ROWS = 1000  # The most that are used for training accuracy, and for each missing rate.


@dataclass(frozen=True)
class FoldResult:
    predictions: Predictions
    of_training: Predictions  # For a sample of the training rows.
    by_missing_rate: pd.DataFrame  # (missing rate, metric)
    fit_seconds: float
    predict_seconds: float
    warnings: tuple[str, ...]
    regions: Predictions | None  # For the points of the plane's grid.

    def with_threshold(self, threshold: float | None) -> "FoldResult":
        return replace(
            self,
            predictions=self.predictions.with_threshold(threshold),
            of_training=self.of_training.with_threshold(threshold),
            regions=self.regions and self.regions.with_threshold(threshold),
        )


@dataclass(frozen=True)
class _Inputs:
    """The rows that a model gets: raw, or as the steps that baselines share have prepared them."""

    held_out: Any
    seen: Any  # A sample of the training rows.
    blanked: Any  # The `blanked_copies` of a sample of the held-out rows.
    truths: tuple[Ints, ...]  # Of the held-out rows, and of the two samples.
    grid: Any  # None without a plane.
    training: Any = None  # None if the rows are raw.
    # What preparing the training and the held-out rows took. Each model counts it.
    fit_seconds: float = 0
    predict_seconds: float = 0
    searches: dict[int, Search] = field(default_factory=dict)  # Each model counts theirs too.


@dataclass(frozen=True)
class Fold:
    problem: Problem
    training: Ints
    held_out: Ints
    seed: int
    metrics: Sequence[str]  # Those to follow as inputs go missing.
    plane: Plane | None

    def run(self, candidates: Sequence[Candidate]) -> list[FoldResult | str]:
        """Return each one's result, or its error message. They must share a `preparation_key`."""
        results: list[FoldResult | str] = []
        with isolated() as caught:
            warm_up()
            inputs = None
            for candidate in candidates:
                try:
                    inputs = inputs or self._inputs(candidate)
                    caught.clear()
                    results.append(self._result(candidate.estimator, inputs, caught))
                except Exception as error:  # A user's estimator may raise anything.
                    results.append(str(error).strip() or type(error).__name__)
        return results

    @cached_property
    def _samples(self) -> list[Ints]:
        """Some of the training rows, and some of the held-out rows."""
        rng = np.random.default_rng(self.seed)
        parts = (self.training, self.held_out)
        if (sequences := self.problem.sequences) is None:
            return [np.sort(rng.permutation(x)[:_SAMPLED_ROWS]) for x in parts]
        in_order = (x[np.argsort(sequences.places[x])] for x in parts)
        return [
            np.sort(leading_rows(x, sequences.numbers[x], _SAMPLED_ROWS, rng)) for x in in_order
        ]

    def _inputs(self, candidate: Candidate) -> _Inputs:
        X = self.problem.features
        timeline = timeline_of(candidate.estimator)
        table_of = partial(self.problem.table, in_sequences=timeline is not None)
        tables, rows = zip(*map(table_of, (self.held_out, *self._samples)), strict=True)
        held_out, seen, unseen = tables
        if timeline:
            blanked = blanked_sequences(unseen, timeline, self.seed)
        else:
            blanked = blanked_copies(unseen, self.seed)
        truths = tuple(self.problem.truth[each] for each in rows)
        raw = _Inputs(held_out, seen, blanked, truths, self.plane and self.plane.grid)
        if candidate.preparation_key is None:
            return raw
        steps = clone(candidate.estimator[:-1])
        started = perf_counter()
        training = steps.fit_transform(X.iloc[self.training])
        fitted = perf_counter()
        held_out = steps.transform(raw.held_out)
        seconds = (fitted - started, perf_counter() - fitted)
        grid = None if raw.grid is None else steps.transform(raw.grid)
        return _Inputs(
            held_out,
            steps.transform(raw.seen),
            steps.transform(blanked),
            truths,
            grid,
            training,
            *seconds,
        )

    def _result(
        self, estimator: Any, inputs: _Inputs, caught: list[warnings.WarningMessage]
    ) -> FoldResult:
        problem = self.problem
        started = perf_counter()
        if inputs.training is None:
            model = fit(estimator, problem, self.training, self.seed)
        else:
            labels = problem.classes[problem.truth[self.training]]
            model = _seeded(estimator[-1], self.seed).fit(inputs.training, labels)
        shared_seconds = inputs.predict_seconds
        if isinstance(model, SampledNeighbours):
            model.searches_ = inputs.searches
            earlier = inputs.searches.get(id(inputs.held_out))
            shared_seconds += earlier.seconds if earlier else 0
        fitted = perf_counter()
        own = predict(model, inputs.held_out, inputs.truths[0], problem.classes)
        predicted = perf_counter()
        # Other libraries' warnings speak of their own code, and not of the user's data. Of any
        # column with a long tail, some fold is bound to hold out the extreme.
        ours = (each.message for each in caught if isinstance(each.message, BnclassWarning))
        messages = tuple(str(each) for each in ours if not isinstance(each, RangeWarning))
        is_argmax = own.scores is not None and bool((own.scores.argmax(axis=1) == own.labels).all())

        def answer(rows: Any, truth: Ints) -> Predictions:
            found = predict(model, rows, truth, problem.classes, takes_likeliest=is_argmax)
            return problem.decided(found)

        _, seen, unseen = inputs.truths
        of_copies = partial(copy_by_copy, answer) if timeline_of(model) else answer
        regions = None
        if inputs.grid is not None:
            regions = answer(inputs.grid, np.zeros(inputs.grid.shape[0], np.intp))
        return FoldResult(
            predictions=problem.decided(own),
            of_training=answer(inputs.seen, seen),
            by_missing_rate=missing_value_curves(of_copies, inputs.blanked, unseen, self.metrics),
            fit_seconds=inputs.fit_seconds + fitted - started,
            predict_seconds=shared_seconds + predicted - fitted,
            warnings=messages,
            regions=regions,
        )


@contextmanager
def isolated() -> Iterator[list[warnings.WarningMessage]]:
    """Run a block on one thread, for reproducibility, with no progress bar. Yield its warnings."""
    with threadpool_limits(1), progress_shown(False), warnings.catch_warnings(record=True) as log:
        warnings.simplefilter("always")
        yield log


def fit(estimator: Any, problem: Problem, rows: Ints, seed: int) -> Any:
    """Return a copy of `estimator` that is fitted on `rows`.

    Network classifiers also learn from the unlabelled rows. A `fit` that takes groups gets them.
    A model that was given with a decision rule keeps it.
    """
    model = _seeded(estimator, seed)
    reads_sequences = timeline_of(model) is not None
    if isinstance(model, NetworkClassifier):
        rows = np.union1d(rows, _unlabelled_beside(problem, rows))
    features, rows = problem.table(rows, in_sequences=reads_sequences)
    if reads_sequences or isinstance(model, NetworkClassifier):
        labels: Any = problem.y.iloc[rows]
    else:
        labels = problem.classes[problem.truth[rows]]
    takes_groups = problem.groups is not None and has_fit_parameter(model, "groups")
    options = {"groups": problem.groups_of(rows)} if takes_groups else {}
    model.fit(features, labels, **options)
    if isinstance(model, NetworkClassifier):
        model.model_ = _with_all_limits(model.model_, problem)
    rule = getattr(estimator, "rule_", None) if isinstance(model, FittedClassifier) else None
    return model.with_rule(**rule) if rule else model


def _with_all_limits(model: Model, problem: Problem) -> Model:
    """Let learned bins take a detection limit that only held-out rows have, as a full fit would."""
    nodes = model.encoder.nodes
    statistics = model.training.statistics
    names = statistics.provisional.cut_evidence if statistics else nodes.features
    places = find_columns(problem.features.columns, [name for name in names if nodes[name].cuts])
    is_open = problem.origin != "test"
    cells = {n: censored_cells(problem.features.iloc[is_open, at]) for n, at in places.items()}
    changed = [with_limits(nodes[name], cells[name]) for name in cells if cells[name]]
    if not changed:
        return model
    return replace(model, encoder=replace(model.encoder, nodes=nodes.replace(*changed)))


def _unlabelled_beside(problem: Problem, rows: Ints) -> Ints:
    """Return the unlabelled rows that are no later than `rows`, and in no held-out group."""
    is_usable = (problem.truth < 0) & (problem.origin == "data")
    if problem.times is not None:
        is_usable &= problem.times <= problem.times[rows].max()
    if problem.groups is not None:
        held_out = np.setdiff1d(np.flatnonzero(problem.truth >= 0), rows)
        is_usable &= ~np.isin(problem.groups, problem.groups[held_out])
    return np.flatnonzero(is_usable)


def _seeded(estimator: Any, seed: int) -> Any:
    """Return an unfitted copy in which every `random_state` that was None is `seed`."""
    model = clone(estimator)
    unset = [key for key, value in model.get_params().items() if value is None]
    model.set_params(**{key: seed for key in unset if "random_state" in key})
    return model
