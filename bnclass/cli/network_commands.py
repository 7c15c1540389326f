"""The commands that query and sample a network."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bnclass
from bnclass.cli import shared
from bnclass.cli.shared import Repeated, argument, option
from bnclass.errors import BnclassError

_STEPS = 10
CompleteNetwork = Annotated[Path, argument("NETWORK", "A network with its tables, or a .bnc file.")]
Done = Annotated[Repeated, option("NAME=VALUE", "Set a node, whatever its causes. Repeatable.")]
Likelihood = Annotated[
    Repeated, option("NAME=P,P,...", "Uncertain evidence: a number for each state.")
]


def query(
    network: CompleteNetwork,
    variables: Annotated[
        list[str] | None,
        argument("[VARIABLE]...", "One node; several for their joint; or none for every node."),
    ] = None,
    given: shared.Given = None,
    do: Done = None,
    likelihood: Likelihood = None,
    method: Annotated[str, Option(help="exact, or sampling for an approximate answer.")] = "exact",
    samples: Annotated[int, Option(min=1, help="How many samples that method takes.")] = 10_000,
    seed: shared.Seed = 0,
    memory_limit: shared.MemoryLimit = None,
) -> None:
    """Print the probabilities of a variable's states, or a number's mean and sd."""
    from bnclass.inference.mixture import MixtureCase
    from bnclass.network.diagrams import chance_network
    from bnclass.network.node import has_moments

    model = shared.model_in(network) if shared.is_model_file(network) else None
    if model:
        model.require_lone_rows("query")
    if model and model.is_ensemble and (do or method != "exact"):
        raise BnclassError(f"--do and --method need one network, and {network} {model.composition}")
    if method == "sampling" and not variables:
        raise BnclassError("sampling answers one question; name a variable")
    if model and not model.scorer.is_sum_of_networks:
        _print_answer(_pooled_posterior(model, variables, given, likelihood, memory_limit))
        return
    declared = model.networks if model and not model.diagram else [shared.network_in(network)]
    nets = [_intervened(each, do) for each in declared]
    options = shared.in_bytes(memory_limit)
    options.update(method=method, n_samples=samples, random_state=seed)
    net = nets[0]
    members = [bnclass.Inference(each, **options) for each in nets]
    evidence = shared.evidence(given, net, model and model.encoder.dates)
    weights = model.weights if model else [1]
    case = MixtureCase(members, weights, evidence, _likelihoods(likelihood, net))
    if not variables:
        known = [net[name].name for name, x in (evidence or {}).items() if x is not None]
        names = chance_network(net, set(known).intersection(net.decisions)).names
        _print_marginals(net, case.marginals([name for name in names if name not in known]))
    elif len(variables) == 1 and has_moments(net[variables[0]]):
        _print_rows(_moment_rows(net[variables[0]], case.moments(variables[0])))
    else:
        answer = case.query(variables)
        _print_answer(answer)
        if size := answer.attrs.get("effective_sample_size"):
            print(f"effective sample size: {size:,.0f} of {samples:,}", file=sys.stderr)


def sensitivity(
    network: CompleteNetwork,
    question: Annotated[str, argument("VARIABLE=STATE", "The posterior to ask about.")],
    given: shared.Given = None,
    likelihood: Likelihood = None,
    top: Annotated[int, Option(min=1, help="How many entries to print or plot.")] = 12,
    output: Annotated[Path | None, Option("--output", "-o", help="Write every entry here.")] = None,
    plot: Annotated[Path | None, option("FILE", "A tornado plot; .svg, .png or .pdf.")] = None,
    memory_limit: shared.MemoryLimit = None,
) -> None:
    """Print the table entries on which a posterior depends most."""
    from bnclass.report.explanations import print_sensitivity

    for path in (output, plot):
        shared.check_output(path, network)
    net = shared.network_in(network)
    ((name, state),) = shared.assignments("the question", [question], net.names).items()
    table = bnclass.Inference(net, **shared.in_bytes(memory_limit)).sensitivity(
        name, state, shared.evidence(given, net), likelihood=_likelihoods(likelihood, net)
    )
    if plot is not None:
        bnclass.draw_tornado(table, plot, top=top)
    if output is not None:
        shared.write_tables([table.drop(columns="parents")], output)
    else:
        print_sensitivity(table, top)


def sample(
    network: CompleteNetwork,
    rows: Annotated[int, Option("--rows", "-n", min=0, help="How many rows to draw.")] = 1000,
    output: shared.TableOutput = None,
    given: shared.Given = None,
    do: Done = None,
    hidden: Annotated[bool, Option("--hidden", help="Include the hidden nodes.")] = False,
    steps: Annotated[
        int | None,
        Option(min=1, help="The length of a dynamic network's sequences.  [default: 10]"),
    ] = None,
    seed: shared.Seed = 0,
    memory_limit: shared.MemoryLimit = None,
) -> None:
    """Draw synthetic rows from a network."""
    shared.check_output(output, network)
    net = _intervened(shared.network_in(network), do)
    if net.is_dynamic or steps:
        if given:
            raise BnclassError("sequences are drawn without evidence; leave out --given")
        frame = _sequences(network, net, rows, steps or _STEPS, seed, hidden=hidden)
    else:
        infer = bnclass.Inference(net, **shared.in_bytes(memory_limit))
        frame = infer.sample(rows, seed, hidden=hidden, given=shared.evidence(given, net))
    shared.write_tables([frame], output)


def _sequences(
    path: Path, network: Any, n_rows: int, steps: int, seed: int, *, hidden: bool
) -> Any:
    """A saved model's own columns name the sequences and the times."""
    from bnclass.inference.sequences.sampling import sample_sequences
    from bnclass.model.sequences.timeline import Timeline
    from bnclass.options import generator

    model = shared.model_in(path) if shared.is_model_file(path) else None
    sizes = -(-n_rows // steps), steps
    drawn = sample_sequences(network, *sizes, generator(seed), hidden=hidden)
    return getattr(model, "timeline", Timeline(None, None)).numbered(drawn, *sizes)[:n_rows]


def _intervened(network: Any, do: Repeated) -> Any:
    return network.do(shared.assignments("--do", do, network.names)) if do else network


def _likelihoods(texts: Repeated, network: Any) -> dict[str, Any]:
    uncertain = shared.assignments("--likelihood", texts, network.names)
    return {name: numbers.split(",") for name, numbers in uncertain.items()}


def _pooled_posterior(
    model: Any, variables: Repeated, given: Repeated, likelihood: Repeated, gigabytes: float | None
) -> Any:
    """A pool has no joint distribution of its features, so it answers for the class alone."""
    import pandas as pd

    from bnclass.inference.evidence import from_case, read_case
    from bnclass.model.runtime import Runtime

    nodes = model.encoder.nodes
    case = read_case(nodes, shared.evidence(given, nodes, model.encoder.dates))
    asked = [nodes[name].name for name in variables or [model.target]]
    if likelihood or asked != [model.target] or model.target in case.codes:
        problem = "this model pools several members' answers about the class"
        raise BnclassError(f"{problem}, so it gives only {model.target}, given features' values")
    model = replace(model, runtime=Runtime(**shared.in_bytes(gigabytes)))
    (answer,) = model.posterior_of(from_case(nodes, case, None))
    states = pd.Index(nodes.states(model.target), name=model.target)[model.state_of_class]
    return pd.Series(answer, states, name="probability")


def _print_answer(answer: Any) -> None:
    settings = answer.index.to_frame().to_numpy().tolist()
    rows = [[*states, _probability(p)] for states, p in zip(settings, answer, strict=True)]
    _print_rows([[*answer.index.names, answer.name], *rows])


def _print_marginals(network: Any, answers: dict[str, Any]) -> None:
    rows = [["node", "state", "probability"]]
    for name, answer in answers.items():
        if network[name].is_discrete:
            rows += [[name, state, _probability(p)] for state, p in answer.items()]
        else:
            rows += [[name, *row] for row in _moment_rows(network[name], answer)]
    _print_rows(rows)


def _moment_rows(node: Any, moments: Any) -> list[list[str]]:
    return [[name, f"{value:.6g} {node.unit or ''}"] for name, value in moments.items()]


def _probability(value: float) -> str:
    return f"{value:.6f}" if value >= 1e-4 else f"{value:.6g}"


def _print_rows(rows: list[list[str]]) -> None:
    from bnclass.values import printable

    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
