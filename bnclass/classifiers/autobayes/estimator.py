"""The default classifier, which needs no tuning."""

from dataclasses import dataclass

import numpy as np

from bnclass.classifiers.autobayes.ensemble import fit_ensemble
from bnclass.classifiers.estimators import Lesson, NetworkClassifier
from bnclass.classifiers.model import Learned


@dataclass(repr=False, eq=False, kw_only=True)
class AutoBayes(NetworkClassifier):
    """A calibrated pool of networks with hidden subclasses, fitted to predict despite gaps.

    Each of `networks_` sums gaps out exactly, and `weights_` are their shares in the pool.
    """

    def _learn(self, lesson: Lesson) -> Learned:
        networks, pooling = fit_ensemble(
            lesson.network, lesson.frame, lesson.weights, lesson.options
        )
        shares = np.mean(pooling.exponents, axis=0) + 1e-9
        return Learned(tuple(networks), tuple((shares / shares.sum()).tolist()), pooling=pooling)
