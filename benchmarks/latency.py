"""Time one record, start-up, compare, and the jobs that must scale, on one thread."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

import bnclass
from benchmarks.measuring import print_table, seconds

ROOT = Path(__file__).parent.parent
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_ONE_ROW = """
import sys, timeit, bnclass, pandas as pd
X = pd.read_csv(sys.argv[1])
y = X.pop(sys.argv[2])
for kind in (bnclass.NaiveBayes, bnclass.TAN, bnclass.AutoBayes):
    model, row = kind().fit(X, y), X[:1]
    print(min(timeit.repeat(lambda: model.predict_proba(row), number=5, repeat=20)) / 5)
"""
TABLES = {"votes": "party", "penguins": "species", "wine": "cultivar"}


def synthetic_table(n_rows: int, n_features: int) -> pd.DataFrame:
    """Words and numbers in turn. Each depends on the class, and on the feature before it."""
    rng = np.random.default_rng(0)
    y, noise = rng.integers(3, size=n_rows), rng.normal(size=(n_features + 1, n_rows))
    x = noise[1:] + 0.7 * noise[:-1] + np.outer(rng.normal(0, 0.4, n_features), y)
    words = np.array(["low", "mid", "high"], object)
    columns = {f"x{i}": words[np.digitize(v, [-0.5, 0.5])] if i % 2 else v for i, v in enumerate(x)}
    return pd.DataFrame(columns | {"y": y})


def _each(call: Callable[[Any], object], items: list[Any]) -> float:
    call(items[0])
    return seconds(lambda: list(map(call, items))) / len(items)


def one_record(_: str | None) -> None:
    rows = {}
    for name, target in TABLES.items():
        X = pd.read_csv(ROOT / f"datasets/{name}.csv")
        y, numbers = (
            X.pop(target),
            X.apply(lambda c: c if c.dtype.kind in "if" else c.factorize()[0]),
        )
        boosting = HistGradientBoostingClassifier(early_stopping=False).fit(
            numbers.to_numpy(), y == y[0]
        )
        peer = _each(boosting.predict_proba, list(numbers.to_numpy()[:50, np.newaxis]))
        rows[name] = {"boosting, µs": 1e6 * peer}
        for model in (bnclass.NaiveBayes(), bnclass.TAN(), bnclass.AutoBayes()):
            ours = _each(model.fit(X, y).predict_proba_one, X.to_dict("records"))
            rows[name][f"{type(model).__name__}, times as fast"] = peer / ours
    print_table("predict_proba_one, beside one array row of 100 boosted trees", rows)


def _output(folder: Path, *command: object, **settings: str) -> str:
    """Run in `folder`, so that each Python finds its own bnclass."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=ONE_THREAD | settings,
        capture_output=True,
        check=True,
    )
    return done.stdout.decode()


def commands(against: str | None) -> None:
    rows: dict[str, dict[str, float]] = {}
    with tempfile.TemporaryDirectory() as name:
        run = partial(_output, folder := Path(name))
        for part in ("datasets", "models"):
            shutil.copytree(ROOT / part, folder / part)
        pd.read_csv(folder / "datasets/votes.csv")[:1].to_csv(folder / "row.csv", index=False)
        votes = ("datasets/votes.csv", "--target", "party")
        for column, python in {"s": sys.executable, "other release, s": against}.items():
            if python is None:
                continue
            command = partial(run, python, "-m", "bnclass")
            fit = partial(command, "fit", "tan", *votes, "-o", "m.bnc")
            fit()
            jobs = {
                "import pandas, numba": partial(run, python, "-c", "import pandas, numba"),
                "predict, one row": partial(command, "predict", "m.bnc", "row.csv"),
                "query": partial(command, "query", "m.bnc", "party", "--given", "crime=y"),
                "the demo's compare": partial(
                    command,
                    "compare",
                    *votes,
                    "--model",
                    "models/votes.yaml",
                    "--jobs",
                    1,
                    "--out",
                    "demo",
                ),
            }
            for job, work in jobs.items():
                work()
                rows.setdefault(job, {})[column] = seconds(work, budget=8)
            firsts = {"predict": jobs["predict, one row"], "query": jobs["query"], "fit": fit}
            firsts["compare"] = jobs["the demo's compare"]
            for job, work in firsts.items():
                with tempfile.TemporaryDirectory() as cache:
                    taken = seconds(partial(work, NUMBA_CACHE_DIR=cache), 1)
                rows.setdefault(f"the first {job} after installing", {})[column] = taken
            times = run(python, "-W", "ignore", "-c", _ONE_ROW, *votes[::2]).split()
            for model, taken in zip(("NaiveBayes", "TAN", "AutoBayes"), times, strict=True):
                rows.setdefault(f"{model}, 1,000 one-row frames", {})[column] = 1000 * float(taken)
    print_table("Commands, and small tables", rows)


def growth(_: str | None) -> None:
    def explained(method: str, share: float, size: int) -> Callable[[], object]:
        table = synthetic_table(500, size)
        row = table[:1].mask(np.arange(size + 1)[np.newaxis] % 10 < 10 * share)
        return partial(getattr(bnclass.NaiveBayes().fit(table, "y"), method), row)

    def fitted(model: Any, n_rows: int, n_features: int) -> Callable[[], object]:
        return partial(model.fit, synthetic_table(n_rows, n_features), "y")

    def with_levels(size: int) -> Callable[[], object]:
        table, rng = synthetic_table(20_000, 6), np.random.default_rng(0)
        levels = {name: pd.Categorical(rng.integers(size, size=20_000)) for name in "ab"}
        return partial(bnclass.AutoBayes().fit, table.assign(**levels), "y")

    def compared(n_rows: int) -> Callable[[], object]:
        return partial(bnclass.compare, synthetic_table(n_rows, 10), "y", n_jobs=1)

    jobs: dict[str, tuple[Callable[[int], Callable[[], object]], int, int]] = {
        "value_of_information, features": (
            partial(explained, "value_of_information", 0.8),
            200,
            2000,
        ),
        "explain, features": (partial(explained, "explain", 0), 200, 2000),
        "LearnedNetwork, features": (lambda n: fitted(bnclass.LearnedNetwork(), 2000, n), 50, 200),
        "LatentNaiveBayes, rows": (
            lambda n: fitted(bnclass.LatentNaiveBayes(), n, 10),
            50_000,
            500_000,
        ),
        "AutoBayes, levels": (with_levels, 50, 5000),
        "compare, rows": (compared, 5000, 50_000),
        "compare, more rows": (compared, 50_000, 500_000),
    }
    rows = {}
    for name, (job, *sizes) in jobs.items():
        small, large = (seconds(job(size), 3) for size in sizes)
        rows[f"{name}: {sizes[0]:,} and {sizes[1]:,}"] = {
            "small, s": small,
            "large, s": large,
            "ratio": large / small,
        }
    print_table("Growth", rows)


def main() -> None:
    parts = {"record": one_record, "commands": commands, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--against", metavar="PYTHON", help="one that has another release")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for name in options.only:
            parts[name](options.against)


if __name__ == "__main__":
    main()
