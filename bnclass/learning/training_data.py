"""Encoded training rows, in chunks. Learners ask for statistics, and never see the split."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from bnclass.arrays import Floats, add_by_key
from bnclass.data.chunks import Chunks, DaskChunks, MemoryChunks
from bnclass.data.weighted_rows import weighted_chunks
from bnclass.distributions.base import Distribution
from bnclass.distributions.categorical import Categorical
from bnclass.distributions.gaussian import with_linear_parents
from bnclass.errors import BnclassError
from bnclass.features.evidence import EncodedRows, concatenated
from bnclass.network.network import Network, family_of, target_of
from bnclass.network.unfolding import refuse_dynamic
from bnclass.schema.completion import Schema, learn_schema
from bnclass.schema.scan import open_nodes, scan_table
from bnclass.tables.expected import expected_by, kinds_named
from bnclass.tables.streams import opened

# The discrete nodes along a table's axes, any linear parents, and its node.
Scope = tuple[str, ...]
_Request = tuple[Scope, Distribution, tuple[int, ...]]  # With the shape of the statistics.

_CELLS_IN_A_PASS = 2**22  # Tables are counted in batches of about this size, to bound memory.
_TABLES_IN_A_STEP = 256
_COUNTED_TOGETHER = 2**18  # Rows times tables.


@dataclass(frozen=True)
class RowSummary:
    """What fitting needs to know of the rows before it starts. Summaries of chunks add up."""

    n_rows: int
    weight: float
    observed: frozenset[str]  # The nodes that have a value in some row.
    complete: frozenset[str]  # Those that have an exact one in every row.
    censored: frozenset[str]  # Those that have a limit in some row.
    columns: Mapping[str, list[Floats]]  # For each node with a column: `summarise` of each chunk.

    @classmethod
    def of(cls, network: Network, rows: EncodedRows) -> "RowSummary":
        names = (*rows.codes, *rows.values)
        n_missing = {name: np.count_nonzero(rows.missing(name)) for name in names}
        censored = frozenset(name for name, sides in rows.censored.items() if sides.any())
        return cls(
            rows.n_rows,
            float(rows.weights.sum()),
            frozenset(name for name in names if n_missing[name] < rows.n_rows),
            frozenset(name for name in names if not n_missing[name]) - censored,
            censored,
            {
                name: network[name].distribution.summarise(rows.column(name), rows.weights)
                for name in names
            },
        )

    def __add__(self, other: "RowSummary") -> "RowSummary":
        return RowSummary(
            self.n_rows + other.n_rows,
            self.weight + other.weight,
            self.observed | other.observed,
            self.complete & other.complete,
            self.censored | other.censored,
            add_by_key(self.columns, other.columns),
        )


@dataclass(frozen=True)
class TrainingData:
    """Rows encoded for `network`, which has all its states."""

    network: Network
    chunks: Chunks[EncodedRows]
    summary: RowSummary
    # Count tables that need no pass. In `partial_fit` they include the earlier rows.
    known_counts: Mapping[Scope, Floats] = field(default_factory=dict)
    # In a bootstrap draw, the priors' pseudo-data are random too, and come from this.
    draw: np.random.Generator | None = None
    is_screened: bool = False  # Whether the wild cells have been made missing.
    case_weight: float = 1.0  # What one independent case weighs, on average.

    @classmethod
    def of(cls, network: Network, rows: Chunks[EncodedRows] | EncodedRows) -> "TrainingData":
        chunks = rows if isinstance(rows, Chunks) else MemoryChunks([rows])
        return cls(network, chunks, chunks.reduce(partial(RowSummary.of, network)))

    @property
    def target(self) -> str:
        return target_of(self.network)

    def cause_counts(self) -> dict[tuple[str, str], Floats]:
        """Count (cause, effect) for each observed arc into a noisy-OR node that is to be fitted."""
        observed = self.summary.observed
        effects = (node for node in self.network if node.name in observed and not node.fixed)
        causes = {node.name: family_of(self.network, node).causes for node in effects}
        arcs = [(x.name, effect) for effect in causes for x in causes[effect] if x.name in observed]
        return dict(zip(arcs, self.statistics(arcs), strict=True))

    def with_network(self, network: Network) -> "TrainingData":
        """Return the same rows for a network with other arcs, or with further hidden nodes."""
        return replace(self, network=network)

    def statistics(self, scopes: Iterable[Scope]) -> Iterator[Floats]:
        """Yield the stored statistics of each scope's last node, given its other nodes.

        For discrete nodes that is a count table. It comes from the rows that have the whole scope.
        """
        batch = list[_Request]()
        cells = 0
        is_in_memory = isinstance(self.chunks, MemoryChunks)
        distribution_of = cache(self._distribution)
        width_of = cache(lambda name: len(self.network.states(name)))
        for scope in scopes:
            *parents, last = map(distribution_of, scope)
            if last.is_discrete:  # Then its parents are too, and it is counted whatever its kind.
                last = Categorical() if last.is_regression else last
                batch.append((scope, last, tuple(map(width_of, scope))))
            else:
                last = with_linear_parents(last, parents)
                batch.append((scope, last, statistics_shape(self.network, scope)))
            cells += math.prod(batch[-1][2])
            # In memory a pass is free, and short ones let the bar move.
            if cells >= _CELLS_IN_A_PASS or (is_in_memory and len(batch) == _TABLES_IN_A_STEP):
                yield from self._counted(batch)
                batch = []
                cells = 0
        yield from self._counted(batch)

    def _distribution(self, name: str) -> Distribution:
        declared = self.network[name].distribution
        is_seen = name in self.summary.observed
        return declared.adapted(self.summary.columns[name]) if is_seen else declared

    def _counted(self, batch: list[_Request]) -> list[Floats]:
        known = self.known_counts
        unknown = [each for each in batch if each[0] not in known]
        count = partial(_statistics, unknown)
        found: dict[Scope, Floats] = self.chunks.reduce(count, add_by_key) if unknown else {}
        return [known[s] if s in known else last.to_stored(found[s]) for s, last, _ in batch]

    def sample(self) -> EncodedRows:
        """Return about one chunk's worth of rows, from all chunks, for the engine to plan on."""
        return concatenated(list(self.chunks.map(partial(_sampled, len(self.chunks)))))

    def gathered(self, purpose: str) -> EncodedRows:
        """Return all the rows at once, for a `purpose` that statistics cannot serve."""
        if isinstance(self.chunks, DaskChunks):
            raise BnclassError(f"{purpose} needs all rows in memory; pass a pandas table or a file")
        return concatenated(list(self.chunks))


def schema_of(network: Network, table: Any, sample_weight: Any = None) -> Schema:
    """Learn from a table the states that `network` leaves open."""
    refuse_dynamic(network, "fit_network")
    table = opened(table, expected_by(network, kinds=kinds_named(weights=sample_weight)))
    chunks = weighted_chunks(table, None, sample_weight)
    scan = scan_table(chunks, open_nodes(network))
    return learn_schema(network, scan.with_rows())


def statistics_shape(network: Network, scope: Scope) -> tuple[int, ...]:
    *parents, node = map(network.__getitem__, scope)
    distribution = with_linear_parents(node.distribution, [each.distribution for each in parents])
    last = distribution.n_statistics or len(network.states(node.name))
    return (*(len(network.states(each.name)) for each in parents if each.is_discrete), last)


def _statistics(batch: list[_Request], rows: EncodedRows) -> dict[Scope, Floats]:
    def sums(scope: Scope, distribution: Distribution, shape: tuple[int, ...]) -> Floats:
        if any(name not in rows.codes and name not in rows.values for name in scope):
            return np.zeros(shape)
        parents = [rows.codes[name] for name in scope[: len(shape) - 1]]
        columns = [rows.column(name) for name in scope[len(parents) :]]
        values = np.stack(columns).T if len(columns) > 1 else columns[0]
        return distribution.statistics(values, parents, shape, rows.weights)

    found: dict[Scope, Floats] = {}
    if 0 < rows.n_rows * len(batch) <= _COUNTED_TOGETHER:
        found = _counted_together(batch, rows)
    return {each[0]: found[each[0]] if each[0] in found else sums(*each) for each in batch}


def _counted_together(batch: list[_Request], rows: EncodedRows) -> dict[Scope, Floats]:
    """With few rows a call for each table would cost most, so count those of one shape as one."""
    by_shape = defaultdict(list)
    found = dict[Scope, Floats]()
    for scope, distribution, shape in batch:
        if isinstance(distribution, Categorical) and all(map(rows.codes.__contains__, scope)):
            by_shape[shape].append(scope)
    for shape, scopes in by_shape.items():
        *parents, last = [
            np.concatenate([rows.codes[n] for n in names]) for names in zip(*scopes, strict=True)
        ]
        table = np.repeat(np.arange(len(scopes)), rows.n_rows)
        weights = np.tile(rows.weights, len(scopes))
        counts = Categorical().statistics(last, [table, *parents], (len(scopes), *shape), weights)
        found.update(zip(scopes, counts, strict=True))
    return found


def _sampled(step: int, rows: EncodedRows) -> EncodedRows:
    if step == 1 or not rows.n_rows:
        return rows
    # A plan must know of every column that ever has a value, and of every one that ever lacks one.
    extremes = [row for codes in rows.codes.values() for row in (codes.argmin(), codes.argmax())]
    return rows.take(np.union1d(np.arange(0, rows.n_rows, step), np.array(extremes, np.intp)))
