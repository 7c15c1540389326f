"""What linear classifiers share: the bias as a constant feature, and one block for each class."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_X_y
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bnclass.arrays import Floats, Ints
from bnclass.errors import BnclassError, DataError


def with_bias(X: Any) -> sparse.csr_array:
    """Return X as the CSR matrix that the kernels take, with a last feature that is always 1."""
    rows = sparse.hstack([sparse.csr_array(X), np.ones((X.shape[0], 1))], format="csr", dtype=float)
    rows.indices, rows.indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    return rows


def block_features(X: Any, labels: Any, n_classes: int) -> Any:
    """f(x, y): x in block y of `n_classes` blocks, and zeros in the others.

    One weight vector then scores every class, as w . f(x, y). `X` is one row or many, dense or
    sparse, and `labels` is a position among the classes for each row, or one for all.
    """
    single = not sparse.issparse(X) and np.ndim(X) == 1
    rows = sparse.csr_array(check_array(np.atleast_2d(X) if single else X, accept_sparse="csr"))
    blocks = np.broadcast_to(labels, rows.shape[0])
    if blocks.dtype.kind not in "iu" or blocks.min() < 0 or blocks.max() >= n_classes:
        raise DataError(f"expected labels as whole numbers from 0 to {n_classes - 1}")
    offsets = np.repeat(blocks.astype(np.int64), np.diff(rows.indptr)) * rows.shape[1]
    shape = (rows.shape[0], n_classes * rows.shape[1])
    result = sparse.csr_array((rows.data, rows.indices + offsets, rows.indptr), shape)
    return result if sparse.issparse(X) else result.toarray()[0 if single else slice(None)]


def is_separable(X: Any, y: Any) -> bool:
    """Whether some linear classifier with a bias makes no mistake, by a linear program."""
    X, y = check_X_y(X, y, accept_sparse="csr", dtype=float)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        return True
    # Neither shift nor scale changes the answer, but the solver's tolerances are absolute.
    rows = with_bias(X if sparse.issparse(X) else X - X.mean(axis=0))
    largest = abs(rows).max(axis=0).toarray().ravel()
    rows = rows @ sparse.diags_array(1 / np.where(largest > 0, largest, 1))
    n = len(classes)
    right = block_features(rows, labels, n)
    wrong = (block_features(rows, (labels + k) % n, n) for k in range(1, n))
    margins = sparse.vstack([right - each for each in wrong])
    n_margins, n_weights = margins.shape
    result = linprog(np.zeros(n_weights), -margins, -np.ones(n_margins), bounds=(None, None))
    if result.status not in (0, 2):  # Solved, or shown to be infeasible.
        raise BnclassError(f"the linear program gave no answer: {result.message}")
    return bool(result.status == 0)


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """A linear classifier. `coef_` has the axes (class, feature), with one row for two classes."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _training_rows(self, X: Any, y: Any) -> tuple[sparse.csr_array, Ints]:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise DataError("expected at least 2 classes, but y has only 1 class")
        return with_bias(X), labels.astype(np.int64)

    def _set_weights(self, weights: Floats) -> None:
        self.coef_, self.intercept_ = weights[:, :-1], weights[:, -1]

    def decision_function(self, X: Any) -> Floats:
        """w . x: for each row if there are two classes, and otherwise (row, class)."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=float, reset=False)
        scores = X @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.coef_) == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        best = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[best]
