"""Split rows into training, development and test sets, in ways that tolerate rare classes."""

import warnings
from bisect import bisect_left
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, check_cv

from bnclass.arrays import Ints
from bnclass.errors import DataError

_Pair = tuple[Ints, Ints]  # The rows to fit on, and the rows to score.
_ORIGINS = ("data", "dev", "test")
_DEVELOPMENT_SHARE = 0.25  # The share of the non-test rows that a single split holds out.


@dataclass(frozen=True)
class Split:
    """The rows of each part of a comparison, by position.

    Positions count through the main table, then the `dev` table and then the `test` table, where
    those were given. Unlabelled rows are in no part, nor are the rows that would put a group on
    both sides of the test split.

    Attributes
    ----------
    development : numpy.ndarray
        The labelled rows on which the models are ranked, and the winner is fitted.
    test : numpy.ndarray
        The rows on which only the winner and the saved model are scored.
    folds : tuple of numpy.ndarray
        The held-out rows on which each fold is scored.
    training : tuple of numpy.ndarray
        The labelled rows on which each fold is fitted.
    """

    development: Ints
    test: Ints
    folds: tuple[Ints, ...]
    training: tuple[Ints, ...]


class _TooFew(Exception):
    """Some part of the split would be empty."""


@dataclass(frozen=True)
class Splitter:
    """Splits rows by `times` if there are any, and else stratified by class. Groups stay whole."""

    labels: Ints  # (row): -1 if unlabelled
    rng: np.random.Generator
    groups: Ints | None = None
    times: Ints | None = None  # (row): its rank in time
    cv: Any = None  # The user's own splitter, which then makes the folds.
    may_ungroup: bool = True  # Whether the user can do without the groups.

    def split(self, origin: np.ndarray, n_folds: int, test_size: float) -> Split:
        """Split the labelled rows. Those whose `origin` is "dev" or "test" are that part."""
        unused = deepcopy(self.rng)

        def fails(count: int) -> bool:
            try:
                replace(self, rng=deepcopy(unused))._split(origin, count, test_size)
            except _TooFew:
                return True
            return False

        try:
            return self._split(origin, n_folds, test_size)
        except _TooFew:
            most = bisect_left(range(1, min(n_folds, len(self.labels))), True, key=fails)
        keys = {"times": self.times, "groups": self.groups}
        unit = " or ".join(name for name, key in keys.items() if key is not None) or "rows"
        remedy = "bring more"
        if most:
            remedy += f", or ask for fewer folds: {most} would work"
        if self.groups is not None and self.may_ungroup:
            remedy += ", or ask for no groups with group=False (--no-groups)"
        problem = (
            f"there are too few labelled {unit} for a test part and {n_folds} development folds"
        )
        raise DataError(f"{problem}; {remedy}")

    def _split(self, origin: np.ndarray, n_folds: int, test_size: float) -> Split:
        given = {part: np.flatnonzero((origin == part) & (self.labels >= 0)) for part in _ORIGINS}
        if "test" in origin:
            test = given["test"]
            rest = self._apart_from(test, given["data"])
        else:
            rest, test = self._hold_out(given["data"], test_size)
        if not (len(rest) and len(test)):
            raise _TooFew
        if "dev" not in origin:
            pairs = self._folds(rest, n_folds) if self.cv is None else self._by_cv(rest)
        elif self.cv is None:
            dev = self._apart_from(test, given["dev"])
            pairs = [(self._apart_from(dev, rest), dev)]
            rest = np.union1d(rest, dev)
        else:
            raise DataError("give cv or dev, and not both")
        training, folds = zip(*pairs, strict=True)
        if not all(map(len, (*training, *folds))):
            raise _TooFew
        return Split(rest, test, folds, training)

    def _apart_from(self, held_out: Ints, rows: Ints) -> Ints:
        """Return the `rows` that share no group with a table that the user has held out.

        If most of them do, the user has chosen to split within the groups, and all are returned.
        """
        if self.groups is None:
            return rows
        apart = rows[~np.isin(self.groups[rows], self.groups[held_out])]
        return apart if len(apart) >= len(rows) / 2 else rows

    def _by_cv(self, rows: Ints) -> list[_Pair]:
        """Splits that are given in advance count the whole table's rows, so lose its test rows."""
        is_fixed = isinstance(self.cv, PredefinedSplit) or not hasattr(self.cv, "split")
        counted = np.arange(len(self.labels)) if is_fixed else rows
        if self.times is not None and not is_fixed:
            counted = counted[np.argsort(self.times[counted], kind="stable")]
        groups = None if self.groups is None else self.groups[counted]
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                pairs = check_cv(self.cv).split(counted[:, None], self.labels[counted], groups)
                parts = [[np.intersect1d(counted[x], rows) for x in pair] for pair in pairs]
        except (ValueError, TypeError, IndexError) as error:
            remedy = "; name a column with group=" if "'groups'" in str(error) else ""
            raise DataError(f"cv cannot split the development rows: {error}{remedy}") from None
        usable = [(training, fold) for training, fold in parts if len(training) and len(fold)]
        if not usable:
            raise DataError("cv gives no fold with both training and held-out rows")
        return usable

    def _shuffled_by_class(self, rows: Ints) -> Ints:
        """Sort the rows by class, shuffled within each, so that every k-th row is stratified."""
        rows = self.rng.permutation(rows)
        return rows[np.argsort(self.labels[rows], kind="stable")]

    def _hold_out(self, rows: Ints, share: float) -> _Pair:
        """Hold out about `share` of the rows."""
        if self.times is not None:
            return self._before(self._periods(rows, np.array([1 - share]))[0], rows)
        if self.groups is not None:
            held_out = self._held_out_groups(rows, share)
        else:
            order = self._shuffled_by_class(rows)
            chosen = np.diff(np.floor(np.arange(len(order) + 1) * share + 0.5)) > 0
            # A class with one row keeps it for learning.
            labels = self.labels[order]
            held_out = np.sort(order[chosen & (np.bincount(labels)[labels] > 1)])
        return np.setdiff1d(rows, held_out), held_out

    def _folds(self, rows: Ints, n_folds: int) -> list[_Pair]:
        if n_folds > len(rows):
            raise _TooFew
        if n_folds == 1:
            return [self._hold_out(rows, _DEVELOPMENT_SHARE)]
        if self.times is not None:
            periods = self._periods(rows, np.arange(1, n_folds + 1) / (n_folds + 1))
            return [self._before(period, rows) for period in periods]
        if self.groups is not None:
            folds = self._group_folds(rows, n_folds)
        else:
            order = self._shuffled_by_class(rows)
            folds = [np.sort(order[fold::n_folds]) for fold in range(n_folds)]
        return [(np.setdiff1d(rows, fold), fold) for fold in folds]

    def _before(self, period: Ints, rows: Ints) -> _Pair:
        """Pair a period with the earlier ones of `rows`.

        Of the groups that have rows in both, a random half lose their earlier rows and the others
        their later ones. The two sides so keep their proportion.
        """
        assert self.times is not None
        earlier = rows[self.times[rows] < self.times[period].min()]
        if self.groups is None:
            return earlier, period
        in_both = self.rng.permutation(np.intersect1d(self.groups[earlier], self.groups[period]))
        fitted, scored = np.array_split(in_both, 2)
        return (
            earlier[~np.isin(self.groups[earlier], scored)],
            period[~np.isin(self.groups[period], fitted)],
        )

    def _periods(self, rows: Ints, starts: np.ndarray) -> list[Ints]:
        """Return the rows of the periods that begin at the quantiles `starts` of time.

        Rows with equal times stay together.
        """
        assert self.times is not None
        moments, counts = np.unique(self.times[rows], return_counts=True)
        if len(moments) <= len(starts):
            raise _TooFew
        before = (np.cumsum(counts) - counts) / len(rows)  # (moment): the share of earlier rows
        firsts = [0]  # (period): its first moment
        for place, start in enumerate(starts):
            nearest = np.abs(before - start).argmin()
            firsts.append(int(np.clip(nearest, firsts[-1] + 1, len(moments) - len(starts) + place)))
        period = np.searchsorted(moments[firsts], self.times[rows], side="right") - 1
        return [rows[period == place] for place in range(1, len(firsts))]

    def _ordered_groups(self, rows: Ints) -> tuple[Ints, Ints]:
        """Sort the groups by their rarest class and their size, so that every k-th is stratified.

        Return each row's group as its place in that order, and each place's class.
        """
        assert self.groups is not None
        group_of_row = np.unique(self.groups[rows], return_inverse=True)[1]
        sizes = np.bincount(group_of_row)
        labels = self.labels[rows]
        rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))  # (class): its rank
        strata = np.full(len(sizes), len(rarity))
        np.minimum.at(strata, group_of_row, rarity[labels])
        order = np.lexsort((self.rng.random(len(sizes)), -sizes, strata))
        return np.argsort(order)[group_of_row], strata[order]

    def _held_out_groups(self, rows: Ints, share: float) -> Ints:
        places, strata = self._ordered_groups(rows)
        # A class with one group keeps it for learning, unless that goes for every group.
        eligible = np.flatnonzero(np.bincount(strata)[strata] > 1)
        if not len(eligible):
            eligible = np.arange(len(strata))
        count = int(np.clip(round(share * len(strata)), 1, len(eligible)))
        steps = (np.arange(count) + self.rng.random()) * len(eligible) / count
        return rows[np.isin(places, eligible[steps.astype(int)])]

    def _group_folds(self, rows: Ints, n_folds: int) -> list[Ints]:
        """Deal the groups out in rounds, in which each fold gets one."""
        places, strata = self._ordered_groups(rows)
        n_rounds = -(-len(strata) // n_folds)
        rounds = np.tile(np.arange(n_folds), (n_rounds, 1))  # (round, turn)
        fold_of_row = self.rng.permuted(rounds, axis=1).ravel()[places]
        return [rows[fold_of_row == fold] for fold in range(n_folds)]
