"""Advice about sequences: their steps, and rows that cannot follow each other."""

import pandas as pd

from bnclass.advice.issuing import warn, warn_or_raise
from bnclass.arrays import Flags
from bnclass.errors import counted, rows_text


def warn_of_impossible_steps(index: pd.Index, impossible: Flags, *, strict: bool) -> None:
    if impossible.any():
        rows = f"{counted(int(impossible.sum()), 'row')} ({rows_text(index, impossible)})"
        problem = f"probability zero in {rows}: the tables rule that out, after the earlier steps"
        warn_or_raise(problem, "such a row counts as empty", strict=strict, topics=["impossible"])


def warn_of_impossible_sequences(count: int, *, strict: bool) -> None:
    if count:
        problem = f"a fixed table gives {counted(count, 'sequence')} probability zero"
        warn_or_raise(problem, "fitting leaves those out", strict=strict)


def warn_of_daily_steps(column: str, period: str) -> None:
    warn(
        f"the dates in {column!r} are whole {period}s apart, and each day counts as a step; if the "
        f"network's tables are for a {period}, pass step={period!r} (--step {period})"
    )


def warn_of_unwritten_step(step: str | None) -> None:
    if step:
        warn(f"a network file cannot say that a step is {step}; give --step whenever you use it")
