"""The default classifier, which needs no tuning."""

from dataclasses import dataclass

import numpy as np

from bnclass.classifiers.autobayes.ensemble import fit_ensemble
from bnclass.classifiers.estimators import NetworkClassifier, TrainingTable, documented
from bnclass.classifiers.model import FittedModel
from bnclass.learning import FitOptions


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class AutoBayes(NetworkClassifier):
    """The default classifier, which needs no tuning: a calibrated pool of latent class models.

    Its networks are trained to predict the class even when values are missing, and each sums
    those out exactly. It needs all rows in memory, and passes over those that have no label.

    Examples
    --------
    >>> import bnclass, pandas as pd
    >>> X = pd.DataFrame({"a": ["n", "n", "y", "y"] * 10, "b": ["n", "y"] * 20})
    >>> y = X.a == X.b  # Neither feature says anything by itself.
    >>> bnclass.AutoBayes().fit(X, y).score(X, y)
    1.0
    """

    def _learn(self, table: TrainingTable, options: FitOptions) -> FittedModel:
        networks, pooling = fit_ensemble(table.schema, options)
        shares = np.mean(pooling.exponents, axis=0) + 1e-9
        weights = tuple((shares / shares.sum()).tolist())
        return FittedModel(tuple(networks), weights, table.classes, table.columns, pooling=pooling)
