"""The commands that query, sample and draw a network."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import bnclass
from bnclass.cli import shared

NetworkFile = Annotated[
    Path, Argument(metavar="NETWORK", help="A network with all its tables, or a .bnc file.")
]


def query(
    network: NetworkFile,
    variables: Annotated[
        list[str], Argument(metavar="VARIABLE...", help="One node, or several for their joint.")
    ],
    given: Annotated[
        list[str] | None, Option(metavar="NAME=STATE", help="Evidence. Can be repeated.")
    ] = None,
    likelihood: Annotated[
        list[str] | None,
        Option(metavar="NAME=P,P,...", help="Uncertain evidence: a number for each state."),
    ] = None,
    method: Annotated[str, Option(help="exact, or sampling for an approximate answer.")] = "exact",
    samples: Annotated[int, Option(min=1, help="How many samples that method takes.")] = 10_000,
    seed: shared.Seed = 0,
    memory_limit: shared.MemoryLimit = None,
) -> None:
    """Print the probabilities of a variable's states, given some evidence."""
    net = shared.network_in(network)
    options: dict[str, Any] = shared.in_bytes(memory_limit)
    infer = bnclass.Inference(net, method=method, n_samples=samples, random_state=seed, **options)
    uncertain = shared.assignments("--likelihood", likelihood, net.names)
    answer = infer.query(
        variables,
        shared.assignments("--given", given, net.names),
        likelihood={name: numbers.split(",") for name, numbers in uncertain.items()},
    )
    rows = [[*variables, answer.name]] + [
        [*(states if len(variables) > 1 else [states]), f"{p:.6f}" if p >= 1e-4 else f"{p:.6g}"]
        for states, p in answer.items()
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    if size := answer.attrs.get("effective_sample_size"):
        print(f"effective sample size: {size:,.0f} of {samples:,}", file=sys.stderr)


def sample(
    network: NetworkFile,
    rows: Annotated[int, Option("--rows", "-n", min=0, help="How many rows to draw.")] = 1000,
    output: shared.CsvOutput = None,
    hidden: Annotated[bool, Option("--hidden", help="Include the hidden nodes.")] = False,
    seed: shared.Seed = 0,
) -> None:
    """Draw synthetic rows from a network, as CSV."""
    shared.check_output(output, network)
    frame = bnclass.Inference(shared.network_in(network)).sample(rows, seed, hidden=hidden)
    shared.write_table(frame, output)


def draw(
    network: Annotated[Path, Argument(metavar="NETWORK", help="A network file or a .bnc file.")],
    output: Annotated[Path, Option("--output", "-o", help="A file ending in .svg or .png.")],
    target: shared.Target = None,
) -> None:
    """Draw a network, with its class and hidden nodes marked."""
    shared.check_output(output, network)
    bnclass.draw(shared.network_in(network).replace(target=target), output)
