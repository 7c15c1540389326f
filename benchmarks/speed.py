"""Measure inference and EM beside the peers, on one thread, and check that the answers agree."""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import expert_networks, scaling


def plot(complete: pd.DataFrame, gappy: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, table, title in zip(
        panels, (complete, gappy), ("Complete rows", "20% missing"), strict=True
    ):
        ours = table["µs a row"]
        axes.plot(ours, table.index, "o", label="bnclass")
        for peer, marker in (("pyAgrum", "^"), ("pgmpy", "x"), ("Compiled Knowledge", "s")):
            if f"x {peer}" in table:
                axes.plot(ours * table[f"x {peer}"], table.index, marker, label=peer)
        axes.set(title=title, xscale="log", xlabel="microseconds for each row (less is better)")
        axes.grid(color="0.9")
    panels[0].invert_yaxis()
    figure.legend(*panels[1].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(path, dpi=110)


def main() -> None:
    def posteriors() -> None:
        tables = [
            expert_networks.posteriors(problems, gaps, options.ck_python) for gaps in (0, 0.2)
        ]
        if options.plot:
            plot(tables[0], tables[1], options.plot)

    parts: dict[str, Callable[[], None]] = {
        "posteriors": posteriors,
        "queries": lambda: expert_networks.queries(problems),
        "em": lambda: expert_networks.em(problems),
        "large-tables": scaling.large_tables,
        "naive-bayes": scaling.naive_bayes,
        "rows": lambda: scaling.rows_and_threads(problems),
        "nodes": scaling.many_nodes,
        "explain": scaling.explanations,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="tasks.json, and NAME.bif.gz for each task")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--ck-python", type=Path, help="a Python that has compiled-knowledge")
    parser.add_argument("--plot", type=Path, help="where to draw the posteriors' times")
    options = parser.parse_args()
    problems = expert_networks.read_problems(options.folder)
    warnings.filterwarnings("ignore", "the data has no column")
    with threadpool_limits(1):
        for name in options.only:
            parts[name]()


if __name__ == "__main__":
    main()
