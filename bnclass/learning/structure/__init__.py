"""Structure learning: each learner asks for count tables, and chooses arcs from them."""

from bnclass.learning.structure.augmented import (
    CountTable,
    kdb,
    kdb_ranking,
    one_dependence,
    pair_scopes,
    tan,
    with_feature_parents,
    with_subclass,
)
from bnclass.learning.structure.hill_climbing import (
    Constraints,
    checked_arcs,
    hill_climb,
    with_hidden_filled,
)
from bnclass.learning.structure.scores import SCORES, penalty
