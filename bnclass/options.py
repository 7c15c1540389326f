"""Checks and conversions of the options that several functions take."""

import math
import os
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from bnclass.errors import BnclassError

Seed = int | np.random.Generator | np.random.RandomState | None


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise BnclassError(f"{name} must be a whole number, {least} or more; got {value!r}")
    return int(value)


def non_negative(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise BnclassError(f"{name} must be a number, 0 or more; got {value!r}")
    return float(value)


def one_of(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise BnclassError(f"{name} must be {' or '.join(map(repr, choices))}; got {value!r}")
    return value


def as_list(names: Iterable[str]) -> list[str]:
    """Return the names as a list. A single name stands for a list of one."""
    return [names] if isinstance(names, str) else list(names)


def thread_count(n_jobs: int | None) -> int:
    """Return the number of threads: one for None, all cores for -1, all but one for -2."""
    if n_jobs is None:
        return 1
    if isinstance(n_jobs, Integral) and n_jobs < 0:
        return max(1, (os.cpu_count() or 1) + 1 + n_jobs)
    if n_jobs == 0:
        raise BnclassError("n_jobs (--jobs) cannot be 0; use 1 or more, or -1 for every core")
    return whole_number("n_jobs", n_jobs, 1)


def generator(random_state: Seed) -> np.random.Generator:
    """Return a NumPy generator for any form of `random_state` that scikit-learn users pass."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(whole_number("random_state", random_state, 0))


def probability_level(level: float) -> float:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise BnclassError(f"level must be between 0 and 1, such as 0.9; got {level!r}")
    return level
