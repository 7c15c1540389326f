"""Shapley values of a prediction, and the value of information of a missing feature."""

from bnclass.classifiers.explain.explanation import Explanation, explain
from bnclass.classifiers.explain.information import value_of_information
