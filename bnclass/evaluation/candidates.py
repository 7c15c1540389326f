"""The models that enter a comparison."""

import os
from collections.abc import Mapping
from typing import Any

from bnclass import baselines
from bnclass.classifiers import BayesNetClassifier, NaiveBayes
from bnclass.classifiers.declared import with_class
from bnclass.errors import BnclassError
from bnclass.network import Network

# A model's settings, by label. The development folds choose among them; a tie goes to the first.
Settings = dict[str, Any]


def candidates(
    models: Mapping[str, Any] | None, target: str, n_training_rows: int
) -> dict[str, Settings]:
    """The user's models, then the baselines. A model of the user's replaces its namesake."""
    if models is not None and not isinstance(models, Mapping):
        raise BnclassError("expected models as {name: classifier, network or file}")
    own = {str(name): {"": _estimator(name, each, target)} for name, each in (models or {}).items()}
    standard = {
        "naive-bayes": {"": NaiveBayes()},
        "logistic": {f"C={C:g}": baselines.logistic_regression(C) for C in (0.1, 1, 10, 100)},
        "knn": {f"k={k}": baselines.knn(k) for k in (15, 7, 3, 1) if k <= n_training_rows},
        "majority": {"": baselines.majority_class()},
    }
    return own | {name: settings for name, settings in standard.items() if name not in own}


def _estimator(name: str, model: Any, target: str) -> Any:
    if isinstance(model, Network | str | os.PathLike):
        return BayesNetClassifier(with_class(model, target))
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise BnclassError(f"model {name!r}: expected a classifier or a network, got {model!r}")
    return model
