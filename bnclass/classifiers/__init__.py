"""scikit-learn classifiers that are networks, and the file that they are saved in."""

from bnclass.classifiers.auto import AutoBayes
from bnclass.classifiers.base import NetworkClassifier
from bnclass.classifiers.catalogue import BY_COMMAND_NAME
from bnclass.classifiers.declared import BayesNetClassifier
from bnclass.classifiers.family import AODE, KDB, TAN, LatentNaiveBayes, LearnedNetwork, NaiveBayes
from bnclass.classifiers.model_file import load, save

__all__ = [
    "AODE",
    "BY_COMMAND_NAME",
    "KDB",
    "TAN",
    "AutoBayes",
    "BayesNetClassifier",
    "LatentNaiveBayes",
    "LearnedNetwork",
    "NaiveBayes",
    "NetworkClassifier",
    "load",
    "save",
]
