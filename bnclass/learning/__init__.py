"""Learn a network's states, tables and arcs from data."""

from bnclass.learning import structure
from bnclass.learning.api import fit_network
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.model_selection import N_FOLDS, stratified_folds
from bnclass.learning.parameters import (
    SufficientStatistics,
    doubts_about,
    fit_by_counting,
    fit_parameters,
    warn_if_oversmoothed,
    warn_if_unconverged,
)
from bnclass.learning.structure import information_gain, is_dependent, penalty, with_subclass
from bnclass.learning.subsample import labelled_sample
from bnclass.learning.training_data import Scope, TrainingData
