"""A comparison as tables for the terminal. Names go in as `Text`, so none is read as markup."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bnclass.evaluation import METRICS, Comparison, Evaluation, Scores
from bnclass.report import wording
from bnclass.report.wording import figure

Rows = list[list[Any]]  # A table's cells. The first row has the headers.


def print_comparison(result: Comparison) -> None:
    console, label = Console(highlight=False), METRICS[result.rank_by].label
    second = "cost" if "cost" in wording.metrics_in(result.test) else "log_loss"
    other = second if result.rank_by == "accuracy" else "accuracy"
    ranking = [["model", label, "95% interval", METRICS[other].label, "training", ""]]
    for name, row in result.leaderboard.iterrows():
        model = f"{name} ({row.setting})" if row.setting else name
        estimate = [figure(row[result.rank_by]), wording.span(row.low, row.high)]
        standing = "winner" if name == result.winner else "tie" if row.tied else ""
        ranking.append([model, *estimate, figure(row[other]), figure(row.train_accuracy), standing])
    ranking += [[name, "failed"] for name in result.failures]
    _print_table(console, f"Ranking on {result.protocol}", ranking)
    console.print(Text(f"{wording.headline(result)}.", "bold"))
    console.print(*map(Text, wording.verdict(result) + wording.absences(result)), "", sep="\n")
    _print_scores(console, result.test, " on the test rows")


def print_evaluation(result: Evaluation) -> None:
    console, scores, curve = Console(highlight=False), result.scores, result.missing_inputs
    console.print(Text(wording.accuracy_sentence(scores, result.chance, "row")), "", sep="\n")
    metrics = wording.metrics_in(scores).items()
    values = [[metric.label, figure(getattr(scores, name))] for name, metric in metrics]
    _print_table(console, "Measures", [["measure", "value"], *values])
    _print_scores(console, scores, "")
    rates = [f"{rate:.0%}" for rate in curve.index]
    by_rate = [["blanked", *rates], ["accuracy", *map(figure, curve)]]
    _print_table(console, "Accuracy as inputs go missing", by_rate)


def _print_scores(console: Console, scores: Scores, where: str) -> None:
    heading = f"Confusion matrix{where} (rows: truth, columns: predicted)"
    is_large = len(scores.confusion) > 8
    _print_table(console, heading, _confusion_rows(scores, console.width), tight=is_large)
    per_class = [["class", "precision", "recall", "F1", "TP", "FP", "FN", "TN"]]
    for row in scores.per_class.itertuples():
        figures = map(figure, (row.precision, row.recall, row.f1))
        per_class.append([row.Index, *figures, row.tp, row.fp, row.fn, row.tn])
    _print_table(console, f"Precision and recall for each class{where}", per_class)


def _confusion_rows(scores: Scores, width: int) -> Rows:
    """Tabulate the confusion matrix, numbering the classes if their names would not fit across."""
    headers = names = [str(name) for name in scores.confusion.index]
    longest = max(map(len, names))
    if longest > 2 and longest + sum(len(name) + 3 for name in names) > width:
        headers = [str(place + 1) for place in range(len(names))]
        names = [f"{number:>2} {name}" for number, name in zip(headers, names, strict=True)]
    counts = scores.confusion.to_numpy().tolist()
    return [["", *headers], *([name, *row] for name, row in zip(names, counts, strict=True))]


def _print_table(console: Console, heading: str, rows: Rows, *, tight: bool = False) -> None:
    """Print a table at its full width, even past the edge: squeezing it would cut digits off."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, int(not tight)))
    for place, header in enumerate(rows[0]):
        table.add_column(Text(header), justify="right" if place else "left", no_wrap=True)
    for row in rows[1:]:
        table.add_row(*(Text(str(cell)) for cell in row))
    console.print(Text(heading, "bold"), soft_wrap=True)
    table.width = console.measure(table, options=console.options.update_width(10**6)).maximum
    console.print(table, crop=False)
    console.print()
