"""The distinct sequences that the default model learns from, in memory and dealt into folds.

Nothing here depends on the order of the rows, on the sequences' names, or on the partitions.
"""

import operator
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, Floats, Ints, sums_by
from bnclass.data.cells import text_hashes
from bnclass.data.frames import joined
from bnclass.data.numbers import blanks, has_numeric_dtype, numbers_in
from bnclass.data.weighted_rows import WeightedRows
from bnclass.estimators.sequences.tables import LongTable, sequence_weights
from bnclass.learning.model_selection import N_FOLDS
from bnclass.model.sequences.timeline import Order, Timeline

_NEARLY_ALL = 0.8
_BLOCKS_IN_A_SAMPLE = 64  # Of a table that is too large, long sequences are sampled in blocks.


@dataclass(frozen=True)
class Sample:
    """Its rows are in the order of `order`."""

    frame: pd.DataFrame  # The features.
    labels: pd.Series
    is_inherited: Flags  # (row): whether its label is taken from another row of its sequence
    weights: Floats  # (row)
    order: Order

    def only(self, kept: Flags) -> "Sample":
        """Return some rows. Its order still gives their positions among all."""
        by_row = self.frame[kept], self.labels[kept], self.is_inherited[kept], self.weights[kept]
        return Sample(*by_row, self.order.only(kept))


@dataclass(frozen=True)
class _Keyed:
    """Sequences, with their rows in order."""

    frame: pd.DataFrame
    labels: pd.Series
    is_inherited: Flags  # (row)
    gaps: Ints  # (row)
    weights: Floats  # (sequence)
    keys: np.ndarray  # (sequence, 2): a hash of its features, and one of its labels too


class Labelling(NamedTuple):
    counts: Counter[int]  # The rows, by the hash of their label, which is 0 if they have none.
    inherits: bool  # Whether a row with no label gets that of its sequence.


class _Tally(NamedTuple):
    n_labels: int
    n_first: int  # Of those, the ones on first rows,
    n_last: int  # on last rows,
    n_changes: int  # and unlike the one before in their sequence.
    own: Counter[int]  # As `Labelling.counts`, if no label is inherited,
    inherited: Counter[int]  # and if they are.

    def plus(self, other: "_Tally") -> "_Tally":
        return _Tally(*map(operator.add, self, other))


def filled_rows(frame: pd.DataFrame) -> Flags:
    return ~np.logical_and.reduce([_gaps_in(column) for _, column in frame.items()], initial=True)


def _gaps_in(column: pd.Series) -> Flags:
    """A mark such as "-" is a gap among numbers, but may be a state among words."""
    with_marks = blanks(column, among_numbers=True)
    if has_numeric_dtype(column) or not with_marks.any():
        return with_marks
    return blanks(column) if np.isnan(numbers_in(column)[~with_marks]).any() else with_marks


def labelling_of(table: LongTable) -> Labelling:
    """Labels that are nearly all on first rows, or on last ones, are those of whole sequences."""
    found = table.chunks.reduce(partial(_tally, table.timeline), _Tally.plus)
    at_one_end = max(found.n_first, found.n_last)
    inherits = not found.n_changes and at_one_end >= _NEARLY_ALL * found.n_labels
    return Labelling(found.inherited if inherits else found.own, inherits)


def _in_order(timeline: Timeline, rows: WeightedRows) -> tuple[pd.DataFrame, pd.Series, Order]:
    """Return the features and labels by place. An empty row is absent, unless it is the start."""
    order = timeline.order(rows.frame)
    frame = rows.frame.iloc[order.rows].drop(columns=timeline.labels_in(rows.frame))
    labels = rows.labels.iloc[order.rows]
    is_kept = filled_rows(frame) | (text_hashes(labels) != 0) | (order.gaps == 0)
    return frame[is_kept], labels[is_kept], order.only(is_kept)


def _tally(timeline: Timeline, rows: WeightedRows) -> _Tally:
    _, labels, order = _in_order(timeline, rows)
    hashes = text_hashes(labels)
    places = np.flatnonzero(hashes)
    changes = (np.diff(hashes[places]) != 0) & (np.diff(order.sequence_of[places]) == 0)
    return _Tally(
        n_labels=len(places),
        n_first=int(np.count_nonzero(hashes[order.starts[:-1]])),
        n_last=int(np.count_nonzero(hashes[order.starts[1:] - 1])),
        n_changes=int(np.count_nonzero(changes)),
        own=_counted(hashes),
        inherited=_counted(hashes[_sources(labels, order)]),
    )


def _counted(hashes: np.ndarray) -> Counter[int]:
    return Counter(pd.Series(hashes).value_counts().to_dict())


def _sources(labels: pd.Series, order: Order) -> Ints:
    """Return (place): itself if it has a label, and else any place of its sequence that has."""
    places = np.arange(len(labels))
    is_labelled = text_hashes(labels) != 0
    lasts = np.full(len(order.starts) - 1, -1)
    np.maximum.at(lasts, order.sequence_of[is_labelled], places[is_labelled])
    donors = lasts[order.sequence_of]
    return np.where(is_labelled | (donors < 0), places, donors)


def distinct_sequences(table: LongTable, labelling: Labelling, max_rows: int) -> Sample:
    """Merge the copies of each sequence, and keep about `max_rows`, with all of a rare class.

    A sequence whose features also occur with other labels recurs by chance, and so stands for
    several real cases. It is kept as several, which different folds can hold out.
    """
    keyed = table.chunks.map(partial(_keyed, table.timeline, labelling, max_rows))
    parts = [part for part in keyed if part]
    gaps = np.concatenate([part.gaps for part in parts])
    keys = np.concatenate([part.keys for part in parts])
    _, firsts, numbers = np.unique(keys[:, 1], return_index=True, return_inverse=True)
    weights = sums_by(numbers, np.concatenate([part.weights for part in parts]))
    recurs = pd.Series(keys[firsts, 0]).duplicated(keep=False).to_numpy()
    pieces = np.where(recurs, np.floor(weights + 1e-9).clip(1, N_FOLDS), 1).astype(np.intp)
    starts = np.append(np.flatnonzero(gaps == 0), len(gaps))
    chosen = np.repeat(firsts, pieces)
    lengths = np.diff(starts)[chosen]
    ends = np.append(0, np.cumsum(lengths))
    rows = np.arange(ends[-1]) + np.repeat(starts[chosen] - ends[:-1], lengths)
    return Sample(
        joined(part.frame for part in parts).iloc[rows],
        pd.concat([part.labels for part in parts]).iloc[rows],
        np.concatenate([part.is_inherited for part in parts])[rows],
        np.repeat(np.repeat(weights / pieces, pieces), lengths),
        Order(np.arange(len(rows)), ends, gaps[rows]),
    )


def _keyed(
    timeline: Timeline, labelling: Labelling, max_rows: int, rows: WeightedRows
) -> _Keyed | None:
    if not len(rows.frame):
        return None
    frame, labels, order = _in_order(timeline, rows)
    weights = sequence_weights(rows, order)[order.sequence_of]
    counts = labelling.counts
    is_inherited = np.zeros(len(frame), np.bool_)
    if labelling.inherits:
        sources = _sources(labels, order)
        labels = labels.iloc[sources]
        is_inherited = sources != np.arange(len(frame))
    share = max_rows / counts.total()
    gaps = order.gaps
    if share < 1:
        places = np.arange(len(gaps)) - order.starts[order.sequence_of]
        gaps = np.where(places % (max_rows // _BLOCKS_IN_A_SAMPLE) == 0, 0, gaps)
    firsts = np.flatnonzero(gaps == 0)
    sequence_of = np.cumsum(gaps == 0) - 1
    hashes = _mixed(np.arange(len(gaps)) - firsts[sequence_of], gaps)
    for _, column in sorted(frame.items(), key=lambda item: item[0]):
        cells = numbers_in(column) if has_numeric_dtype(column) else text_hashes(column)
        hashes = np.where(blanks(column), hashes, _mixed(hashes, cells))
    classes = text_hashes(labels)
    keys = np.add.reduceat(np.column_stack([hashes, _mixed(hashes, classes)]), firsts)
    for_a_class = max_rows / len(counts) / pd.Series(classes).map(counts).to_numpy()
    chances = np.maximum.reduceat(np.maximum(for_a_class, share), firsts).clip(max=1)
    is_kept = keys[:, 1] / 2.0**64 <= chances
    kept = is_kept[sequence_of]
    weights = weights[firsts] * min(share, 1) / chances
    by_row = frame[kept], labels[kept], is_inherited[kept], gaps[kept]
    return _Keyed(*by_row, weights[is_kept], keys[is_kept])


def _mixed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(
        pd.util.hash_array(one) + pd.util.hash_array(other + 0) * np.uint64(3)
    )


def dealt_cases(labels: Ints, sequences: Ints, rng: np.random.Generator) -> Ints:
    """Return (row): its case, whose number modulo `N_FOLDS` is its fold. The rows are in order.

    A case is a sequence. One that the others could not stand in for is cut into a run for each
    fold: it has over a third of the rows, or over half of those of some class.
    """
    sizes = np.bincount(labels)
    pairs = pd.Series(sequences * len(sizes) + labels)
    own = pairs.map(pairs.value_counts()).to_numpy()  # (row): its class's rows in its sequence
    lengths = np.bincount(sequences)
    is_cut = (sums_by(sequences, 1.0 * (2 * own > sizes[labels])) > 0) | (3 * lengths > len(labels))
    places = np.arange(len(labels)) - np.searchsorted(sequences, sequences)
    runs = is_cut[sequences] * (N_FOLDS * places // lengths[sequences])
    firsts, cases = np.unique(sequences * N_FOLDS + runs, True, True)[1:]
    # A case goes with the rarest class that it has, so that every fold gets some of that.
    rarest = np.minimum.reduceat(np.argsort(np.argsort(sizes, kind="stable"))[labels], firsts)
    turns = np.lexsort((rng.random(len(firsts)), rarest))
    return np.argsort(turns)[cases]
