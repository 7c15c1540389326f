"""Names for the array types that pass between packages, and a few operations on them."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]


def sums_by(groups: Ints, values: Floats, length: int = 0) -> Floats:
    """Return the sum of the values in each group, as floats even if there are none."""
    return np.asarray(np.bincount(groups, values, length), np.float64)


def normalised_logs(logs: Floats, axis: int) -> Floats:
    """Return the log softmax. Importing scipy's would take longer than predicting a small table."""
    shifted = logs - logs.max(axis=axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=axis, keepdims=True))


def add_by_key(
    one: Mapping[Any, Any], other: Mapping[Any, Any], add: Callable[[Any, Any], Any] = operator.add
) -> dict[Any, Any]:
    """Merge two mappings, and add the values of the keys that both have."""
    return {**one, **{key: add(one[key], v) if key in one else v for key, v in other.items()}}
