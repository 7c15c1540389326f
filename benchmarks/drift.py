"""How often `check` reports drift between random halves of a table, and after a real change."""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import bnclass
from benchmarks.measuring import print_table

N_ROWS, MIN_SHARE = 2000, 0.1


def drifted(model: bnclass.NaiveBayes, rows: pd.DataFrame) -> set[str]:
    return {each.nodes[0] for each in bnclass.check(model, rows) if each.kind == "drift"}


def halves(table: pd.DataFrame, seed: int) -> tuple[bnclass.NaiveBayes, pd.DataFrame]:
    table, middle = table.sample(frac=1, random_state=seed), len(table) // 2
    return bnclass.NaiveBayes().fit(table[:middle], table.columns[-1]), table[middle:]


def changes(table: pd.DataFrame, seed: int) -> Iterator[tuple[str, bool]]:
    """Change one column at a time, in 2,000 new rows. Yield the kind, and whether it is found."""
    (model, rows), rng = halves(table, seed), np.random.default_rng(seed)
    for name in rng.permutation(model.network_.features)[:5]:
        column = (rows := rows[:N_ROWS])[name]
        if column.dtype.kind in "if":
            changed = {"other units": column * rng.choice([100, 0.01, 2.54, 1 / 2.54])}
        elif len(shares := column.value_counts(normalize=True)) > 1 and shares.max() >= MIN_SHARE:
            state = rng.choice(shares.index[shares >= MIN_SHARE])
            others = rng.choice(column[column != state].dropna(), len(column))
            is_moved = (column == state) & (rng.random(len(column)) < 0.5)
            changed = {"a share halved": column.mask(is_moved, others)}
        else:
            continue
        for kind, values in changed.items():
            yield kind, name in drifted(model, rows.assign(**{name: values}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", help="data files with the class last")
    parser.add_argument("--tries", type=int, default=20)
    given, results = parser.parse_args(), {}
    for path in given.tables:
        table = bnclass.read_data(path).iloc[:20_000]
        alarms = [bool(drifted(*halves(table, seed))) for seed in range(given.tries)]
        row = {"false alarms, %": 100 * np.mean(alarms)}
        if len(table) >= 2 * N_ROWS:
            found = pd.DataFrame([x for seed in range(4) for x in changes(table, seed)])
            row |= {f"{kind}, % found": 100 * x[1].mean() for kind, x in found.groupby(0)}
        results[path.name] = row
    print_table("Drift", results | {"mean": pd.DataFrame(results).mean(axis=1).to_dict()})


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore", category=bnclass.BnclassWarning):
        main()
