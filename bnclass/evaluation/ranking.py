"""Choose the measure to rank by, each model's best setting, and the order of the models."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from bnclass.evaluation.candidates import CHANCE
from bnclass.evaluation.cross_validation import Trial
from bnclass.evaluation.measures.metrics import METRICS
from bnclass.evaluation.measures.missing_inputs import MISSING_RATES
from bnclass.evaluation.measures.scores import Scores
from bnclass.evaluation.measures.uncertainty import CONFIDENCE, jackknife, paired_p_value
from bnclass.evaluation.splitting.splits import Split

_accuracy = METRICS["accuracy"].of


@dataclass(frozen=True)
class Ranking:
    rank_by: str
    trials: Mapping[str, Trial]  # By model: that of its best setting. The winner is first.
    split: Split
    reason: str  # Why the measure is not accuracy, if the user chose none.

    @property
    def winner(self) -> str:
        return next(iter(self.trials))

    def leaderboard(self, scores: Mapping[str, Scores]) -> pd.DataFrame:
        """Tabulate the models' scores, with a paired test of each against the winner."""
        p_values = self.p_values(list(self.trials))
        rows = [
            {
                **{metric: getattr(scores[name], metric) for metric in METRICS},
                "low": scores[name].intervals[self.rank_by][0],
                "high": scores[name].intervals[self.rank_by][1],
                "p_value": p_values[name],
                "tied": p_values[name] > 1 - CONFIDENCE,
                "chance": scores[CHANCE].accuracy,
                "setting": trial.candidate.setting,
                "train_accuracy": np.mean([_accuracy(fold.of_training) for fold in trial.folds]),
                "fit_seconds": np.mean([fold.fit_seconds for fold in trial.folds]),
                "predict_seconds": np.mean([fold.predict_seconds for fold in trial.folds]),
            }
            for name, trial in self.trials.items()
        ]
        return pd.DataFrame(rows, pd.Index(list(self.trials), name="model"))

    def p_values(self, names: Sequence[str]) -> dict[str, float]:
        """Test the difference of each named model from the first of them."""
        metric = METRICS[self.rank_by]
        trials = [self.trials[name] for name in names]
        held_out_share = sum(map(len, self.split.folds)) / sum(map(len, self.split.training))
        values = np.array([metric.of(trial.predictions) for trial in trials])
        by_fold = np.array([[metric.of(x.predictions) for x in trial.folds] for trial in trials])
        replicates = np.array([jackknife(self.rank_by, trial.predictions) for trial in trials])
        differences = (values[0] - values, by_fold[0] - by_fold, replicates[0] - replicates)
        test = partial(paired_p_value, held_out_share=held_out_share)
        return dict(zip(names, map(test, *differences), strict=True))

    def missing_inputs(self, metric: str) -> pd.DataFrame:
        """Return the mean over the folds that have the metric, as (missing rate, model)."""
        weights = list(map(len, self.split.folds))
        curves = {}
        for name, trial in self.trials.items():
            by_fold = np.ma.masked_invalid([fold.by_missing_rate[metric] for fold in trial.folds])
            curves[name] = np.ma.filled(np.ma.average(by_fold, axis=0, weights=weights), np.nan)
        return pd.DataFrame(curves, pd.Index(MISSING_RATES, name="missing"))


def rank(trials: Sequence[Trial], split: Split, rank_by: str | None, reason: str = "") -> Ranking:
    """Rank by `rank_by`. By default that is accuracy, or ROC AUC if no accuracy beats chance."""
    best: dict[str, Trial] = {}
    for trial in sorted(trials, key=partial(_sort_key, rank_by or "accuracy")):
        best.setdefault(trial.candidate.name, trial)
    ranking = Ranking(rank_by or "accuracy", best, split, reason)
    if rank_by or ranking.p_values([ranking.winner, CHANCE])[CHANCE] <= 1 - CONFIDENCE:
        return ranking
    chance = best[CHANCE].predictions
    if math.isnan(METRICS["roc_auc"].of(chance)):
        return ranking
    reason = (
        f"no model's accuracy is clearly above the {_accuracy(chance):.1%} of always naming the "
        "commonest class"
    )
    return rank(trials, split, "roc_auc", reason)


def _sort_key(rank_by: str, trial: Trial) -> list[float]:
    """Return a key that sorts the best first and NaN last. Log loss and accuracy break ties."""
    metrics = [METRICS[name] for name in (rank_by, "log_loss", "accuracy")]
    losses = [round(-metric.sign * metric.of(trial.predictions), 12) for metric in metrics]
    return [math.inf if math.isnan(loss) else loss for loss in losses]
