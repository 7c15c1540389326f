"""Each row's largest contributions, in words."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from bnclass.errors import DataError, collected_warnings
from bnclass.explain.explanation import explain
from bnclass.explain.shapley import Ranking
from bnclass.model.decisions import NAME_THE_POSITIVE
from bnclass.model.model import Model
from bnclass.network.matching import is_missing
from bnclass.network.node import Node, indicator_name
from bnclass.options import whole_number
from bnclass.values import as_text

_SEED = 0  # Fixed, so that a case always gets the same reasons.
_LEAST = 0.005  # In log odds.
_MOST_ROWS = 2 / 3  # Of the training rows. So common a class is seldom the adverse one.


def reasons(model: Model, frame: pd.DataFrame, top: int, label: Any) -> pd.DataFrame:
    table = _table(model, frame, label, Ranking(whole_number("top", top, 1)))
    return table.drop(columns=table.columns[table.columns.str.startswith("code_")])


def adverse_class(model: Model, positive: Any) -> Any:
    """Return the label that adverse reasons speak for."""
    place = model.clear_positive(positive)
    if place is None:
        raise DataError(f"adverse reasons speak for one class; {NAME_THE_POSITIVE}")
    label = model.classes.tolist()[place]
    if positive is None and model.training_shares[place] > _MOST_ROWS:
        problem = f"the model's rule is for {label!r}, which most rows are, so it may approve"
        raise DataError(f"{problem}; name the adverse class with label= (--label)")
    return label


def adverse_reasons(model: Model, frame: pd.DataFrame, top: int, label: Any) -> pd.DataFrame:
    """Return each row's decision, and what raises the odds of `label`, each with its code."""
    table = _table(model, frame, label, Ranking(whole_number("top", top, 1), only_positive=True))
    with collected_warnings():  # Explaining the rows has given them.
        choices = model.rule.act(model.posterior(frame))
        table.insert(0, "decision", model.rule.names(model.classes)[choices])
    return table


def _table(model: Model, frame: pd.DataFrame, label: Any, ranking: Ranking) -> pd.DataFrame:
    why = explain(model, frame, label, "auto", None, _SEED, ranking)
    nodes = [model.encoder.with_date_nodes[name] for name in why.contributions.columns]
    contributions = why.contributions.to_numpy()
    sizes = ranking.sizes(contributions)
    values = why.values.to_numpy()
    # Rounded, so that features with equal contributions keep the order of their columns.
    order = np.argsort(-sizes.round(9), axis=1, kind="stable")
    columns: dict[str, Any] = {
        "label": why.label.to_numpy(),
        "probability": expit(why.log_odds.to_numpy()),
    }
    for rank, places in enumerate(order.T[: ranking.top], 1):
        codes: list[str | None] = [None] * len(frame)
        texts = codes.copy()
        for row, place in enumerate(places):
            if sizes[row, place] >= _LEAST:
                node = nodes[place]
                value = values[row, place]
                codes[row] = indicator_name(node.name) if is_missing(value) else node.name
                texts[row] = _reason(node, value, contributions[row, place])
        columns |= {f"code_{rank}": codes, f"reason_{rank}": texts}
    return pd.DataFrame(columns, frame.index)


def _reason(node: Node, value: object, log_odds: float) -> str:
    name = node.label or node.name
    finding = f"{name} = {as_text(value)} {node.unit or ''}".rstrip()
    if is_missing(value):
        finding = f"no value for {name}"
    direction = "raises" if log_odds > 0 else "lowers"
    return f"{finding} {direction} the odds {_factor_text(math.exp(abs(log_odds)))} times"


def _factor_text(factor: float) -> str:
    if factor >= 1000:
        return "over 1000"
    n_decimals = 2 if factor < 1.1 else 1 if factor < 10 else 0
    return f"{factor:.{n_decimals}f}"
