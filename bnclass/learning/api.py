"""`fit_network`, for a table in memory or in parts."""

from typing import Any

import pandas as pd

from bnclass.data import WEIGHT_COLUMN, DaskParts, is_dask
from bnclass.errors import BnclassError
from bnclass.inference import DEFAULT_MEMORY_LIMIT
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters import (
    Fit,
    fit_partitioned,
    fit_tables,
    partitioned_set,
    warn_if_unconverged,
)
from bnclass.learning.training_data import training_set
from bnclass.network import Network
from bnclass.options import Seed


def fit_network(
    network: Network,
    frame: pd.DataFrame,
    *,
    smoothing: float | str = 1.0,
    objective: float | str = "joint",
    restarts: int | None = None,
    max_iter: int = 200,
    tol: float = 1e-6,
    random_state: Seed = 0,
    sample_weight: Any = None,
    n_jobs: int | None = 1,
    memory_limit: float = DEFAULT_MEMORY_LIMIT,
    strict: bool = False,
    progress: bool = True,
) -> Fit:
    """Learn the states, bins and tables that `network` leaves open. No row is dropped for a gap.

    `smoothing` is a pseudo-count for every cell of every table, or "auto". `objective` is "joint",
    "conditional", or the conditional's share of a blend. EM runs from `restarts` starts (by
    default 5 with hidden nodes, but 1 if tables are given for them), each until three iterations
    gain at most `tol` for each row. A row's `sample_weight` counts as that many copies.
    `frame` may be a Dask DataFrame, with its weights as a Dask Series.
    """
    if not isinstance(network, Network):
        raise BnclassError(f"expected a Network, got {network!r}; read_network reads a file")
    options = FitOptions(
        smoothing=smoothing,
        objective=objective,
        restarts=restarts,
        max_iter=max_iter,
        tol=tol,
        random_state=random_state,
        n_jobs=n_jobs,
        memory_limit=memory_limit,
        strict=strict,
        progress=progress,
    )
    if is_dask(frame):
        weight = None if sample_weight is None else WEIGHT_COLUMN
        parts = DaskParts.of_frame(frame.assign(**{weight: sample_weight}) if weight else frame)
        data = partitioned_set(network, parts, weight, options)
        fit = fit_partitioned(data, data.empty.network, options)
    else:
        fit = fit_tables(training_set(network, frame, sample_weight, strict=strict), options)
    warn_if_unconverged([fit], options)
    return fit
