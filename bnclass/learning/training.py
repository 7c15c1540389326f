"""Training rows, encoded for a network whose states are all known."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Floats, Ints
from bnclass.encoding import as_frame, columns_for, encode_columns
from bnclass.errors import DataError
from bnclass.inference import Evidence
from bnclass.learning.schema import with_states
from bnclass.network import Network


@dataclass(frozen=True)
class TrainingSet:
    network: Network
    codes: Mapping[str, Ints]  # (row) for each node that has a column; -1 is a gap
    weights: Floats  # (row), all above 0
    index: pd.Index  # (row): how messages name the rows

    @property
    def evidence(self) -> Evidence:
        return Evidence(len(self.weights), self.codes)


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


def training_set(
    network: Network, frame: pd.DataFrame, sample_weight: Any = None, *, strict: bool = False
) -> TrainingSet:
    weights = row_weights(sample_weight, len(as_frame(frame)))
    if not weights.all():
        # A row that is repeated zero times must not bring a state or move a cut.
        frame, weights = frame[weights > 0], weights[weights > 0]
    columns = columns_for(network, frame)
    network = with_states(network, columns, weights)
    return TrainingSet(
        network, encode_columns(network, columns, strict=strict), weights, frame.index
    )
