"""What `show` and `draw` are given, in one form: a network, a fit, a classifier or its draws."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from bnclass import classifiers, learning
from bnclass.arrays import Floats
from bnclass.errors import BnclassError
from bnclass.network import Network


@dataclass(frozen=True)
class Subject:
    network: Network  # Of several, the weightiest.
    row_counts: Mapping[str, Floats] = field(default_factory=dict)  # As in `FittedModel`.
    classifier: Any = None
    draws: Any = None
    level: float = 0.9  # Of the intervals from the draws.

    @classmethod
    def of(cls, thing: Any, function: str, level: float = 0.9) -> Self:
        if isinstance(thing, Network):
            return cls(thing)
        if isinstance(thing, learning.Fit):
            return cls(thing.network, thing._row_counts)
        draws = thing if isinstance(thing, classifiers.Draws) else None
        classifier = thing if draws is None else draws.estimator
        if not isinstance(classifier, classifiers.NetworkClassifier):
            problem = f"{function} takes a network or a fitted network classifier"
            remedy = "read_network and load open files"
            raise BnclassError(f"{problem}; got {type(classifier).__name__} ({remedy})")
        model = classifier._predictor().model
        network = model.networks[int(np.argmax(model.weights))]
        return cls(network, model.row_counts or _counted_rows(model), classifier, draws, level)

    @property
    def is_ensemble(self) -> bool:
        return self.classifier is not None and self.classifier._model.n_members > 1

    @property
    def which_network(self) -> str:
        model, count = self.classifier._model, len(self.classifier.networks_)
        which = f"the weightiest of its {count} networks" if count > 1 else "its one network"
        pooled = ", which it pools with Gaussian mixtures or trees" * (model.n_members > count)
        return which + pooled


def _counted_rows(model: Any) -> dict[str, Floats]:
    """An older file, or a model from `partial_fit`, has the counts only in its statistics."""
    if model.n_members > 1 or model.statistics is None:
        return {}
    network, (stored,) = model.networks[0], model.statistics.by_network
    return {
        name: np.asarray(network[name].distribution.n_rows(statistics))
        for name, statistics in stored.items()
        if not network[name].prior_weight
        and statistics.shape[:-1] == network.table_shape(name)[:-1]
    }
