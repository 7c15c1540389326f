"""What a comparison finds, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from bnclass.arrays import Ints
from bnclass.display import Displayed
from bnclass.evaluation.decision_regions import Plane
from bnclass.evaluation.measures.operating_points import Goal
from bnclass.evaluation.measures.scores import Scores
from bnclass.evaluation.splitting.groups import Grouping
from bnclass.evaluation.splitting.splits import Split


@dataclass(frozen=True)
class Entry:
    """One model of a `Comparison`, at its best hyperparameter setting.

    Attributes
    ----------
    scores : Scores
        Its scores on the held-out rows of all folds together.
    model : estimator or None
        The model refitted on all development rows. Only the winner and the network classifiers are
        refitted; the others have None. A network classifier carries the comparison's rule: its
        own threshold, and any costs.
    regions : numpy.ndarray or None
        For each row of ``Comparison.plane.grid``, the position among the classes of the label that
        the first fold's model predicts, or among any actions. None if there is no plane.
    test : Scores or None
        Its scores on the test rows. Only the winner and the `best_network` have any.
    """

    scores: Scores
    model: Any
    regions: Ints | None
    test: Scores | None = None


@dataclass(frozen=True)
class Comparison(Displayed):
    """The result of `bnclass.compare`.

    Attributes
    ----------
    leaderboard : pandas.DataFrame
        The cross-validation scores, with one row for each model and the best first. The columns
        are the ten metrics of `Scores`; `low` and `high`, a 95% confidence interval for the
        ranking metric; `p_value`, of a paired test against the winner, and `tied`, whether that is
        above 0.05; `chance`, the majority class's accuracy; `setting`, the chosen hyperparameter;
        and `train_accuracy`, `fit_seconds` and `predict_seconds`, which are means over the folds.
    winner : str
        The name of the best-ranked model.
    test : Scores
        The winner's scores on the test rows.
    test_chance : float
        The test accuracy of always predicting the development rows' commonest class.
    entries : mapping of str to Entry
        Each ranked model's details, in the order of the leaderboard.
    missing_inputs : pandas.DataFrame
        The metric `missing_inputs_by`, with 0 to 50% of the feature values removed at random, on up
        to 1,000 held-out rows of each fold. The axes are (missing rate, model). It is NaN for a
        model that refuses missing values.
    best_network : str or None
        The name of the Bayesian-network classifier that is saved, if there is one: the best-ranked
        of those that reach any `goal`.
    importance : pandas.Series or None
        Each feature's mean absolute Shapley value in the log odds of `best_network`, over up to
        150 development rows, the greatest first. None without a `best_network`, or with more than
        300 features.
    failures : mapping of str to str
        The error message of each model that failed, and so is not ranked.
    warnings : tuple of str
        The warnings about the comparison, such as those of target leakage.
    target : str
        The column that holds the class.
    features : tuple of str
        The columns that the models were given.
    rank_by : str
        The ranking metric.
    protocol : str
        A phrase that says how the development rows were split.
    split : Split
        The positions of the test rows and of each fold's rows.
    seed : int
        The `random_state` that repeats this comparison.
    fingerprint, test_fingerprint : str
        Digests of the features and labels of all rows, and of the test rows, in whatever order.
    plane : Plane or None
        The grid for drawing decision regions, if there are just two features and both are numeric.
    partial_fingerprints : frozenset of str
        Digests of parts of the test rows, by which `write_results` knows the same rows with other
        columns.
    informative_missing : tuple of str
        The columns whose absence predicts the class in the development rows, the strongest first.
    rank_reason : str
        If no `rank_by` was given, why it is not accuracy; or empty.
    missing_inputs_by : str
        The ranking metric; or "roc_auc", if that one depends on a threshold that was chosen.
    source : str or None
        The name of the data's file, if `read_data` read it.
    grouping : Grouping or None
        Which rows were kept together: its `kind`, its `columns` and `n_groups`. None if every row
        was a case of its own.
    goal : Goal or None
        The `rate`, "recall" or "precision", that a threshold had to give, and its `least` value.
    test_differences : pandas.DataFrame
        The `saved_model`'s test scores less the winner's, by measure: the `difference`, the `low`
        and `high` ends of its 95% interval, and its `p_value`. Empty if they are one model.
    """

    leaderboard: pd.DataFrame
    winner: str
    test: Scores
    test_chance: float
    entries: Mapping[str, Entry]
    missing_inputs: pd.DataFrame
    best_network: str | None
    importance: pd.Series | None
    failures: Mapping[str, str]
    warnings: tuple[str, ...]
    target: str
    features: tuple[str, ...]
    rank_by: str
    protocol: str
    split: Split
    seed: int
    fingerprint: str
    test_fingerprint: str
    plane: Plane | None
    partial_fingerprints: frozenset[str] = frozenset()
    informative_missing: tuple[str, ...] = ()
    rank_reason: str = ""
    missing_inputs_by: str = "accuracy"
    source: str | None = None
    grouping: Grouping | None = None
    goal: Goal | None = None
    test_differences: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def threshold(self) -> float | None:
        """The winner's threshold for `min_recall` or `min_precision`, from development rows."""
        return self.test.threshold

    @property
    def model(self) -> Any:
        """The winner, fitted on all development rows."""
        return self.entries[self.winner].model

    @property
    def saved_model(self) -> Any:
        """The `best_network`, fitted on all development rows and with its rule; or None."""
        return None if self.best_network is None else self.entries[self.best_network].model

    @property
    def saved_test(self) -> Scores | None:
        """The scores of `saved_model` on the test rows."""
        return None if self.best_network is None else self.entries[self.best_network].test

    @property
    def ties(self) -> tuple[str, ...]:
        """The names of the other models that are not significantly different from the winner."""
        return tuple(self.leaderboard.index[1:][self.leaderboard.tied.iloc[1:]])

    def __repr__(self) -> str:
        value = getattr(self.test, self.rank_by)
        return f"Comparison(winner={self.winner!r}, test {self.rank_by} {value:.3f})"
