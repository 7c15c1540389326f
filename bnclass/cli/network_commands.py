"""The commands that query, sample and draw a network."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bnclass
from bnclass.cli import shared
from bnclass.cli.shared import Repeated, argument, option

CompleteNetwork = Annotated[Path, argument("NETWORK", "A network with its tables, or a .bnc file.")]
Given = Annotated[Repeated, option("NAME=VALUE", "Evidence; ? is a missing value. Repeatable.")]
Done = Annotated[Repeated, option("NAME=VALUE", "Set a node, whatever its causes. Repeatable.")]


def query(
    network: CompleteNetwork,
    variables: Annotated[
        list[str], argument("VARIABLE...", "One node, or several for their joint.")
    ],
    given: Given = None,
    do: Done = None,
    likelihood: Annotated[
        Repeated, option("NAME=P,P,...", "Uncertain evidence: a number for each state.")
    ] = None,
    method: Annotated[str, Option(help="exact, or sampling for an approximate answer.")] = "exact",
    samples: Annotated[int, Option(min=1, help="How many samples that method takes.")] = 10_000,
    seed: shared.Seed = 0,
    memory_limit: shared.MemoryLimit = None,
) -> None:
    """Print the probabilities of a variable's states, or a Gaussian one's mean and sd."""
    net = _after(do, shared.network_in(network))
    options: dict[str, Any] = shared.in_bytes(memory_limit)
    infer = bnclass.Inference(net, method=method, n_samples=samples, random_state=seed, **options)
    uncertain = shared.assignments("--likelihood", likelihood, net.names)
    likelihoods = {name: numbers.split(",") for name, numbers in uncertain.items()}
    if len(variables) == 1 and net[variables[0]].distribution.is_linear:
        moments = infer.moments(variables[0], _evidence(given, net), likelihood=likelihoods)
        for name, value in moments.items():
            print(f"{name:<4}  {value:.6g} {net[variables[0]].unit or ''}".rstrip())
        return
    answer = infer.query(variables, _evidence(given, net), likelihood=likelihoods)
    rows = [[*variables, answer.name]]
    for states, p in answer.items():
        probability = f"{p:.6f}" if p >= 1e-4 else f"{p:.6g}"
        rows.append([*(states if len(variables) > 1 else [states]), probability])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    if size := answer.attrs.get("effective_sample_size"):
        print(f"effective sample size: {size:,.0f} of {samples:,}", file=sys.stderr)


def sample(
    network: CompleteNetwork,
    rows: Annotated[int, Option("--rows", "-n", min=0, help="How many rows to draw.")] = 1000,
    output: shared.TableOutput = None,
    given: Given = None,
    do: Done = None,
    hidden: Annotated[bool, Option("--hidden", help="Include the hidden nodes.")] = False,
    seed: shared.Seed = 0,
) -> None:
    """Draw synthetic rows from a network."""
    shared.check_output(output, network)
    net = _after(do, shared.network_in(network))
    frame = bnclass.Inference(net).sample(rows, seed, hidden=hidden, given=_evidence(given, net))
    shared.write_tables([frame], output)


def draw(
    network: shared.NetworkFile,
    output: Annotated[Path, Option("--output", "-o", help="A file ending in .svg or .png.")],
    target: shared.Target = None,
) -> None:
    """Draw a network, with its class and hidden nodes marked."""
    shared.check_output(output, network)
    bnclass.draw(shared.network_in(network).replace(target=target), output)


def _after(do: Repeated, network: Any) -> Any:
    return network.do(shared.assignments("--do", do, network.names)) if do else network


def _evidence(given: Repeated, network: Any) -> dict[str, str | None] | None:
    """Read "?" as a missing value, unless it is a state."""
    values = shared.assignments("--given", given, network.names).items()
    return {
        n: None if v == "?" and v not in (network[n].states or ()) else v for n, v in values
    } or None
