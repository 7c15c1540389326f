"""The command that solves a network with decisions."""

from pathlib import Path
from typing import Annotated

import bnclass
from bnclass.cli import shared
from bnclass.cli.shared import argument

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
