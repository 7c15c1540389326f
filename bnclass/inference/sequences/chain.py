"""Divide a step into the variables that the sweep follows, and the parts that give its factors.

A node that every step has is plain evidence, whatever its arcs in time are.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy

from bnclass.errors import DataError, IntractableError, counted, listing
from bnclass.features.evidence import EncodedRows
from bnclass.inference.engine.limits import size_text
from bnclass.inference.sequences.parts import EnginePart, GaussianPart, Part, TablePart
from bnclass.inference.sequences.rows import Sequences
from bnclass.inference.sequences.trellis import Factor, Frontier, Trellis
from bnclass.network.families import reachable
from bnclass.network.matching import MISSING
from bnclass.network.network import Network
from bnclass.network.node import Node
from bnclass.network.steps import first_step, initial_name, previous_name, stand_in
from bnclass.network.unfolding import has_own_start

_BATCH_ENTRIES = 2**18  # Of the factors of the steps that run at once, so that they stay in cache.
_MIN_BATCH_STEPS = 2**13
_BYTES_PER_ENTRY = 24  # Its logarithm, its value and its flow.


class Pattern(NamedTuple):
    """All that a chain depends on, beside the network's structure."""

    observed: frozenset[str]  # The nodes that some step has,
    complete: frozenset[str]  # those that every step has,
    censored: frozenset[str]  # and those that some step has only a limit for.
    late: frozenset[str] = frozenset()  # The static ones that a sequence has in only some steps.
    asked: str | None = None
    # Whether the sweep may follow more nodes than it must. A best path would then be of those too.
    may_follow_more: bool = True

    @classmethod
    def of(cls, network: Network, sequences: Sequences, asked: str | None) -> Self:
        rows = sequences.rows
        # Of a number with no children, nothing matters but its density.
        parents = {parent for node in network for parent in node.parents}
        watched = (*rows.codes, *parents.intersection(rows.values))
        n_missing = {name: np.count_nonzero(rows.missing(name)) for name in watched}
        censored = frozenset(name for name, sides in rows.censored.items() if sides.any())
        empty = {name for name in watched if n_missing[name] == rows.n_rows}
        statics = (name for name in rows.codes if n_missing[name] and network[name].static)
        is_later = ~sequences.is_first[1:]
        return cls(
            frozenset([*rows.codes, *rows.values]) - empty,
            frozenset(name for name in watched if not n_missing[name]) - censored,
            censored,
            frozenset(name for name in statics if np.diff(rows.codes[name])[is_later].any()),
            asked,
        )


@dataclass(frozen=True, eq=False)
class Chain:
    frontier: Frontier
    first: tuple[Part, ...]  # Of a sequence's first step.
    later: tuple[Part, ...]
    lagged: tuple[str, ...]  # The nodes whose value in the step before is plain evidence.
    memory_limit: float

    @classmethod
    def of(
        cls, network: Network, pattern: Pattern, n_jobs: int | None, memory_limit: float
    ) -> Self:
        step = _Step.of(network, pattern)
        variables = step.cheapest_variables() if pattern.may_follow_more else step.carried
        names = tuple(name for name in network.names if name in variables)
        axes = (*map(previous_name, names), *names)
        first, later = (
            tuple(step.parts(nodes, axes, n_jobs, memory_limit, is_first=nodes is step.first))
            for nodes in (step.first, step.later)
        )
        frontier = Frontier(
            names,
            tuple(len(network.states(name)) for name in names),
            frozenset(map(names.index, step.carried)),
            tuple(tuple(map(axes.index, part.scope)) for part in first),
            tuple(tuple(map(axes.index, part.scope)) for part in later),
            asked=-1 if pattern.asked is None else names.index(pattern.asked),
        )
        lagged = tuple(name for name in network.lagged.values() if name not in names)
        return cls(frontier, first, later, lagged, memory_limit)

    def batches(self, sequences: Sequences) -> Iterator[Sequences]:
        entries = max(sum(part.entries_for_a_step for part in self.later), 1)
        longest = int(np.diff(sequences.starts).max(initial=0))
        if (needed := _BYTES_PER_ENTRY * entries * longest) > self.memory_limit:
            widest = max(self.later, key=lambda part: part.entries_for_a_step)
            raise IntractableError(
                f"a sequence of {counted(longest, 'step')} would need {size_text(needed)} of "
                f"memory, and the limit is {size_text(self.memory_limit)}. Each step has a table "
                f"over {listing(widest.scope, 12)}; give those fewer states, or raise "
                "memory_limit (--memory-limit)"
            )
        affordable = int(self.memory_limit / (8 * _BYTES_PER_ENTRY * entries)) + 1
        return sequences.batches(min(max(_BATCH_ENTRIES // entries, _MIN_BATCH_STEPS), affordable))

    def evidence(self, sequences: Sequences) -> tuple[EncodedRows, EncodedRows]:
        """Return the rows of the first parts, and of the later ones, which ignore first steps."""
        return sequences.rows.take(sequences.firsts), sequences.with_previous(self.lagged, 0)

    def trellis(
        self, sequences: Sequences, factors: tuple[list[Factor], list[Factor]] | None = None
    ) -> Trellis:
        """Without `factors` for the first and the later parts, their own tables give them."""
        if factors is None:
            first, later = self.evidence(sequences)
            factors = (
                [part.factor(first, {}) for part in self.first],
                [part.factor(later, {}) for part in self.later],
            )
        codes = np.full((sequences.rows.n_rows, len(self.frontier.names)), MISSING, np.int16)
        for place, name in enumerate(self.frontier.names):
            codes[:, place] = sequences.rows.codes.get(name, MISSING)
        return Trellis(self.frontier, sequences.starts, codes, *factors, self.memory_limit)


class _Cluster(NamedTuple):
    """Nodes whose families share something that is summed out within the step."""

    members: list[Node]
    scope: frozenset[str]


@dataclass(frozen=True)
class _Step:
    network: Network
    pattern: Pattern
    first: Mapping[str, Node]  # The nodes that bear on the answer, as they are in a first step,
    later: Mapping[str, Node]  # and in the others. There a static node copies its last value.
    carried: frozenset[str]  # The nodes that the sweep must follow from step to step.

    @classmethod
    def of(cls, network: Network, pattern: Pattern) -> Self:
        lagged = network.lagged
        asked = {pattern.asked} if pattern.asked else set[str]()
        relevant = reachable(
            pattern.observed | asked, lambda n: (lagged.get(p, p) for p in network[n].parents)
        )
        nodes = [node for node in network if node.name in relevant]
        parents = {parent for node in nodes if not node.static for parent in node.parents}
        statics = {name for name in parents if network[name].static}
        for name in sorted(statics - pattern.complete):
            _require_states(network[name])
        reaching = {lagged[name] for name in parents if name in lagged} | statics | pattern.late
        carried = frozenset((reaching & relevant) - pattern.complete | asked)
        first = {node.name: first_step(network, node, lagged) for node in nodes}
        later = {node.name: node.replace(initial=None) for node in nodes if not node.static}
        later |= {node.name: _copy(node) for node in nodes if node.static and node.name in carried}
        return cls(network, pattern, first, later, carried)

    def cheapest_variables(self) -> frozenset[str]:
        """Follow further nodes, for as long as that parts a step into smaller factors."""

        def cost(variables: frozenset[str]) -> int:
            clusters = self._clusters(self.later, variables)
            scopes = {each.scope for each in clusters if not self._is_table(each, variables)}
            return sum(math.prod(map(self._size, scope)) for scope in scopes)

        parents = {parent for node in self.later.values() for parent in node.parents}
        open_nodes = (n for n in self.later if n in parents and n not in self.pattern.complete)
        candidates = [name for name in open_nodes if self.network[name].is_discrete]
        variables = self.carried
        while True:
            larger = (variables | {name} for name in candidates if name not in variables)
            best = min(larger, key=cost, default=variables)
            if 2 * cost(best) >= cost(variables):
                return variables
            variables = best

    def parts(
        self,
        nodes: Mapping[str, Node],
        axes: Sequence[str],
        n_jobs: int | None,
        memory_limit: float,
        *,
        is_first: bool,
    ) -> Iterator[Part]:
        """`axes` are the sweep's variables, with those of the step before first."""

        def fields(members: list[Node], scope: Collection[str]) -> tuple[Network, dict, tuple]:
            tables = {node.name: self._table_name(node.name, is_first) for node in members}
            return self._network_of(members), tables, tuple(x for x in axes if x in scope)

        variables = frozenset(axes[len(axes) // 2 :])
        gaussians: dict[frozenset[str], list[Node]] = {}
        others: dict[frozenset[str], list[Node]] = {}
        for cluster in sorted(self._clusters(nodes, variables), key=lambda x: -len(x.scope)):
            if self._is_table(cluster, variables):
                yield TablePart(*fields(*cluster))
            elif self._is_gaussian_leaf(cluster):
                gaussians.setdefault(cluster.scope, []).extend(cluster.members)
            else:
                wider = next((scope for scope in others if scope >= cluster.scope), cluster.scope)
                others.setdefault(wider, []).extend(cluster.members)
        yield from (GaussianPart(*fields(gaussians[scope], scope)) for scope in gaussians)
        yield from (EnginePart(*fields(others[x], x), n_jobs, memory_limit) for x in others)

    def _clusters(self, nodes: Mapping[str, Node], variables: frozenset[str]) -> list[_Cluster]:
        sets = scipy.cluster.hierarchy.DisjointSet(nodes)
        for node in nodes.values():
            for parent in filter(nodes.__contains__, node.parents):
                if not (parent in variables or self._is_plain_evidence(parent)):
                    sets.merge(node.name, parent)
        members: dict[str, list[Node]] = {}
        for name, node in nodes.items():
            members.setdefault(sets[name], []).append(node)
        axes = {*variables, *map(previous_name, variables)}
        families = ({x for n in each for x in (n.name, *n.parents)} for each in members.values())
        scopes = (frozenset(family & axes) for family in families)
        return list(map(_Cluster, members.values(), scopes))

    def _is_plain_evidence(self, name: str) -> bool:
        return name in self.pattern.complete and self.network[name].is_discrete

    def _is_table(self, cluster: _Cluster, variables: frozenset[str]) -> bool:
        node, *others = cluster.members
        is_plain = node.is_discrete and not node.distribution.keys and not others
        is_known = node.name in self.pattern.complete and node.name in self.network.lagged.values()
        return is_plain and (node.name in variables or (is_known and not cluster.scope))

    def _is_gaussian_leaf(self, cluster: _Cluster) -> bool:
        node, *others = cluster.members
        is_exact = node.distribution.is_linear and node.name not in self.pattern.censored
        is_leaf = node.name in self.pattern.observed and not others
        return is_exact and is_leaf and cluster.scope == set(node.parents)

    def _size(self, axis: str) -> int:
        return len(self.network.states(self._source(axis)))

    def _source(self, parent: str) -> str:
        """Name the node that a parent is, or is the last value of."""
        return parent if parent in self.network else parent[len("previous(") : -1]

    def _table_name(self, name: str, is_first: bool) -> str:
        is_apart = is_first and has_own_start(self.network, self.network[name])
        return initial_name(name) if is_apart else name

    def _network_of(self, members: list[Node]) -> Network:
        own = {node.name for node in members}
        parents = dict.fromkeys(p for node in members for p in node.parents if p not in own)
        roots = (stand_in(self.network[self._source(name)], name) for name in parents)
        return Network([*roots, *(node.replace(missing=None, anchor=None) for node in members)])


def _copy(node: Node) -> Node:
    table = np.eye(node.width or 1)
    return Node(node.name, [previous_name(node.name)], states=node.states, table=table, fixed=True)


def _require_states(node: Node) -> None:
    """A number that is the same in all steps, and unknown, would tie them all together."""
    if not node.is_discrete:
        raise DataError(
            f"the static node {node.name!r} is {node.kind}, and a parent of every step, so each "
            "sequence needs its exact value in the first row; fill it in, or give the node cuts"
        )
