"""Baseline classifiers from scikit-learn, with the preprocessing that a raw table needs."""

from collections.abc import Sequence

from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from bnclass.baselines.preparation import prepared


def majority_class() -> DummyClassifier:
    """Always the commonest class. Its accuracy is what chance achieves."""
    return DummyClassifier(strategy="prior")


def logistic_regression(C: float = 1.0, text: Sequence[str] = ()) -> Pipeline:
    """A linear, maximum-entropy classifier. A smaller `C` regularises more."""
    return prepared(LogisticRegression(C=C, max_iter=1000), text)


def linear_svm(C: float = 1.0, text: Sequence[str] = ()) -> Pipeline:
    """The linear classifier of widest margin. It gives no probabilities."""
    return prepared(LinearSVC(C=C, max_iter=5000), text)


def knn(k: int = 5, text: Sequence[str] = ()) -> Pipeline:
    """A vote among the `k` nearest training rows."""
    return prepared(KNeighborsClassifier(k, algorithm="brute"), text)


def decision_tree(leaf: int = 1, text: Sequence[str] = ()) -> Pipeline:
    """`leaf` is the fewest rows that a leaf may have."""
    return prepared(DecisionTreeClassifier(min_samples_leaf=leaf), text)


def random_forest(text: Sequence[str] = ()) -> Pipeline:
    return prepared(RandomForestClassifier(200), text)


def gradient_boosting(text: Sequence[str] = ()) -> Pipeline:
    boosting = HistGradientBoostingClassifier(l2_regularization=1, early_stopping=False)
    return prepared(boosting, text)
