"""What a comparison finds, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bnclass.arrays import Ints
from bnclass.evaluation.decision_regions import Plane
from bnclass.evaluation.scores import Scores
from bnclass.evaluation.splits import Split


@dataclass(frozen=True)
class Entry:
    """One model at its best setting, on the development rows."""

    scores: Scores
    model: Any  # Fitted on all development rows: the winner, and each network classifier.
    regions: Ints | None  # Its class at each point of `Comparison.plane`'s grid.


@dataclass(frozen=True)
class Comparison:
    """`leaderboard` has development scores, best first. `test` has the winner's test scores."""

    leaderboard: pd.DataFrame
    winner: str
    test: Scores
    test_chance: float  # The test accuracy of always naming the commonest development class.
    entries: Mapping[str, Entry]
    missing_inputs: pd.DataFrame  # Accuracy, by the share of inputs blanked and by model.
    best_network: str | None  # The best-ranked classifier of bnclass's own.
    importance: pd.Series | None  # Its features' mean absolute contributions to the log odds.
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

    @property
    def model(self) -> Any:
        """The winner, fitted on all development rows."""
        return self.entries[self.winner].model

    @property
    def ties(self) -> tuple[str, ...]:
        """The models that the development rows cannot tell from the winner."""
        return tuple(self.leaderboard.index[1:][self.leaderboard.tied.iloc[1:]])

    def __repr__(self) -> str:
        return f"Comparison(winner={self.winner!r}, test accuracy {self.test.accuracy:.3f})"
