"""The sentences about scores that the terminal and the page share."""

import math

from bnclass.errors import counted, listing
from bnclass.evaluation import METRICS, Comparison, Metric, Scores
from bnclass.report.wording import figure


def metrics_in(scores: Scores) -> dict[str, Metric]:
    """Return the metrics to show: all of them, less the cost if no costs were given."""
    return {n: each for n, each in METRICS.items() if n != "cost" or not math.isnan(scores.cost)}


def headline(result: Comparison) -> str:
    return f"{result.winner} ranks first for predicting \u201c{result.target}\u201d"


def accuracy_sentence(scores: Scores, chance: float, rows: str) -> str:
    low, high = scores.intervals["accuracy"]
    interval = "" if math.isnan(low) else f" (95% interval {low:.1%} to {high:.1%})"
    return (
        f"It was right for {scores.accuracy:.1%} of {counted(scores.n_rows, rows)}{interval}. "
        f"Always naming the commonest class gets {chance:.1%}."
    )


def verdict(result: Comparison) -> list[str]:
    """Return two paragraphs: the winner's test score, and which models are tied with it."""
    label, test = METRICS[result.rank_by].label, result.test
    first = accuracy_sentence(test, result.test_chance, "unseen test row")
    if result.rank_by != "accuracy":
        first += f" Its test {label} is {figure(getattr(test, result.rank_by))}."
    if not result.ties:
        return [first, f"Its lead in {label} over every other model is more than chance explains."]
    *others, last = result.ties
    names = f"{', '.join(others)} and {last}" if others else last
    second = f"It is tied with {names}: this much data cannot tell them apart by {label}"
    return [first, f"{second}, so you may choose among them on other grounds."]


def absences(result: Comparison) -> list[str]:
    """Return a paragraph that names the columns whose absence predicts the class, if any do."""
    if not result.informative_missing:
        return []
    return [
        f"The absence of a value in {listing(result.informative_missing, 12)} tells about the "
        "class. To model that, give such a node missing: informative in a network file, or pass "
        "informative_missing= to a classifier."
    ]
