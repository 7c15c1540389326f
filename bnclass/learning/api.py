"""`fit_network`, the public way to fit a declared network."""

from dataclasses import replace
from typing import Any

from bnclass.errors import BnclassError
from bnclass.learning.actions import check_actions
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters.fitting import Fit, advise_on_fits, advise_on_rows, fit_parameters
from bnclass.learning.parameters.wild_cells import without_wild_cells
from bnclass.learning.training_data import TrainingData, schema_of
from bnclass.learning.weighting import Weighting
from bnclass.network.diagrams import recorded_network, with_tables_of
from bnclass.network.network import Network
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
    """Learn the states, bins and conditional probability tables that a network leaves open.

    Tables are counted where that is exact, and otherwise fitted by EM. No row is dropped for a
    missing value; values are taken to be missing at random.

    Parameters
    ----------
    network : Network
        Tables that it gives are EM's starting point, unless they are fixed or have a prior
        weight. Their zeros stay, except where a row contradicts them. Utilities stay as they are.
    frame : DataFrame, path, DataFile, iterator of DataFrames or Dask DataFrame
        The rows, with a column for each node that is not hidden, and for each decision that
        such a node depends on. A file is read in chunks.
    smoothing : float or "auto", default="auto"
        "auto" pulls each conditional probability table toward a simpler one, by as much as predicts
        best. A number is the pseudo-count of a Dirichlet prior, added to every cell that is not
        declared impossible. 0 is maximum likelihood.
    objective : "joint", "conditional" or float, default="joint"
        What is maximised: P(class, features), P(class | features), or a blend with that share, from
        0 to 1, of the conditional.
    restarts : int or None, default=None
        How many starts EM makes. None is 5 with hidden nodes that have no table, and otherwise 1.
    max_iter : int, default=200
        The most iterations of each start. Reaching it gives a ConvergenceWarning.
    tol : float, default=1e-6
        EM stops when three iterations gain no more than this many nats for each row.
    random_state : int, numpy Generator or None, default=0
        The same seed gives the same result, whatever `n_jobs` is.
    sample_weight : array-like, str or Dask Series, optional
        Each row's weight by position, or the name of the column that holds it. A weight of 3
        counts as three copies of the row.
    n_jobs : int or None, default=1
        How many threads inference uses. -1 is one for each core.
    memory_limit : float, default=2e9
        The bytes that exact inference may take in each thread, or it raises IntractableError.
    strict : bool, default=False
        Whether an unknown state or a row of probability zero is an error, and not a warning.
    progress : bool, default=True
        Whether a long fit shows a progress bar, on a terminal or in a notebook.

    Returns
    -------
    Fit
        The fitted `network`, the `trace` of the objective, and whether it `converged`.

    Examples
    --------
    >>> import bnclass, pandas as pd
    >>> rows = pd.DataFrame({"rain": ["no", "no", "no", "yes"], "wet": ["no", "yes", None, "yes"]})
    >>> fit = bnclass.fit_network(bnclass.Network.from_edges([("rain", "wet")]), rows, smoothing=0)
    >>> fit.network["rain"].table
    array([0.75, 0.25])
    """
    options = FitOptions.picked_from(locals())
    if not isinstance(network, Network):
        raise BnclassError(f"expected a Network, got {network!r}; read_network reads a file")
    recorded = recorded_network(network)
    with progress_shown(progress):
        schema = schema_of(recorded, frame, sample_weight)
        weighting = Weighting.of(schema.network, schema.provisional, options, {})
        data = TrainingData.of(schema.network, schema.encoded(strict=strict))
        check_actions(network, data)
        data = weighting.for_tables(without_wild_cells(data, options.smoothing, strict=strict))
        fit = fit_parameters(data, options)
        fit = replace(fit, network=weighting.with_class_shares(fit.network, options))
    advise_on_rows(data)
    advise_on_fits([fit], recorded, data, options)
    return replace(fit, network=with_tables_of(network, fit.network))
