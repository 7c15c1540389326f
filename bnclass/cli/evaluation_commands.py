"""The commands that compare and score classifiers."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bnclass
from bnclass import report
from bnclass.cli import shared
from bnclass.cli.shared import Repeated, option

_MODEL_HELP = (
    "A further model: a network file; or kdb, aode, latent-naive-bayes, learned, tree, forest or "
    "boosting. Repeatable."
)
_METRIC_HELP = (
    "accuracy, balanced_accuracy, f1, log_loss, brier, calibration_error, roc_auc, "
    "average_precision or cost.  [default: cost with --costs; else accuracy, or roc_auc where "
    "accuracy cannot tell]"
)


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
    group: Annotated[str | None, option("COLUMN", "Keep each group's rows together.")] = None,
    time: Annotated[str | None, option("COLUMN", "Fit on earlier rows; score later ones.")] = None,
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
    from bnclass.data import DIALECT
    from bnclass.evaluation import resolve_models

    if out is not None:  # Fail before the work, not after it.
        out.mkdir(parents=True, exist_ok=True)
        for name in ("report.html", "results.json", "model.bnc", "test-sets.json"):
            shared.check_output(out / name, *filter(None, [data, dev, test]))
        report.read_test_history(out)
    models = resolve_models(_by_short_name(model or []), target)
    networks = [each.network for each in models.values() if not isinstance(each, str)]
    categories = [
        *(categorical or ()),
        *(dates or ()),
        *filter(None, [group, time]),
    ]  # These stay as typed.

    def read(path: str | None, dialect: Any = None, **options: Any) -> Any:
        file = path and data_file(path, categorical=categories, **options)
        return file._whole(networks, target, other_columns=True, dialect=dialect) if file else None

    frame = read(data, **shared.selection(features, drop, group, time))
    dialect = frame.attrs.get(DIALECT)  # A small file may not show its own decimal mark.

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
            dev=read(dev, dialect),
            test=read(test, dialect),
            group=group,
            time=time,
            text=text or (),
            dates=dates or (),
            random_state=seed,
            n_jobs=None if scheduler else jobs,
        )
    try:  # The files come first, since a closed pipe ends the command.
        if out is not None:
            bnclass.write_results(result, out)
    finally:
        report.print_comparison(result)
    if out is not None:
        report.print_saved_model(result, out)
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
    seed: shared.Seed = 0,
    strict: shared.Strict = False,
    scheduler: shared.Scheduler = None,
) -> None:
    """Score one fitted model on labelled rows."""
    is_page = out is not None and out.suffix.lower() in (".html", ".htm")
    page = out if is_page or out is None else out / "report.html"
    if out is not None and not is_page:
        report.prepare_for_evaluation(out)
    shared.check_output(page, model, data)
    classifier = shared.classifier_in(model, target).set_params(strict=strict)
    rule = {"costs": shared.costs_in(costs), "threshold": threshold, "positive": positive}
    with shared.on_cluster(scheduler):
        result = bnclass.evaluate(classifier, data_file(data), target, **rule, random_state=seed)
    result = replace(result, model_name=model.name)
    if out is not None:
        (bnclass.write_report if is_page else bnclass.write_results)(result, out)
        print(f"The report is {page}", file=sys.stderr)
    report.print_evaluation(result)


def _by_short_name(models: list[str]) -> dict[str, str]:
    """Name each model by its file name, or by its whole path if two files share a name."""
    short = {each: Path(each).name if "." in each else each.lower() for each in models}
    taken = list(short.values())
    return {name if taken.count(name) == 1 else each: each for each, name in short.items()}
