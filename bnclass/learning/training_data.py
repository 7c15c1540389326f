"""Training rows, encoded for a network whose states are all known."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, Floats, Ints
from bnclass.data import as_frame, columns_for, encode_columns, with_states
from bnclass.errors import DataError
from bnclass.inference import Evidence
from bnclass.network import Network


@dataclass(frozen=True)
class TrainingSet:
    network: Network
    codes: Mapping[str, Ints]  # (row) for each discrete node that has a column; -1 is a gap
    values: Mapping[str, Any]  # The columns of Gaussian and text nodes; see `encode_columns`.
    weights: Floats  # (row), all above 0
    index: pd.Index  # (row): how messages name the rows
    seen: frozenset[str] | None = None  # `observed` of the whole table, if this is only a part.

    @property
    def evidence(self) -> Evidence:
        return Evidence(len(self.weights), self.codes, self.values)

    @property
    def target(self) -> str:
        return str(self.network.target)

    @cached_property
    def observed(self) -> frozenset[str]:
        """The nodes that have a value in some row."""
        return self.seen or frozenset(
            [*self.values, *(n for n, own in self.codes.items() if own.max(initial=-1) >= 0)]
        )

    def for_network(self, network: Network) -> Self:
        """The same rows under other arcs, or with further hidden nodes."""
        return replace(self, network=network)

    def take(self, rows: Ints | Flags) -> Self:
        return replace(
            self,
            codes={name: own[rows] for name, own in self.codes.items()},
            values={name: own[rows] for name, own in self.values.items()},
            weights=self.weights[rows],
            index=self.index[rows],
        )


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    if not n_rows:
        raise DataError("the data has no rows")
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        weights = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError):
        raise DataError("sample_weight must hold numbers") from None
    if weights.shape != (n_rows,):
        raise DataError(f"expected sample_weight of shape ({n_rows},), got {weights.shape}")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise DataError("each sample_weight must be a finite number, and not negative")
    if not weights.any():
        raise DataError("every sample_weight is zero, so there is nothing to learn from")
    return weights


def weighted_rows(frame: pd.DataFrame, sample_weight: Any) -> tuple[pd.DataFrame, Floats]:
    """A row that is repeated zero times must not bring a state or move a cut, so it goes."""
    weights = row_weights(sample_weight, len(as_frame(frame)))
    return (frame, weights) if weights.all() else (frame[weights > 0], weights[weights > 0])


def training_set(
    network: Network, frame: pd.DataFrame, sample_weight: Any = None, *, strict: bool = False
) -> TrainingSet:
    frame, weights = weighted_rows(frame, sample_weight)
    columns = columns_for(network, frame)
    network = with_states(network, columns, weights)
    codes, values = encode_columns(network, columns, strict=strict)
    return TrainingSet(network, codes, values, weights, frame.index)
