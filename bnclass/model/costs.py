"""What each decision costs, by the true class. A decision is a class, or else an action."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bnclass.arrays import Floats
from bnclass.data.labels import class_position, class_positions
from bnclass.errors import DataError, listing
from bnclass.values import as_text

# costs[truth][decision]; a DataFrame has the truth in its rows.
Costs: TypeAlias = Mapping[Any, Mapping[Any, float]] | pd.DataFrame | None


class ActionCosts(dict[Any, Mapping[Any, float]]):
    """Costs that are known to be of actions, though those may have names such as the classes do."""


def actions_in(costs: Costs, classes: np.ndarray) -> tuple[str, ...] | None:
    """Return the decisions that the costs name, unless all of them are classes."""
    named = list(dict.fromkeys(name for row in _nested(costs).values() for name in row))
    if isinstance(costs, ActionCosts) or min(class_positions(classes, named), default=0) < 0:
        return tuple(dict.fromkeys(map(as_text, named)))
    return None


def cost_matrix(costs: Costs, classes: np.ndarray) -> Floats:
    """Return (truth, decision).

    Of classes, an unlisted mistake costs 1, and an unlisted right answer 0. An action is neither,
    so all its costs must be given.
    """
    actions = actions_in(costs, classes)
    matrix = np.full((len(classes), len(actions)), np.nan) if actions else 1 - np.eye(len(classes))
    for truth, row in _nested(costs).items():
        for decision, cost in row.items():
            if not isinstance(cost, int | float | np.number) or not np.isfinite(cost):
                problem = f"the cost of {decision!r} for {truth!r} must be a number"
                raise DataError(f"{problem}; got {cost!r}")
            place = (
                actions.index(as_text(decision)) if actions else class_position(classes, decision)
            )
            matrix[class_position(classes, truth), place] = cost
    if actions:
        _check_actions(matrix, actions, classes)
    return matrix


def _check_actions(matrix: Floats, actions: tuple[str, ...], classes: np.ndarray) -> None:
    """A misspelt class looks like an action, but then leaves gaps."""
    gaps = np.argwhere(np.isnan(matrix))
    if not len(gaps) and len(actions) > 1:
        return
    labels = classes.tolist()
    places = class_positions(classes, list(actions))
    new = next((name for name, x in zip(actions, places, strict=True) if x < 0), actions[0])
    lack = "there is no other"
    if len(gaps):
        truth, action = gaps[0]
        lack = f"the cost of {actions[action]!r} for {labels[truth]!r} is missing"
    problem = f"{new!r} is not one of the classes ({listing(labels)}), so it is an action"
    raise DataError(
        f"{problem}. Give two or more actions, each with a cost for every class: {lack}"
    )


def _nested(costs: Costs) -> Mapping[Any, Mapping[Any, float]]:
    if isinstance(costs, pd.DataFrame):
        return {truth: row.dropna().to_dict() for truth, row in costs.iterrows()}
    nested = isinstance(costs, Mapping) and all(isinstance(row, Mapping) for row in costs.values())
    if costs is not None and not nested:
        raise DataError("expected costs as {truth: {decision: cost}}, or as a DataFrame")
    return costs or {}
