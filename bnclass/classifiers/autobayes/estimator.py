"""The default classifier, which needs no tuning."""

from dataclasses import dataclass

import numpy as np

from bnclass.classifiers.autobayes.ensemble import fit_ensemble
from bnclass.classifiers.estimators import NetworkClassifier, TrainingTable
from bnclass.classifiers.model import FittedModel
from bnclass.learning import FitOptions


@dataclass(repr=False, eq=False, kw_only=True)
class AutoBayes(NetworkClassifier):
    """A calibrated pool of networks with hidden subclasses, fitted to predict despite gaps.

    Each of `networks_` sums gaps out exactly, and `weights_` are their shares in the pool.
    """

    def _learn(self, table: TrainingTable, options: FitOptions) -> FittedModel:
        networks, pooling = fit_ensemble(table.schema, options)
        shares = np.mean(pooling.exponents, axis=0) + 1e-9
        weights = tuple((shares / shares.sum()).tolist())
        return FittedModel(tuple(networks), weights, table.classes, table.columns, pooling=pooling)
