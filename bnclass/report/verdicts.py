"""The sentences about scores that the terminal and the page share."""

import math

from bnclass.errors import counted, listing
from bnclass.evaluation.measures.metrics import METRICS, Metric
from bnclass.evaluation.measures.scores import Scores
from bnclass.evaluation.results import Comparison
from bnclass.evaluation.single_result import Evaluation
from bnclass.evaluation.splitting.groups import Grouping
from bnclass.report import wording
from bnclass.report.wording import quoted


def metrics_in(scores: Scores) -> dict[str, Metric]:
    """Return the metrics to show. The cost needs costs, and one class's F1 a positive class."""
    is_hidden = {"cost": math.isnan(scores.cost), "f1": scores.positive is None}
    return {name: metric for name, metric in METRICS.items() if not is_hidden.get(name)}


def headline(result: Comparison | Evaluation) -> str:
    if isinstance(result, Evaluation):
        return f"{result.model_name}, scored on {quoted(result.target)}"
    return f"{result.winner} ranks first for predicting {quoted(result.target)}"


def _interval(scores: Scores, name: str, form: str) -> str:
    low, high = scores.intervals.get(name, (math.nan, math.nan))
    return "" if math.isnan(low) else f" (95% interval {low:{form}} to {high:{form}})"


def _performance(scores: Scores, measure: str, chance: float, rows: str) -> list[str]:
    """Return a paragraph that leads with `measure`, and any on the positive class."""
    count = counted(scores.n_rows, rows)
    against = f"Always naming the commonest class gets {chance:.1%}."
    if measure == "accuracy" or math.isnan(getattr(scores, measure)):
        lead = f"It was right for {scores.accuracy:.1%} of {count}"
        return [f"{lead}{_interval(scores, 'accuracy', '.1%')}. {against}", *decisions(scores)]
    value = wording.figure(getattr(scores, measure)) + _interval(scores, measure, ".3f")
    lead = f"Its {METRICS[measure].label} on {count} is {value}{_beside_chance(scores, measure)}."
    who = "It" if scores.actions is None else "The class that it predicts"
    return [lead, *decisions(scores), f"{who} was right for {scores.accuracy:.1%}. {against}"]


def _beside_chance(scores: Scores, measure: str) -> str:
    shares = scores.per_class.rows / scores.n_rows
    if measure == "cost" and scores.costs is not None:
        fixed = shares @ scores.costs
        return f", against {fixed.min():.3f} for deciding {quoted(fixed.idxmin())} every time"
    if measure == "average_precision" and scores.positive is not None:
        return f", where guessing gets {shares.loc[scores.positive]:.3f}"
    return ", where guessing gets 0.5" if measure == "roc_auc" else ""


def rule(scores: Scores) -> str:
    """Say how the rows were decided, as a phrase."""
    has_probabilities = scores.calibration is not None
    if scores.threshold is not None:
        scale = "" if has_probabilities else " on its score"
        return f"by a threshold of {scores.threshold!r}{scale}"
    if scores.actions is not None:
        return "for the most probable class" if has_probabilities else "by its own rule"
    is_by_cost = has_probabilities and scores.costs is not None
    return "by least expected cost" if is_by_cost else "by its own rule"


def decisions(scores: Scores) -> list[str]:
    if scores.actions is not None:
        taken = [f"{quoted(action)} for {n:,}" for action, n in scores.actions.sum().items() if n]
        return [f"Of {counted(scores.n_rows, 'row')}, it decides {wording.and_list(taken)}."]
    if scores.positive is None:
        return [] if scores.costs is None else [f"It decides {rule(scores)}."]
    counts = scores.per_class.loc[scores.positive]
    name = quoted(scores.positive)
    flagged = int(counts.tp + counts.fp)
    text = f"Deciding {rule(scores)}, it flags {counted(flagged, 'row')} as {name}"
    found = f"finds {int(counts.tp):,} of the {int(counts.rows):,} that are"
    text += f", and {found}." if counts.rows else ", and none is."
    if scores.recall < 0.5 and scores.threshold is None and scores.costs is None:
        text += " To find more, use a lower threshold, or give the costs of mistakes."
    return [text]


def goal(result: Comparison, test: Scores) -> list[str]:
    """Return a sentence that states any goal, beside what a model's threshold gave on test rows."""
    if result.goal is None:
        return []
    rate = result.goal.rate
    aim = f"The goal was a {rate} of at least {result.goal.least:g} for {quoted(test.positive)}."
    if test.threshold is None or math.isnan(getattr(test, rate)):
        return [aim]
    found = wording.figure(getattr(test, rate)) + _interval(test, rate, ".3f")
    return [f"{aim} Its threshold, chosen on the development rows, gives {found} on the test rows."]


def verdict(result: Comparison | Evaluation) -> list[str]:
    """Return paragraphs: how well the model did and, in a comparison, which are tied with it."""
    if isinstance(result, Evaluation):
        found = _performance(result.scores, result.measure, result.chance, "row")
        return [*found, *_groups(result.grouping, "The intervals allow for that.")]
    label = METRICS[result.rank_by].label
    found = _performance(result.test, result.rank_by, result.test_chance, "unseen test row")
    found += goal(result, result.test)
    last = f"Its lead in {label} over every other model is more than chance explains."
    if result.ties:
        last = (
            f"It is tied with {wording.and_list(result.ties)}: this much data cannot tell them "
            f"apart by {label}, so you may choose among them on other grounds."
        )
    if result.rank_reason:
        last = f"The ranking is by {label}, because {result.rank_reason}. {last}"
    labelling = [name for name, each in result.entries.items() if each.scores.calibration is None]
    if labelling and result.test.costs is not None and result.threshold is None:
        last += f" With no probabilities, {wording.and_list(labelling)} cannot weigh the costs."
    together = "They are kept together when the rows are split, and the intervals allow for that."
    if result.grouping is not None and result.grouping.kind == "identifier":
        together += " That column is no feature."
    return [*found, last, *_groups(result.grouping, together)]


def _groups(grouping: Grouping | None, consequence: str) -> list[str]:
    """Return a paragraph on the rows that belong together, if any do."""
    if grouping is None:
        return []
    if grouping.kind == "copies":
        finding = "Some rows are copies or near copies of one another, more than chance explains."
    else:
        columns = wording.and_list([quoted(name) for name in grouping.columns])
        finding = f"Rows with the same {columns} belong together, in {grouping.n_groups:,} groups."
    unit = "row"
    if grouping.kind == "sequences":
        unit = "sequence"
        finding += (
            " Some sequences recur more than chance explains, and their copies share a group."
        )
    remedy = f" If every {unit} is a case of its own, give group=False (--no-groups)."
    return [f"{finding} {consequence}{'' if grouping.kind == 'given' else remedy}"]


def absences(result: Comparison) -> list[str]:
    """Name the columns whose absence predicts the class, unless a warning has."""
    if not result.informative_missing or any("informative_missing=" in x for x in result.warnings):
        return []
    return [
        f"The absence of a value in {listing(result.informative_missing, 12)} tells about the "
        "class. AutoBayes models that by default. For a network file, give such a node missing: "
        "informative; for another classifier, pass informative_missing=."
    ]
