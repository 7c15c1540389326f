"""Score models that read sequences. They need a row's whole sequence, with its unlabelled rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Ints
from bnclass.baselines import WithLags
from bnclass.estimators.sequences.classifier import SequenceClassifier
from bnclass.evaluation.measures.missing_inputs import MISSING_RATES, blanked_copies
from bnclass.evaluation.measures.predictions import Predictions, pooled
from bnclass.model.sequences.timeline import Timeline

Answer = Callable[[Any, Ints], Predictions]  # Takes rows and their true classes.


def timeline_of(model: Any) -> Timeline | None:
    """Return the columns by which a model finds sequences, or None if it reads rows alone."""
    if not isinstance(model, SequenceClassifier | WithLags):
        return None
    return Timeline.of(model.sequence, model.time)


def leading_rows(rows: Ints, sequences: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Return the first `count` of some rows that are in order, with their sequences shuffled."""
    turns = rng.permutation(sequences.max(initial=0) + 1)[sequences]
    return rows[np.argsort(turns, kind="stable")[:count]]


def blanked_sequences(table: pd.DataFrame, timeline: Timeline, seed: int) -> pd.DataFrame:
    """As `blanked_copies`, but no row loses its sequence or its time."""
    own = timeline.labels_in(table)
    copies = blanked_copies(table.drop(columns=own), seed).reset_index(drop=True)
    return copies.join(pd.concat([table[own]] * len(MISSING_RATES), ignore_index=True))


def copy_by_copy(answer: Answer, copies: pd.DataFrame, truth: Ints) -> Predictions:
    """Answer each of the `blanked_sequences` by itself, since they have the same names."""
    parts = np.split(np.arange(len(truth)), len(MISSING_RATES))
    return pooled([answer(copies.iloc[rows], truth[rows]) for rows in parts])
