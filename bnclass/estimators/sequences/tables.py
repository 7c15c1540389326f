"""A long training table, in chunks that each hold whole sequences."""

import operator
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnclass.arrays import Floats
from bnclass.data.cells import factorize, text_hashes
from bnclass.data.chunks import Chunks, DaskChunks, MemoryChunks
from bnclass.data.frames import joined
from bnclass.data.numbers import has_numeric_dtype
from bnclass.data.weighted_rows import WeightedRows
from bnclass.errors import DataError, rows_text
from bnclass.model.sequences.clock import are_whole, step_length, usual_step
from bnclass.model.sequences.timeline import Order, Timeline, column_in
from bnclass.network.matching import is_missing
from bnclass.tables.times import date_order

_KEY, _LABEL, _WEIGHT = (f"bnclass.{name}" for name in ("key", "label", "weight"))


@dataclass(frozen=True)
class LongTable:
    chunks: Chunks[WeightedRows]  # Their frames have the timeline's columns too.
    timeline: Timeline


def whole_sequences(chunks: Chunks[WeightedRows], timeline: Timeline) -> Chunks[WeightedRows]:
    """Bring each sequence's rows together: on Dask's workers, or else in memory."""
    if len(chunks) == 1:
        return chunks
    name = chunks.reduce(_name_of_labels, _first)
    frames = chunks.map(partial(_as_one_table, timeline))
    if isinstance(frames, DaskChunks) and timeline.sequence and timeline.time:
        import dask

        with dask.config.set({"dataframe.convert-string": False}):
            table = frames.as_dask_frame((None,) * (len(frames) + 1))
            shuffled = table.shuffle(_KEY, shuffle_method="tasks").to_delayed()
        return DaskChunks[pd.DataFrame](shuffled).transform(partial(_apart, name))
    return MemoryChunks([_apart(name, joined(frames))])


def _name_of_labels(rows: WeightedRows) -> list[Any]:
    return [] if rows.labels is None else [rows.labels.name]


def _first(one: list[Any], other: list[Any]) -> list[Any]:
    return one


def _as_one_table(timeline: Timeline, rows: WeightedRows) -> pd.DataFrame:
    """Hashes of text are alike in all partitions, whatever type each has given the names."""
    keys = text_hashes(column_in(rows.frame, timeline.sequence)) if timeline.sequence else 0
    labels = None if rows.labels is None else rows.labels.array
    return rows.frame.assign(**{_KEY: keys, _LABEL: labels, _WEIGHT: rows.weights})


def _apart(name: list[Any], table: pd.DataFrame) -> WeightedRows:
    labels = table[_LABEL].rename(*name) if name else None
    frame = table.drop(columns=[_KEY, _LABEL, _WEIGHT])
    return WeightedRows(frame, table[_WEIGHT].to_numpy(np.float64), labels)


def sequence_weights(rows: WeightedRows, order: Order) -> Floats:
    """Return (sequence), or raise if the rows of one differ."""
    by_place = rows.weights[order.rows]
    weights = by_place[order.starts[:-1]]
    if (differs := by_place != weights[order.sequence_of]).any():
        where = rows_text(
            rows.frame.index, np.isin(np.arange(len(rows.frame)), order.rows[differs])
        )
        problem = f"the weight changes within a sequence, in {where}"
        raise DataError(f"{problem}; a weight counts whole sequences, so give their rows the same")
    return weights


def with_given_step(timeline: Timeline, step: Any) -> Timeline:
    if step is None:
        return timeline
    if timeline.time is None:
        raise DataError("step says how to read the times; name their column with time= (--time)")
    length, is_duration = step_length(step)
    return replace(timeline, step=length, are_days=is_duration or None)


class _Gaps(NamedTuple):
    weights: Counter[float]  # By the time between two rows.
    are_days: frozenset[bool]

    def plus(self, other: "_Gaps") -> "_Gaps":
        return _Gaps(self.weights + other.weights, self.are_days | other.are_days)


def learned_timeline(
    chunks: Chunks[WeightedRows], timeline: Timeline, *, has_tables: bool
) -> Timeline:
    """Find the order of the dates, and the step. Given tables are for steps of 1, if possible."""
    if timeline.time is None:
        return timeline
    texts = chunks.reduce(partial(_texts, timeline.time), operator.or_)
    timeline = replace(timeline, date_order=date_order(sorted(texts)))
    forms = chunks.reduce(partial(_forms, timeline), operator.or_)
    if len(forms) == 1:
        ((numerals, stages),) = forms
        timeline = replace(timeline, numerals=numerals, stages=stages)
    elif all(numerals for numerals, _ in forms):  # A few numbers may look like dates by chance.
        is_weekly = {numerals for numerals, _ in forms} == {"months", "weeks"}
        timeline = replace(timeline, numerals="weeks" if is_weekly else "numbers")
    found = chunks.reduce(partial(_gaps, timeline), _Gaps.plus)
    if len(found.are_days) > 1:
        raise DataError(f"column {timeline.time!r} mixes numbers and dates; use one of them")
    are_days = any(found.are_days)
    gaps = np.array(sorted(found.weights))
    step = timeline.step
    if step is None and has_tables and not are_days and are_whole(gaps, 1):
        step = 1.0
    weights = np.array([found.weights[gap] for gap in gaps.tolist()] if step is None else [])
    step = step or usual_step(gaps, weights, are_days=are_days)
    return replace(timeline, step=step, are_days=are_days)


def _texts(name: str, rows: WeightedRows) -> frozenset[str]:
    column = column_in(rows.frame, name)
    if has_numeric_dtype(column) or column.dtype.kind in "mM":
        return frozenset()
    return frozenset(x for x in factorize(column)[1] if isinstance(x, str) and not is_missing(x))


def _forms(timeline: Timeline, rows: WeightedRows) -> frozenset[Any]:
    """Return what the times stand for, and their names."""
    return frozenset([timeline.times(rows.frame)[2:]] if len(rows.frame) else [])


def _gaps(timeline: Timeline, rows: WeightedRows) -> _Gaps:
    if not len(rows.frame):
        return _Gaps(Counter(), frozenset())
    positions, is_first, gaps, are_days = timeline.gaps(rows.frame)
    totals = pd.Series(rows.weights[positions][~is_first]).groupby(gaps[~is_first]).sum()
    return _Gaps(Counter(totals.to_dict()), frozenset([are_days]))
