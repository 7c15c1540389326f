"""`bootstrap`, the public way to find out how sure a classifier is."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from sklearn.base import clone

from bnclass.arrays import Ints
from bnclass.data.cells import text_hashes
from bnclass.data.frames import as_frame
from bnclass.data.weighted_rows import checked_groups
from bnclass.errors import BnclassError
from bnclass.estimators.base import NetworkClassifier
from bnclass.estimators.bootstrap.draws import Draws
from bnclass.estimators.bootstrap.refitting import (
    NetworkRefit,
    PoolRefit,
    Refit,
    ResampledRefit,
    refit_many,
)
from bnclass.estimators.sequences.classifier import SequenceClassifier
from bnclass.estimators.structured import StructuredClassifier
from bnclass.estimators.training_table import TrainingTable
from bnclass.inference.engine.limits import check_draws_fit
from bnclass.learning.fit_options import FitOptions
from bnclass.options import Seed, generator, thread_count, whole_number
from bnclass.progress import progress_shown


def bootstrap(
    estimator: Any,
    X: Any,
    y: Any,
    n: int = 200,
    random_state: Seed = 0,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    n_jobs: int | None = -1,
    progress: bool = True,
) -> Draws:
    """Fit a classifier many times to reweighted rows, to see how much its answers would vary.

    This is the Bayesian bootstrap. Each draw gives every case, and every pseudo-count of the prior,
    a random weight. So a table row with no data varies widely. Learned bins and arcs are learned
    again. Numbers of hidden states stay those of the fit to all rows.

    Parameters
    ----------
    estimator : classifier
        It is copied, and need not be fitted. One that is not a network classifier needs
        `predict_proba`, and is fitted to rows drawn with replacement.
    X : table, array, sparse matrix, path or DataFile
        The features, as in `fit`. The rows must fit in memory.
    y : array-like or str
        Each row's label, by position; or the name of the column of X that holds it.
    n : int, default=200
        The number of draws. If they would take more than a network classifier's `memory_limit`,
        they are kept in a temporary file.
    random_state : int, numpy Generator or None, default=0
        The same seed gives the same draws, whatever `n_jobs` is.
    sample_weight : array-like or str, optional
        Each row's weight, for a network classifier. A weight of 3 counts as three rows.
    groups : array-like or str, optional
        Each row's patient, customer or site, given as `y` is. A group is drawn as a whole.
    n_jobs : int or None, default=-1
        How many processes share a job that takes more than a few seconds. -1 is one for each core.
    progress : bool, default=True
        Whether a long job shows a progress bar, on a terminal or in a notebook.

    Returns
    -------
    Draws
        It has `predict_interval`, `cpt_interval`, `effect` and `arcs`.

    Examples
    --------
    >>> import bnclass, pandas as pd
    >>> X = pd.DataFrame({"fever": ["y"] * 10 + ["n"] * 10})
    >>> y = ["flu"] * 8 + ["well"] * 12
    >>> draws = bnclass.bootstrap(bnclass.NaiveBayes(), X, y)
    >>> low, high = draws.predict_interval(X[:1])
    >>> bool(0.4 < low[0, 0] < 0.6 and 0.8 < high[0, 0] < 0.95)
    True
    """
    check_draws_fit("n", whole_number("n", n, 2), 1000)  # No fitted model takes fewer bytes.
    seeds = generator(random_state).integers(2**63, size=n).tolist()
    limit = estimator.memory_limit if isinstance(estimator, NetworkClassifier) else None
    run = partial(_run, seeds=seeds, n_workers=thread_count(n_jobs), limit=limit, progress=progress)
    if isinstance(estimator, type) or not hasattr(estimator, "predict_proba"):
        problem = "bootstrap needs a classifier that gives probabilities, such as TAN()"
        raise BnclassError(f"{problem}; got {repr(estimator)[:80]}")
    if isinstance(estimator, SequenceClassifier):
        raise BnclassError("bootstrap draws rows, and so cannot take a classifier of sequences")
    if not isinstance(estimator, NetworkClassifier):
        if sample_weight is not None:
            raise BnclassError("only a network classifier takes sample_weight in bootstrap")
        if isinstance(groups, str):
            X, groups = as_frame(X).drop(columns=groups), as_frame(X)[groups]
        if isinstance(y, str):
            X, y = as_frame(X).drop(columns=y), as_frame(X)[y]
        fitted = clone(estimator).fit(X, y)
        return Draws(
            fitted, run(ResampledRefit(estimator, X, np.asarray(y), _numbered(groups, len(y))))
        )
    fitted = clone(estimator)
    options = FitOptions.picked_from(vars(estimator))
    with progress_shown(progress and options.progress):
        table = cast(TrainingTable, fitted._read(X, y, sample_weight, groups, is_resampled=True))
        fitted._fit_to(table, options)
    if not isinstance(fitted, StructuredClassifier):
        return Draws(fitted, run(PoolRefit.of(fitted, table)))
    refit = NetworkRefit.of(fitted, table)
    of_tables = refit.of_tables_alone
    return Draws(fitted, run(refit), partial(run, of_tables) if of_tables else None)


def _numbered(groups: Any, n_rows: int) -> Ints:
    """Number the groups from 0. A row with none is a group of its own."""
    keys = np.zeros(n_rows, np.int64)
    if groups is not None:
        keys = text_hashes(checked_groups(groups, n_rows))
    return np.unique(np.where(keys == 0, np.arange(n_rows), keys), return_inverse=True)[1]


def _run(
    refit: Refit, seeds: list[int], n_workers: int, limit: float | None, progress: bool
) -> Sequence[Any]:
    with progress_shown(progress):
        return refit_many(refit, seeds, n_workers, limit)
