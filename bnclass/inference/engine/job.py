"""Run one question over many rows. A *slab* is a run of rows that one thread takes at a time."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from bnclass.arrays import Flags, Floats, Ints
from bnclass.features.evidence import EncodedRows
from bnclass.inference.compiler.layout import Layout, Tables
from bnclass.inference.compiler.program import Program
from bnclass.inference.compiler.question import Question, Task
from bnclass.inference.engine.by_row import RowRunner
from bnclass.inference.engine.ragged import RaggedEntries, slab_starts
from bnclass.inference.engine.routes import Route, routed
from bnclass.inference.kernels.batch import Batch
from bnclass.inference.kernels.lanes import LANES
from bnclass.inference.kernels.products import LINEAR, LOGS, MAXIMUM, SAMPLE

T = TypeVar("T")

# It is called with a slab's rows and each row factor's flows, in the shape of its logarithms.
Collector = Callable[[slice, list[Floats]], Any]


@dataclass(frozen=True)
class Outcome:
    answers: Floats  # (row, outcome): see `Task`; undefined for an impossible row
    impossible: Flags  # (row)
    counts: Floats  # The flows through the packed tables, pads included.
    collected: list[Any]  # What the collector returned for each slab.


@dataclass(frozen=True)
class Strategy:
    slab_rows: int
    route: Route = None


@dataclass(frozen=True, eq=False)
class Job:
    """A planned question with its rows, which can be run for any tables.

    Slabs do not depend on the number of threads and are added in order, so results do not either.
    """

    layout: Layout
    question: Question
    evidence: EncodedRows
    by_row: RowRunner
    strategy: Strategy
    threads: int = 1

    def run(
        self, tables: Tables, weights: Floats | None = None, collect: Collector | None = None
    ) -> Outcome:
        """Answer the question for every row.

        `weights` (row, outcome) are the flows that start the backward pass, and default to 1.
        """
        n_rows = self.evidence.n_rows
        answers = np.empty((n_rows, self.layout.entries(self.question.kept)))
        impossible = np.empty(n_rows, np.bool_)

        def run_slab(rows: slice) -> tuple[Floats, Any]:
            ragged = RaggedEntries.of(self.evidence.factors, rows, self.layout.length)
            own_weights = None if weights is None else weights[rows]
            batch = self._batch(rows, answers[rows], own_weights, ragged.starts)
            with_ragged = tables.extended(ragged.logs) if len(ragged.logs) else tables
            counts = self._zero_counts(len(with_ragged.values))
            self._run_batch(with_ragged, batch, counts)
            impossible[rows] = batch.log_totals == -np.inf
            if batch.as_logs and len(ragged.logs):
                answers[rows] += ragged.log_scales[:, np.newaxis]
            if not collect:
                return counts[: self.layout.length], None
            dense = iter(self._by_factor(batch.row_flows[: len(batch.answers)]))
            flat = ragged.flows(counts)
            flows = [next(dense if x.sizes is None else flat) for x in self.evidence.factors]
            return counts[: self.layout.length], collect(rows, flows)

        total = self._zero_counts(self.layout.length)
        collected = []
        for counts, result in _map_in_order(run_slab, self.slabs(), self.threads):
            total += counts
            collected.append(result)
        return Outcome(answers, impossible, total, collected)

    def for_first(self, n_rows: int) -> "Job":
        """Return the same plan, for only so many of the rows."""
        if n_rows == self.evidence.n_rows:
            return self
        return replace(self, evidence=replace(self.evidence, n_rows=n_rows))

    def slabs(self) -> list[slice]:
        n_rows = self.evidence.n_rows
        step = self.strategy.slab_rows
        forced = (start for start in slab_starts(self.evidence.factors) if start < n_rows)
        starts = sorted({*range(0, n_rows, step), *forced})
        return list(map(slice, starts, [*starts[1:], n_rows]))

    def codes(self, rows: slice) -> Ints:
        """Return (column, row), padded with state 0 to whole blocks."""
        count = len(range(*rows.indices(self.evidence.n_rows)))
        codes = np.empty((len(self.question.columns), _whole_blocks(count)), np.int16)
        codes[:, count:] = 0
        for place, v in enumerate(self.question.columns):
            codes[place, :count] = self.layout.codes(v, self.evidence.codes, rows)
        return codes

    def _batch(self, rows: slice, answers: Floats, weights: Floats | None, starts: Ints) -> Batch:
        task = self.question.task
        codes = self.codes(rows)
        row_logs = np.zeros((codes.shape[1], self.by_row.graph.row_entries))
        parts = self._by_factor(row_logs[: len(answers)])
        dense = (factor for factor in self.evidence.factors if factor.sizes is None)
        for part, factor in zip(parts, dense, strict=True):
            part[...] = factor.logs(rows)
        if weights is None:
            weights = np.ones(answers.shape if task.backward else (0, 0))
        return Batch(
            codes=codes,
            row_logs=row_logs,
            weights=np.require(weights, np.float64, ["C", "W"]),
            answers=answers,
            log_totals=np.empty(len(answers)),
            row_flows=np.zeros(row_logs.shape if task.backward else (0, 0)),
            starts=starts,
            as_logs=task is not Task.POSTERIOR,
            backward=task.backward,
        )

    def _zero_counts(self, length: int) -> Floats:
        return np.zeros(length if self.question.task.backward else 0)

    def _by_factor(self, entries: Floats) -> list[Floats]:
        """Split an array (row, entry) into a view (row, *scope) for each row factor."""
        return [entries[:, span].reshape(len(entries), *shape) for span, shape in self._spans]

    @cached_property
    def _spans(self) -> list[tuple[slice, tuple[int, ...]]]:
        shapes = list(map(self.layout.shape, self.question.row_scopes))
        ends = list(accumulate(map(math.prod, shapes), initial=0))
        return list(zip(map(slice, ends, ends[1:]), shapes, strict=True))

    def _run_batch(self, tables: Tables, batch: Batch, counts: Floats) -> None:
        """Run each row by the strategy, and then run those that underflowed in logarithms."""
        n_rows = len(batch.answers)
        if self.question.task.follows_one_path:
            semiring = MAXIMUM if self.question.task is Task.MAXIMUM else SAMPLE
            self.by_row.run(tables, batch, counts, np.arange(n_rows), semiring)
            return
        parts = list(routed(self.strategy.route, batch.codes, np.arange(n_rows)))
        for place, (program, rows) in enumerate(parts):
            if program is None:
                self.by_row.run(tables, batch, counts, rows, LINEAR)
            elif len(parts) == 1:
                program.run(tables, batch, counts)
            elif place == 0 and not batch.backward and len(rows) > n_rows * 15 / 16:
                others = np.concatenate([each for _, each in parts[1:]])
                _run_ignoring(program, tables, batch, counts, others)
            else:
                _run_some(program, tables, batch, counts, rows)
        underflowed = np.flatnonzero(np.isnan(batch.log_totals))
        if len(underflowed):
            self.by_row.run(tables, batch, counts, underflowed, LOGS)


def _whole_blocks(n_rows: int) -> int:
    return -(-n_rows // LANES) * LANES


def _run_ignoring(
    program: Program, tables: Tables, batch: Batch, counts: Floats, rows: Ints
) -> None:
    """Run all rows, with dummy codes in `rows`. If they are few, that is cheaper than a copy."""
    true_codes = batch.codes[:, rows]
    batch.codes[:, rows] = 0
    program.run(tables, batch, counts)
    batch.codes[:, rows] = true_codes


def _run_some(program: Program, tables: Tables, batch: Batch, counts: Floats, rows: Ints) -> None:
    """Run a program on a copy of `rows`, and write their results back."""
    padded = np.resize(rows, _whole_blocks(len(rows)))
    part = batch._replace(
        codes=batch.codes.take(padded, axis=1),
        row_logs=batch.row_logs.take(padded, axis=0),
        answers=np.empty((len(rows), batch.answers.shape[1])),
        log_totals=np.empty(len(rows)),
    )
    if batch.backward:
        part = part._replace(weights=batch.weights[rows], row_flows=np.zeros_like(part.row_logs))
    program.run(tables, part, counts)
    batch.answers[rows] = part.answers
    batch.log_totals[rows] = part.log_totals
    if batch.backward:
        batch.row_flows[rows] = part.row_flows[: len(rows)]


def _map_in_order(work: Callable[[slice], T], slabs: list[slice], threads: int) -> Iterator[T]:
    """Map over the slabs, holding only a few results at a time.

    The pool lives for one call, so a forked child never inherits a dead one.
    """
    if threads == 1 or len(slabs) < 2:
        yield from map(work, slabs)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[T]] = deque()
        for rows in slabs:
            pending.append(pool.submit(work, rows))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
