"""A comparison as tables for the terminal. Names go in as `Text`, so none is read as markup."""

import math
from collections.abc import Iterable

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bnclass.evaluation import Comparison, Scores


def print_comparison(result: Comparison, console: Console) -> None:
    split = result.split
    heading = f"Ranking on {len(split.development):,} development rows, in {len(split.folds)} folds"
    ranking = _table(["model", "accuracy", "log loss", "seconds"])
    for name, row in result.leaderboard.iterrows():
        label = f"{name} ({row.setting})" if row.setting else name
        _add(ranking, label, _figure(row.accuracy), _figure(row.log_loss), f"{row.seconds:.2f}")
    for name in result.failures:
        _add(ranking, name, "failed", "", "")
    _show(console, heading, ranking)
    test = result.test
    verdict = (
        f"Winner: {result.winner}. On {test.n_rows:,} test rows that were set aside beforehand: "
        f"accuracy {_figure(test.accuracy)}, log loss {_figure(test.log_loss)}."
    )
    console.print(Text(verdict, "bold"), "", sep="\n", soft_wrap=True)
    print_scores(test, console)


def print_scores(scores: Scores, console: Console) -> None:
    heading = "Confusion matrix (rows: truth, columns: predicted)"
    _show(console, heading, _confusion(scores.confusion, console.width))
    per_class = _table(["class", "precision", "recall", "F1", "rows"])
    for name, row in scores.per_class.iterrows():
        figures = map(_figure, (row.precision, row.recall, row.f1))
        _add(per_class, name, *figures, f"{row.rows:,.0f}")
    _show(console, "Precision and recall for each class", per_class)


def _confusion(counts: pd.DataFrame, width: int) -> Table:
    """Classes are numbered where their names would not fit across the screen."""
    names = [str(name) for name in counts.index]
    numbered = max(map(len, names)) + sum(len(name) + 3 for name in names) > width
    numbered = numbered and max(map(len, names)) > 2
    numbers = [str(place + 1) for place in range(len(names))]
    table = _table(["", *(numbers if numbered else names)], tight=len(names) > 8)
    for number, name, row in zip(numbers, names, counts.to_numpy().tolist(), strict=True):
        _add(table, f"{number:>2} {name}" if numbered else name, *row)
    return table


def _table(headers: Iterable[str], *, tight: bool = False) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, int(not tight)))
    for place, header in enumerate(headers):
        table.add_column(Text(header), justify="right" if place else "left", no_wrap=True)
    return table


def _add(table: Table, *cells: object) -> None:
    table.add_row(*(Text(str(cell)) for cell in cells))


def _show(console: Console, heading: str, table: Table) -> None:
    """A table that is too wide runs over the edge; squeezing it would cut digits off."""
    console.print(Text(heading, "bold"), soft_wrap=True)
    table.width = console.measure(table, options=console.options.update_width(10**6)).maximum
    console.print(table, crop=False)
    console.print()


def _figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"
