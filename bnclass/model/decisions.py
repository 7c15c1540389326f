"""Decisions, by least expected cost or by a threshold. Neither bends the probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isnan
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from bnclass.arrays import Floats, Ints
from bnclass.data.labels import class_position
from bnclass.distributions.multinomial import ROUNDING_TOLERANCE
from bnclass.errors import DataError, listing
from bnclass.model.costs import ActionCosts, Costs, actions_in, cost_matrix
from bnclass.options import non_negative
from bnclass.values import as_text

NAME_THE_POSITIVE = "name that class with positive= (--positive)"
# Rounding differs between a table, a record and each export, so it must not settle a decision.
# Numbers that differ by this share count as equal.
TIE_TOLERANCE = 1e-8
_ROUNDING_NEAR_1 = 1e-15


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """How probabilities become a decision. With no field set, the most probable class wins."""

    costs: Floats | None = None  # (truth, decision)
    positive: int | None = None  # The class of interest, which any threshold is for.
    threshold: float | None = None
    abstain: float | None = None  # The cost of making no decision.
    # The decisions, if they are not the classes. The label is then the most probable class.
    actions: tuple[str, ...] | None = None

    @classmethod
    def of(
        cls,
        classes: np.ndarray,
        costs: Costs,
        threshold: float | None,
        positive: int | None,
        abstain: float | None,
    ) -> Self:
        """Check the user's options."""
        matrix = None if costs is None else cost_matrix(costs, classes)
        actions = actions_in(costs, classes)
        if threshold is not None:
            refuse_threshold(actions)
            threshold = checked_threshold(threshold, positive, is_probability=True)
        if abstain is not None:
            abstain = non_negative("abstain", abstain)
        return cls(matrix, positive, threshold, abstain, actions)

    @property
    def is_most_probable(self) -> bool:
        """Whether the label is the most probable class."""
        return self.actions is not None or not self.is_set

    @property
    def is_set(self) -> bool:
        return self.costs is not None or self.threshold is not None

    @property
    def weighs_costs(self) -> bool:
        return self.costs is not None and self.threshold is None

    def names(self, classes: np.ndarray) -> np.ndarray:
        """Return (decision)."""
        return classes if self.actions is None else np.array(self.actions, object)

    def options(self, classes: np.ndarray) -> dict[str, Any]:
        """Return the arguments of `with_rule` that give this rule, in terms of the labels."""
        labels = classes.tolist()
        options: dict[str, Any] = {}
        if self.costs is not None:
            names = self.actions or labels
            rows = (dict(zip(names, row, strict=True)) for row in self.costs.tolist())
            options["costs"] = (ActionCosts if self.actions else dict)(
                zip(labels, rows, strict=True)
            )
        if self.threshold is not None:
            options["threshold"] = self.threshold
        if self.positive is not None:
            options["positive"] = labels[self.positive]
        return options

    def in_words(self, classes: np.ndarray) -> str:
        """Return a phrase that follows "it decides"."""
        if self.threshold is not None and self.positive is not None:
            label = as_text(classes.tolist()[self.positive])
            text = f"for {label!r} just where its probability is at least {self.threshold!r}"
            return text if self.costs is None else f"{text}, whatever the costs"
        if self.actions:
            return f"among {listing(self.actions)} by least expected cost"
        return "for the most probable class" if self.costs is None else "by least expected cost"

    def choose(self, probabilities: Floats) -> Ints:
        """Return each row's class, from (row, class)."""
        return most_probable(probabilities) if self.is_most_probable else self.act(probabilities)

    def act(self, probabilities: Floats) -> Ints:
        """Return each row's place among `names`, from (row, class). This never abstains."""
        if not self.is_set:
            return most_probable(probabilities)
        return choose(probabilities, self.costs, self.positive, self.threshold)

    def decisions(self, probabilities: Floats, classes: np.ndarray) -> pd.DataFrame:
        """Return the columns `decision`, `expected_cost`, and `p(CLASS)` for each class."""
        if self.abstain is not None and self.threshold is not None and self.costs is None:
            problem = "with every mistake at a cost of 1, abstaining would undo the threshold"
            raise DataError(f"{problem}; give the costs of mistakes too (--costs)")
        choice = self.act(probabilities)
        costs = cost_matrix(None, classes) if self.costs is None else self.costs
        expected_cost = np.einsum("rt,rt->r", probabilities, costs.T[choice])
        if self.abstain is not None:
            choice = np.where(expected_cost > self.abstain, -1, choice)
            expected_cost = np.minimum(expected_cost, self.abstain)
        names = (f"p({as_text(label)})" for label in classes.tolist())
        return pd.DataFrame(
            {
                "decision": pd.array(self.names(classes)).take(choice, allow_fill=True),
                "expected_cost": expected_cost,
                **dict(zip(names, probabilities.T, strict=True)),
            }
        )


def refuse_threshold(actions: tuple[str, ...] | None) -> None:
    if actions:
        problem = f"a threshold decides for a class, but the costs are of {listing(actions)}"
        raise DataError(f"{problem}; leave out one of the two")


def positive_class(classes: np.ndarray, shares: np.ndarray, label: Any = None) -> int | None:
    """Return the position of `label`; or, of two classes, the rarer, and in a tie the second."""
    if label is not None:
        return class_position(classes, label)
    return int(shares[1] <= shares[0] + 1e-9) if len(classes) == 2 else None


def checked_threshold(threshold: float, positive: int | None, *, is_probability: bool) -> float:
    if positive is None:
        raise DataError(f"a threshold is for one class against the others; {NAME_THE_POSITIVE}")
    if (
        not isinstance(threshold, Real)
        or isinstance(threshold, bool)
        or isnan(threshold)
        or (is_probability and not 0 <= threshold <= 1)
    ):
        raise DataError(f"threshold must be a probability from 0 to 1; got {threshold!r}")
    return float(threshold)


def choose(
    scores: Floats,
    costs: Floats | None,
    positive: int | None = None,
    threshold: float | None = None,
) -> Ints:
    """Return each row's decision, from (row, class). A tie goes to the first class.

    It has the least expected cost or, without costs, the greatest score. With a threshold, it is
    `positive` just where that class's score reaches the threshold.
    """
    losses = -scores if costs is None else np.einsum("rt,td->rd", scores, regrets(costs))
    losses = losses * (1 + np.sign(losses) * handicaps(losses.shape[1]))
    if threshold is None or positive is None:
        return losses.argmin(axis=1)
    losses[:, positive] = np.inf
    return np.where(scores[:, positive] >= cutoff(threshold), positive, losses.argmin(axis=1))


def most_probable(probabilities: Floats) -> Ints:
    """Return each row's class, from (row, class). A tie goes to the first."""
    return (probabilities * (1 - handicaps(probabilities.shape[1]))).argmax(axis=1)


def handicaps(n_classes: int) -> Floats:
    """Return (class): the share by which it is made worse, so that the first wins a tie."""
    return TIE_TOLERANCE * np.arange(n_classes, dtype=np.float64)


def regrets(costs: Floats) -> Floats:
    """Return (truth, decision): costs that give the same decisions, and cannot cancel in a sum."""
    return costs - costs.min(axis=1, keepdims=True)


def cutoff(threshold: float) -> float:
    """Return the least score that reaches a threshold. The tolerance is a share of its odds."""
    if not 0 < threshold <= 1:
        return threshold
    return threshold * (1 - TIE_TOLERANCE * (1 - threshold) - _ROUNDING_NEAR_1)


def checked_prior(given: Mapping[Any, float], classes: np.ndarray) -> Floats:
    """Return (class). One class may be left out, and gets the rest."""
    prior = np.full(len(classes), np.nan)
    for label, share in given.items() if isinstance(given, Mapping | pd.Series) else ():
        prior[class_position(classes, label)] = non_negative(f"the prior of {label!r}", share)
    if np.isnan(prior).sum() == 1:
        prior[np.isnan(prior)] = max(1 - np.nansum(prior), 0)
    if not abs(prior.sum() - 1) <= ROUNDING_TOLERANCE:
        expected = f"a probability for each of {listing(classes.tolist())}, or for all but one"
        raise DataError(f"expected prior as a mapping that sums to 1, with {expected}; got {given}")
    return prior / prior.sum()
