"""Run every setting of every model on every fold, and rank the models."""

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
class Record:
    """One setting's trials, by fold."""

    setting: str
    estimator: Any
    trials: tuple[FoldResult, ...]

    @cached_property
    def predictions(self) -> Predictions:
        return pooled([trial.predictions for trial in self.trials])

    def rank(self, rank_by: str) -> list[float]:
        """Lower is better. Log loss and accuracy break ties, and what has no score comes last."""
        measures = [METRICS[name] for name in (rank_by, "log_loss", "accuracy")]
        losses = [round(-each.sign * each.of(self.predictions), 12) for each in measures]
        return [math.inf if math.isnan(loss) else loss for loss in losses]


@dataclass(frozen=True)
class CrossValidation:
    problem: Problem
    split: Split
    plane: Plane | None
    text: Sequence[str]
    rank_by: str
    seed: int
    n_jobs: int | None  # None follows joblib's configuration.
    progress: bool

    def run(self, entrants: Mapping[str, Settings]) -> tuple[dict[str, Record], dict[str, str]]:
        """Each model's best record, in rank order; and why the others failed."""
        records, failures = self._play(entrants)
        # A plain estimator that cannot take the raw table gets the baselines' preparation.
        second = {
            name: {"prepared": prepared(estimator, self.text)}
            for name in failures
            for estimator in entrants[name].values()
            if not isinstance(estimator, NetworkClassifier) and not _is_prepared(estimator)
        }
        records |= self._play(second)[0]
        ranked = sorted(
            (n for n in entrants if n in records), key=lambda n: records[n].rank(self.rank_by)
        )
        return {n: records[n] for n in ranked}, {
            n: why for n, why in failures.items() if n not in records
        }

    def _play(self, entrants: Mapping[str, Settings]) -> tuple[dict[str, Record], dict[str, str]]:
        folds = list(zip(self.split.training, self.split.folds, strict=True))
        settings = [(name, *setting) for name, own in entrants.items() for setting in own.items()]
        grids = [self.plane and self.plane.grid, *[None] * (len(folds) - 1)]
        calls = (
            delayed(run_fold)(estimator, self.problem, *rows, self.seed + fold, grids[fold])
            for _, _, estimator in settings
            for fold, rows in enumerate(folds)
        )
        records: dict[str, Record] = {}
        failures, own = {}, []
        with progress_bar("Comparing", len(settings) * len(folds), show=self.progress) as report:
            for done, trial in enumerate(Parallel(self.n_jobs, return_as="generator")(calls), 1):
                report(done)
                own.append(trial)
                if len(own) < len(folds):
                    continue
                name, label, estimator = settings[done // len(folds) - 1]
                if reasons := [each for each in own if isinstance(each, str)]:
                    failures[name] = reasons[0]
                else:
                    rivals = [
                        *([records[name]] if name in records else []),
                        Record(label, estimator, tuple(own)),
                    ]
                    records[name] = min(rivals, key=lambda record: record.rank(self.rank_by))
                own = []
        return records, {name: why for name, why in failures.items() if name not in records}

    def clusters(self, rows: Ints) -> Ints | None:
        return None if self.problem.groups is None else self.problem.groups[rows]

    def leaderboard(
        self, records: Mapping[str, Record], scores: Mapping[str, Scores]
    ) -> pd.DataFrame:
        """The first of `records` is the winner."""
        measure, clusters = METRICS[self.rank_by], self.clusters(np.concatenate(self.split.folds))
        share = sum(map(len, self.split.folds)) / sum(map(len, self.split.training))
        values, by_fold, replicates = (
            np.array([measure.of(own.predictions) for own in records.values()]),
            np.array([[measure.of(t.predictions) for t in own.trials] for own in records.values()]),
            np.array(
                [jackknife(self.rank_by, own.predictions, clusters) for own in records.values()]
            ),
        )
        rows = []
        for place, (name, record) in enumerate(records.items()):
            gap, gap_by_fold = values[0] - values[place], by_fold[0] - by_fold[place]
            p_value = paired_p_value(gap, gap_by_fold, replicates[0] - replicates[place], share)
            low, high = scores[name].intervals[self.rank_by]
            rows.append(
                {key: getattr(scores[name], key) for key in METRICS}
                | {"low": low, "high": high, "p_value": p_value, "tied": p_value > 1 - CONFIDENCE}
                | {"chance": scores[CHANCE].accuracy, "setting": record.setting}
                | {
                    key: float(np.mean([getattr(trial, key) for trial in record.trials]))
                    for key in ("train_accuracy", "fit_seconds", "predict_seconds")
                }
            )
        return pd.DataFrame(rows, pd.Index(list(records), name="model"))


def _is_prepared(estimator: Any) -> bool:
    return isinstance(estimator, Pipeline) and "columntransformer" in estimator.named_steps
