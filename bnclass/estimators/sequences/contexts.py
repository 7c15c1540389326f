"""Choose what the default model of sequences knows of the rows around each one."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import mutual_info_score

from bnclass.arrays import Floats, Ints
from bnclass.errors import collected_warnings
from bnclass.model.model import Model
from bnclass.model.sequences.context import Context
from bnclass.model.sequences.learned import features_in
from bnclass.model.sequences.timeline import Order

_MAX_COLUMNS = 32
_ADDED_FOR_A_COLUMN = 5
_SHARING_SEQUENCES = 10  # A step's number is a feature as far as so many sequences reach.
_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)


def n_added_columns(n_columns: int) -> int:
    """Return about how many columns a one-sided context adds."""
    return min(n_columns, _MAX_COLUMNS) * _ADDED_FOR_A_COLUMN


def chosen_context(
    model: Model, frame: pd.DataFrame, order: Order, steps: Ints, states: Ints
) -> Context:
    """Return a one-sided context. `steps` and `states` are by place, and `model` is row-wise."""
    encoder = model.encoder
    with collected_warnings():
        rows = encoder.encode(frame).take(order.rows)
    is_later = order.gaps[1:] > 0

    def changes(name: str) -> bool:
        codes = rows.codes[name]
        are_known = (codes[1:] >= 0) & (codes[:-1] >= 0)
        return bool((is_later & are_known & (codes[1:] != codes[:-1])).any())

    names = tuple(name for name in encoder.features if name in rows.codes and changes(name))
    gaps = order.gaps[order.gaps > 0] if is_later.any() else np.ones(1)
    runs = np.sort(steps[order.starts[1:] - 1])
    longest_run = runs[-_SHARING_SEQUENCES] if len(runs) >= _SHARING_SEQUENCES else 0
    long_gap = float(np.quantile(gaps, 0.99, method="higher"))
    context = Context(names, float(np.median(gaps)), long_gap, float(longest_run), False)
    if len(names) <= _MAX_COLUMNS:
        return context
    return replace(context, columns=_most_telling(context, model, frame, order, states))


def _most_telling(
    context: Context, model: Model, frame: pd.DataFrame, order: Order, states: Ints
) -> tuple[str, ...]:
    """Take in turn the columns that matter most in a row alone, and those whose changes do."""
    names = context.columns
    importance = getattr(model.scorer, "exponents").importance  # noqa: B009
    values = context.values(model.encoder, features_in(model.encoder, frame), order)
    is_scored = (order.gaps[1:] > 0) & (states[1:] >= 0)
    changes = np.diff(values)[:, is_scored]  # (column, pair of rows)
    scores = {
        "alone": [importance.get(name, 0) for name in names],
        "change": [_information(each, states[1:][is_scored]) for each in changes],
    }
    ranks = pd.DataFrame(scores, names).rank(ascending=False).min(axis=1)
    chosen = ranks.nsmallest(_MAX_COLUMNS).index
    return tuple(name for name in names if name in chosen)


def _information(numbers: Floats, states: Ints) -> float:
    is_known = ~np.isnan(numbers)
    if not is_known.any():
        return 0.0
    bins = np.searchsorted(np.quantile(numbers[is_known], _QUANTILES), numbers[is_known])
    return mutual_info_score(bins, states[is_known]) * is_known.mean()


def context_table(
    context: Context, model: Model, frame: pd.DataFrame, order: Order, steps: Ints
) -> pd.DataFrame:
    """Return the rows of `order` with their context, to be learned from."""
    encoder = model.encoder
    tables = context.tables(encoder, features_in(encoder, frame), order, steps, context.new_state())
    wide = pd.concat(tables, ignore_index=True)
    return wide.astype(dict.fromkeys(context.coded_columns(encoder), "category"))
