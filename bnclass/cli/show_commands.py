"""The commands that show and draw what a model has learned."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bnclass
from bnclass.cli import shared
from bnclass.cli.shared import argument, option
from bnclass.errors import BnclassError, collected_warnings

_SAME_ANSWER = 0.01


@shared.reads_data
def show(
    data_file: shared.DataFiles,
    model: shared.ModelFile,
    node: Annotated[str | None, argument("[NODE]", "Show this node alone, in full.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write an .html page.")] = None,
    data: Annotated[str | None, option("FILE", "Rows on which to measure the features.")] = None,
    bootstrap: Annotated[
        str | None, option("FILE", "The training rows, which are refitted to give intervals.")
    ] = None,
    draws: Annotated[int, Option(min=2, help="How many fits the bootstrap makes.")] = 200,
    level: Annotated[float, Option(help="The share of the fits that an interval holds.")] = 0.9,
    weight: Annotated[str | None, option("COLUMN", "The training rows' weights.")] = None,
    group: Annotated[str | None, option("COLUMN", "The training rows' groups.")] = None,
    target: shared.Target = None,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = -1,
) -> None:
    """Show a model's tables, arcs and hidden states, or an ensemble's features."""
    from bnclass.options import probability_level
    from bnclass.report.as_text import print_blocks

    shared.check_output(output, model, *filter(None, (data, bootstrap)))
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise BnclassError(f"expected an output that ends in .html; got {output}")
    probability_level(level)
    needs_classifier = bootstrap or (data and (target or not shared.is_model_file(model)))
    subject = shared.classifier_in(model, target) if needs_classifier else _opened(model, target)
    if bootstrap:
        saved = subject
        # A declared network chooses its own columns, and may have nodes that the rows lack.
        features = None if hasattr(saved, "network") else list(saved.model_.encoder.features)
        used = shared.selection(features, None, weight, group)
        file = data_file(bootstrap, categorical=_coded_columns(saved.model_.encoder), **used)
        options: dict[str, Any] = {"sample_weight": weight, "groups": group, "n_jobs": jobs}
        subject = bnclass.bootstrap(saved, file, saved.model_.target, draws, seed, **options)
        _check_same_fit(saved, subject.estimator, file)
    rows = data_file(data) if data else None
    if summary := bnclass.show(subject, output, node=node, data=rows, level=level):
        print_blocks(summary._blocks)


def draw(
    network: shared.NetworkFile,
    output: Annotated[Path, Option("--output", "-o", help="A file ending in .svg, .png or .pdf.")],
    given: shared.Given = None,
    marginals: Annotated[
        bool, Option("--marginals", help="Show each node's probabilities, as --given does.")
    ] = False,
    strengths: Annotated[bool, Option("--strengths", help="Widen the stronger arcs.")] = False,
    target: shared.Target = None,
) -> None:
    """Draw a network, with its class and hidden nodes marked."""
    shared.check_output(output, network)
    subject = _opened(network, target)
    if isinstance(subject, bnclass.Network):
        evidence = shared.evidence(given, subject)
    else:
        encoder = subject.model_.encoder
        evidence = shared.evidence(given, encoder.nodes, encoder.dates)
    bnclass.draw(subject, output, evidence=evidence, marginals=marginals, strengths=strengths)


def _opened(path: Path, target: str | None) -> Any:
    """Return a saved classifier, or a network. Another target makes a network of the former."""
    if shared.is_model_file(path) and target is None:
        return bnclass.load(path)
    network = shared.network_in(path).replace(target=target)
    return bnclass.Network(network, network.target, network.name or path.name.partition(".")[0])


def _coded_columns(encoder: Any) -> list[str]:
    """Name the features whose states are numbers, as `fit --categorical` makes them."""
    from bnclass.values import as_number

    nodes = (encoder.nodes[name] for name in encoder.nodes.features)
    return [n.name for n in nodes if n.is_discrete and None not in map(as_number, n.states)]


def _check_same_fit(saved: Any, refitted: Any, file: Any) -> None:
    with collected_warnings():
        old, new = saved.predict_proba(file), refitted.predict_proba(file)
    if old.shape != new.shape or abs(old - new).max() > _SAME_ANSWER:
        from bnclass.advice.fitting import warn_of_different_refit

        warn_of_different_refit()
