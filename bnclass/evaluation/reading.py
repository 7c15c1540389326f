"""Read chunks for `evaluate`: their labels, each model's predictions, and the named columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from operator import methodcaller
from typing import Any, Self

import numpy as np
import pandas as pd

from bnclass.arrays import Ints
from bnclass.data.chunks import DaskChunks, in_parallel
from bnclass.data.columns import column_named, find_columns
from bnclass.data.frames import is_dask
from bnclass.data.labels import Labels, class_positions, read_labels
from bnclass.errors import BnclassError, DataError, collected_warnings, listing
from bnclass.estimators.fitted import FittedClassifier
from bnclass.evaluation.measures.against import old_scores_in
from bnclass.evaluation.measures.predictions import Predictions, predict
from bnclass.evaluation.measures.running_scores import ScoredRows, may_be_blanked
from bnclass.evaluation.sequences import leading_rows, timeline_of
from bnclass.evaluation.splitting.chunk_groups import SEARCHED_ROWS, GroupKeys, group_keys
from bnclass.model.sequences.timeline import Timeline
from bnclass.tables.expected import Expected, expected_by
from bnclass.tables.streams import frames_of
from bnclass.values import as_text

_MAX_BLANKED_STEPS = 5000


@dataclass(frozen=True)
class PredictedChunk:
    labels: Labels  # Of all its rows. The other fields are of the labelled ones.
    features: pd.DataFrame
    rows: ScoredRows | None = None  # None if no row has a label.
    by: pd.Series | None = None
    sampled: Ints | None = None  # The only rows that `features` has, if it lacks any.


@dataclass(frozen=True)
class ChunkReader:
    model: Any
    target: str
    group: str | None
    by: str | None
    old_score: str | None
    other: Any  # A model to compare with, or None.
    other_classes: np.ndarray | None  # Its own labels, in the order of the first model's.
    keys: GroupKeys | None = None

    @classmethod
    def of(cls, model: Any, target: str, group: str | None, by: Any, against: Any) -> Self:
        """Check the user's options."""
        if by is not None and not _is_name(by):
            raise BnclassError(f"by must name one column; got {type(by).__name__}")
        by = None if by is None else as_text(by)
        if against is None or _is_name(against):
            old_score = None if against is None else as_text(against)
            return cls(model, target, group, by, old_score, None, None)
        if not hasattr(against, "classes_"):
            expected = "a fitted classifier, or the name of a column of scores"
            raise BnclassError(f"against must be {expected}; got {type(against).__name__}")
        own = model.classes_.tolist()
        places = class_positions(against.classes_, own)
        if sorted(places) != list(range(len(against.classes_))):
            found = f"{listing(own)}, and the other has {listing(against.classes_.tolist())}"
            raise DataError(
                f"the model has the classes {found}; compare models of the same classes"
            )
        return cls(model, target, group, by, None, against, against.classes_[places])

    def expected(self) -> Expected:
        """Return what the models expect of a file."""
        models = [self.model] if self.other is None else [self.model, self.other]
        known = [expected_by(x) for x in models if getattr(x, "networks_", ())]
        kinds = {name: kind for each in known for name, kind in each.kinds.items()}
        expected = expected_by(
            [network for each in known for network in each.networks],
            self.target,
            kinds=kinds,
            dialect=known[0].dialect if known else None,
            other_columns=len(known) < len(models),
        )
        expected = replace(expected, old_score=self.old_score)
        return self.timeline.expecting(expected) if self.timeline else expected

    @property
    def timeline(self) -> Timeline | None:
        """How to find the sequences, if either model needs them."""
        return timeline_of(self.model) or timeline_of(self.other)

    def leading_sequences(self, frame: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, Ints]:
        """Return the features of some whole sequences, and their classes; -1 if there is none."""
        assert self.timeline is not None
        rows, is_first, *_ = self.timeline.gaps(frame)
        labels = self._labels(frame)
        places = np.array(class_positions(self.model.classes_, labels.classes.tolist()))
        truth = np.append(np.maximum(places, -1), -1)[labels.codes]
        rng = np.random.default_rng(seed)
        rows = leading_rows(rows, np.cumsum(is_first), _MAX_BLANKED_STEPS, rng)
        return self._features(self.model, frame.iloc[rows]), truth[rows]

    def _labels(self, frame: pd.DataFrame) -> Labels:
        column = _column(frame, self.target)
        return read_labels(column, may_be_empty=True, known=self.model.classes_)

    def n_labelled(self, frame: pd.DataFrame) -> int:
        with collected_warnings():  # `predicted` gives them.
            return int((self._labels(frame).codes >= 0).sum())

    def predicted_with_sample(self, frame: pd.DataFrame, offset: int, seed: int) -> PredictedChunk:
        """Keep only the features that may be needed. `offset` counts the earlier labelled rows."""
        chunk = self.predicted(frame)
        sampled = may_be_blanked(seed, offset, len(chunk.features))
        return replace(chunk, features=chunk.features.iloc[sampled], sampled=sampled)

    def predicted(self, frame: pd.DataFrame) -> PredictedChunk:
        labels = self._labels(frame)
        is_labelled = labels.codes >= 0
        whole = frame
        frame = frame if is_labelled.all() else frame[is_labelled]
        features = self._features(self.model, frame)
        if not len(frame):
            return PredictedChunk(labels, features)
        by = None if self.by is None else _column(frame, self.by)
        old = None if self.old_score is None else old_scores_in(_column(frame, self.old_score))

        def answers(model: Any, classes: np.ndarray) -> Predictions:
            if timeline_of(model):
                return predict(model, self._features(model, whole), labels.codes, classes)
            rows = features if model is self.model else self._features(model, frame)
            return predict(model, rows, labels.codes[is_labelled], classes)

        own = answers(self.model, self.model.classes_)
        if self.keys is not None:
            own = replace(own, groups=self.keys.of_rows(frame))
        other = None if self.other_classes is None else answers(self.other, self.other_classes)
        return PredictedChunk(labels, features, ScoredRows(own, other, old), by)

    def _features(self, model: Any, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the table without the class, and without columns that are not for this model."""
        columns = [as_text(label) for label in frame.columns]
        target = column_named(self.target, columns)
        used = used_columns(model)
        places = list(find_columns(columns, used).values())
        if used and len(places) == len(used) and not isinstance(model, FittedClassifier):
            return frame.iloc[:, [place for place in places if place != target]]
        named = [name for name in (self.group, self.old_score, self.by) if name is not None]
        needed = find_columns(columns, (timeline_of(model) or Timeline(None, None)).columns)
        if self.timeline and not needed:
            named += self.timeline.columns
        spare = {column_named(name, columns) for name in named} - {*places, *needed.values()}
        n_lacking = getattr(model, "n_features_in_", 0) - (len(columns) - len({target, *spare}))
        if self.by is not None and not used and n_lacking > 0:  # It reads `by` by its position.
            spare.discard(column_named(self.by, columns))
        return frame.iloc[:, ~np.isin(np.arange(len(columns)), [target, *spare])]


def with_group_keys(reader: ChunkReader, table: Any) -> tuple[ChunkReader, Any]:
    """Also return the table, since finding the groups uses up the start of a stream."""
    find = partial(
        group_keys, target=reader.target, group=reader.group, features=used_columns(reader.model)
    )
    if is_dask(table):
        heads = DaskChunks.of(table).map(methodcaller("head", SEARCHED_ROWS))
        keys, _ = find(heads.from_the_start())
    else:
        keys, table = find(iter(frames_of(table, reader.expected())))
    return replace(reader, keys=keys), table


def predicted_chunks(reader: ChunkReader, table: Any, seed: int) -> Iterator[PredictedChunk]:
    """Of a Dask frame, only the predictions and a sample of the rows leave the workers."""
    if not is_dask(table):
        return in_parallel(reader.predicted, frames_of(table, reader.expected()))
    frames = DaskChunks.of(table)
    work = partial(reader.predicted_with_sample, seed=seed)
    return frames.answered(work, frames.offsets(reader.n_labelled)).one_by_one()


def used_columns(model: Any) -> list[str]:
    """Return the columns that a model reads by name. It has none if it reads them by position."""
    if isinstance(model, FittedClassifier) and model.model_.encoder.columns_were_named:
        return list(model.model_.encoder.features)
    return [as_text(name) for name in getattr(model, "feature_names_in_", ())]


def _is_name(value: Any) -> bool:
    return isinstance(value, str | Integral) and not isinstance(value, bool)


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    return frame.iloc[:, column_named(name, [as_text(label) for label in frame.columns])]
