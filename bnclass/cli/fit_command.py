"""The command that fits a classifier, or the whole of a network with decisions."""

import csv
import inspect
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bnclass
from bnclass.cli import sequences, shared
from bnclass.cli.shared import Repeated, argument, option
from bnclass.errors import BnclassError, BnclassWarning, counted, listing, suggestion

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
    from bnclass.network.diagrams import classifier_network
    from bnclass.tables.expected import expected_by, kinds_named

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
            bnclass.write_network(_fitted_diagram(classifier, file, weight, group), output)
        print(f"Fitted, and saved as {output}", file=sys.stderr)
        return
    if target is None:
        raise BnclassError("name the column that holds the class with --target")
    network = network and classifier_network(network)
    kinds = kinds_named(text=text, dates=dates, gaussian=gaussian, weights=weight, groups=group)
    expected = expected_by(network or (), target, kinds=kinds, other_columns=not network)
    with shared.on_cluster(scheduler):
        if reads_sequences:
            n_rows = _fit_sequences(classifier, file, expected, weight)
        else:
            n_rows = _fit_rows(classifier, file, expected, weight, group)
    if shared.is_model_file(output):
        bnclass.save(classifier, output)
    else:
        bnclass.write_network(_only_network(classifier, model), output)
    print(f"Fitted to {counted(n_rows, 'row')}, and saved as {output}", file=sys.stderr)


def _fit_rows(
    classifier: Any, file: Any, expected: Any, weight: str | None, group: str | None
) -> int:
    """Fit it, warn of what `check` finds in a declared network, and count the rows."""
    from bnclass.advice.issuing import repeat_warnings
    from bnclass.data.weighted_rows import weighted_chunks
    from bnclass.diagnostics.checks import check_goodness, check_network
    from bnclass.tables.streams import opened

    chunks = opened(file, expected)
    classifier.fit(chunks, expected.target, weight, group)
    for network in expected.networks:
        findings = [
            *check_network(_as_fitted(network, classifier), weighted_chunks(chunks)),
            *check_goodness(classifier, weighted_chunks(chunks, None, weight, group)),
        ]
        untold = (each for each in findings if each.matters and each.kind not in _WARNED_BY_FITTING)
        repeat_warnings({finding.message: BnclassWarning for finding in untold})
    return chunks.reduce(len)


def _fit_sequences(classifier: Any, file: Any, expected: Any, weight: str | None) -> int:
    """Fit it, and count the rows."""
    from bnclass.model.sequences.timeline import Timeline
    from bnclass.tables.streams import opened

    if expected.networks:  # A network's class need have no column.
        expected = replace(expected, target=None)
    chunks = opened(file, Timeline(classifier.sequence, classifier.time).expecting(expected))
    classifier.fit(chunks, expected.target, weight)
    return chunks.reduce(len)


def _fitted_diagram(classifier: Any, rows: Any, weight: str | None, group: str | None) -> Any:
    """Fit the whole network of an unfitted classifier, with the options that it was given."""
    defaults = type(classifier)(classifier.network).get_params() | {"group": None}
    given = classifier.get_params() | {"group": group}
    options = {name: value for name, value in given.items() if value != defaults[name]}
    if others := options.keys() - inspect.signature(bnclass.fit_network).parameters.keys():
        problem = f"a network with decisions is fitted without {listing(sorted(others))}"
        raise BnclassError(f"{problem}; leave that out, or save a classifier as .bnc")
    return bnclass.fit_network(classifier.network, rows, sample_weight=weight, **options).network


def _only_network(classifier: Any, name: str) -> Any:
    """Return a fitted classifier's network, or raise if that is not the whole model."""
    if classifier.dates:
        raise BnclassError("a network file cannot say how dates are read; save the model as .bnc")
    model = classifier.model_
    if isinstance(classifier, bnclass.SequenceClassifier):
        if model.is_ensemble:
            raise BnclassError("the default model of sequences is no network; save it as .bnc")
        if step := model.timeline.unusual_step:
            problem = f"a network file cannot say that a step is {step}"
            raise BnclassError(f"{problem}; save the model as .bnc")
    if model.is_ensemble:
        raise BnclassError(f"{name} makes several networks; save it as .bnc, then use export")
    return classifier.network_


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
    return {"true": True, "false": False, "none": None}.get(word, shared.number_or_text(text))


def _class_weights(typed: Repeated) -> dict[str, float | str] | str | None:
    if not typed:
        return None
    if [each.strip().lower() for each in typed] == ["balanced"]:
        return "balanced"
    pairs = [each.rpartition("=")[::2] for each in typed]
    if not all(label for label, _ in pairs):
        got = " ".join(typed)
        raise BnclassError(f"expected --class-weight LABEL=WEIGHT, or balanced; got {got}")
    return {label: shared.number_or_text(weight) for label, weight in pairs}


def _signs(typed: Repeated) -> dict[str, float | str] | None:
    signs = shared.assignments("--monotonic", typed, ())
    return {column: shared.number_or_text(sign) for column, sign in signs.items()} or None


def _tiers(typed: Repeated) -> list[list[str]] | None:
    """Each is read as a line of CSV, so a name with a comma goes in double quotes."""
    return [next(csv.reader([each], skipinitialspace=True)) for each in typed] if typed else None


def _set_given(classifier: Any, **options: Any) -> None:
    """Set the options that the user typed, and raise if the model lacks one of them."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in classifier.get_params():
            remedy = suggestion(name, classifier.get_params())
            raise BnclassError(f"{type(classifier).__name__} has no option {name!r}; {remedy}")
    classifier.set_params(**given)
