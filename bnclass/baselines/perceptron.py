"""Rosenblatt's perceptron, for two classes or, through block features, for many."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.baselines.linear import LinearClassifier
from bnclass.errors import BnclassError
from bnclass.inference import inlined, kernel
from bnclass.options import Seed, generator, non_negative, one_of, whole_number

SparseRows = tuple[Ints, Ints, Floats]  # A CSR matrix's indptr, indices and data.


@dataclass(repr=False, eq=False, kw_only=True)
class Perceptron(LinearClassifier):
    """On a mistake, w += eta * y * x, with y = -1 or +1 and the bias as a constant feature.

    `eta` is a number, or "1/n" for the n-th example seen. With the "signed" activation a score
    of 0 is always a mistake; with "0/1" it stands for the first class. With more classes the
    highest block wins, and a mistake adds x to the true block and takes it from the best other.
    `average` predicts with the mean of the weights after each example. It stops after a pass
    without mistakes; `mistakes_` has each pass's count.
    """

    eta: float | str = 1.0
    activation: str = "signed"
    average: bool = False
    max_iter: int = 100
    shuffle: bool = True
    random_state: Seed = 0

    def fit(self, X: Any, y: Any) -> Self:
        if self.eta != "1/n" and (isinstance(self.eta, str) or not non_negative("eta", self.eta)):
            raise BnclassError(f"eta must be a number above 0, or '1/n'; got {self.eta!r}")
        eta = math.nan if self.eta == "1/n" else float(self.eta)
        signed = one_of("activation", self.activation, ("signed", "0/1")) == "signed"
        rows, labels = self._training_rows(X, y)
        n_blocks = 1 if len(self.classes_) == 2 else len(self.classes_)
        weights, lag = np.zeros((2, n_blocks, rows.shape[1]))
        rng, n_seen = generator(self.random_state), 0
        self.mistakes_: list[int] = []
        for _ in range(whole_number("max_iter", self.max_iter, 1)):
            order = rng.permutation(len(labels)) if self.shuffle else np.arange(len(labels))
            parts = (rows.indptr, rows.indices, rows.data)
            self.mistakes_.append(_epoch(parts, labels, order, weights, lag, n_seen, eta, signed))
            n_seen += len(labels)
            if not self.mistakes_[-1]:
                break
        self.n_iter_ = len(self.mistakes_)
        self._set_weights(weights - lag / n_seen if self.average else weights)
        return self

    def activate(self, X: Any) -> Ints:
        """The unit's own output for two classes: -1 or +1 if signed, and otherwise 0 or 1."""
        scores = self.decision_function(X)
        if scores.ndim > 1:
            raise BnclassError("activate needs two classes; use predict")
        return np.where(scores > 0, 1, -1 if self.activation == "signed" else 0)


@inlined
def _score(rows: SparseRows, row: int, block: Floats) -> float:
    total = 0.0
    for place in range(rows[0][row], rows[0][row + 1]):
        total += block[rows[1][place]] * rows[2][place]
    return total


@inlined
def _update(
    rows: SparseRows, row: int, block: Floats, lag: Floats, step: float, n_seen: int
) -> None:
    """Add `step` times a row to a block of weights.

    `lag` sums each update times the number of examples before it, so that the averaged weights
    are `weights - lag / n_seen` at the end.
    """
    for place in range(rows[0][row], rows[0][row + 1]):
        block[rows[1][place]] += step * rows[2][place]
        lag[rows[1][place]] += n_seen * step * rows[2][place]


@kernel
def _epoch(
    rows: SparseRows,
    labels: Ints,
    order: Ints,
    weights: Floats,
    lag: Floats,
    n_seen: int,
    eta: float,
    signed: bool,
) -> int:
    """Update the weights in one pass over the rows, and return the number of mistakes.

    `weights` and `lag` have the axes (block, feature). An `eta` of NaN stands for 1/n.
    """
    mistakes = 0
    for row in order:
        label, step = labels[row], 1 / (n_seen + 1) if math.isnan(eta) else eta
        if len(weights) == 1:
            score, sign = _score(rows, row, weights[0]), 2 * label - 1
            if (sign * score <= 0) if signed else ((score > 0) != (label == 1)):
                _update(rows, row, weights[0], lag[0], sign * step, n_seen)
                mistakes += 1
        else:
            rival, best = 0, -math.inf
            for block in range(len(weights)):
                score = _score(rows, row, weights[block])
                if block != label and score > best:
                    rival, best = block, score
            if best >= _score(rows, row, weights[label]):
                _update(rows, row, weights[label], lag[label], step, n_seen)
                _update(rows, row, weights[rival], lag[rival], -step, n_seen)
                mistakes += 1
        n_seen += 1
    return mistakes
