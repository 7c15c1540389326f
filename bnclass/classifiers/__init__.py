"""scikit-learn classifiers that are networks, and the file that they are saved in."""

from bnclass.classifiers.base import NetworkClassifier
from bnclass.classifiers.catalogue import BY_COMMAND_NAME
from bnclass.classifiers.declared import BayesNetClassifier
from bnclass.classifiers.model_file import load, save
from bnclass.classifiers.naive_bayes import NaiveBayes

__all__ = [
    "BY_COMMAND_NAME",
    "BayesNetClassifier",
    "NaiveBayes",
    "NetworkClassifier",
    "load",
    "save",
]
