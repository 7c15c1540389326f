"""The classifiers that networks are compared with. Each takes a raw DataFrame."""

from bnclass.baselines.standard import knn, logistic_regression, majority_class

__all__ = ["knn", "logistic_regression", "majority_class"]
