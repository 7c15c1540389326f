"""Boosted trees as one member of a pool: the product of its trees' evidence."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.classifiers.model.tree_kernel import NO_CODE
from bnclass.classifiers.model.trees import TreeRows, Trees
from bnclass.data import EncodedRows
from bnclass.network import Network

_CELLS_AT_ONCE = 2**20


def tree_codes(lookups: Mapping[str, Ints], rows: EncodedRows) -> np.ndarray:
    """Return bytes with the axes (row, feature). `lookups` has each state's code, by feature."""
    codes = np.full((len(lookups), rows.n_rows), NO_CODE, np.uint8)
    for column, (name, lookup) in zip(codes, lookups.items(), strict=True):
        if name in rows.codes:
            np.append(lookup, NO_CODE).astype(np.uint8).take(rows.codes[name], out=column)
    return np.ascontiguousarray(codes.T)


@dataclass(frozen=True, eq=False)
class Forest:
    """The trees of `n_folds` runs of boosting, whose evidence is averaged.

    Boosted trees do not give the prior when nothing is observed. What they give then is divided
    out, in the degree to which a row lacks the features that the trees rely on.
    """

    lookups: Mapping[str, Ints]  # By feature, (state): its code in the trees.
    trees: Trees
    n_folds: int
    importance: Floats  # (feature): its share in the gain of all the splits

    def check(self, nodes: Network, n_classes: int) -> None:
        self.trees.check(len(self.lookups), n_classes)
        for name, lookup in self.lookups.items():
            if (
                lookup.shape != (len(nodes.states(name)),)
                or not 0 <= lookup.min() <= lookup.max() < NO_CODE
            ):
                raise ValueError(f"the trees have wrong codes for {name!r}")
        if self.n_folds < 1 or self.importance.shape != (len(self.lookups),):
            raise ValueError("the trees are malformed")

    @property
    def n_parameters(self) -> int:
        n_leaves, n_classes = self.trees.leaves.shape
        return n_leaves * (n_classes - 1) + len(self.trees.splits) - n_leaves


class ForestSolver:
    """Answers with a forest, for parts of the rows in turn or in threads."""

    def __init__(self, forest: Forest, log_prior: Floats, n_threads: int = 1) -> None:
        self._forest, self._log_prior, self._n_threads = forest, log_prior, n_threads
        self._ratios = forest.trees.ratios(log_prior)
        self._step = max(_CELLS_AT_ONCE // max(len(forest.lookups), len(log_prior), 64), 1)
        self._of_nothing: Floats | None = None

    def log_scores(self, rows: EncodedRows) -> Floats:
        """Return log P(class | row), up to a constant for each row, with the axes (row, class)."""
        codes = tree_codes(self._forest.lookups, rows)
        parts = np.split(codes, range(self._step, len(codes), self._step))
        if len(parts) == 1:
            return self._of_codes(codes)
        with ThreadPoolExecutor(self._n_threads) as threads:
            return np.concatenate(list(threads.map(self._of_codes, parts)))

    def _of_codes(self, codes: np.ndarray) -> Floats:
        forest, rows = self._forest, TreeRows.of(codes)
        logs = forest.trees.log_ratios(rows, self._ratios)
        if len(rows.incomplete):
            if self._of_nothing is None:
                nothing = TreeRows.of(np.full((1, codes.shape[1]), NO_CODE, np.uint8))
                self._of_nothing = forest.trees.log_ratios(nothing, self._ratios)
            lacking = np.where(codes == NO_CODE, forest.importance, 0).sum(axis=1, keepdims=True)
            logs -= lacking * self._of_nothing
        return logs / forest.n_folds + self._log_prior
