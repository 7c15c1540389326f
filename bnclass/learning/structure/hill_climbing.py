"""Greedy search over arcs, by a penalised likelihood."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import networkx as nx
import numpy as np

from bnclass.errors import NetworkError, listing
from bnclass.inference import Solver, complete, worst_case_cost
from bnclass.learning.parameters import counts_over
from bnclass.learning.structure.augmented import MAX_LEARNED_CELLS, MAX_MULTIPLY_ADDS, cells
from bnclass.learning.structure.scores import family_log_likelihood, penalty, rounded
from bnclass.learning.training_data import TrainingSet
from bnclass.network import Network, Node

Arc = tuple[str, str]
Parents = dict[str, tuple[str, ...]]

_PATIENCE = 20


@dataclass(frozen=True)
class Constraints:
    required: tuple[Arc, ...]
    forbidden: frozenset[Arc]
    max_parents: int  # The class apart.


def checked_arcs(network: Network, option: str, arcs: Iterable[Any]) -> tuple[Arc, ...]:
    arcs = list(arcs)
    for arc in arcs:
        if isinstance(arc, str) or len(arc) != 2:
            raise NetworkError(f"{option} must hold (parent, child) pairs; got {arc!r}")
    return tuple((network[parent].name, network[child].name) for parent, child in arcs)


def with_hidden_filled(data: TrainingSet, fitted: Network) -> TrainingSet:
    """Give the hidden nodes their most probable completion, so that their arcs can be scored."""
    hidden = [node for node in fitted if node.hidden]
    full = complete(Solver(fitted), data.evidence, hidden, jointly=True)[0]
    return replace(data, codes={**data.codes, **full})


def hill_climb(data: TrainingSet, score: str, constraints: Constraints) -> Network:
    """From the arcs of `data.network`, add, remove or reverse the best arc, again and again.

    It never returns to a graph, and goes on for a while without gain: an arc often has to be
    reversed at no gain before another can go.
    """
    if both := constraints.forbidden.intersection(constraints.required):
        arcs = listing(f"{parent} -> {child}" for parent, child in sorted(both))
        raise NetworkError(f"the arcs {arcs} are both required and forbidden")
    climber = _Climber(data, score, constraints)
    best, total, stale = climber.parents, 0.0, 0
    while stale < _PATIENCE and (gain := climber.step()) is not None:
        total, stale = total + gain, stale + 1
        if total > 1e-6:
            best, total, stale = climber.parents, 0.0, 0
    network = data.network
    return network.replace(*(_with_parents(network, n, own) for n, own in best.items()))


class _Climber:
    def __init__(self, data: TrainingSet, score: str, constraints: Constraints) -> None:
        self._data, self._network, self._constraints = data, data.network, constraints
        self._required = frozenset(constraints.required)
        self._price = penalty(score, float(data.weights.sum()))
        self._score = cache(self._family_score)
        self._discrete = [node.name for node in data.network if node.is_discrete]
        self._open = [name for name in self._discrete if name in data.observed]
        self._gappy = {name for name in self._open if data.codes[name].min() < 0}
        self.parents = self._start()
        self._budget = max(MAX_MULTIPLY_ADDS, self._cost(self.parents))
        self._visited: set[frozenset[Arc]] = set()
        self._too_costly: set[tuple[tuple[str, tuple[str, ...]], ...]] = set()

    def _start(self) -> Parents:
        """The required arcs, and those of the network's own that agree with the constraints."""
        graph = nx.DiGraph(self._constraints.required)
        graph.add_nodes_from(self._network.names)
        parents = {name: list(graph.predecessors(name)) for name in self._network.names}
        Network(Node(node.name, parents[node.name], kind=node.kind) for node in self._network)
        for node in self._network:
            for parent in node.parents:
                arc = (parent, node.name)
                if arc not in self._constraints.forbidden and not nx.has_path(graph, *arc[::-1]):
                    graph.add_edge(*arc)
        return {
            node.name: tuple(
                parent
                for parent in dict.fromkeys((*node.parents, *parents[node.name]))
                if graph.has_edge(parent, node.name)
            )
            for node in self._network
        }

    def _family_score(self, name: str, parents: frozenset[str], over: frozenset[str]) -> float:
        """On the rows that have all of `over`, so that two families are compared on the same."""
        family, others = (*sorted(parents), name), sorted(over - parents)
        if cells(self._network, (*others, *family)) > MAX_LEARNED_CELLS:
            return -math.inf
        counts = counts_over(self._data, (*others, *family)).sum(axis=tuple(range(len(others))))
        return family_log_likelihood(counts) - self._price * counts[..., 1:].size

    def _cost(self, parents: Parents) -> float:
        number = {name: v for v, name in enumerate(self._discrete)}
        sizes = [len(self._network.states(name)) for name in self._discrete]
        own = [[number[parent] for parent in parents[name]] for name in self._discrete]
        return worst_case_cost(sizes, own, number[self._data.target])

    def _may_add(self, parent: str, child: str) -> bool:
        others = [p for p in (*self.parents[child], parent) if p != self._data.target]
        return (
            len(others) <= self._constraints.max_parents
            and (parent, child) not in self._constraints.forbidden
            and not self._network[child].fixed
        )

    def _moves(self) -> Iterator[Parents]:
        """Each as the new parents of the nodes that it changes."""
        for child in self._open:
            own = self.parents[child]
            for parent in self._open:
                if parent in own and (parent, child) not in self._required:
                    without = {child: tuple(other for other in own if other != parent)}
                    yield without
                    if self._may_add(child, parent):
                        yield without | {parent: (*self.parents[parent], child)}
                elif parent not in own and parent != child and self._may_add(parent, child):
                    yield {child: (*own, parent)}

    def _gain(self, move: Parents) -> float:
        """A reversal is judged on the rows that have both families."""
        involved = {n for name, own in move.items() for n in (name, *own, *self.parents[name])}
        gain = 0.0
        for name, own in move.items():
            over, old = frozenset(involved & self._gappy - {name}), frozenset(self.parents[name])
            gain += self._score(name, frozenset(own), over) - self._score(name, old, over)
        return gain

    def step(self) -> float | None:
        """Make the best move to a new graph that is acyclic and affordable, and return its gain."""
        self._visited.add(_arcs(self.parents))
        gains = [(gain, move) for move in self._moves() if (gain := self._gain(move)) > -math.inf]
        for gain, move in sorted(gains, key=lambda pair: -rounded(min(pair[0], 1e30))):
            key, parents = tuple(move.items()), self.parents | move
            if key in self._too_costly or any(_is_own_ancestor(parents, name) for name in move):
                continue
            if _arcs(parents) in self._visited:
                continue
            if self._cost(parents) <= self._budget:
                self.parents = parents
                return min(gain, 1e30)
            self._too_costly.add(key)
        return None


def _arcs(parents: Parents) -> frozenset[Arc]:
    return frozenset((parent, name) for name, own in parents.items() for parent in own)


def _is_own_ancestor(parents: Parents, name: str) -> bool:
    seen, pending = set(), list(parents[name])
    while pending and name not in seen:
        if (ancestor := pending.pop()) not in seen:
            seen.add(ancestor)
            pending += parents[ancestor]
    return name in seen


def _with_parents(network: Network, name: str, parents: tuple[str, ...]) -> Node:
    """A given table is repeated along new parents, so it stays the start and the belief."""
    node = network[name]
    if node.table is None or parents == node.parents:
        return node.replace(parents=parents)
    added = [len(network.states(parent)) for parent in parents[len(node.parents) :]]
    table = node.table.reshape(*node.table.shape[:-1], *[1] * len(added), -1)
    shape = (*node.table.shape[:-1], *added, node.table.shape[-1])
    return node.replace(parents=parents, table=np.broadcast_to(table, shape))
