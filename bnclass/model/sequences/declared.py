"""The dynamics of a declared dynamic network."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnclass.advice.sequences import warn_of_impossible_steps
from bnclass.arrays import Floats, Ints
from bnclass.features.evidence import EncodedRows, concatenated
from bnclass.inference.sequences.solver import Answers, Belief, SequenceSolver, Sweep
from bnclass.inference.sequences.trellis import Trellis
from bnclass.model.decisions import most_probable
from bnclass.model.model import Model
from bnclass.model.runtime import Runtime
from bnclass.model.sequences.layout import Layout, laid_out
from bnclass.model.sequences.model import Dynamics
from bnclass.model.sequences.timeline import Order
from bnclass.network.network import Network
from bnclass.network.unfolding import first_slice


class _Memory(NamedTuple):
    last: EncodedRows  # The last step, which has the static values so far.
    belief: Belief


@dataclass(frozen=True, eq=False)
class DeclaredDynamics(Dynamics):
    kind = "network"

    network: Network

    def marginals(self, model: Model, frame: pd.DataFrame, order: Order, lookahead: bool) -> Floats:
        return self.of_node(model, frame, order, lookahead, model.target)

    def of_node(
        self, model: Model, frame: pd.DataFrame, order: Order, lookahead: bool, name: str
    ) -> Floats:
        sweep = Trellis.smoothed if lookahead else Trellis.filtered
        answers, layout = self._answers(model, frame, order, name, sweep, lookahead)
        return answers.marginals[layout.steps]

    def path(self, model: Model, frame: pd.DataFrame, order: Order) -> Ints:
        # A static class has one label, for which all else can be summed out.
        sweep = Trellis.smoothed if self.network[model.target].static else Trellis.best_path
        answers, layout = self._answers(model, frame, order, model.target, sweep, True)
        return most_probable(answers.marginals[layout.steps])

    def forecast(self, model: Model, frame: pd.DataFrame, order: Order, n_steps: int) -> Floats:
        target = model.target
        found, layout = self._answers(model, frame, order, target, Trellis.filtered, True, n_steps)
        return found.marginals[layout.sequences.starts[1:, np.newaxis] + np.arange(-n_steps, 0)]

    def log_likelihoods(
        self, model: Model, frame: pd.DataFrame, order: Order, labels: Ints | None
    ) -> Floats:
        """Return (sequence). `labels` (row) are states of the class, or -1."""
        rows = model.encoder.encode(frame, strict=model.runtime.strict)
        if labels is not None:
            rows = replace(rows, codes={**rows.codes, model.target: labels.astype(np.int16)})
        limit = model.runtime.memory_limit
        layout = laid_out(self.network, rows, order, frame.index, limit, sees_later_rows=True)
        solver = model.runtime.compiled(self._solver)
        return solver.log_likelihoods(layout.sequences, model.target)

    def advance(
        self, model: Model, memory: _Memory | None, record: Mapping[Any, Any], gap: int
    ) -> tuple[Floats, _Memory]:
        runtime = model.runtime
        solver = runtime.compiled(self._solver)
        rows = model.encoder.encode_record(record, strict=runtime.strict).as_rows()
        rows = _with_all_columns(self.network, rows)
        gaps = np.array([0, gap] if memory else [0])
        order = Order(np.arange(len(gaps)), np.array([0, len(gaps)]), gaps)
        rows = concatenated([memory.last, rows]) if memory else rows
        names = pd.Index(["before", "now"][-len(gaps) :])
        limit = runtime.memory_limit
        steps = laid_out(
            self.network, rows, order, names, limit, sees_later_rows=False
        ).sequences.rows
        belief = memory.belief if memory else None
        found = solver.advance(belief, steps, model.target)
        if found is None:
            warn_of_impossible_steps(names[-1:], np.ones(1, np.bool_), strict=runtime.strict)
            steps = solver.emptied(steps, np.arange(steps.n_rows) == steps.n_rows - 1)
            found = solver.advance(belief, steps, model.target)
        assert found is not None
        return found[0], _Memory(steps.take(np.array([steps.n_rows - 1])), found[1])

    def check(self, model: Model) -> None:
        self.network.require_tables()
        (component,) = model.scorer.components
        if first_slice(self.network) != component.network:
            raise ValueError("expected the scorer to be the first step of the dynamic network")

    def n_parameters(self, model: Model) -> int:
        return self.network.n_parameters

    def networks(self, model: Model) -> tuple[Network, ...]:
        return (self.network,)

    def _solver(self, runtime: Runtime) -> SequenceSolver:
        return SequenceSolver(self.network, runtime.n_jobs, runtime.memory_limit)

    def _answers(
        self,
        model: Model,
        frame: pd.DataFrame,
        order: Order,
        asked: str,
        sweep: Sweep,
        sees_later_rows: bool,
        n_ahead: int = 0,
    ) -> tuple[Answers, Layout]:
        runtime = model.runtime
        layout = laid_out(
            self.network,
            model.encoder.encode(frame, strict=runtime.strict),
            order,
            frame.index,
            runtime.memory_limit,
            sees_later_rows=sees_later_rows,
            n_ahead=n_ahead,
        )
        answers = runtime.compiled(self._solver).answers(layout.sequences, asked, sweep)
        is_impossible = order.in_table_order(answers.is_impossible[layout.steps])
        warn_of_impossible_steps(frame.index, is_impossible, strict=runtime.strict)
        return answers, layout


def _with_all_columns(network: Network, row: EncodedRows) -> EncodedRows:
    """Return a record with the columns that any other has, so that two can be joined."""
    observed = [node for node in network if not node.hidden]
    lacking = np.full(1, -1, np.int16)
    codes = {n.name: row.codes.get(n.name, lacking) for n in observed if n.is_discrete}
    return replace(row, codes=codes)
