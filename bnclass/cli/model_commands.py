"""The commands that fit and apply classifiers."""

import csv
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bnclass
from bnclass.cli import sequences, shared
from bnclass.cli.decision_commands import fitted_diagram
from bnclass.cli.shared import Repeated, argument, option
from bnclass.errors import BnclassError, BnclassWarning, counted, suggestion
from bnclass.progress import tracked

_YES = ("true", "yes", "on", "1")
_NO = ("false", "no", "off", "0")
_WARNED_BY_FITTING = ("no-column", "hidden-column", "extra-column", "values", "unanchored")
_MODEL_HELP = (
    "A network file; or auto, naive-bayes, tan, kdb, aode, latent-naive-bayes, learned or sequence."
)


@shared.reads_data
def fit(
    data_file: shared.DataFiles,
    model: Annotated[str, argument("MODEL", _MODEL_HELP)],
    data: shared.Data,
    output: Annotated[
        Path, Option("--output", "-o", help="The classifier as .bnc, or its network as .yaml.")
    ],
    target: shared.Target = None,
    features: shared.Features = None,
    drop: shared.Drop = None,
    smoothing: Annotated[str | None, option("NUMBER", "Each cell's pseudo-count, or auto.")] = None,
    objective: Annotated[
        str | None, option("NAME", "joint, conditional, or the latter's share.")
    ] = None,
    setting: Annotated[
        Repeated,
        Option("--set", metavar="NAME=VALUE", help="Another of the model's options, such as k=2."),
    ] = None,
    text: shared.Text = None,
    gaussian: shared.Gaussian = None,
    dates: shared.Dates = None,
    informative_missing: Annotated[
        Repeated, option("COLUMN", "A column whose absence is evidence. Repeatable.")
    ] = None,
    monotonic: Annotated[
        Repeated,
        option("COLUMN=SIGN", "1 if the second class must rise with a column, or -1. Repeatable."),
    ] = None,
    tier: Annotated[
        Repeated, option("COLUMN,...", "Columns that no later tier's arcs may reach. Repeatable.")
    ] = None,
    restarts: Annotated[int | None, Option(min=1, help="How many starts EM makes.")] = None,
    max_iter: Annotated[
        int | None, Option(min=1, help="The most iterations of each start.  [default: 200]")
    ] = None,
    weight: shared.Weight = None,
    group: shared.Group = None,
    sequence: sequences.SequenceColumn = None,
    time: sequences.TimeColumn = None,
    step: sequences.Step = None,
    lookahead: sequences.Lookahead = None,
    class_weight: Annotated[
        Repeated, option("LABEL=WEIGHT", "A class's weight; or the word balanced. Repeatable.")
    ] = None,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = 1,
    memory_limit: shared.MemoryLimit = None,
    strict: shared.Strict = False,
    categorical: shared.Categorical = None,
    scheduler: shared.Scheduler = None,
) -> None:
    """Fit a classifier to a table, and save it."""
    from bnclass.advice.issuing import repeat_warnings
    from bnclass.data.weighted_rows import weighted_chunks
    from bnclass.diagnostics.checks import check_goodness, check_network
    from bnclass.model.sequences.timeline import Timeline
    from bnclass.network.diagrams import classifier_network
    from bnclass.tables.expected import expected_by, kinds_named
    from bnclass.tables.streams import opened

    shared.check_output(output, model, data)
    if output.suffix.lower() not in (".bnc", ".yaml", ".yml"):
        raise BnclassError(f"expected an output that ends in .bnc or .yaml; got {output}")
    of_sequences = sequences.SequenceOptions(sequence, time, step, lookahead)
    classifier = _unfitted(model, target, of_sequences, is_saved=shared.is_model_file(output))
    reads_sequences = isinstance(classifier, bnclass.SequenceClassifier)
    if reads_sequences and group:
        raise BnclassError("the rows of a sequence stay together already; leave out --group")
    typed = [("smoothing", smoothing), ("objective", objective)]
    typed += [each.partition("=")[::2] for each in setting or []]
    given = {name: _option_value(name, value) for name, value in typed if value is not None}
    limit = shared.in_bytes(memory_limit)
    # Flags that have defaults go first, so that they cannot undo what --set says.
    classifier.set_params(random_state=seed, n_jobs=jobs, strict=strict, **limit)
    _set_given(classifier, text=text, gaussian=gaussian, restarts=restarts, max_iter=max_iter)
    _set_given(classifier, informative_missing=informative_missing, dates=dates)
    _set_given(classifier, class_weight=_class_weights(class_weight), tiers=_tiers(tier))
    _set_given(classifier, monotonic_cst=_signs(monotonic))
    _set_given(classifier, **given)
    network = getattr(classifier, "network", None)
    target = target if network is None else network.target
    selected = shared.selection(features, drop, weight, group, sequence, time)
    file = data_file(data, categorical=categorical or (), **selected)
    if network and network.is_diagram and not (reads_sequences or shared.is_model_file(output)):
        with shared.on_cluster(scheduler):
            bnclass.write_network(fitted_diagram(classifier, file, weight, group), output)
        print(f"Fitted, and saved as {output}", file=sys.stderr)
        return
    if target is None:
        raise BnclassError("name the column that holds the class with --target")
    network = network and classifier_network(network)
    with shared.on_cluster(scheduler):
        kinds = kinds_named(text=text, dates=dates, gaussian=gaussian, weights=weight, groups=group)
        expected = expected_by(network or (), target, kinds=kinds, other_columns=not network)
        findings = []
        if reads_sequences:
            labels = None if network else target  # A network's class need have no column.
            expected = Timeline(sequence, time).expecting(replace(expected, target=labels))
            chunks = opened(file, expected)
            classifier.fit(chunks, labels, weight)
        else:
            chunks = opened(file, expected)
            classifier.fit(chunks, target, weight, group)
        if network and not reads_sequences:
            findings += check_network(_as_fitted(network, classifier), weighted_chunks(chunks))
            findings += check_goodness(classifier, weighted_chunks(chunks, None, weight, group))
        n_rows = chunks.reduce(len)
    untold = (each for each in findings if each.matters and each.kind not in _WARNED_BY_FITTING)
    repeat_warnings({finding.message: BnclassWarning for finding in untold})
    if shared.is_model_file(output):
        bnclass.save(classifier, output)
    elif classifier.dates:
        raise BnclassError("a network file cannot say how dates are read; save the model as .bnc")
    elif classifier.model_.is_ensemble and reads_sequences:
        raise BnclassError("the default model of sequences is no network; save it as .bnc")
    elif reads_sequences and classifier.model_.timeline.step not in (None, 1):
        problem = f"a network file cannot say that a step is {classifier.step_}"
        raise BnclassError(f"{problem}; save the model as .bnc")
    elif classifier.model_.is_ensemble:
        raise BnclassError(f"{model} makes several networks; save it as .bnc, then use export")
    else:
        bnclass.write_network(classifier.network_, output)
    print(f"Fitted to {counted(n_rows, 'row')}, and saved as {output}", file=sys.stderr)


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
    shares = {n: _number_or_text(p) for n, p in shared.assignments("--prior", prior, names).items()}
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


def _as_fitted(network: Any, classifier: Any) -> Any:
    """Return the declared network, with the informative absences that an option may have added.

    A date is left out, since its parts have taken its place.
    """
    fitted = classifier.network_
    nodes = (n.replace(missing=fitted[n.name].missing) for n in network if n.name in fitted)
    return bnclass.Network(nodes, network.target)


def _unfitted(
    model: str, target: str | None, of_sequences: sequences.SequenceOptions, *, is_saved: bool
) -> Any:
    from bnclass.estimators.catalogue import BY_COMMAND_NAME
    from bnclass.estimators.declared import with_class, with_target

    name = model.lower().replace("_", "-")
    if name == "sequence" or (name == "auto" and of_sequences.given):
        return bnclass.SequenceClassifier(**of_sequences.for_network())
    if name in BY_COMMAND_NAME and of_sequences.given:
        raise BnclassError(f"{model} takes each row by itself; fit sequence, or a dynamic network")
    if name in BY_COMMAND_NAME:
        return BY_COMMAND_NAME[name]()
    if not Path(model).suffix:
        remedy = suggestion(model, [*BY_COMMAND_NAME, "sequence"])
        raise BnclassError(f"{model!r} is neither a network file nor a known model; {remedy}")
    network = bnclass.read_network(model)
    if network.is_diagram and not (is_saved or of_sequences.given):  # It needs no class.
        return bnclass.BayesNetClassifier(with_target(network, target) if target else network)
    network = with_target(network, target)
    if network.is_dynamic or of_sequences.given:
        return bnclass.SequenceClassifier(network, **of_sequences.for_network())
    return bnclass.BayesNetClassifier(with_class(network, target))


def _option_value(name: str, text: str) -> Any:
    from bnclass.options import one_of

    if name == "monotonic_cst":
        raise BnclassError("give each constraint as --monotonic COLUMN=1 or --monotonic COLUMN=-1")
    word = text.strip().lower()
    if name in ("strict", "progress"):
        return one_of(name, word, (*_YES, *_NO)) in _YES
    return {"true": True, "false": False, "none": None}.get(word, _number_or_text(text))


def _class_weights(typed: Repeated) -> dict[str, float | str] | str | None:
    if not typed:
        return None
    if [each.strip().lower() for each in typed] == ["balanced"]:
        return "balanced"
    pairs = [each.rpartition("=")[::2] for each in typed]
    if not all(label for label, _ in pairs):
        got = " ".join(typed)
        raise BnclassError(f"expected --class-weight LABEL=WEIGHT, or balanced; got {got}")
    return {label: _number_or_text(weight) for label, weight in pairs}


def _signs(typed: Repeated) -> dict[str, float | str] | None:
    signs = shared.assignments("--monotonic", typed, ())
    return {column: _number_or_text(sign) for column, sign in signs.items()} or None


def _tiers(typed: Repeated) -> list[list[str]] | None:
    """Each is read as a line of CSV, so a name with a comma goes in double quotes."""
    return [next(csv.reader([each], skipinitialspace=True)) for each in typed] if typed else None


def _number_or_text(text: str) -> float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def _set_given(classifier: Any, **options: Any) -> None:
    """Set the options that the user typed, and raise if the model lacks one of them."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in classifier.get_params():
            remedy = suggestion(name, classifier.get_params())
            raise BnclassError(f"{type(classifier).__name__} has no option {name!r}; {remedy}")
    classifier.set_params(**given)
