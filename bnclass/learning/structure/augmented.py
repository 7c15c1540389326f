"""Structures that extend naive Bayes with arcs between features, or with a hidden subclass.

Each takes a naive Bayes with known states. Gaussian and text nodes stay children of the class.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

import networkx as nx

from bnclass.arrays import Floats
from bnclass.errors import BnclassError, suggestion
from bnclass.inference import worst_case_cost
from bnclass.learning.structure.scores import information_gain, penalty, rounded
from bnclass.network import Network, Node

# The counts over some nodes, with their axes in that order, from the rows that have them all.
CountTable = Callable[[tuple[str, ...]], Floats]

MAX_LEARNED_CELLS = 2**20  # Of one table.
MAX_MULTIPLY_ADDS = 2**22  # For a row in which everything is missing.
MAX_SUPERPARENTS = 100


def discrete_features(network: Network) -> list[str]:
    """Those that can take part in an arc: with one state, a node tells and learns nothing."""
    return [n for n in network.features if network[n].is_discrete and len(network.states(n)) > 1]


def cells(network: Network, names: Sequence[str]) -> int:
    return math.prod(len(network.states(name)) for name in names)


def pair_scopes(network: Network) -> list[tuple[str, ...]]:
    """(class, a, b) for the pairs of discrete features that are small enough for an arc."""
    features = [name for name in network.features if network[name].is_discrete]
    scopes = [(str(network.target), *pair) for pair in combinations(features, 2)]
    return [scope for scope in scopes if cells(network, scope) <= MAX_LEARNED_CELLS]


def with_feature_parents(network: Network, parents: Mapping[str, Sequence[str]]) -> Network:
    """The class comes first, and the weakest parent last, which is how smoothing drops them."""
    target = str(network.target)
    return network.replace(
        *(network[n].replace(parents=[target, *own]) for n, own in parents.items())
    )


def tan(network: Network, count: CountTable, score: str, root: str | None) -> Network:
    """The Chow-Liu tree given the class; under a penalised score, the best forest."""
    if root is not None and root not in network.features:
        raise BnclassError(f"the root {root!r} is no feature; {suggestion(root, network.features)}")
    features, price = (
        discrete_features(network),
        penalty(score, count((str(network.target),)).sum()),
    )
    graph = nx.Graph()
    graph.add_nodes_from(features)
    for scope in pair_scopes(network):
        counts = count(scope)
        n_classes, n_first, n_second = counts.shape
        gain = information_gain(counts) - price * n_classes * (n_first - 1) * (n_second - 1)
        if min(n_first, n_second) > 1 and (gain > 0 or not price):
            graph.add_edge(*scope[1:], weight=rounded(gain))
    forest = nx.maximum_spanning_tree(graph)
    parents: dict[str, list[str]] = {}
    for start in sorted(features, key=lambda name: name != root):
        if start not in parents:
            parents[start] = []
            parents |= {child: [parent] for parent, child in nx.bfs_edges(forest, start)}
    return with_feature_parents(network, parents)


def _by_relevance(network: Network, count: CountTable, features: list[str]) -> list[str]:
    target = str(network.target)
    return sorted(features, key=lambda name: -rounded(information_gain(count((target, name)))))


def kdb_ranking(network: Network, count: CountTable) -> dict[str, list[str]]:
    """The features by relevance, each with the earlier ones by their information about it."""
    gains = {frozenset(s[1:]): rounded(information_gain(count(s))) for s in pair_scopes(network)}
    ranking: dict[str, list[str]] = {}
    for name in _by_relevance(network, count, discrete_features(network)):
        earlier = {other: gains.get(frozenset((name, other))) for other in ranking}
        linked = {other: gain for other, gain in earlier.items() if gain is not None}
        ranking[name] = sorted(linked, key=linked.__getitem__, reverse=True)
    return ranking


def kdb(network: Network, ranking: Mapping[str, Sequence[str]], k: int) -> Network:
    """Up to k parents for each feature (Sahami, 1996): k alone does not bound the treewidth."""
    names = [str(network.target), *ranking]
    number = {name: v for v, name in enumerate(names)}
    sizes = [len(network.states(name)) for name in names]
    parents: list[list[int]] = [[]]
    for place, (name, candidates) in enumerate(ranking.items(), 1):
        # The budget is released gradually, so that late features are not left without arcs.
        budget = MAX_MULTIPLY_ADDS * (0.5 + 0.5 * place / len(ranking))
        own = [0, *(number[other] for other in candidates[:k])]
        while len(own) > 1 and (
            math.prod(sizes[v] for v in (*own, number[name])) > MAX_LEARNED_CELLS
            or (len(own) > 2 and worst_case_cost(sizes[: place + 1], [*parents, own], 0) > budget)
        ):
            own.pop()
        parents.append(own)
    chosen = {names[v]: [names[p] for p in own[1:]] for v, own in enumerate(parents) if v}
    return with_feature_parents(network, chosen)


def one_dependence(network: Network, count: CountTable) -> list[Network]:
    """For AODE: one network for each feature, which is there the parent of all the others."""
    # Features with one state count too, since a later chunk of rows may bring them more.
    features, target = [n for n in network.features if network[n].is_discrete], str(network.target)
    chosen = set(_by_relevance(network, count, features)[:MAX_SUPERPARENTS])

    def children(parent: str) -> list[str]:
        others = (name for name in features if name != parent)
        return [n for n in others if cells(network, (target, parent, n)) <= MAX_LEARNED_CELLS]

    return [
        with_feature_parents(network, dict.fromkeys(children(parent), (parent,)))
        for parent in features
        if parent in chosen
    ] or [network]


def subclass_name(network: Network) -> str:
    name = "subclass"
    while name in network:
        name += "_"
    return name


def with_subclass(network: Network, n_states: int) -> Network:
    """Each class becomes a mixture of `n_states` naive Bayes models."""
    if n_states == 1:
        return network
    hidden = Node(subclass_name(network), [str(network.target)], states=n_states, hidden=True)
    return with_feature_parents(
        network.replace(hidden), dict.fromkeys(network.features, (hidden.name,))
    )
