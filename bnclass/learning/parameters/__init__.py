"""Parameter learning: counting, Dirichlet priors, EM and discriminative fitting."""

from bnclass.learning.parameters.counts import counts_over, normalised
from bnclass.learning.parameters.fitting import (
    Fit,
    fit_by_counting,
    fit_tables,
    warn_if_unconverged,
)
from bnclass.learning.parameters.incremental import (
    grown,
    regrown,
    resumed,
    tan_from_pairs,
    without_tables,
)
from bnclass.learning.parameters.partitioned import PartitionedSet, fit_partitioned, partitioned_set
from bnclass.learning.parameters.statistics import Memory
