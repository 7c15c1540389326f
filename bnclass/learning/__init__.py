"""Learn a network's states, tables and arcs from data."""

from bnclass.learning.entry import fit_network
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.fitting import Fit, fit_tables, warn_if_unconverged
from bnclass.learning.training import TrainingSet, row_weights, training_set, weighted_rows

__all__ = [
    "Fit",
    "FitOptions",
    "TrainingSet",
    "fit_network",
    "fit_tables",
    "row_weights",
    "training_set",
    "warn_if_unconverged",
    "weighted_rows",
]
