"""Baselines from scikit-learn."""

from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline

from bnclass.baselines.preparation import as_numbers


def majority_class() -> DummyClassifier:
    """Always the commonest class. Its accuracy is what chance achieves."""
    return DummyClassifier(strategy="prior")


def logistic_regression(C: float = 1.0) -> Pipeline:
    """A linear, maximum-entropy classifier. A smaller `C` regularises more."""
    return make_pipeline(as_numbers(), LogisticRegression(C=C, max_iter=1000))


def knn(k: int = 5) -> Pipeline:
    """A vote among the `k` nearest training rows."""
    return make_pipeline(as_numbers(), KNeighborsClassifier(k))
