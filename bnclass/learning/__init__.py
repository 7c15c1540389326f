"""Learn a network's states, tables and arcs from data."""

from bnclass.learning.api import fit_network
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.holdout import FOLDS, deal_folds, select
from bnclass.learning.parameters import (
    Fit,
    Memory,
    PartitionedSet,
    counts_over,
    fit_by_counting,
    fit_partitioned,
    fit_tables,
    grown,
    normalised,
    partitioned_set,
    regrown,
    resumed,
    tan_from_pairs,
    warn_if_unconverged,
    without_tables,
)
from bnclass.learning.structure import (
    SCORES,
    Constraints,
    CountTable,
    checked_arcs,
    hill_climb,
    kdb,
    kdb_ranking,
    one_dependence,
    pair_scopes,
    penalty,
    tan,
    with_hidden_filled,
    with_subclass,
)
from bnclass.learning.survey import split_weights
from bnclass.learning.training_data import TrainingSet, row_weights, training_set, weighted_rows
