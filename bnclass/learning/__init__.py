"""Learn a network's states and tables from data."""

from bnclass.learning.fitting import Fit, FitOptions, fit_network, fit_tables
from bnclass.learning.training import TrainingSet, row_weights, training_set

__all__ = [
    "Fit",
    "FitOptions",
    "TrainingSet",
    "fit_network",
    "fit_tables",
    "row_weights",
    "training_set",
]
