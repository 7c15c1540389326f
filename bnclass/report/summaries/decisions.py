"""An influence diagram's policies, and what its tests are worth."""

import numpy as np
import pandas as pd

from bnclass.errors import IntractableError, NetworkError
from bnclass.inference.decisions.solution import Solution, solve
from bnclass.network.network import Network
from bnclass.network.node import display_name
from bnclass.report import wording
from bnclass.report.blocks import Block, Cell, Grid, Heading, Panels, Paragraph

MAX_ROWS = 200  # Of a policy.


def decision_blocks(network: Network) -> list[Block]:
    if not network.utilities:
        return []
    try:
        blocks = solution_blocks(solve(network))
    except (IntractableError, NetworkError) as error:
        blocks = [Paragraph(f"Its policies are not shown: {error}.")]
    return [Heading("Decisions"), *blocks]


def solution_blocks(solution: Solution, most: int = MAX_ROWS) -> list[Block]:
    network = solution._solver.network
    utility = wording.utility(solution.expected_utility)
    blocks: list[Block] = [Paragraph(f"The greatest expected utility is {utility}.", "plain")]
    if solution.decisions:
        meaning = "the expected sum of the utilities that the decision can still change"
        blocks.append(Paragraph(f"Under each action stands {meaning}."))
        grids = [_policy(network, name, solution.policy(name), most) for name in solution.decisions]
        blocks.append(Panels(grids))
    priced = [name for name in solution._observable() if network[name].cost]
    return [*blocks, _tests(solution, priced)] if priced else blocks


def _policy(network: Network, name: str, policy: pd.DataFrame, most: int) -> Grid:
    known = [each for each in policy.index.names if each is not None]
    settings = policy.index[:most].to_frame().to_numpy()[:, : len(known)].tolist()
    actions = network.states(name)
    rows = []
    for setting, (best, *utilities) in zip(settings, policy.to_numpy()[:most], strict=True):
        pairs = zip(actions, utilities, strict=True)
        cells = (Cell(wording.utility(x), shade=0.5 * (a == best)) for a, x in pairs)
        rows.append([*setting, best, *cells])
    footnote = f"Shown: {most:,} of {len(policy):,} settings. Solution.policy has all."
    title = f"Policy for {display_name(network[name])}"
    headers = [*(display_name(network[each]) for each in known), "decision", *actions]
    return Grid(title, headers, rows, len(known) + 1, "", footnote * (len(policy) > most), name)


def _tests(solution: Solution, names: list[str]) -> Grid:
    """Tests that tell the same are each worth little beside the others, so value them alone too."""
    network = solution._solver.network
    net = solution.value_of_information(names)
    costs = pd.Series({name: network[name].cost for name in names})
    table = pd.DataFrame({"worth": net + costs, "cost": costs, "net": net})
    footnote = "The expected utility above is before these costs."
    alone = solution._values_alone(names)
    if not np.allclose(alone, net):
        table["net, as the only test"] = alone
        footnote += " A test's worth is what it adds to the others that the decisions know."
    if max(net.max(), alone.max()) <= 0:
        footnote += " No test is worth its price."
    rows = [
        [display_name(network[name]), *map(wording.utility, numbers)]
        for name, numbers in table.sort_values("net", ascending=False, kind="stable").iterrows()
    ]
    return Grid("The value of each test", ["node", *table.columns], rows, footnote=footnote)
