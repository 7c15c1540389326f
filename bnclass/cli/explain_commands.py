"""The commands that explain predictions, rank missing features and check a network."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import bnclass
from bnclass.cli import shared
from bnclass.cli.shared import argument, option
from bnclass.errors import BnclassError, counted
from bnclass.progress import tracked

_ROWS_SHOWN = 5
_STEP = 200
_ADVERSE_REASONS = 4


@shared.reads_data
def explain(
    data_file: shared.DataFiles,
    model: shared.ModelFile,
    data: shared.Data,
    row: Annotated[
        list[int] | None,
        Option(min=1, help="A data row, counted from 1. By default 5 are shown, or all written."),
    ] = None,
    label: Annotated[str | None, option("CLASS", "Explain this, not the predicted class.")] = None,
    top: Annotated[
        int | None, Option(min=1, help="Write a table with so many reasons for each row, in words.")
    ] = None,
    adverse: Annotated[
        bool, Option("--adverse", help="Give only the reasons for the positive class, with codes.")
    ] = False,
    costs: shared.Costs = None,
    threshold: shared.Threshold = None,
    positive: shared.Positive = None,
    keep: shared.Keep = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write a table here instead of showing bars.")
    ] = None,
    plot: Annotated[
        Path | None, option("FILE", "The first row's waterfall; .svg, .png or .pdf.")
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Plot probabilities instead of log odds.")
    ] = False,
    method: Annotated[str, Option(help="auto, exact or permutation.")] = "auto",
    target: shared.Target = None,
    seed: shared.Seed = 0,
    strict: shared.Strict = False,
) -> None:
    """Split each row's log odds into one contribution for each feature."""
    import pandas as pd

    from bnclass.report.explanations import print_explanation
    from bnclass.tables.expected import expected_by
    from bnclass.tables.reader import read_whole

    if adverse and top is None:
        top = _ADVERSE_REASONS
    if top is not None and method != "auto":
        raise BnclassError("--top and --adverse choose their own method; leave --method out")
    for path in (output, plot):
        shared.check_output(path, model, data)
    classifier = shared.classifier_in(model, target).set_params(strict=strict)
    frame = read_whole(data_file(data), expected_by(classifier))
    if row and max(row) > len(frame):
        raise BnclassError(f"there is no row {max(row)}: the data has {counted(len(frame), 'row')}")
    if row:
        frame = frame.iloc[[each - 1 for each in row]]
    elif output is None and top is None:
        frame = frame[:_ROWS_SHOWN]
    kept = shared.kept_columns(frame, keep)
    rule = {"costs": shared.costs_in(costs), "threshold": threshold, "positive": positive}
    explained = partial(classifier.explain, label=label, method=method, random_state=seed, **rule)
    if plot is not None:
        bnclass.draw_waterfall(explained(frame[:1]), plot, probabilities=probabilities)
    if top is not None:
        starts = tracked(range(0, len(frame) or 1, _STEP), "Explaining", -(-len(frame) // _STEP))
        reasons = partial(classifier.reasons, top=top, label=label, adverse=adverse, **rule)
        tables = (reasons(frame[i : i + _STEP]) for i in starts)
        shared.write_tables([pd.concat([kept, pd.concat(tables)], axis=1)], output)
    elif output is not None:
        result = explained(frame)
        parts = [kept, result.label, result.log_odds, result.baseline, result.contributions]
        error = result.standard_error.max(axis=1).rename("standard_error")
        shared.write_tables([pd.concat([*parts, error], axis=1)], output)
    else:
        result = explained(frame.set_axis(kept.iloc[:, 0]) if keep else frame)
        for place in range(len(frame)):
            print_explanation(result, place, hidden=len(classifier.networks_) == 1)


@shared.reads_data
def value_of_information(
    data_file: shared.DataFiles,
    model: shared.ModelFile,
    data: shared.Data,
    output: shared.TableOutput = None,
    costs: shared.Costs = None,
    target: shared.Target = None,
    strict: shared.Strict = False,
) -> None:
    """Write the feature to observe next, and what each is worth."""
    from bnclass.errors import counted

    shared.check_output(output, model, data)
    classifier = shared.classifier_in(model, target).set_params(strict=strict)
    values = classifier.value_of_information(data_file(data), shared.costs_in(costs))
    best = values.fillna(0).idxmax(axis=1).where(values.max(axis=1) > 1e-12)
    values.insert(0, "ask_next", best, allow_duplicates=True)
    shared.write_tables([values], output)
    if costs or classifier.model_.rule.weighs_costs:
        rows = f"In {best.isna().sum():,} of {counted(len(best), 'row')}"
        unit = "Each value is the expected saving in cost, less the feature's own cost."
        print(f"{unit} {rows}, no further test is worth its price.", file=sys.stderr)


@shared.reads_data
def check(
    data_file: shared.DataFiles,
    network: shared.NetworkFile,
    data: Annotated[str | None, argument("[DATA]", "The training rows, or new ones.")] = None,
    target: shared.Target = None,
    weight: shared.Weight = None,
    group: shared.Group = None,
    strict: Annotated[bool, Option("--strict", help="Exit with status 1 on any problem.")] = False,
) -> None:
    """Report what is wrong in a network, where it does not fit the rows, and what has drifted."""
    rows = data_file(data) if data else None
    findings = bnclass.check(network, rows, target=target, sample_weight=weight, groups=group)
    for finding in findings:
        print(f"{'problem' if finding.matters else 'note'}: {finding}")
    if not any(finding.matters for finding in findings):
        print("No problem found.")
    elif strict:
        raise Exit(1)
