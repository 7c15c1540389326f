"""Run the kernel that plans variable elimination for each row separately."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.errors import IntractableError, counted, listing
from bnclass.inference import kernels
from bnclass.inference.compiler import Layout, Tables
from bnclass.inference.engine.limits import BYTES_PER_ENTRY, size_text
from bnclass.inference.kernels import LINEAR, Batch, Graph, Memory, Tape, bare_batch, new_tape

_INITIAL_ARENA_ENTRIES = 4096
_ENTRIES_PER_TERM = 16  # Enough for a long chain, which would otherwise be planned twice.
_EMPTY = np.empty(0)
_FIRST_ROW = np.zeros(1, np.int64)
_NO_COSTS = np.empty((0, 4))

# Rough nanoseconds, comparable with those of the block kernel.
_NS_MULTIPLY_ADD, _NS_FACTOR, _NS_VARIABLE, _NS_TERM = 0.9, 70.0, 300.0, 15.0


@dataclass(frozen=True, eq=False)
class RowRunner:
    layout: Layout
    graph: Graph
    memory_limit: float

    def run(self, tables: Tables, batch: Batch, counts: Floats, rows: Ints, semiring: int) -> None:
        """Fill in the results of `rows`, and add their flows to `counts`.

        The arena, which holds a row's products, starts small and grows when a row needs more.
        """
        tape, numbers = new_tape(self.graph), tables.values if semiring == LINEAR else tables.logs
        max_entries = int(self.memory_limit // BYTES_PER_ENTRY)
        entries = min(
            _INITIAL_ARENA_ENTRIES + _ENTRIES_PER_TERM * len(self.graph.terms), max_entries
        )
        while True:
            memory = Memory(numbers, counts, np.empty(entries), np.empty(entries))
            n_done = kernels.run_rows(self.graph, tape, memory, batch, rows, semiring, _NO_COSTS)
            if n_done == len(rows):
                return
            self._check_memory(tape)
            rows = rows[n_done:]
            entries = min(2 * int(tape.totals["memory"][0]), max_entries)

    def one_posterior(self, tables: Tables, codes: list[int]) -> Floats | None:
        """Return the posterior (1, outcome), or None if the row underflows or is impossible."""
        batch = bare_batch(np.array(codes, np.int16).reshape(-1, 1), (1, self._n_outcomes))
        self.run(tables, batch, _EMPTY, _FIRST_ROW, LINEAR)
        return None if math.isnan(batch.log_totals[0]) else batch.answers

    @cached_property
    def _n_outcomes(self) -> int:
        return self.layout.entries(np.flatnonzero(self.graph.kept).tolist())

    def costs(self, batch: Batch, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """Return each row's nanoseconds to plan, nanoseconds to run forward, and bytes."""
        multiply_adds, entries, factors, free = self._plan(new_tape(self.graph), batch, rows).T
        planning = _NS_FACTOR * factors + _NS_VARIABLE * free + _NS_TERM * len(self.graph.terms)
        return planning, _NS_MULTIPLY_ADD * multiply_adds, BYTES_PER_ENTRY * entries

    def planned(self, batch: Batch, row: int) -> Tape:
        """Return the plan of one row, or raise an error if it exceeds the memory limit."""
        tape = new_tape(self.graph)
        self._plan(tape, batch, np.array([row]))
        self._check_memory(tape)
        return tape

    def _plan(self, tape: Tape, batch: Batch, rows: Ints) -> Floats:
        costs = np.empty((len(rows), 4))
        kernels.run_rows(self.graph, tape, Memory(*[_EMPTY] * 4), batch, rows, LINEAR, costs)
        return costs

    def _check_memory(self, tape: Tape) -> None:
        totals = tape.totals[0]
        if (needed := totals["memory"] * BYTES_PER_ENTRY) <= self.memory_limit:
            return
        widest = tape.factors[totals["widest"]]
        variables = tape.axes["variable"][widest["start"] : widest["stop"]]
        names = self.layout.nodes_of(variables)
        raise IntractableError(
            f"exact inference needs at least {size_text(needed)} of memory, and the limit is "
            f"{size_text(self.memory_limit)}. It needs a table over "
            f"{counted(len(names), 'unobserved node')}: {listing(names, 12)}. Observe some of "
            "them, remove arcs or states among them, raise memory_limit (--memory-limit), or ask "
            'for an approximate posterior with method="sampling" (--method sampling)'
        )
