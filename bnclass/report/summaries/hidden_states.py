"""Each hidden state's share, and the findings that most set it apart from the other states."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from bnclass.arrays import Floats
from bnclass.errors import IntractableError
from bnclass.inference.profiles import state_profiles
from bnclass.inference.solver import Solver
from bnclass.network.anchors import anchored_states
from bnclass.network.network import Network
from bnclass.network.node import Node, display_name, has_one_state
from bnclass.report import wording
from bnclass.report.blocks import Block, Cell, Grid, Heading, Panels, Paragraph

_N_FINDINGS = 4
_MAX_NODES = 30
_MAX_STATES = 60
_SLIGHT = 0.02  # In standard deviations of the finding.


class _Contrast(NamedTuple):
    size: float  # In standard deviations of the finding.
    finding: str
    here: Cell
    elsewhere: Cell


def profile_blocks(solver: Solver, nodes: Iterable[Node]) -> list[Block]:
    hidden = [node for node in nodes if node.hidden and not has_one_state(node)]
    if not hidden:
        return []
    text = (
        "No row of data shows a hidden state, so its meaning lies in the findings that go with it. "
        "These are the ones that differ most between a state and the node's other states."
    )
    try:
        grids = [_profile(solver, node) for node in hidden[:_MAX_NODES]]
    except IntractableError as error:
        return [Paragraph(f"The hidden states have no profiles, since {error}.", "warning")]
    return [Heading("Hidden states"), Paragraph(text), Panels(grids)]


def _class_if_shared(network: Network, node: Node) -> tuple[str, ...]:
    """If the class is a parent of all its children too, each class has subclasses of its own."""
    children = [each for each in network if node.name in each.parents]
    is_shared = children and all(network.target in each.parents for each in children)
    return (network.target,) if network.target and is_shared else ()


def _profile(solver: Solver, node: Node) -> Grid:
    network = solver.network
    rows = list[list[Any]]()
    context = _class_if_shared(network, node)
    names = [each.name for each in network if not each.hidden and each.name not in context]
    profiles = state_profiles(solver, node.name, names, context)
    states = anchored_states(node)
    labels = [[label] for label in network.states(context[0])] if context else [[]]
    shares = profiles.shares / np.maximum(profiles.shares.sum(axis=1, keepdims=True), 1e-300)
    for place, state in list(np.ndindex(shares.shape))[:_MAX_STATES]:
        findings = ((network[name], x[place]) for name, x in profiles.findings.items())
        found = sorted(_contrasts(findings, shares[place], state), key=lambda x: -x.size)
        found = [each for each in found[:_N_FINDINGS] if each.size > _SLIGHT]
        lines: list[list[Any]] = [[each.finding, each.here, each.elsewhere] for each in found]
        share = f" ({wording.percent(shares[place, state])})" if node.is_discrete else ""
        first = [*labels[place], states[state] + share]
        for number, line in enumerate(lines or [["nothing sets it apart", "", ""]]):
            rows.append(([""] * len(first) if number else first) + line)
    headers = [*context, "state (share)" if node.is_discrete else "value", "finding"]
    subtitle = "shares are within a class" if context else ""
    subtitle = subtitle if node.is_discrete else "one sd below its mean, and one above"
    is_part = shares.size > _MAX_STATES
    footnote = f"These are {_MAX_STATES} of {shares.size:,} states." if is_part else ""
    columns = [*headers, "here", "otherwise"]
    return Grid(display_name(node), columns, rows, len(headers), subtitle, footnote)


def _contrasts(
    findings: Iterator[tuple[Node, Floats]], shares: Floats, state: int
) -> Iterator[_Contrast]:
    """Each profile has the axes (hidden state, the finding's state or moment)."""
    others = shares * (np.arange(len(shares)) != state)
    if not (shares[state] > 0 and others.sum() > 0):
        return
    for node, profile in findings:
        here = profile[state]
        elsewhere = others @ profile / others.sum()
        if node.is_discrete:
            middle = (here + elsewhere) / 2
            # The small term keeps a finding that is rare on both sides from leading.
            sizes = (here - elsewhere) / np.sqrt(middle * (1 - middle) + 0.05)
            code = int(sizes.argmax())
            name = wording.state_of(node, (node.states or ())[code])
            cells = (Cell(wording.percent(x[code]), shade=x[code]) for x in (here, elsewhere))
            yield _Contrast(sizes[code], name, *cells)
        else:
            means, sds = profile.T
            spread = np.sqrt(shares @ (sds**2 + (means - shares @ means) ** 2))
            digits = wording.digits_beside(here[0], float(spread))
            cells = (Cell(wording.number(x[0], digits)) for x in (here, elsewhere))
            size = abs(here[0] - elsewhere[0]) / (spread + 1e-300)
            yield _Contrast(size, f"mean {display_name(node)}", *cells)
