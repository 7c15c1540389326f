"""Naive Bayes: the class is the only parent of every feature."""

from bnclass.classifiers.base import NetworkClassifier


class NaiveBayes(NetworkClassifier):
    """Naive Bayes over every column of X. Numeric columns get supervised bins.

    The options are those of `fit_network`. EM runs only if some labels are missing.
    """

    def __init__(
        self,
        *,
        smoothing: float = 1.0,
        max_iter: int = 200,
        tol: float = 1e-6,
        n_jobs: int | None = 1,
        strict: bool = False,
    ) -> None:
        self.smoothing = smoothing
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.strict = strict
