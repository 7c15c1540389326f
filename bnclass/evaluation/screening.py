"""Look through a comparison's table for dates, free text, identifiers, copies and groups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnclass.advice.columns import warn_of_left_out_column
from bnclass.advice.evaluation import warn_of_unlabelled_rows
from bnclass.data.weighted_rows import weighted_chunks
from bnclass.distributions.base import ColumnKind
from bnclass.errors import DataError
from bnclass.evaluation.candidates import declared_columns, named_by
from bnclass.evaluation.problem import Problem, as_spelt
from bnclass.evaluation.splitting.agreement import partition_of
from bnclass.evaluation.splitting.copies import find_copied_sequences
from bnclass.evaluation.splitting.groups import Groups, copies_in, individuals_in
from bnclass.features.dates.learning import learn_dates
from bnclass.schema.cases.near_copies import near_copies_in
from bnclass.schema.column_kinds import USABLE_KINDS
from bnclass.schema.scan import scan_table


def screened(
    problem: Problem,
    dropped: pd.DataFrame,
    models: Mapping[str, Any],
    text: Sequence[str],
    dates: Sequence[str],
    *,
    finds_groups: bool,
) -> Problem:
    """Return the problem with its groups and only its usable columns, and warn of the others.

    The `dropped` columns are no features, but may show groups. A column that one of the user's
    `models` declares is taken as it is.
    """
    features = problem.features
    chunks = weighted_chunks(features)
    dates = as_spelt([*dates, *named_by(models, "dates")], features)
    problem = replace(problem, dates=learn_dates(chunks, dates, problem.dates))
    text = as_spelt(text, features)
    declared = {*declared_columns(models), *text, *problem.dates.orders}
    scan = scan_table(chunks, [name for name in features if name not in declared])
    kinds = {name: scan.kind(name) for name in scan.profiles}
    text += [name for name in kinds if kinds[name] is ColumnKind.TEXT]
    unusable = [name for name in kinds if kinds[name] not in USABLE_KINDS]
    problem = replace(problem, features=features.drop(columns=unusable), text=text)
    if finds_groups:
        problem = _with_groups(problem, pd.concat([features, dropped], axis=1), {*declared, *text})
    grouping = problem.grouping
    keys = list(grouping.columns) if grouping and grouping.kind == "identifier" else []
    problem = replace(problem, features=problem.features.drop(columns=keys, errors="ignore"))
    if problem.features.columns.empty:
        raise DataError(f"the data has no column beside {problem.y.name!r} that can be a feature")
    for name in unusable:
        if name not in keys:
            warn_of_left_out_column(name, kinds[name], could_split=True)
    warn_of_unlabelled_rows(int((problem.truth < 0).sum()))
    return problem


def _with_groups(problem: Problem, table: pd.DataFrame, reserved: set[str]) -> Problem:
    """Find the copies and, unless the user has named them, the groups. `table` has every column."""
    copies = _copies(problem, table)
    problem = replace(problem, copies=copies.of_row if copies else None)
    if problem.grouping is not None:
        return _with_copied_sequences(problem)
    # Each of several tables may number its rows from 1, so only the main one is evidence.
    rows = np.flatnonzero((problem.origin == "data") & (problem.truth >= 0))
    found = individuals_in(table, problem.truth, rows, copies, reserved) or copies
    return replace(problem, groups=found.of_row, grouping=found.grouping) if found else problem


def _with_copied_sequences(problem: Problem) -> Problem:
    """If the groups are the sequences, put the copies of a sequence in one."""
    assert problem.grouping is not None and problem.groups is not None
    sequences = problem.sequences
    if not sequences or problem.grouping.columns != sequences.timeline.columns[:1]:
        return problem
    columns = [problem.truth, *(partition_of(column) for _, column in problem.features.items())]
    cases = find_copied_sequences(columns, problem.groups, sequences.places)
    if cases is None:
        return problem
    found = Groups("sequences", problem.grouping.columns, cases)
    return replace(problem, groups=cases, grouping=found.grouping)


def _copies(problem: Problem, table: pd.DataFrame) -> Groups | None:
    features = tuple(problem.features.columns)
    labels = problem.truth
    if problem.times is not None:  # Rows of different times are no copies.
        labels = problem.times * (len(problem.classes) + 1) + labels
    elif (clumps := near_copies_in(problem.features, labels)) is not None:
        return Groups("copies", features, clumps)
    held_out = np.flatnonzero(problem.origin != "data")
    return copies_in(table, labels, features, problem.text, held_out)
