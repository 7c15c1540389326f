"""The rows that AutoBayes's members are trained on, and those on which the pool judges them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, Floats, Ints
from bnclass.autobayes.feature_basis import state_shares
from bnclass.distributions.categorical import cross_counts
from bnclass.features.evidence import EncodedRows
from bnclass.inference.solver import Solver
from bnclass.learning.model_selection import N_FOLDS, deal_cases, shuffled_within_classes
from bnclass.model.scorers.forest import Forest
from bnclass.model.scorers.recoding import UNCHANGED, Recoding, to_bins_of
from bnclass.network.network import Network, target_of
from bnclass.network.node import Node
from bnclass.schema.bins.discretisation import net_gain

_BLANKED_SHARE = 0.3  # Of the held-out cells.
_MIN_HOLDOUT_ROWS = 12
_MAX_HELD_OUT = 20_000  # In a fold. More rows would not change a few exponents.
_MAX_POSTERIORS = 1_000_000  # Held-out rows times classes, to bound memory.
_MIN_FOLD = 1000  # Rows that a fold keeps when it is thinned,
_MIN_MINORITY = 300  # and those of them outside the commonest class.
_ROWS_FOR_ALL_FOLDS = 32_000  # What the costly members may be trained on, over all their folds.
_RANKING_BINS = 8

Report = Callable[[float], None]  # Takes the share of a group's training that is done.


@dataclass(frozen=True)
class Group:
    """Members that share an exponent, and their log scores on the rows held out from them."""

    answers: Floats  # (way, held-out row, class)
    networks: Sequence[Network] = ()
    mixture: Network | None = None
    forest: Forest | None = None


Job = Callable[[Report, np.random.Generator], Group | None]  # Trains one group.


@dataclass(frozen=True)
class Folds:
    """The labelled rows, and the member that each is held out from."""

    nodes: Network  # What the rows are encoded for.
    rows: EncodedRows  # By class, and otherwise shuffled.
    labels: Ints  # (row)
    cases: Ints  # (row), as `deal_cases` numbers them
    member: Ints  # (row): -1 if no member is kept from it
    n_members: int
    n_scored: int  # The first so many folds are scored. Costly groups have no other members.
    log_prior: Floats  # (class)
    held_out: Ints  # The positions of the rows that the pool is fitted to.
    # Those rows without their class: as they are, and with blanks that are the same for all groups.
    ways: tuple[EncodedRows, ...]
    # By feature with a monotonic constraint: 1 if the class's second state rises with it, or -1.
    signs: Mapping[str, int] = field(default_factory=dict)

    @property
    def n_classes(self) -> int:
        return len(self.log_prior)

    @property
    def class_node(self) -> Node:
        """The class, with the prior as its table."""
        return self.nodes[target_of(self.nodes)].replace(table=np.exp(self.log_prior))

    def in_bins_of(self, nodes: Network) -> "Folds":
        """Return the same rows in coarser bins."""
        recode = to_bins_of([nodes], self.nodes)
        ways = tuple(map(recode, self.ways))
        return replace(self, nodes=nodes, rows=recode(self.rows), ways=ways)

    def select_features(self, names: Sequence[str], rows: Flags, count: int) -> list[str]:
        """Return the `count` features that tell most about the class, in their given order.

        They are judged on a member's own `rows`. On all rows, noise would pass for signal.
        """
        if len(names) <= count:
            return list(names)
        labels = self.labels[rows]
        weights = self.rows.weights[rows]

        def gain(name: str) -> float:
            codes = self.rows.codes[name][rows].astype(np.intp)
            size = len(self.nodes.states(name))
            if self.nodes[name].cuts is not None:
                codes = np.where(codes < 0, codes, codes * _RANKING_BINS // size)
            shape = (max(size, _RANKING_BINS), self.n_classes)
            return float(net_gain(cross_counts([codes, labels], shape, weights)))

        chosen = set(sorted(names, key=gain, reverse=True)[:count])
        return [name for name in names if name in chosen]

    def answered_by(self, members: Sequence[Callable[[EncodedRows], Floats]]) -> Floats:
        """Return log scores (way, held-out row, class), from the members that did not see them."""
        answers = np.zeros((len(self.ways), len(self.held_out), self.n_classes))
        for fold, member in enumerate(members):
            unseen = self.member[self.held_out] == fold
            if unseen.any():
                answers[:, unseen] = [member(way.take(unseen)) for way in self.ways]
        return answers

    def cross_fitted(
        self,
        fit: Callable[[Flags], Network],
        solver: Callable[[Network], Solver],
        report: Report,
        recoding: Recoding = UNCHANGED,
    ) -> tuple[Floats, Network]:
        """Return the held-out answers of a `fit` to each fold, and one more fit to all rows."""

        def answer(member: Solver, rows: EncodedRows) -> Floats:
            return member.log_joint(recoding(rows), (target_of(self.nodes),))

        members = []
        for fold in range(self.n_scored):
            members.append(partial(answer, solver(fit(self.member != fold))))
            report((fold + 1) / (self.n_scored + 1))
        return self.answered_by(members), fit(self.labels >= 0)


def make_folds(
    nodes: Network, rows: EncodedRows, rng: np.random.Generator, cases: Ints | None = None
) -> Folds:
    """Given `cases` decide alone which rows are held out. The rows' index then has their places."""
    target = target_of(nodes)
    are_given = cases is not None
    if cases is None:
        rows, cases = deal_cases(nodes, rows, rng)
    else:
        order = shuffled_within_classes(rows.codes[target], rng)
        rows = replace(rows.take(order), index=pd.Index(order))
        cases = cases[order]
    labels = rows.codes[target].astype(np.intp)
    log_prior = np.log(state_shares(rows, target, len(nodes.states(target))))
    member, n_members, n_scored = _thinned_folds(cases, labels)
    max_held_out = min(N_FOLDS * _MAX_HELD_OUT, _MAX_POSTERIORS // len(log_prior))
    scored = np.flatnonzero((member >= 0) & (member < n_scored))
    scored = (
        scored[np.argsort(cases[scored], kind="stable")] if are_given else rng.permutation(scored)
    )
    held_out = scored[:max_held_out]
    features = {name: codes for name, codes in rows.codes.items() if name != target}
    plain = EncodedRows(rows.n_rows, features, rows.values).take(held_out)
    is_shown = rng.random((len(features), len(held_out)), np.float32) >= _BLANKED_SHARE
    ways = (plain, plain.masked(list(features), is_shown))
    return Folds(nodes, rows, labels, cases, member, n_members, n_scored, log_prior, held_out, ways)


def _thinned_folds(cases: Ints, labels: Ints) -> tuple[Ints, int, int]:
    """Return `member`, `n_members` and `n_scored`. A large table holds out a smaller share."""
    n_rows = len(labels)
    if n_rows < _MIN_HOLDOUT_ROWS:
        return np.full(n_rows, -1), 1, 1
    # Only every `step`th case of a fold is held out, as far as enough remain.
    minority = max(n_rows - int(np.bincount(labels).max()), 1) / N_FOLDS
    wanted = max(2, n_rows // (N_FOLDS * _MAX_HELD_OUT))
    step = max(1, min(wanted, n_rows // (N_FOLDS * _MIN_FOLD), int(minority / _MIN_MINORITY)))
    member = np.where(cases // N_FOLDS % step == 0, cases % N_FOLDS, -1)
    # As many folds are scored as are cheap, or as a rare class needs.
    n_scored = max(_ROWS_FOR_ALL_FOLDS // n_rows, math.ceil(_MIN_MINORITY * step / minority))
    return member, N_FOLDS, min(n_scored, N_FOLDS)
