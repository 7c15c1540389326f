"""Fit one model on some rows and predict others."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bnclass.arrays import Ints
from bnclass.classifiers import NetworkClassifier
from bnclass.classifiers.labels import Labels
from bnclass.evaluation.measures import Predictions


@dataclass(frozen=True)
class Problem:
    features: pd.DataFrame
    y: pd.Series
    labels: Labels
    seed: int

    def fit(self, estimator: Any, rows: Ints) -> Any:
        """A fitted copy. Networks also learn from the unlabelled rows, which are never scored."""
        model = clone(estimator)
        unseeded = [k for k, v in model.get_params().items() if v is None and "random_state" in k]
        model.set_params(**dict.fromkeys(unseeded, self.seed))
        if isinstance(model, NetworkClassifier):
            rows = np.union1d(rows, np.flatnonzero(self.labels.codes < 0))
            return model.fit(self.features.iloc[rows], self.y.iloc[rows])
        return model.fit(self.features.iloc[rows], self.labels.classes[self.labels.codes[rows]])

    def predict(self, model: Any, rows: Ints) -> Predictions:
        """In terms of all the classes, of which the model may have seen only some."""
        features, classes = self.features.iloc[rows], pd.Index(self.labels.classes)
        labels = classes.get_indexer(model.predict(features))
        if not hasattr(model, "predict_proba"):
            return Predictions(labels, None)
        # A class that the data lacks goes to a last column, which is dropped.
        probabilities = np.zeros((len(rows), len(classes) + 1))
        probabilities[:, classes.get_indexer(model.classes_)] = model.predict_proba(features)
        return Predictions(labels, probabilities[:, :-1])
