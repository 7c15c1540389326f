"""Parameter learning: counting, Dirichlet priors, EM and discriminative fitting."""

from bnclass.learning.parameters.doubts import doubts_about
from bnclass.learning.parameters.fitting import (
    Fit,
    fit_by_counting,
    fit_parameters,
    warn_if_oversmoothed,
    warn_if_unconverged,
)
from bnclass.learning.parameters.incremental import SufficientStatistics
