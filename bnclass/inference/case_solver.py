"""Answer one case after another, with all that does not depend on the case made beforehand."""

import math
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.inference.compiler import Tables, Task
from bnclass.inference.densities import Densities
from bnclass.inference.engine import Engine

T = TypeVar("T")

_MAX_KEPT = 32


class PerThread(threading.local, Generic[T]):
    """A cache of things that hold working memory, so each thread has its own. A copy is empty."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, T] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._kept:
            if len(self._kept) == _MAX_KEPT:
                del self._kept[next(iter(self._kept))]
            self._kept[key] = make()
        return self._kept[key]


class CaseSolver:
    """One question, for one thread. `densities` must allow for any missing values."""

    def __init__(
        self,
        engine: Engine,
        tables: Tables,
        task: Task,
        names: tuple[str, ...],
        densities: Densities | None = None,
    ) -> None:
        factors = densities.for_one_row() if densities else []
        runner = engine.for_any_case(task, names, [scope for scope, _ in factors])
        batch, self._run = runner.for_one_row(tables, as_logs=task is not Task.POSTERIOR)
        self._codes, self._answers = batch.codes[:, 0], batch.answers[0]
        sizes = [
            math.prod(engine.layout.sizes[engine.layout.number[n]] for n in s) for s, _ in factors
        ]
        parts = np.split(batch.row_logs[0], np.cumsum(sizes, dtype=int))
        self._factors = [(part, logs) for part, (_, logs) in zip(parts, factors, strict=False)]

    def answer(
        self, codes: Sequence[int] | Ints | int, values: Mapping[str, Any] | None = None
    ) -> Floats | None:
        """Return (outcome), which the next call overwrites; or None if the case is impossible.

        `codes` has one for each variable of the layout, and `values` each other node's value.
        """
        self._codes[:] = codes
        for part, logs in self._factors:
            part[:] = logs(values or {})
        return self._answers if self._run() else None
