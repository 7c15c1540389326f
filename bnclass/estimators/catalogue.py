"""The classifiers by name."""

from bnclass.estimators.auto import AutoBayes
from bnclass.estimators.base import NetworkClassifier
from bnclass.estimators.declared import BayesNetClassifier
from bnclass.estimators.family import AODE, KDB, TAN, LatentNaiveBayes, LearnedNetwork, NaiveBayes
from bnclass.estimators.sequences.classifier import SequenceClassifier

BY_COMMAND_NAME: dict[str, type[NetworkClassifier]] = {
    "auto": AutoBayes,
    "naive-bayes": NaiveBayes,
    "tan": TAN,
    "kdb": KDB,
    "aode": AODE,
    "latent-naive-bayes": LatentNaiveBayes,
    "learned": LearnedNetwork,
}

# Model files store these names, so a class that is renamed must keep its old one here.
BY_CLASS_NAME: dict[str, type[NetworkClassifier | SequenceClassifier]] = {
    each.__name__: each for each in BY_COMMAND_NAME.values()
} | {"BayesNetClassifier": BayesNetClassifier, "SequenceClassifier": SequenceClassifier}
