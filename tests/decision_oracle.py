"""Random influence diagrams, and their worth by enumeration. None of it uses the engine."""

import itertools
import math

import numpy as np

from bnclass import Network, Node
from tests.sequence_oracle import random_table

_MAX_STRATEGIES = 3000


def oil():
    if_tested = [[0.1, 0.3, 0.6, 0], [0.3, 0.4, 0.3, 0], [0.5, 0.4, 0.1, 0]]
    results = ["closed", "open", "diffuse", "none"]
    return Network(
        [
            Node("oil", states=["dry", "wet", "soaking"], table=[0.5, 0.3, 0.2]),
            Node("test", kind="decision", states=["yes", "no"]),
            Node("result", ["test", "oil"], states=results, table=[if_tested, [[0, 0, 0, 1]] * 3]),
            Node("drill", ["result"], kind="decision", states=["yes", "no"]),
            Node("price", ["test"], kind="utility", table=[-10, 0]),
            Node("gain", ["drill", "oil"], kind="utility", table=[[-70, 50, 200], [0, 0, 0]]),
        ]
    )


def random_diagram(rng, n_nodes=None, zeros=0.2):
    """Its first node is left to chance, and one to three others are decisions."""
    n_nodes = n_nodes or int(rng.integers(3, 7))
    decisions = 1 + rng.choice(n_nodes - 1, min(rng.integers(1, 4), n_nodes - 1), replace=False)
    sizes = rng.choice([2, 2, 2, 3], n_nodes)
    nodes = []
    for v in range(n_nodes):
        parents = rng.choice(v, min(v, rng.integers(3)), replace=False)
        keys = {"table": random_table(rng, (*sizes[parents], sizes[v]), zeros)}
        keys = {"kind": "decision"} if v in decisions else keys
        nodes.append(Node(f"n{v}", [f"n{p}" for p in parents], states=int(sizes[v]), **keys))
    for u in range(rng.integers(1, 4)):
        parents = rng.choice(n_nodes, rng.integers(1, 4), replace=False)
        table = rng.integers(-9, 10, sizes[parents])
        nodes.append(Node(f"u{u}", [f"n{p}" for p in parents], kind="utility", table=table))
    return Network([nodes[i] for i in rng.permutation(len(nodes))])


def _worlds(network, given):
    """Return each node's code in each world, and the world's chance and utility."""
    nodes = [node for node in network if node.kind != "utility"]
    grid = np.indices([node.width for node in nodes]).reshape(len(nodes), -1)
    codes = dict(zip((node.name for node in nodes), grid, strict=True))
    chance = np.ones(grid.shape[1])
    for node in (node for node in nodes if node.kind != "decision"):
        chance *= node.table[tuple(codes[name] for name in (*node.parents, node.name))]
    for name, state in given.items():
        chance *= codes[name] == network.states(name).index(state)
    worths = (network[name] for name in network.utilities)
    return codes, chance, sum(u.table[tuple(codes[name] for name in u.parents)] for u in worths)


def best_by_enumeration(network, given=None):
    """Try every policy of every decision, over all that it knows; or None if they are too many.

    The last decision's settings are independent, so each takes its own best action.
    """
    codes, chance, utility = _worlds(network, given or {})
    known, settings = set(), {}
    for name in network.decisions:
        known |= set(network[name].parents)
        if name not in (given or {}):
            columns = np.array([chance * 0, *(codes[each] for each in sorted(known))])
            settings[name] = np.unique(columns, axis=1, return_inverse=True)[1].ravel()
        known.add(name)
    if not settings:
        return chance @ utility / chance.sum()
    *earlier, last = settings
    sizes = [(network[name].width, int(settings[name].max()) + 1) for name in earlier]
    if math.prod(k**n for k, n in sizes) > _MAX_STRATEGIES:
        return None
    found = []
    for strategy in itertools.product(*(itertools.product(range(k), repeat=n) for k, n in sizes)):
        weights = chance.copy()
        for name, policy in zip(earlier, strategy, strict=True):
            weights *= np.array(policy)[settings[name]] == codes[name]
        sums = np.zeros((settings[last].max() + 1, network[last].width))
        np.add.at(sums, (settings[last], codes[last]), weights * utility)
        found.append(sums.max(axis=1).sum() / weights.sum() * network[last].width)
    return max(found)


def worth_of(network, policies):
    """Return the expected utility of policies as `Solution.policy` shows them."""
    codes, chance, utility = _worlds(network, {})
    for name, policy in policies.items():
        known = list(filter(None, policy.index.names))
        is_followed = np.zeros(len(chance), bool)
        for setting, action in zip(
            policy.index.to_frame().to_numpy(), policy.decision, strict=True
        ):
            pairs = [*zip(known, setting, strict=False), (name, action)]
            is_followed |= np.all([codes[n] == network.states(n).index(s) for n, s in pairs], 0)
        chance *= is_followed
    assert math.isclose(chance.sum(), 1)
    return chance @ utility
