"""The classifiers that networks are compared with.

The functions return pipelines that take a raw DataFrame. `Perceptron` and `LogisticUnit` take
numbers; `prepared` puts the same preparation before them, or before any other estimator.
"""

from bnclass.baselines.lags import WithLags
from bnclass.baselines.linear import block_features, is_separable
from bnclass.baselines.logistic_unit import LogisticUnit
from bnclass.baselines.perceptron import Perceptron
from bnclass.baselines.preparation import prepared
from bnclass.baselines.standard import (
    decision_tree,
    gradient_boosting,
    knn,
    linear_svm,
    logistic_regression,
    majority_class,
    random_forest,
)

__all__ = [
    "LogisticUnit",
    "Perceptron",
    "WithLags",
    "block_features",
    "decision_tree",
    "gradient_boosting",
    "is_separable",
    "knn",
    "linear_svm",
    "logistic_regression",
    "majority_class",
    "prepared",
    "random_forest",
]
