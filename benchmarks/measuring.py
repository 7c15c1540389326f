"""Timing, memory and tables of results."""

import time
import tracemalloc
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd


def seconds(work: Callable[[], object], repeats: int = 5, budget: float = 2.0) -> float:
    """The best of `repeats` runs, or of as many as fit in `budget` seconds."""
    times: list[float] = []
    while len(times) < repeats and (not times or sum(times) < budget):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def peak_megabytes(work: Callable[[], object]) -> float:
    """The kernels allocate nothing themselves, so tracemalloc sees all of bnclass's memory."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def with_gaps(frame: pd.DataFrame, share: float, seed: int = 0) -> pd.DataFrame:
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def print_table(title: str, rows: Mapping[str, Mapping[str, float]]) -> None:
    """As Markdown, to three significant digits."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print(f"\n## {title}\n\n| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, row in rows.items():
        cells = [_rounded(row[column]) if column in row else "" for column in columns]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def summarised(
    rows: Mapping[str, Mapping[str, float]], ratios: Iterable[str]
) -> dict[str, Mapping[str, float]]:
    """The rows, then the geometric mean and the worst of each column in `ratios`."""
    values = {each: [row[each] for row in rows.values() if each in row] for each in ratios}
    values = {column: own for column, own in values.items() if own}
    return {
        **rows,
        "geometric mean": {c: float(np.exp(np.mean(np.log(own)))) for c, own in values.items()},
        "worst": {column: min(own) for column, own in values.items()},
    }
