"""`fit_network`, the public way to fit a declared network."""

from typing import Any

from bnclass.errors import BnclassError
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters import Fit, fit_parameters, warn_if_unconverged
from bnclass.learning.training_data import training_data
from bnclass.network import Network
from bnclass.options import Seed
from bnclass.progress import progress_shown


def fit_network(
    network: Network,
    frame: Any,
    *,
    smoothing: float | str = FitOptions.smoothing,
    objective: float | str = FitOptions.objective,
    restarts: int | None = FitOptions.restarts,
    max_iter: int = FitOptions.max_iter,
    tol: float = FitOptions.tol,
    random_state: Seed = FitOptions.random_state,
    sample_weight: Any = None,
    n_jobs: int | None = FitOptions.n_jobs,
    memory_limit: float = FitOptions.memory_limit,
    strict: bool = FitOptions.strict,
    progress: bool = FitOptions.progress,
) -> Fit:
    """Learn the states, bins and tables that a network leaves open."""
    options = FitOptions.picked_from(locals())
    if not isinstance(network, Network):
        raise BnclassError(f"expected a Network, got {network!r}; read_network reads a file")
    with progress_shown(progress):
        fit = fit_parameters(training_data(network, frame, sample_weight, strict=strict), options)
    warn_if_unconverged([fit], options)
    return fit
