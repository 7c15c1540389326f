"""The classifiers by name."""

from bnclass.classifiers.base import NetworkClassifier
from bnclass.classifiers.declared import BayesNetClassifier
from bnclass.classifiers.naive_bayes import NaiveBayes

BY_COMMAND_NAME: dict[str, type[NetworkClassifier]] = {"naive-bayes": NaiveBayes}

# Model files store these names, so a class that is renamed must keep its old one here.
BY_CLASS_NAME: dict[str, type[NetworkClassifier]] = {
    each.__name__: each for each in BY_COMMAND_NAME.values()
} | {"BayesNetClassifier": BayesNetClassifier}
