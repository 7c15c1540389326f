"""The classifiers by name."""

from bnclass.classifiers.autobayes import AutoBayes
from bnclass.classifiers.estimators import (
    AODE,
    KDB,
    TAN,
    BayesNetClassifier,
    LatentNaiveBayes,
    LearnedNetwork,
    NaiveBayes,
    NetworkClassifier,
)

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
BY_CLASS_NAME: dict[str, type[NetworkClassifier]] = {
    each.__name__: each for each in BY_COMMAND_NAME.values()
} | {"BayesNetClassifier": BayesNetClassifier}
