"""The scikit-learn estimators, which fit a `FittedModel` and wrap it."""

from bnclass.classifiers.estimators.base import NetworkClassifier
from bnclass.classifiers.estimators.declared import BayesNetClassifier, with_class
from bnclass.classifiers.estimators.documentation import documented
from bnclass.classifiers.estimators.family import (
    AODE,
    KDB,
    TAN,
    LatentNaiveBayes,
    LearnedNetwork,
    NaiveBayes,
)
from bnclass.classifiers.estimators.structured import StructuredClassifier
from bnclass.classifiers.estimators.training_table import TrainingTable
