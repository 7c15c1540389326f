"""One smooth neuron, trained by gradient descent on squared error."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from bnclass.arrays import Floats, Ints
from bnclass.baselines.linear import LinearClassifier
from bnclass.baselines.perceptron import SparseRows
from bnclass.errors import DataError
from bnclass.inference import kernel
from bnclass.options import non_negative, one_of, whole_number


@dataclass(repr=False, eq=False, kw_only=True)
class LogisticUnit(LinearClassifier):
    """y* = tanh(w . x) for y = -1 or +1, with the loss sum((y - y*)^2) / 4. Two classes only.

    The "0/1" activation is the same unit unsigned: with sigma(b) = 1/2 + tanh(b/2) / 2, its output
    is P(y = 1) = sigma(2 w . x), and the same loss reads sum((t - P)^2) for t = 0 or 1.
    `eta` is the step size. Without one, the step grows while the loss falls, and otherwise halves.
    `losses_` has the loss after each step.
    """

    eta: float | None = None
    activation: str = "signed"
    max_iter: int = 500
    tol: float = 1e-7

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        signed = one_of("activation", self.activation, ("signed", "0/1")) == "signed"
        rows, labels = self._training_rows(X, y)
        if (n_classes := len(self.classes_)) > 2:
            raise DataError(f"Only binary classification is supported. y has {n_classes} classes")
        eta = 1 / np.square(rows.data).sum() if self.eta is None else non_negative("eta", self.eta)
        weights = np.zeros(rows.shape[1])
        loss, gradient = loss_and_gradient(rows, labels, weights, signed=signed)
        self.losses_ = [loss]
        for _ in range(whole_number("max_iter", self.max_iter, 1)):
            moved = weights - eta * gradient
            new_loss, new_gradient = loss_and_gradient(rows, labels, moved, signed=signed)
            if self.eta is None:
                eta *= 1.3 if new_loss <= loss else 0.5
            if self.eta is not None or new_loss <= loss:
                weights, loss, gradient = moved, new_loss, new_gradient
            self.losses_.append(loss)
            if len(self.losses_) > 10 and 0 <= self.losses_[-11] - loss <= self.tol * len(labels):
                break
        self.n_iter_ = len(self.losses_) - 1
        self._set_weights(weights[np.newaxis])
        return self

    def activate(self, X: Any) -> Floats:
        """The unit's own output: from -1 to 1 if signed, and otherwise from 0 to 1."""
        scores = self.decision_function(X)
        return np.tanh(scores) if self.activation == "signed" else expit(2 * scores)

    def predict_proba(self, X: Any) -> Floats:
        return expit(np.multiply.outer(self.decision_function(X), [-2, 2]))


def loss_and_gradient(
    rows: sparse.csr_array, labels: Ints, weights: Floats, *, signed: bool
) -> tuple[float, Floats]:
    """Return the squared-error loss and its gradient in the weights. `labels` are 0 or 1."""
    gradient, csr = np.zeros(len(weights)), (rows.indptr, rows.indices, rows.data)
    return _accumulate_gradient(csr, labels, weights, gradient, signed), gradient


@kernel
def _accumulate_gradient(
    rows: SparseRows, labels: Ints, weights: Floats, gradient: Floats, signed: bool
) -> float:
    """Add each row's gradient to `gradient`, and return the loss."""
    (starts, columns, values), loss = rows, 0.0
    for row in range(len(labels)):
        score = 0.0
        for place in range(starts[row], starts[row + 1]):
            score += weights[columns[place]] * values[place]
        if signed:
            output = math.tanh(score)
            error = 2 * labels[row] - 1 - output
            loss, slope = loss + error**2 / 4, -error * (1 - output**2) / 2
        else:
            output = 1 / (1 + math.exp(-2 * score))
            error = labels[row] - output
            loss, slope = loss + error**2, -4 * error * output * (1 - output)
        for place in range(starts[row], starts[row + 1]):
            gradient[columns[place]] += slope * values[place]
    return loss
