"""The commands that write a copy of a saved classifier: with a rule, or recalibrated."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bnclass
from bnclass.cli import shared
from bnclass.cli.shared import option
from bnclass.errors import BnclassError

Output = Annotated[Path, Option("--output", "-o", help="The copy, as a .bnc file.")]


def rule(
    model: shared.ModelFile,
    output: Output,
    threshold: shared.Threshold = None,
    positive: shared.Positive = None,
    costs: shared.Costs = None,
    target: shared.Target = None,
) -> None:
    """Save a copy of a model that decides by a threshold or by costs."""
    _check_output(output, model)
    is_saved = shared.is_model_file(model)
    classifier: Any = bnclass.load(model) if is_saved else shared.classifier_in(model, target)
    ruled = classifier.with_rule(
        threshold=threshold, positive=positive, costs=shared.costs_in(costs)
    )
    bnclass.save(ruled, output)
    print(
        f"Saved as {output}. It decides {ruled.model_.rule.in_words(ruled.classes_)}.",
        file=sys.stderr,
    )


@shared.reads_data
def recalibrate(
    data_file: shared.DataFiles,
    model: shared.ModelFile,
    data: shared.Data,
    output: Output,
    target: Annotated[str | None, option("COLUMN", "The labels, if not the model's class.")] = None,
    weight: Annotated[str | None, option("COLUMN", "Row weights, such as counts.")] = None,
) -> None:
    """Save a copy of a model whose probabilities fit the labelled rows of another site."""
    _check_output(output, model, data)
    classifier = shared.classifier_in(model, target)
    local = classifier.recalibrated(data_file(data), target or classifier.model_.target, weight)
    bnclass.save(local, output)
    print(f"Saved as {output}. {_what_changed(local.model_)}", file=sys.stderr)


def _what_changed(model: Any) -> str:
    text = f"It multiplies the old log odds by {model.scorer.slope:.3f}"
    if len(model.classes) == 2:
        place = 1 if model.rule.positive is None else model.rule.positive
        label = model.classes.tolist()[place]
        intercepts = model.scorer.intercepts[model.state_of_class]  # (class)
        text += f", and adds {intercepts[place] - intercepts[1 - place]:.3f} to those of {label!r}"
    if model.rule.is_most_probable:
        return f"{text}."
    text += f". It still decides {model.rule.in_words(model.classes)}"
    if model.rule.positive is not None:
        rows = model.training.reference
        is_flagged = model.rule.choose(rows.probabilities) == model.rule.positive
        share = rows.cases @ is_flagged / rows.cases.sum()
        text += f", which flags about {share:.0%} of these rows"
    return f"{text}."


def _check_output(output: Path, *inputs: str | Path) -> None:
    shared.check_output(output, *inputs)
    if not shared.is_model_file(output):
        raise BnclassError(f"expected an output that ends in .bnc; got {output}")
