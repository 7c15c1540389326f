"""Cross-validate every setting of every model, on the same folds."""

import os
import pickle
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from sklearn.pipeline import Pipeline

from bnclass.arrays import Ints
from bnclass.baselines import WithLags, prepared
from bnclass.estimators.fitted import FittedClassifier
from bnclass.evaluation.candidates import Candidate
from bnclass.evaluation.decision_regions import Plane
from bnclass.evaluation.folds import Fold, FoldResult
from bnclass.evaluation.measures.predictions import Predictions, pooled
from bnclass.evaluation.problem import Problem
from bnclass.evaluation.racing import MIN_ROWS, Setting, beaten_settings
from bnclass.evaluation.splitting.splits import Split
from bnclass.progress import progress_shown, tracked

_MIN_PARALLEL_CELLS = 50_000  # On a smaller table, starting the processes takes too long.


@dataclass(frozen=True)
class Trial:
    """The results of one candidate on all the folds."""

    candidate: Candidate
    folds: tuple[FoldResult, ...]
    groups: Ints | None  # (held-out row of any fold)

    @cached_property
    def predictions(self) -> Predictions:
        return replace(pooled([fold.predictions for fold in self.folds]), groups=self.groups)

    def with_threshold(self, threshold: float | None) -> "Trial":
        return replace(self, folds=tuple(fold.with_threshold(threshold) for fold in self.folds))


@dataclass(frozen=True)
class CrossValidation:
    problem: Problem
    split: Split
    curve_metrics: tuple[str, ...]  # Those to follow as inputs go missing.
    plane: Plane | None  # Decision regions are drawn on it, for the first fold.
    seed: int
    n_jobs: int | None
    progress: bool
    may_race: bool  # Whether the first fold is like the others, and `curve_metrics` will rank.

    def run(self, candidates: Sequence[Candidate]) -> tuple[list[Trial], dict[str, str]]:
        """Return the trials, in the order of the models; and each failed model's error message."""
        trials, errors = self._trials(candidates)
        # An estimator that fails on the raw table is retried with the baselines' preprocessing.
        retries = [
            Candidate(each.name, "prepared", prepared(each.estimator, self.problem.text))
            for each in candidates
            if each.name in errors and not _takes_raw_table(each.estimator)
        ]
        trials += self._trials(retries)[0]
        places = {each.name: place for place, each in enumerate(candidates)}
        trials.sort(key=lambda trial: places[trial.candidate.name])
        ranked = {trial.candidate.name for trial in trials}
        return trials, {name: errors[name] for name in places if name not in ranked}

    def _trials(self, candidates: Sequence[Candidate]) -> tuple[list[Trial], dict[str, str]]:
        """Return the trials that succeeded, and an error message by model for the others."""
        places = range(len(self.split.folds))
        results: dict[Setting, list[FoldResult | str]] = defaultdict(list)
        is_race = self.may_race and len(places) > 1 and len(self.split.folds[0]) >= MIN_ROWS
        for stage in (places[:1], places[1:]) if is_race else (places,):
            if results:
                beaten = self._beaten({setting: first for setting, (first,) in results.items()})
                candidates = [x for x in candidates if (x.name, x.setting) not in beaten]
            for candidate, result in self._run(candidates, stage):
                results[candidate.name, candidate.setting].append(result)
        held_out = np.concatenate(self.split.folds)
        groups = self.problem.groups_of(held_out)
        if groups is None and len(np.unique(held_out)) < len(held_out):
            groups = held_out  # A row that several folds score is still one row.
        trials = []
        errors = {}
        for candidate in candidates:
            folds: list[Any] = results[candidate.name, candidate.setting]
            if messages := [fold for fold in folds if isinstance(fold, str)]:
                errors[candidate.name] = messages[0]
            else:
                trials.append(Trial(candidate, tuple(folds), groups))
        return trials, errors

    def _beaten(self, first_fold: dict[Setting, FoldResult | str]) -> set[Setting]:
        groups = self.problem.groups_of(self.split.folds[0])
        found = {
            setting: replace(result.predictions, groups=groups)
            for setting, result in first_fold.items()
            if not isinstance(result, str)
        }
        return beaten_settings(found, self.curve_metrics)

    def _run(
        self, candidates: Sequence[Candidate], places: range
    ) -> list[tuple[Candidate, FoldResult | str]]:
        """Run the folds at `places`, in order. By default every core is used."""
        is_chosen = self.n_jobs is not None or get_active_backend()[1] is not None
        if not is_chosen and self.problem.features.size >= _MIN_PARALLEL_CELLS:
            with suppress(pickle.PicklingError, BrokenExecutor):  # A user's model may not travel.
                return replace(self, n_jobs=-1)._run(candidates, places)
        folder = None
        with suppress(OSError):
            folder = Path.cwd()
        batches: dict[object, list[Candidate]] = {}
        for each in candidates:
            key = each.name if each.preparation_key is None else each.preparation_key
            batches.setdefault(key, []).append(each)
        jobs = [(self._fold(place), batch) for batch in batches.values() for place in places]
        calls = [delayed(_run_in)(folder, *job) for job in jobs]
        with progress_shown(self.progress):
            parallel = Parallel(self.n_jobs, return_as="generator")
            done = list(tracked(parallel(calls), "Comparing", len(calls)))
        pairs = (
            zip(batch, results, strict=True) for (_, batch), results in zip(jobs, done, strict=True)
        )
        return list(chain.from_iterable(pairs))

    def _fold(self, place: int) -> Fold:
        rows = self.split.training[place], self.split.folds[place]
        plane = self.plane if place == 0 else None
        return Fold(self.problem, *rows, self.seed + place, self.curve_metrics, plane)


def _run_in(folder: Path | None, fold: Fold, batch: list[Candidate]) -> list[FoldResult | str]:
    """joblib's workers may have begun elsewhere, and a model may name a relative path."""
    with suppress(OSError):
        os.chdir(folder or os.curdir)
    return fold.run(batch)


def _takes_raw_table(estimator: Any) -> bool:
    is_prepared = isinstance(estimator, Pipeline) and "columntransformer" in estimator.named_steps
    return is_prepared or isinstance(estimator, FittedClassifier | WithLags)
