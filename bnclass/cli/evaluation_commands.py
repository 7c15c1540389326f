"""The commands that compare and score classifiers."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import bnclass
from bnclass.cli import sequences, shared
from bnclass.cli.shared import Repeated, option
from bnclass.errors import BnclassError, collected_warnings

_MODEL_HELP = (
    "A further model: a network file; or kdb, aode, latent-naive-bayes, learned, tree, forest or "
    "boosting. Repeatable."
)
_METRIC_HELP = (
    "accuracy, balanced_accuracy, f1, macro_f1, log_loss, brier, calibration_error, roc_auc, "
    "average_precision or cost.  [default: cost with --costs; else accuracy, or roc_auc where "
    "accuracy cannot tell]"
)
Group = Annotated[
    str | None, option("COLUMN", "Says whose each row is.  [default: found from the table]")
]
NoGroups = Annotated[bool, Option("--no-groups", help="Take every row for a case of its own.")]


@shared.reads_data
def compare(
    data_file: shared.DataFiles,
    data: shared.Data,
    target: Annotated[str, option("COLUMN", "The column that holds the class.")],
    model: Annotated[Repeated, option("NAME_OR_FILE", _MODEL_HELP)] = None,
    skip: Annotated[Repeated, option("NAME", "A standard model to leave out.")] = None,
    out: Annotated[Path | None, option("DIR", "A folder for report, results and model.")] = None,
    features: shared.Features = None,
    drop: shared.Drop = None,
    rank_by: Annotated[str | None, option("METRIC", _METRIC_HELP)] = None,
    positive: shared.Positive = None,
    min_recall: Annotated[
        float | None, option("SHARE", "Choose the threshold that finds this share of that class.")
    ] = None,
    min_precision: Annotated[
        float | None, option("SHARE", "Or one at which this share of the flagged rows are of it.")
    ] = None,
    folds: Annotated[int, Option(min=1, help="How many development folds; 1 is one split.")] = 5,
    test_size: Annotated[float, Option(help="The share of rows set aside for the test.")] = 0.2,
    dev: Annotated[str | None, option("FILE", "Development rows, for no folds.")] = None,
    test: Annotated[str | None, option("FILE", "The test rows.")] = None,
    group: Group = None,
    no_groups: NoGroups = False,
    time: Annotated[
        str | None,
        option("COLUMN", "Fit on earlier rows, and score later ones; or order sequences."),
    ] = None,
    sequence: sequences.SequenceColumn = None,
    text: shared.Text = None,
    dates: shared.Dates = None,
    costs: shared.Costs = None,
    seed: shared.Seed = 0,
    jobs: Annotated[
        int | None, Option(help="How many folds to run at once.  [default: all cores]")
    ] = None,
    categorical: shared.Categorical = None,
    scheduler: shared.Scheduler = None,
) -> None:
    """Rank classifiers beside the baselines, and score the winner on held-out rows."""
    from bnclass.data.dialect import dialect_of
    from bnclass.distributions.base import ColumnKind
    from bnclass.evaluation.candidates import resolve_models
    from bnclass.report.as_text import print_blocks
    from bnclass.report.terminal import comparison_blocks
    from bnclass.tables.expected import expected_by
    from bnclass.tables.reader import read_whole

    grouped_by = _group_option(group, no_groups=no_groups)
    if out is not None:  # Fail before the work, not after it.
        from bnclass.report.folder import read_test_history

        out.mkdir(parents=True, exist_ok=True)
        for name in ("report.html", "results.json", "model.bnc", "test-sets.json"):
            shared.check_output(out / name, *filter(None, [data, dev, test]))
        read_test_history(out)
    models = resolve_models(_by_short_name(model or []), target)
    networks = [each.network for each in models.values() if not isinstance(each, str)]
    as_typed = [*(categorical or ()), *(dates or ()), *filter(None, [group, time, sequence])]

    def read(path: str | None, dialect: Any = None, texts: Any = (), **options: Any) -> Any:
        if not path:
            return None
        kinds = dict.fromkeys(texts, ColumnKind.TEXT)
        file = data_file(path, categorical=as_typed, **options)
        expected = expected_by(networks, target, kinds=kinds, dialect=dialect, other_columns=True)
        return read_whole(file, expected)

    needs_left_out = grouped_by is None and not sequence and bool(features or drop)
    # A pipe cannot be read twice, except standard input, which is kept in memory.
    needs_left_out &= data == "-" or not Path(data).is_fifo()
    with _rereadable(data) as rewind:
        frame = read(data, **shared.selection(features, drop, group, time, sequence))
        dialect = dialect_of(frame)  # A small file may not show its own decimal mark.
        left_out: list[str] = []
        if needs_left_out:  # Those columns may show whose each row is. As text, they are unchecked.
            rewind()
            with collected_warnings():
                whole = read_whole(data_file(data), expected_by(()))
            left_out = [name for name in whole.columns if name not in frame.columns]
            frame = frame.assign(**{name: whole[name] for name in left_out})

    with shared.on_cluster(scheduler):
        result = bnclass.compare(
            frame,
            target,
            models,
            skip=skip or (),
            rank_by=rank_by and rank_by.lower().replace("-", "_"),
            positive=positive,
            min_recall=min_recall,
            min_precision=min_precision,
            costs=shared.costs_in(costs),
            folds=folds,
            test_size=test_size,
            dev=read(dev, dialect, left_out),
            test=read(test, dialect, left_out),
            group=grouped_by,
            drop=left_out,
            time=time,
            sequence=sequence,
            text=text or (),
            dates=dates or (),
            random_state=seed,
            n_jobs=None if scheduler else jobs,
        )
    model_file = None
    try:  # The files come first, since a closed pipe ends the command.
        if out is not None:
            bnclass.write_results(result, out)
            model_file = str(out / "model.bnc") if (out / "model.bnc").exists() else None
    finally:
        print_blocks(comparison_blocks(result, model_file))
    if out is not None:
        print(f"The report is {out / 'report.html'}", file=sys.stderr)


@shared.reads_data
def evaluate(
    data_file: shared.DataFiles,
    model: shared.ModelFile,
    data: shared.Data,
    target: Annotated[str | None, option("COLUMN", "The labels, if not the model's class.")] = None,
    out: Annotated[
        Path | None, option("DIR", "A folder for report and results; or an .html file.")
    ] = None,
    costs: shared.Costs = None,
    threshold: shared.Threshold = None,
    positive: shared.Positive = None,
    group: Group = None,
    no_groups: NoGroups = False,
    by: Annotated[str | None, option("COLUMN", "Score each of its values' rows too.")] = None,
    against: Annotated[
        str | None, option("FILE_OR_COLUMN", "Another model, or old scores, to compare with.")
    ] = None,
    figures: Annotated[
        str | None, option("FORMAT", "Write the curves beside the report, as svg, pdf or png.")
    ] = None,
    sequence: sequences.SequenceColumn = None,
    time: sequences.TimeColumn = None,
    step: sequences.Step = None,
    lookahead: sequences.Lookahead = None,
    seed: shared.Seed = 0,
    strict: shared.Strict = False,
    categorical: shared.Categorical = None,
    scheduler: shared.Scheduler = None,
) -> None:
    """Score one fitted model on labelled rows, as in an external validation."""
    from bnclass.report.folder import check_no_comparison_in
    from bnclass.report.terminal import print_evaluation

    if figures is not None and figures.lower() not in ("svg", "pdf", "png"):
        raise BnclassError(f"--figures takes svg, pdf or png; got {figures!r}")
    if figures is not None and out is None:
        raise BnclassError("--figures are written beside the report; say where with --out")
    is_page = out is not None and out.suffix.lower() in (".html", ".htm")
    page = out if is_page or out is None else out / "report.html"
    if out is not None and not is_page:
        check_no_comparison_in(out)
        out.mkdir(parents=True, exist_ok=True)
    shared.check_output(page, model, data)
    of_sequences = sequences.SequenceOptions(sequence, time, step, lookahead)
    classifier = sequences.classifier_in(model, target, of_sequences).set_params(strict=strict)
    other: Any = against
    if against is not None and _names_a_model(against):
        shared.check_output(page, against)
        is_saved = shared.is_model_file(against)
        other = bnclass.load(against) if is_saved else shared.classifier_in(Path(against), target)
        other.set_params(strict=strict)
    rule = {"costs": shared.costs_in(costs), "threshold": threshold, "positive": positive}
    grouped_by = _group_option(group, no_groups=no_groups)
    with shared.on_cluster(scheduler):
        result = bnclass.evaluate(
            classifier,
            data_file(data, categorical=categorical or ()),
            target,
            **rule,
            group=grouped_by,
            by=by,
            against=other,
            random_state=seed,
        )
    result = replace(result, model_name=model.name)
    if result.against is not None and against is not None and other is not against:
        n_parts = 2 if Path(against).name == model.name else 1
        name = "/".join(Path(against).parts[-n_parts:])
        result = replace(result, against=replace(result.against, name=name))
    if out is not None:
        (bnclass.write_report if is_page else bnclass.write_results)(result, out)
        print(f"The report is {page}", file=sys.stderr)
    if page is not None and figures is not None:
        _write_figures(result, page.parent, figures.lower())
    print_evaluation(result)


def _names_a_model(against: str) -> bool:
    """Anything else is a column, even if some file or folder has the same name."""
    return shared.is_model_file(against) or (Path(against).is_file() and "." in against)


def _write_figures(result: Any, folder: Path, extension: str) -> None:
    from bnclass.report.pictures.validation_curves import CURVES, why_not_drawn

    curve: Any
    for curve in CURVES:
        path = folder / f"{curve}.{extension}"
        if reason := why_not_drawn(result.scores, curve):
            print(f"There is no new {path}, since {reason}", file=sys.stderr)
        else:
            bnclass.draw_evaluation(result, path, curve)
            print(f"Wrote {path}", file=sys.stderr)


def _group_option(group: str | None, *, no_groups: bool) -> str | Literal[False] | None:
    if no_groups and group is not None:
        raise BnclassError("give --group or --no-groups, and not both")
    return False if no_groups else group


@contextmanager
def _rereadable(path: str) -> Iterator[Callable[[], None]]:
    """Yield a function after which the data can be read again, even from standard input."""
    if path != "-":
        yield lambda: None
        return
    original = sys.stdin
    content = original.buffer.read()

    def rewind() -> None:
        sys.stdin = io.TextIOWrapper(io.BytesIO(content))

    rewind()
    try:
        yield rewind
    finally:
        sys.stdin = original


def _by_short_name(models: list[str]) -> dict[str, str]:
    """Name each model by its file name, or by its whole path if two files share a name."""
    short = {each: Path(each).name if "." in each else each.lower() for each in models}
    taken = list(short.values())
    return {name if taken.count(name) == 1 else each: each for each, name in short.items()}
