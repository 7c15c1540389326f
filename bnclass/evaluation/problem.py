"""The classification problem of a comparison, built from the user's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bnclass.arrays import Floats, Ints
from bnclass.data.cells import factorize, map_cells
from bnclass.data.censoring import censored_cells
from bnclass.data.columns import column_named, find_columns, pop_column
from bnclass.data.frames import as_frame
from bnclass.data.labels import read_labels
from bnclass.data.numbers import is_numeric
from bnclass.errors import DataError, rows_text
from bnclass.evaluation.measures.predictions import Predictions
from bnclass.evaluation.splitting.agreement import partition_by_key
from bnclass.evaluation.splitting.groups import Grouping
from bnclass.features.dates.columns import DateColumns
from bnclass.model.sequences.timeline import Timeline
from bnclass.network.matching import is_missing
from bnclass.schema.spellings import with_one_spelling
from bnclass.tables.times import time_ranks
from bnclass.values import as_text


@dataclass(frozen=True)
class SequencedRows:
    timeline: Timeline
    keys: pd.DataFrame  # Its columns. Each table's sequences have numbers of their own there.
    numbers: Ints  # (row): its sequence
    places: Ints  # (row): its rank, by sequence and then by time


@dataclass(frozen=True)
class Problem:
    """The rows of all the user's tables, with their labels and whatever decides their split."""

    features: pd.DataFrame
    y: pd.Series
    classes: np.ndarray
    truth: Ints  # (row): the position in `classes`, or -1 for an unlabelled row
    origin: np.ndarray  # (row): "data", "dev" or "test"
    groups: Ints | None  # (row)
    times: Ints | None  # (row): its rank in time
    text: Sequence[str] = ()  # The columns of free text.
    costs: Floats | None = None  # (truth, decision)
    dates: DateColumns = field(default_factory=DateColumns)
    positive: int | None = None  # The class of interest.
    grouping: Grouping | None = None  # What the groups are.
    copies: Ints | None = None  # (row): its case, if some rows are copies
    sequences: SequencedRows | None = None
    actions: tuple[str, ...] | None = None  # The decisions of `costs`, if they are not the classes.

    def table(self, rows: Ints, *, in_sequences: bool) -> tuple[pd.DataFrame, Ints]:
        """Return the features of some labelled rows, and their positions.

        `in_sequences`, the unlabelled rows of their sequences follow, and all have their keys.
        """
        if not (in_sequences and self.sequences):
            return self.features.iloc[rows], rows
        numbers = self.sequences.numbers
        rows = np.append(rows, np.flatnonzero((self.truth < 0) & np.isin(numbers, numbers[rows])))
        keys = {name: column.array[rows] for name, column in self.sequences.keys.items()}
        return self.features.iloc[rows].assign(**keys), rows

    def groups_of(self, rows: Ints) -> Ints | None:
        return None if self.groups is None else self.groups[rows]

    def class_counts(self, rows: Ints) -> Ints:
        """Return (class): how many of these labelled rows have it."""
        return np.bincount(self.truth[rows], minlength=len(self.classes))

    def decided(self, predictions: Predictions) -> Predictions:
        """Return the predictions under this problem's costs and positive class."""
        ruled = replace(predictions, costs=self.costs, actions=self.actions, positive=self.positive)
        return ruled.decided()


def build_problem(
    parts: Mapping[str, pd.DataFrame | None],
    target: str,
    group: str | None,
    time: str | None,
    dates: Sequence[str],
    drop: Sequence[str],
    sequence: str | None = None,
) -> tuple[Problem, pd.DataFrame]:
    """Stack the tables in `parts`, the main one first, and separate the target, group and time.

    Also return the columns that `drop` names. Only the main table needs to have them.
    With a `sequence`, the `time` orders the rows of each, and does not decide the split.
    """
    given = {origin: t for origin, t in parts.items() if t is not None or origin == "data"}
    tables = {origin: as_frame(t).rename(columns=as_text) for origin, t in given.items()}
    for origin, table in tables.items():
        if not len(table):
            raise DataError(f"the {origin} table has no rows")
    main, *others = tables.values()
    dropped = list(dict.fromkeys(as_spelt(drop, main)))
    aligned = [_aligned(table, main, origin, dropped) for origin, table in list(tables.items())[1:]]
    frame = pd.concat([main, *aligned]) if others else main.copy(deep=False)
    for name in main.select_dtypes("category") if others else ():
        frame[name] = frame[name].astype("category")
    y = with_one_spelling(pop_column(frame, target))
    if y.name in dropped:
        raise DataError(f"{y.name!r} cannot be dropped, since it is the target")
    origins = np.repeat(list(tables), list(map(len, tables.values())))
    groups = grouping = None
    sequences = None if sequence is None else _sequenced(frame, origins, sequence, time)
    if (name := sequence if group is None else group) is not None:
        key = pop_column(frame, name)
        _factorize_complete(key)  # Refuses a row that has no group.
        groups = partition_by_key(key)
        grouping = Grouping("given", (str(key.name),), int(groups.max()) + 1)
        if sequences and pd.Series(groups).groupby(sequences.numbers).nunique().max() > 1:
            raise DataError(f"the rows of one sequence differ in {name!r}, which would split it")
    times = None
    if sequences:
        frame = frame.drop(columns=[name for name in sequences.keys if name in frame])
    elif time is not None:
        # The time stays a feature only if it is among the dates.
        column = pop_column(frame.copy(deep=False) if time in dates else frame, time)
        positions, values = _factorize_complete(column)
        times = time_ranks(column.name, values)[positions]
    labels = read_labels(y)
    if len(labels.classes) < 2:
        raise DataError(f"column {y.name!r} has only one class, so there is nothing to compare")
    left_out = frame.loc[:, frame.columns.isin(dropped)]
    features = frame.drop(columns=left_out.columns)
    problem = Problem(
        features, y, labels.classes, labels.codes, origins, groups, times, grouping=grouping
    )
    return replace(problem, sequences=sequences), left_out


def _sequenced(
    frame: pd.DataFrame, origins: np.ndarray, sequence: str, time: str | None
) -> SequencedRows:
    if time is None:
        raise DataError("name the column that orders each sequence with time= (--time)")
    timeline = Timeline.of(*as_spelt([sequence, time], frame))
    numbers = np.zeros(len(frame), np.intp)
    places = np.zeros(len(frame), np.intp)
    for origin in dict.fromkeys(origins):
        own = np.flatnonzero(origins == origin)
        rows, is_first, *_ = timeline.gaps(frame.iloc[own])
        numbers[own[rows]] = numbers.max() + np.cumsum(is_first)
        places[own[rows]] = own
    keys = frame[list(timeline.columns)].assign(**{timeline.columns[0]: numbers})
    return SequencedRows(timeline, keys, numbers, places)


def as_spelt(names: Sequence[str], table: pd.DataFrame) -> list[str]:
    columns = list(table.columns)
    return [columns[column_named(name, columns)] for name in names]


def _aligned(
    table: pd.DataFrame, main: pd.DataFrame, origin: str, dropped: Sequence[str]
) -> pd.DataFrame:
    """Return `table` with the columns of `main`, in their order and spelling."""
    present = find_columns(table.columns, dropped)
    names = [name for name in main if name not in dropped or name in present]
    places = [column_named(name, list(table.columns), f"the {origin} table") for name in names]
    table = table.iloc[:, places].set_axis(names, axis=1)
    for name in table.columns.difference(dropped, sort=False):
        both_have_values = main[name].notna().any() and table[name].notna().any()
        differ = both_have_values and is_numeric(main[name]) != is_numeric(table[name])
        if differ and not (censored_cells(main[name]) or censored_cells(table[name])):
            where = f"only one of the data and the {origin} table"
            raise DataError(f"column {name!r} holds numbers in {where}")
    return table


def _factorize_complete(column: pd.Series) -> tuple[Ints, list[object]]:
    """Factorize a group or time column, and raise if it has a missing value."""
    missing = map_cells(column, is_missing, bool)
    if missing.any():
        where = rows_text(column.index, missing)
        raise DataError(f"column {column.name!r} decides the split, but has no value in {where}")
    return factorize(column)
