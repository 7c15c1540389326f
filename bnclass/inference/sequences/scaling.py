"""Turn factors' logarithms into probabilities that neither overflow nor vanish."""

import math

import numpy as np

from bnclass.arrays import Floats
from bnclass.inference.kernels.jit import kernel
from bnclass.inference.kernels.lanes import (
    LANES,
    add,
    load,
    multiply,
    power_of_two,
    splat,
    store,
    subtract,
    zero_below,
)

FLOOR = 1e-150  # Whatever is possible stays above this, so that 0 means impossible.
_LOG_FLOOR = math.log(FLOOR)
_IMPOSSIBLE = _LOG_FLOOR - 2  # Stands for -inf, on the way.
_ROUNDER = 1.5 * 2**52 + 1023  # A sum with this is whole, and its last bits are a float's exponent.
_LOG_2_HIGH = 0.693145751953125  # Its multiples are exact.
_LOG_2_LOW = 1.4286068203094173e-06
_TAYLOR = np.array([1 / math.factorial(k) for k in range(13)])


@kernel
def subtract_greatest(logs: Floats, values: Floats, greatest: Floats) -> None:
    """Write each row of `logs` (setting, entry) less its greatest, for `exponentiate`."""
    n_settings, n_entries = logs.shape
    for setting in range(n_settings):
        most = -math.inf
        for entry in range(n_entries):
            most = max(most, logs[setting, entry])
        greatest[setting] = most
        for entry in range(n_entries):
            log = logs[setting, entry]
            value = max(log - most, _LOG_FLOOR) if log > -math.inf else _IMPOSSIBLE
            values[np.uint64(setting * n_entries + entry)] = value


@kernel
def exponentiate(values: Floats) -> None:
    """Work in place, on whole vectors. The library's exponential takes five times as long."""
    for start in range(0, len(values), LANES):
        logs = load(values, start)
        rounded = add(multiply(logs, splat(1 / math.log(2))), splat(_ROUNDER))
        twos = subtract(rounded, splat(_ROUNDER))
        rest = subtract(logs, multiply(twos, splat(_LOG_2_HIGH)))
        rest = subtract(rest, multiply(twos, splat(_LOG_2_LOW)))
        total = splat(_TAYLOR[-1])
        for k in range(len(_TAYLOR) - 2, -1, -1):
            total = add(multiply(total, rest), splat(_TAYLOR[k]))
        total = multiply(total, power_of_two(rounded))
        store(values, start, zero_below(total, logs, splat(_IMPOSSIBLE + 1)))
