"""Cross-validate every setting of every model, and rank the models."""

import math
import os
import pickle
from collections.abc import Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from sklearn.pipeline import Pipeline

from bnclass.baselines import prepared
from bnclass.classifiers import NetworkClassifier
from bnclass.evaluation.candidates import CHANCE, BaselineSettings, Candidates
from bnclass.evaluation.decision_regions import Plane, plane_for
from bnclass.evaluation.folds import FoldResult, run_fold
from bnclass.evaluation.metrics import METRICS, Predictions, pooled
from bnclass.evaluation.problem import Problem
from bnclass.evaluation.scores import Scores
from bnclass.evaluation.splits import Split
from bnclass.evaluation.uncertainty import CONFIDENCE, jackknife, paired_p_value
from bnclass.progress import progress_shown, tracked

_MIN_PARALLEL_CELLS = 50_000


@dataclass(frozen=True)
class SettingResult:
    """The cross-validation results of one model at one hyperparameter setting."""

    setting: str
    estimator: Any
    folds: tuple[FoldResult, ...]

    @cached_property
    def predictions(self) -> Predictions:
        return pooled([fold.predictions for fold in self.folds])


Results = dict[str, SettingResult]  # By the model's name.


@dataclass(frozen=True)
class CrossValidation:
    """Cross-validation of any number of models on the same folds."""

    problem: Problem
    split: Split
    rank_by: str
    seed: int
    n_jobs: int | None
    progress: bool

    @cached_property
    def plane(self) -> Plane | None:
        return plane_for(self.problem, self.split.development)

    def run(self, candidates: Candidates) -> tuple[Results, dict[str, str]]:
        """Return each model's best setting in rank order, and each failed model's error message."""
        results, errors = self._best_settings(candidates)
        # An estimator that fails on the raw table is retried with the baselines' preprocessing.
        retries = {
            name: {"prepared": prepared(estimator, self.problem.text)}
            for name, settings in candidates.items()
            for estimator in settings.values()
            if name not in results and not _takes_raw_table(estimator)
        }
        results |= self._best_settings(retries)[0]
        names = [name for name in candidates if name in results]
        names.sort(key=lambda name: self._sort_key(results[name]))
        failures = {name: error for name, error in errors.items() if name not in results}
        return {name: results[name] for name in names}, failures

    def _best_settings(self, candidates: Candidates) -> tuple[Results, dict[str, str]]:
        """Return each model's best setting, and the error message of any setting that failed."""
        settings = [(name, *each) for name in candidates for each in candidates[name].items()]
        # Baselines that have the very same preparation run together, and prepare each fold once.
        groups: dict[int, list[int]] = {}
        for place, (name, _, estimator) in enumerate(settings):
            is_shared = isinstance(candidates[name], BaselineSettings) and isinstance(
                estimator, Pipeline
            )
            groups.setdefault(id(estimator[-2] if is_shared else settings[place]), []).append(place)
        estimators = [[settings[place][2] for place in group] for group in groups.values()]
        outcomes: dict[int, tuple[Any, ...]] = {}
        for group, found in zip(groups.values(), self._run_folds(estimators), strict=True):
            outcomes |= zip(group, zip(*found, strict=True), strict=True)
        best: Results = {}
        errors = {}
        for place, (name, label, estimator) in enumerate(settings):
            by_fold = outcomes[place]
            if messages := [each for each in by_fold if isinstance(each, str)]:
                errors[name] = messages[0]
            else:
                result = SettingResult(label, estimator, tuple(by_fold))
                best[name] = min(best.get(name, result), result, key=self._sort_key)
        return best, errors

    def _run_folds(self, groups: list[list[Any]]) -> list[list[list[FoldResult | str]]]:
        """Return results by (group, fold, estimator). Use every core, unless told otherwise."""
        is_chosen = self.n_jobs is not None or get_active_backend()[1] is not None
        # On a small table, starting the processes would take longer than it saves.
        if not is_chosen and self.problem.features.size >= _MIN_PARALLEL_CELLS:
            with suppress(pickle.PicklingError, BrokenExecutor):  # A user's model may not travel.
                return replace(self, n_jobs=-1)._run_folds(groups)
        folds, folder = (
            list(enumerate(zip(self.split.training, self.split.folds, strict=True))),
            None,
        )
        with suppress(OSError):
            folder = Path.cwd()
        planes = {0: self.plane}  # Decision regions are drawn for the first fold only.
        calls = [
            delayed(_in_folder)(
                folder, group, self.problem, *rows, self.seed + fold, planes.get(fold)
            )
            for group in groups
            for fold, rows in folds
        ]
        with progress_shown(self.progress):
            parallel = Parallel(self.n_jobs, return_as="generator")
            results = list(tracked(parallel(calls), "Comparing", len(calls)))
        return [results[first : first + len(folds)] for first in range(0, len(results), len(folds))]

    def _sort_key(self, result: SettingResult) -> list[float]:
        """Return a key that sorts the best first and NaN last. Log loss and accuracy break ties."""
        metrics = [METRICS[name] for name in (self.rank_by, "log_loss", "accuracy")]
        losses = [round(-metric.sign * metric.of(result.predictions), 12) for metric in metrics]
        return [math.inf if math.isnan(loss) else loss for loss in losses]

    def leaderboard(self, results: Results, scores: Mapping[str, Scores]) -> pd.DataFrame:
        """Tabulate the models' scores, with a paired test of each against the first, the winner."""
        rows = []
        for name, p_value in zip(results, self._p_values(results), strict=True):
            row = {metric: getattr(scores[name], metric) for metric in METRICS}
            row["low"], row["high"] = scores[name].intervals[self.rank_by]
            row.update(p_value=p_value, tied=p_value > 1 - CONFIDENCE)
            row.update(chance=scores[CHANCE].accuracy, setting=results[name].setting)
            for key in ("train_accuracy", "fit_seconds", "predict_seconds"):
                row[key] = np.mean([getattr(fold, key) for fold in results[name].folds])
            rows.append(row)
        return pd.DataFrame(rows, pd.Index(list(results), name="model"))

    def _p_values(self, results: Results) -> Iterator[float]:
        """Test each model's difference from the first in the ranking metric."""
        metric, ranked = METRICS[self.rank_by], results.values()
        groups = self.problem.groups_of(np.concatenate(self.split.folds))
        held_out_share = sum(map(len, self.split.folds)) / sum(map(len, self.split.training))
        values = np.array([metric.of(result.predictions) for result in ranked])
        by_fold = np.array([[metric.of(f.predictions) for f in result.folds] for result in ranked])
        replicates = np.array([jackknife(self.rank_by, r.predictions, groups) for r in ranked])
        differences = (values[0] - values, by_fold[0] - by_fold, replicates[0] - replicates)
        return map(partial(paired_p_value, held_out_share=held_out_share), *differences)


def _in_folder(folder: Path | None, *arguments: Any) -> list[FoldResult | str]:
    """joblib's workers may have begun elsewhere, and a model may name a relative path."""
    with suppress(OSError):
        os.chdir(folder or os.curdir)
    return run_fold(*arguments)


def _takes_raw_table(estimator: Any) -> bool:
    is_prepared = isinstance(estimator, Pipeline) and "columntransformer" in estimator.named_steps
    return is_prepared or isinstance(estimator, NetworkClassifier)
