"""Drive the kernel that plans each row for itself."""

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

_FIRST_ARENA = 4096
_NOTHING = np.empty(0)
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
        """Fill in the results of `rows`, and add their flows to `counts`."""
        tape, numbers = new_tape(self.graph), tables.values if semiring == LINEAR else tables.logs
        most = int(self.memory_limit // BYTES_PER_ENTRY)
        entries = min(_FIRST_ARENA, most)
        while True:
            memory = Memory(numbers, counts, np.empty(entries), np.empty(entries))
            n_done = kernels.run_rows(self.graph, tape, memory, batch, rows, semiring, _NO_COSTS)
            if n_done == len(rows):
                return
            self._check(tape)
            rows = rows[n_done:]
            entries = min(2 * int(tape.totals["memory"][0]), most)

    def one_posterior(self, tables: Tables, codes: list[int]) -> Floats | None:
        """(1, outcome); None if the row underflows or is impossible."""
        batch = bare_batch(np.array(codes, np.int16).reshape(-1, 1), (1, self._outcomes))
        self.run(tables, batch, _NOTHING, _FIRST_ROW, LINEAR)
        return None if math.isnan(batch.log_totals[0]) else batch.answers

    @cached_property
    def _outcomes(self) -> int:
        return self.layout.entries(np.flatnonzero(self.graph.kept).tolist())

    def costs(self, batch: Batch, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """For each of `rows`: the nanoseconds to plan it and to run it forward, and its bytes."""
        multiply_adds, entries, factors, free = self._plan(new_tape(self.graph), batch, rows).T
        planning = _NS_FACTOR * factors + _NS_VARIABLE * free + _NS_TERM * len(self.graph.terms)
        return planning, _NS_MULTIPLY_ADD * multiply_adds, BYTES_PER_ENTRY * entries

    def planned(self, batch: Batch, row: int) -> Tape:
        """The plan of one row, if it is within the memory limit."""
        tape = new_tape(self.graph)
        self._plan(tape, batch, np.array([row]))
        self._check(tape)
        return tape

    def _plan(self, tape: Tape, batch: Batch, rows: Ints) -> Floats:
        costs = np.empty((len(rows), 4))
        kernels.run_rows(self.graph, tape, Memory(*[_NOTHING] * 4), batch, rows, LINEAR, costs)
        return costs

    def _check(self, tape: Tape) -> None:
        totals = tape.totals[0]
        if (needed := totals["memory"] * BYTES_PER_ENTRY) <= self.memory_limit:
            return
        widest = tape.factors[totals["widest"]]
        variables = tape.axes["variable"][widest["start"] : widest["stop"]]
        names = [self.layout.names[v] for v in variables]
        raise IntractableError(
            f"exact inference needs at least {size_text(needed)} of memory, and the limit is "
            f"{size_text(self.memory_limit)}. It needs a table over "
            f"{counted(len(names), 'unobserved node')}: {listing(names, 12)}. Observe some of "
            "them, remove arcs or states among them, raise memory_limit (--memory-limit), or ask "
            'for an approximate posterior with method="sampling" (--method sampling)'
        )
