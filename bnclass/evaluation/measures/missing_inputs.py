"""How a model's scores fall as the values of its features are removed at random."""

import warnings
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Ints
from bnclass.data.cells import emptied
from bnclass.evaluation.measures.metrics import METRICS
from bnclass.evaluation.measures.predictions import Predictions
from bnclass.values import as_text

MISSING_RATES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)


def blanked_copies(features: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return the rows once for each of `MISSING_RATES`, with values removed completely at random.

    For one seed every model loses the same cells, and each rate's cells include the lower rates'.
    A column's draws follow from its name, so other columns and their order change nothing.
    """
    draws = np.empty(features.shape)  # (row, column)
    for place, label in enumerate(features.columns):
        key = zlib.crc32(as_text(label).strip().casefold().encode(errors="replace"))
        draws[:, place] = np.random.default_rng([seed, key]).random(len(features))
    rates = np.array(MISSING_RATES)
    rows = np.tile(np.arange(len(features)), len(rates))
    is_lost = draws[rows] < np.repeat(rates, len(features))[:, np.newaxis]
    whole = features.iloc[rows]
    copies = whole.mask(is_lost)
    for place in (i for i, dtype in enumerate(whole.dtypes) if isinstance(dtype, pd.ArrowDtype)):
        copies.isetitem(place, emptied(whole.iloc[:, place], is_lost[:, place]).array)
    return copies


def missing_value_curves(
    answer: Callable[[Any, Ints], Predictions], copies: Any, truth: Ints, metrics: Iterable[str]
) -> pd.DataFrame:
    """Return (missing rate, metric). It is NaN if the model refuses the `blanked_copies`."""
    rates = pd.Index(MISSING_RATES, name="missing")
    with warnings.catch_warnings(action="ignore"):
        try:
            found = answer(copies, np.tile(truth, len(rates)))
        except (ValueError, TypeError):
            return pd.DataFrame(np.nan, rates, list(metrics))
    parts = list(map(found.take, np.split(np.arange(len(found.truth)), len(rates))))
    return pd.DataFrame({name: list(map(METRICS[name].of, parts)) for name in metrics}, rates)
