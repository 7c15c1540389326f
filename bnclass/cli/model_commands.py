"""The commands that apply a fitted classifier: to a table, or in an export."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from bnclass.cli import sequences, shared
from bnclass.cli.shared import Repeated, argument, option
from bnclass.errors import BnclassError
from bnclass.progress import tracked


@shared.reads_data
def predict(
    data_file: shared.DataFiles,
    model: shared.ModelFile,
    data: shared.Data,
    output: shared.TableOutput = None,
    keep: shared.Keep = None,
    costs: shared.Costs = None,
    threshold: shared.Threshold = None,
    positive: shared.Positive = None,
    prior: Annotated[Repeated, option("CLASS=P", "A class's share in deployment.")] = None,
    abstain: Annotated[float | None, option("COST", "The cost of making no decision.")] = None,
    sequence: sequences.SequenceColumn = None,
    time: sequences.TimeColumn = None,
    step: sequences.Step = None,
    lookahead: sequences.Lookahead = None,
    path: Annotated[bool, Option("--path", help="Add each sequence's most probable path.")] = False,
    forecast: Annotated[
        int | None,
        Option(min=1, metavar="STEPS", help="Write the steps after each sequence instead."),
    ] = None,
    target: shared.Target = None,
    jobs: shared.Jobs = 1,
    memory_limit: shared.MemoryLimit = None,
    strict: shared.Strict = False,
    scheduler: shared.Scheduler = None,
) -> None:
    """Write each row's predicted class and probabilities."""
    from bnclass.advice.issuing import each_warning_once
    from bnclass.data.chunks import in_parallel
    from bnclass.model.decisions import DecisionRule
    from bnclass.model.sequences.model import SequenceModel
    from bnclass.tables.streams import frames_of
    from bnclass.values import as_text

    shared.check_output(output, model, data)
    of_sequences = sequences.SequenceOptions(sequence, time, step, lookahead)
    limit = shared.in_bytes(memory_limit)
    fitted = _model_in(model, target, of_sequences, n_jobs=jobs, strict=strict, **limit)
    if (path or forecast) and not isinstance(fitted, SequenceModel):
        raise BnclassError(f"--path and --forecast are for sequences, and {model} takes lone rows")
    if target is not None and target.casefold() != fitted.target.casefold():
        raise BnclassError(f"{model} was fitted to predict {fitted.target!r}, not {target!r}")
    chunks = fitted.whole(frames_of(data_file(data), fitted.expected()))
    if forecast:
        others = {"keep": keep, "costs": costs, "threshold": threshold, "positive": positive}
        others |= {"prior": prior, "abstain": abstain, "path": path or None}
        for name in (name for name, value in others.items() if value not in (None, [])):
            raise BnclassError(f"--forecast writes only probabilities; leave out --{name}")
        tables = (fitted.forecast(frame, forecast) for frame in chunks)
        named = (x.rename(columns=lambda label: f"p({as_text(label)})") for x in tables)
        shared.write_tables((table.reset_index() for table in named), output)
        return
    names = tuple(as_text(label) for label in fitted.classes)
    shares = {
        n: shared.number_or_text(p) for n, p in shared.assignments("--prior", prior, names).items()
    }
    ruled = fitted.with_rule(shared.costs_in(costs), threshold, positive, abstain)
    if threshold is not None and positive is None and fitted.rule.positive is None:
        rarer = names[ruled.rule.positive]
        print(f"The threshold is for {rarer!r}, the rarer class.", file=sys.stderr)
    with shared.on_cluster(scheduler), each_warning_once():
        saved_rule = fitted.rule if costs is None and threshold is None else DecisionRule()
        work = partial(_predict_chunk, ruled, saved_rule, keep or [], shares or None, path)
        shared.write_tables(tracked(in_parallel(work, chunks), "Predicting"), output)


def export(
    model: shared.ModelFile,
    output: Annotated[Path, argument("OUTPUT", "An .onnx, .mjs or .html file, or a folder.")],
    costs: shared.Costs = None,
    title: Annotated[str | None, option("TEXT", "The title of a calculator page.")] = None,
    description: Annotated[str | None, option("TEXT", "What that page's model is for.")] = None,
    source: Annotated[str | None, option("TEXT", "Where its model and data come from.")] = None,
    target: shared.Target = None,
) -> None:
    """Write a model as ONNX, as JavaScript, as a calculator page, or as a folder of YAML."""
    from bnclass.deploy.web.page import About
    from bnclass.deploy.writing import export_model, is_folder

    if not is_folder(output):
        shared.check_output(output, model)
    fitted = _model_in(model, target, None)
    about = About(title, description, source)
    paths = export_model(fitted, output, model.stem, shared.costs_in(costs), about)
    for path, weight in zip(paths, fitted.weights, strict=False):
        print(f"{path}  {weight:.6f}")


def _model_in(
    path: Path, target: str | None, given: sequences.SequenceOptions | None, **options: Any
) -> Any:
    """Open a model file without its estimator, since scikit-learn takes a second to import."""
    from bnclass.model.runtime import Runtime
    from bnclass.model.storage.archive import read_model

    if shared.is_model_file(path) and not (given and given.given):
        _, parameters, model = read_model(path)
    else:
        opened = (
            sequences.classifier_in(path, target, given)
            if given
            else shared.classifier_in(path, target)
        )
        parameters = opened.get_params(deep=False)
        model = opened.model_
    options.setdefault("memory_limit", parameters.get("memory_limit", Runtime.memory_limit))
    return replace(model, runtime=Runtime(**options))


def _predict_chunk(
    model: Any, saved_rule: Any, keep: list[str], prior: Any, with_path: bool, frame: Any
) -> Any:
    """Return one chunk of `predict`'s output. `prediction` follows any saved rule that holds."""
    import pandas as pd

    from bnclass.values import as_text

    kept = shared.kept_columns(frame, keep)
    decided = model.decide(frame, prior)
    table = decided.iloc[:, 2:]
    names = [as_text(label) for label in model.classes]
    table.insert(
        0, "prediction", pd.Categorical.from_codes(saved_rule.choose(table.to_numpy()), names)
    )
    if with_path:
        table.insert(1, "path", pd.Categorical.from_codes(model.path(frame), names))
    shown = []
    if model.rule.costs is not None or model.rule.abstain is not None:
        shown = ["decision", "expected_cost"]
    elif model.rule.threshold is not None:
        shown = ["decision"]
    return pd.concat([kept, table, decided[shown]], axis=1)
