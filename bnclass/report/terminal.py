"""A comparison as tables for the terminal. Names go in as `Text`, so none is read as markup."""

from collections.abc import Iterable

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bnclass.evaluation import METRICS, Comparison, Evaluation, Scores
from bnclass.report import wording
from bnclass.report.wording import figure


def print_comparison(result: Comparison) -> None:
    console, label = Console(highlight=False), METRICS[result.rank_by].label
    second = "cost" if "cost" in wording.metrics_in(result.test) else "log_loss"
    other = second if result.rank_by == "accuracy" else "accuracy"
    ranking = _table(["model", label, "95% interval", METRICS[other].label, "training", ""])
    for name, row in result.leaderboard.iterrows():
        _add_row(
            ranking,
            f"{name} ({row.setting})" if row.setting else name,
            figure(row[result.rank_by]),
            wording.span(row.low, row.high),
            figure(row[other]),
            figure(row.train_accuracy),
            "winner" if name == result.winner else "tie" if row.tied else "",
        )
    for name in result.failures:
        _add_row(ranking, name, "failed")
    _show(console, f"Ranking on {result.protocol}", ranking)
    console.print(Text(f"{wording.headline(result)}.", "bold"))
    console.print(*map(Text, wording.verdict(result)), "", sep="\n")
    _print_scores(result.test, console, " on the test rows")


def print_evaluation(result: Evaluation) -> None:
    console = Console(highlight=False)
    console.print(
        Text(wording.accuracy_sentence(result.scores, result.chance, "row")), "", sep="\n"
    )
    metrics = _table(["measure", "value"])
    for name, metric in wording.metrics_in(result.scores).items():
        _add_row(metrics, metric.label, figure(getattr(result.scores, name)))
    _show(console, "Measures", metrics)
    _print_scores(result.scores, console, "")
    curve = _table(["blanked", *(f"{rate:.0%}" for rate in result.missing_inputs.index)])
    _add_row(curve, "accuracy", *map(figure, result.missing_inputs))
    _show(console, "Accuracy as inputs go missing", curve)


def _print_scores(scores: Scores, console: Console, where: str) -> None:
    heading = f"Confusion matrix{where} (rows: truth, columns: predicted)"
    _show(console, heading, _confusion(scores.confusion, console.width))
    per_class = _table(["class", "precision", "recall", "F1", "TP", "FP", "FN", "TN"])
    for row in scores.per_class.itertuples():
        figures = map(figure, (row.precision, row.recall, row.f1))
        _add_row(per_class, row.Index, *figures, row.tp, row.fp, row.fn, row.tn)
    _show(console, f"Precision and recall for each class{where}", per_class)


def _confusion(counts: pd.DataFrame, width: int) -> Table:
    """Tabulate a confusion matrix, numbering the classes if their names would not fit across."""
    names = [str(name) for name in counts.index]
    numbered = max(map(len, names)) + sum(len(name) + 3 for name in names) > width
    numbered = numbered and max(map(len, names)) > 2
    numbers = [str(place + 1) for place in range(len(names))]
    table = _table(["", *(numbers if numbered else names)], tight=len(names) > 8)
    for number, name, row in zip(numbers, names, counts.to_numpy().tolist(), strict=True):
        _add_row(table, f"{number:>2} {name}" if numbered else name, *row)
    return table


def _table(headers: Iterable[str], *, tight: bool = False) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, int(not tight)))
    for place, header in enumerate(headers):
        table.add_column(Text(header), justify="right" if place else "left", no_wrap=True)
    return table


def _add_row(table: Table, *cells: object) -> None:
    table.add_row(*(Text(str(cell)) for cell in cells))


def _show(console: Console, heading: str, table: Table) -> None:
    """Print a table at its full width, even past the edge: squeezing it would cut digits off."""
    console.print(Text(heading, "bold"), soft_wrap=True)
    table.width = console.measure(table, options=console.options.update_width(10**6)).maximum
    console.print(table, crop=False)
    console.print()
