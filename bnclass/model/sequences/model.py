"""A fitted classifier of sequences, as a plain value."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bnclass.arrays import Floats, Ints
from bnclass.data.frames import joined
from bnclass.errors import BnclassError
from bnclass.immutable import Immutable
from bnclass.model.model import Model
from bnclass.model.sequences.timeline import Order, Timeline
from bnclass.network.network import Network
from bnclass.tables.expected import Expected


class Dynamics(Immutable, ABC):
    """How the steps bear on each other. Answers are by place, and by state of the class node.

    `model` is the one that holds it, whose encoder and scorer are for a row by itself.
    """

    kind: ClassVar[str]  # Its name in a model file.

    @abstractmethod
    def marginals(self, model: Model, frame: pd.DataFrame, order: Order, lookahead: bool) -> Floats:
        """Return (place, state), given the earlier rows; and the later ones with `lookahead`."""

    @abstractmethod
    def path(self, model: Model, frame: pd.DataFrame, order: Order) -> Ints:
        """Return (place): its state on the most probable path."""

    @abstractmethod
    def forecast(self, model: Model, frame: pd.DataFrame, order: Order, n_steps: int) -> Floats:
        """Return (sequence, step after its last row, state)."""

    @abstractmethod
    def advance(
        self, model: Model, memory: Any, record: Mapping[Any, Any], gap: int
    ) -> tuple[Floats, Any]:
        """Filter one more row. Return (state), and the memory for the next row; None at first."""

    @abstractmethod
    def check(self, model: Model) -> None:
        """Raise ValueError unless it fits the model. A kernel checks no index from a file."""

    @abstractmethod
    def n_parameters(self, model: Model) -> int: ...

    def networks(self, model: Model) -> tuple[Network, ...]:
        return tuple(component.network for component in model.scorer.components)


@dataclass(frozen=True, eq=False, kw_only=True)
class SequenceModel(Model):
    """Its answers for a table are by row, in the table's order, and by class."""

    timeline: Timeline
    dynamics: Dynamics
    lookahead: bool = False
    class_factors: Floats | None = None  # (state): what the odds of each are multiplied by

    def expected(self, labels: Any = None, weights: Any = None) -> Expected:
        return self.timeline.expecting(super().expected(labels, weights))

    def whole(self, frames: Iterable[pd.DataFrame]) -> Iterable[pd.DataFrame]:
        return [joined(frames)]

    def require_lone_rows(self, purpose: str) -> None:
        problem = f"{purpose} takes each row by itself, but this model reads sequences"
        raise BnclassError(f"{problem}; it has predict, evaluate, show and, in Python, stream")

    def posterior(self, frame: pd.DataFrame) -> Floats:
        order = self.timeline.order(frame)
        if not len(frame):
            return np.empty((0, len(self.classes)))
        marginals = self.dynamics.marginals(self, frame, order, self.lookahead)
        return order.in_table_order(self.by_weighted_class(marginals))

    def path(self, frame: pd.DataFrame) -> Ints:
        """Return (row): the position of its class on the most probable path."""
        order = self.timeline.order(frame)
        states = self.dynamics.path(self, frame, order) if len(frame) else np.zeros(0, np.intp)
        return order.in_table_order(np.argsort(self.state_of_class)[states])

    def forecast(self, frame: pd.DataFrame, n_steps: int) -> pd.DataFrame:
        order = self.timeline.order(frame)
        ahead = pd.RangeIndex(1, n_steps + 1, name="ahead")
        index = pd.MultiIndex.from_product([self.timeline.names(frame, order), ahead])
        found = self.dynamics.forecast(self, frame, order, n_steps) if len(frame) else np.empty(0)
        by_class = self.by_weighted_class(found.reshape(len(index), len(self.classes)))
        return pd.DataFrame(by_class, index, pd.Index(self.classes, name=self.target))

    def by_weighted_class(self, by_state: Floats) -> Floats:
        if self.class_factors is not None:
            by_state = by_state * self.class_factors
            by_state /= by_state.sum(axis=1, keepdims=True)
        return self._by_class(by_state)

    @property
    def n_parameters(self) -> int:
        return self.dynamics.n_parameters(self)

    @property
    def networks(self) -> tuple[Network, ...]:
        return self.dynamics.networks(self)
