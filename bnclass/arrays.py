"""Names for the array types that pass between packages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]


def sums_by(groups: Ints, values: Floats, length: int = 0) -> Floats:
    """The sum of the values in each group. `bincount` alone gives integers for no values."""
    return np.asarray(np.bincount(groups, values, length), np.float64)
