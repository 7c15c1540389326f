"""The command that solves a network with decisions, and the fitting of such a network."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import bnclass
from bnclass.cli import shared
from bnclass.cli.shared import argument
from bnclass.errors import BnclassError, listing

_MAX_PRINTED_ROWS = 2000


def solve(
    network: Annotated[Path, argument("NETWORK", "A network with utilities, or a .bnc file.")],
    given: shared.Given = None,
    memory_limit: shared.MemoryLimit = None,
) -> None:
    """Print the best policy for each decision, and the expected utility."""
    from bnclass.report.as_text import print_blocks
    from bnclass.report.summaries.decisions import solution_blocks

    net = shared.network_in(network)
    solution = bnclass.solve(net, shared.evidence(given, net), **shared.in_bytes(memory_limit))
    print_blocks(solution_blocks(solution, _MAX_PRINTED_ROWS))


def fitted_diagram(classifier: Any, rows: Any, weight: str | None, group: str | None) -> Any:
    """Fit the whole network of an unfitted classifier, with the options that it was given."""
    defaults = type(classifier)(classifier.network).get_params() | {"group": None}
    given = classifier.get_params() | {"group": group}
    options = {name: value for name, value in given.items() if value != defaults[name]}
    if others := options.keys() - inspect.signature(bnclass.fit_network).parameters.keys():
        problem = f"a network with decisions is fitted without {listing(sorted(others))}"
        raise BnclassError(f"{problem}; leave that out, or save a classifier as .bnc")
    return bnclass.fit_network(classifier.network, rows, sample_weight=weight, **options).network
