"""Synthetic networks of the shapes that strain an engine."""

from collections.abc import Sequence

import numpy as np

from bnclass import Network, Node


def with_random_tables(
    sizes: Sequence[int], parents: Sequence[Sequence[int]], target: int = 0, seed: int = 0
) -> Network:
    rng = np.random.default_rng(seed)
    nodes = [
        Node(
            f"n{v}",
            [f"n{p}" for p in own],
            states=int(size),
            table=rng.dirichlet(np.ones(size), [sizes[p] for p in own]),
        )
        for v, (size, own) in enumerate(zip(sizes, parents, strict=True))
    ]
    return Network(nodes, f"n{target}")


def large_tables(n_nodes: int, fewest: int, most: int, seed: int) -> Network:
    """Up to two random parents for each node."""
    rng = np.random.default_rng(seed)
    parents = [rng.choice(v, min(v, 2), replace=False).tolist() for v in range(n_nodes)]
    return with_random_tables(rng.integers(fewest, most + 1, n_nodes).tolist(), parents, 0, seed)


def kdb(n_features: int, k: int, n_states: int, n_classes: int) -> Network:
    rng = np.random.default_rng(0)
    parents = [[0, *(1 + rng.choice(v, min(v, k), replace=False))] for v in range(n_features)]
    return with_random_tables([n_classes] + [n_states] * n_features, [[], *parents])


def chain(n_nodes: int) -> Network:
    return with_random_tables([2] * n_nodes, [[], *([v] for v in range(n_nodes - 1))])


def naive_bayes(n_nodes: int, n_states: int = 2, n_classes: int = 2) -> Network:
    return with_random_tables(
        [n_classes] + [n_states] * (n_nodes - 1), [[]] + [[0]] * (n_nodes - 1)
    )


def grid(side: int) -> Network:
    parents = [[v - 1] * (v % side > 0) + [v - side] * (v >= side) for v in range(side * side)]
    return with_random_tables([2] * side * side, parents, side * side - 1)
