"""Find the rows of a table that belong to one individual, such as a patient or a customer.

The evidence is tried from the strongest to the weakest: a column that is named as an identifier; a
column of any name that fixes other facts of its rows; columns that recur together; and copies.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np
import pandas as pd

from bnclass.arrays import Ints
from bnclass.data.weighted_rows import weighted_chunks
from bnclass.distributions.base import ColumnKind
from bnclass.errors import BnclassError
from bnclass.evaluation.splitting.agreement import (
    first_rows,
    joint,
    kappa_of_neighbours,
    kappa_within,
    n_pairs,
    partition_by_key,
    partition_of,
)
from bnclass.evaluation.splitting.attributes import recurring_attributes
from bnclass.evaluation.splitting.copies import find_copies
from bnclass.evaluation.splitting.key_names import may_name_categories, names_individuals
from bnclass.evaluation.splitting.partitioned_table import (
    CONSTANT,
    MIN_GROUPS,
    MOSTLY,
    PartitionedTable,
    are_individuals,
    are_small,
    numbers_of,
)
from bnclass.schema.scan import scan_table

Kind = Literal["given", "identifier", "attributes", "copies", "sequences"]

_SCANNED_ROWS = 2000
_MIN_NAMED_GROUPS = 10  # With fewer values, a column named "customer" holds kinds of customers.
_FEW_ROWS = 10  # In a group, on average.
_GROUPS_IN_A_CLASS = 4
_MIN_DIGITS = 6  # Whole numbers that all have so many digits are no measurements.


@dataclass(frozen=True)
class Grouping:
    """Which rows were taken to belong together.

    Attributes
    ----------
    kind : str
        "given", for the column that `group=` names; "identifier", for a column that was found to
        name individuals; "attributes", for columns that are constant for each individual;
        "copies", for equal or nearly equal rows; or "sequences", for those that `sequence=` names,
        if some are copies of others.
    columns : tuple of str
        The columns on which the rows of one group agree.
    n_groups : int
        How many groups there are. A row that belongs with no other is a group too.
    """

    kind: Kind
    columns: tuple[str, ...]
    n_groups: int


@dataclass(frozen=True)
class Groups:
    """A `Grouping`, with each row's group."""

    kind: Kind
    columns: tuple[str, ...]
    of_row: Ints  # (row): its group, numbered from 0

    @property
    def grouping(self) -> Grouping:
        return Grouping(self.kind, self.columns, int(self.of_row.max()) + 1)


def group_column(group: object) -> str | None:
    """Return the column that the option `group` names. None and False name none."""
    if group is None or group is False:
        return None
    if group is True or not isinstance(group, str | Integral):
        raise BnclassError(f"group must name a column, or be False; got {type(group).__name__}")
    return str(group)


def copies_in(
    table: pd.DataFrame,
    truth: Ints,
    features: Sequence[str],
    text: Collection[str] = (),
    suspects: Ints | None = None,
) -> Groups | None:
    """Find copies among the rows, by the class and the `features`, or else by all columns.

    A column that is no feature, such as an identifier, may show that rows are copies. It cannot
    show that they are not.
    """
    partitions = {name: partition_of(column) for name, column in table.items()}
    classes = pd.factorize(truth)[0]
    for names in dict.fromkeys([tuple(features), tuple(table.columns)]):
        # Free text counts as two columns, since it takes many words for two texts to agree.
        cases = find_copies([classes, *(partitions[name] for name in (*names, *text))], suspects)
        if cases is not None:
            return Groups("copies", names, cases)
    return None


def individuals_in(
    table: pd.DataFrame, truth: Ints, rows: Ints, copies: Groups | None, reserved: Collection[str]
) -> Groups | None:
    """Find the individuals that have several rows.

    The evidence is that of `rows`, and the groups are of the whole table. `reserved` are columns
    that the user has declared as features.
    """
    scan = scan_table(weighted_chunks(table.iloc[:_SCANNED_ROWS]), list(table.columns))
    kinds = {name: scan.kind(name) for name in scan.profiles}
    dates = {name for name in kinds if kinds[name] is ColumnKind.DATES}
    texts = {name for name in kinds if kinds[name] is ColumnKind.TEXT}
    candidates = [name for name in table.columns if name not in {*reserved, *dates, *texts}]
    key = _named_identifier(table.iloc[rows], candidates)
    if key is None:
        if copies is not None:  # Within copies, any column would fix every other.
            rows = rows[first_rows(copies.of_row[rows])]
        if len(rows) < 2 * MIN_GROUPS:
            return None
        evidence = PartitionedTable.of(table.iloc[rows], truth[rows], dates)
        key = _unnamed_identifier(evidence, candidates)
        if key is None:
            names = tuple(recurring_attributes(evidence))
            partitions = (partition_of(table[name]) for name in names)
            return Groups("attributes", names, joint(partitions)) if names else None
        if not _may_be_dropped(table[key]):
            return Groups("attributes", (key,), partition_by_key(table[key]))
    names = (key, *_aliases(table, key, candidates))
    return Groups("identifier", names, partition_by_key(table[key]))


def _named_identifier(table: pd.DataFrame, candidates: Sequence[str]) -> str | None:
    """Return the column that is named as an identifier and makes the largest groups, if any."""
    pairs = {
        name: n_pairs(partition_by_key(table[name]))
        for name in filter(names_individuals, candidates)
        if _bears_out_its_name(name, table[name])
    }
    return max(pairs, key=pairs.__getitem__) if any(pairs.values()) else None


def _unnamed_identifier(evidence: PartitionedTable, candidates: Collection[str]) -> str | None:
    """Return a column that fixes the class or other facts. One that holds labels goes first."""
    keys = [name for name in evidence.columns if name in candidates and _is_key(evidence, name)]
    return min(keys, key=lambda name: not _holds_labels(evidence.table[name]), default=None)


def _aliases(table: pd.DataFrame, key: str, candidates: Sequence[str]) -> list[str]:
    """Return the other identifiers that make the same groups, such as a name beside a number."""
    groups = partition_by_key(table[key])
    return [
        name
        for name in candidates
        if name != key
        and np.array_equal(partition_by_key(table[name]), groups)
        and (names_individuals(name) or _may_be_dropped(table[name]))
    ]


def _may_be_dropped(column: pd.Series) -> bool:
    """A Categorical is declared to be a feature, so it stays one even if it gives the groups."""
    return not isinstance(column.dtype, pd.CategoricalDtype) and _holds_labels(column)


def _bears_out_its_name(name: str, column: pd.Series) -> bool:
    """Under an ambiguous name, individuals have few rows each, or are many and numbered."""
    if column.nunique() < _MIN_NAMED_GROUPS:
        return False
    if not may_name_categories(name) or are_small(partition_by_key(column)):
        return True
    values = column.dropna().drop_duplicates()
    return len(values) >= MIN_GROUPS and bool(values.astype(str).str.contains(r"\d").all())


def _holds_labels(column: pd.Series) -> bool:
    """Tell text, serial numbers and long codes from a measurement, which stays a feature."""
    numbers = numbers_of(column)
    if numbers is None:
        return True
    values = np.unique(numbers[np.isfinite(numbers)])
    if (values % 1).any():
        return False
    is_serial = np.median(np.diff(values)) == 1
    lengths = {len(f"{value:.0f}") for value in values[[0, -1]]}
    return bool(is_serial or (len(lengths) == 1 and min(lengths) >= _MIN_DIGITS))


def _is_key(evidence: PartitionedTable, name: str) -> bool:
    key = evidence.table[name]
    columns = evidence.columns
    groups = partition_by_key(key)
    if (
        name in evidence.categories
        or not are_individuals(groups)
        or evidence.are_categories(groups)
    ):
        return False
    # A column with about a value for each class is another name for it, and no individual's.
    if _fixes(key, groups, evidence.classes):
        return bool(groups.max() >= _GROUPS_IN_A_CLASS * evidence.classes.max())
    facts = [other for other in columns if other != name and _fixes(key, groups, columns[other])]
    if not _holds_labels(key):  # A fact as fine may be the same quantity in other units.
        n_coarser = sum(columns[fact].max() < groups.max() / 2 for fact in facts)
        return n_coarser > 1 and evidence.share_the_class(groups)
    if len(facts) != 1:
        return len(facts) > 1
    # One coarse fact makes a hierarchy of categories, as an aircraft's airline does.
    # So does one measurement of large groups, such as a hospital's number of beds.
    is_fine = columns[facts[0]].max() >= MIN_GROUPS
    have_few_rows = len(groups) < _FEW_ROWS * (int(groups.max()) + 1)
    return is_fine and have_few_rows and numbers_of(evidence.table[facts[0]]) is not None


def _fixes(key: pd.Series, groups: Ints, column: Ints) -> bool:
    """Return whether a column is constant in a key's groups, and no mere function of a quantity."""
    if kappa_within(groups, column) < CONSTANT:
        return False
    numbers = numbers_of(key)
    if numbers is None:
        return True
    counts_runs = numbers[0] in (0, 1) and np.isin(np.diff(numbers), (0, 1)).all()
    return bool(counts_runs or kappa_of_neighbours(numbers, groups, column) <= MOSTLY)
