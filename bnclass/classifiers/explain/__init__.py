"""Shapley values of a prediction, and the value of information of a missing feature."""

from bnclass.classifiers.explain.effects import (
    MAX_RANKED_FEATURES,
    Effect,
    effects,
    importance,
    n_explained_rows,
    posteriors_alone,
    synthetic_rows,
)
from bnclass.classifiers.explain.explanation import Explanation, explain
from bnclass.classifiers.explain.information import value_of_information
from bnclass.classifiers.explain.reasons import reasons
