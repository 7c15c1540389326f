"""Cross-validate every setting of every model, and rank the models."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.pipeline import Pipeline

from bnclass.arrays import Ints
from bnclass.baselines import prepared
from bnclass.classifiers import NetworkClassifier
from bnclass.evaluation.candidates import CHANCE, Settings
from bnclass.evaluation.decision_regions import Plane
from bnclass.evaluation.folds import FoldResult, run_fold
from bnclass.evaluation.metrics import METRICS, Predictions, pooled
from bnclass.evaluation.problem import Problem
from bnclass.evaluation.scores import Scores
from bnclass.evaluation.splits import Split
from bnclass.evaluation.uncertainty import CONFIDENCE, jackknife, paired_p_value
from bnclass.progress import progress_bar


@dataclass(frozen=True)
class SettingResult:
    """The cross-validation results of one model at one hyperparameter setting."""

    setting: str
    estimator: Any
    folds: tuple[FoldResult, ...]

    @cached_property
    def predictions(self) -> Predictions:
        return pooled([fold.predictions for fold in self.folds])

    def sort_key(self, rank_by: str) -> list[float]:
        """Return a key that sorts the best first and NaN last. Log loss and accuracy break ties."""
        metrics = [METRICS[name] for name in (rank_by, "log_loss", "accuracy")]
        losses = [round(-each.sign * each.of(self.predictions), 12) for each in metrics]
        return [math.inf if math.isnan(loss) else loss for loss in losses]


@dataclass(frozen=True)
class CrossValidation:
    """Cross-validation of any number of models on the same folds."""

    problem: Problem
    split: Split
    plane: Plane | None
    text: Sequence[str]
    rank_by: str
    seed: int
    n_jobs: int | None  # None follows joblib's configuration.
    progress: bool

    def run(
        self, candidates: Mapping[str, Settings]
    ) -> tuple[dict[str, SettingResult], dict[str, str]]:
        """Return each model's best setting in rank order, and each failed model's error message."""
        results, failures = self._best_settings(candidates)
        # An estimator that fails on the raw table is retried with the baselines' preprocessing.
        retries = {
            name: {"prepared": prepared(estimator, self.text)}
            for name in failures
            for estimator in candidates[name].values()
            if not isinstance(estimator, NetworkClassifier) and not _is_prepared(estimator)
        }
        results |= self._best_settings(retries)[0]
        ranked = sorted(
            (n for n in candidates if n in results), key=lambda n: results[n].sort_key(self.rank_by)
        )
        return {n: results[n] for n in ranked}, {
            n: reason for n, reason in failures.items() if n not in results
        }

    def _best_settings(
        self, candidates: Mapping[str, Settings]
    ) -> tuple[dict[str, SettingResult], dict[str, str]]:
        """Return each model's best setting, and an error message where all its settings failed."""
        fold_rows = list(zip(self.split.training, self.split.folds, strict=True))
        settings = [
            (name, *setting) for name, each in candidates.items() for setting in each.items()
        ]
        grids = [self.plane and self.plane.grid, *[None] * (len(fold_rows) - 1)]
        calls = (
            delayed(run_fold)(estimator, self.problem, *rows, self.seed + fold, grids[fold])
            for _, _, estimator in settings
            for fold, rows in enumerate(fold_rows)
        )
        best: dict[str, SettingResult] = {}
        failures, by_fold = {}, []
        with progress_bar(
            "Comparing", len(settings) * len(fold_rows), show=self.progress
        ) as report:
            for done, outcome in enumerate(Parallel(self.n_jobs, return_as="generator")(calls), 1):
                report(done)
                by_fold.append(outcome)
                if len(by_fold) < len(fold_rows):
                    continue
                name, label, estimator = settings[done // len(fold_rows) - 1]
                if reasons := [each for each in by_fold if isinstance(each, str)]:
                    failures[name] = reasons[0]
                else:
                    results = [
                        *([best[name]] if name in best else []),
                        SettingResult(label, estimator, tuple(by_fold)),
                    ]
                    best[name] = min(results, key=lambda result: result.sort_key(self.rank_by))
                by_fold = []
        return best, {name: reason for name, reason in failures.items() if name not in best}

    def groups(self, rows: Ints) -> Ints | None:
        return None if self.problem.groups is None else self.problem.groups[rows]

    def leaderboard(
        self, results: Mapping[str, SettingResult], scores: Mapping[str, Scores]
    ) -> pd.DataFrame:
        """Tabulate the models' scores, with a paired test of each against the first, the winner."""
        metric, groups = METRICS[self.rank_by], self.groups(np.concatenate(self.split.folds))
        held_out_share = sum(map(len, self.split.folds)) / sum(map(len, self.split.training))
        values, by_fold, replicates = (
            np.array([metric.of(result.predictions) for result in results.values()]),
            np.array(
                [
                    [metric.of(fold.predictions) for fold in result.folds]
                    for result in results.values()
                ]
            ),
            np.array(
                [jackknife(self.rank_by, result.predictions, groups) for result in results.values()]
            ),
        )
        rows = []
        for place, (name, result) in enumerate(results.items()):
            difference, fold_differences = values[0] - values[place], by_fold[0] - by_fold[place]
            p_value = paired_p_value(
                difference, fold_differences, replicates[0] - replicates[place], held_out_share
            )
            low, high = scores[name].intervals[self.rank_by]
            rows.append(
                {key: getattr(scores[name], key) for key in METRICS}
                | {"low": low, "high": high, "p_value": p_value, "tied": p_value > 1 - CONFIDENCE}
                | {"chance": scores[CHANCE].accuracy, "setting": result.setting}
                | {
                    key: float(np.mean([getattr(fold, key) for fold in result.folds]))
                    for key in ("train_accuracy", "fit_seconds", "predict_seconds")
                }
            )
        return pd.DataFrame(rows, pd.Index(list(results), name="model"))


def _is_prepared(estimator: Any) -> bool:
    return isinstance(estimator, Pipeline) and "columntransformer" in estimator.named_steps
