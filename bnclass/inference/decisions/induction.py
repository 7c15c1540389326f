"""Backward induction: the last decision's best policy, then that of the one before, and so on.

One plan of the engine serves all the decisions. Each policy is a row factor, which is all ones
until it is known, so that the flow through it is the joint of the action and what it knows. Each
utility is a row factor too. The engine takes no negative numbers, so a utility's gains count in one
row and its losses in another. The first row has no utility, and gives the probabilities.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.errors import DataError, IntractableError, listing, node_error
from bnclass.features.evidence import EncodedRows, RowFactor
from bnclass.inference.compiler.question import Task
from bnclass.inference.decisions.knowledge import Stage
from bnclass.inference.engine.job import Job
from bnclass.inference.engine.limits import OFFER_OF_SAMPLING
from bnclass.inference.kernels.lanes import LANES
from bnclass.inference.solver import Solver
from bnclass.network.network import Network
from bnclass.network.node import table_of

# Two actions tie if they differ by less than this share of the gains and losses behind them.
_TIE = 1e-11


@dataclass(frozen=True, eq=False)
class Policy:
    stage: Stage
    best: Ints  # (*requisite)
    chances: Floats  # (*requisite, action): their joint, if the open decisions were made at random
    worths: Floats  # (*requisite, action): that, times the mean of the utilities that it can change


def optimise(
    solver: Solver, case: EncodedRows, stages: Sequence[Stage]
) -> tuple[float, list[Policy]]:
    """Return the greatest expected utility, and the policies. The stages run from last to first."""
    network = solver.network
    owners, signs, factors = _utility_rows(network, stages)
    _check_policies(solver, stages, len(signs))
    logs: dict[str, Floats | float] = {stage.decision: 0.0 for stage in stages}
    factors += [
        RowFactor((*stage.requisite, stage.decision), partial(_current, logs, stage.decision))
        for stage in stages
    ]
    rows = replace(case.take(np.zeros(len(signs), np.intp)), factors=tuple(factors))
    job = solver.job(Task.FLOWS, (), rows)
    if not stages:
        return float(signs @ _run(solver, job, case, None)), []
    policies = []
    for place, stage in enumerate(stages, -len(stages)):
        own = signs * [name in stage.utilities for name in owners]
        if stage is not stages[-1]:  # Only the last run needs every utility, for their sum.
            own = own[: 1 + np.flatnonzero(own).max(initial=0)]
        by_row = _run(solver, job.for_first(len(own)), case, place)  # (row, setting and action)
        shape = solver.layout.shape(solver.layout.numbers(factors[place].scope))
        worths = (own @ by_row).reshape(shape)
        margins = _TIE * (np.abs(own) @ by_row).reshape(shape)
        best = (worths + margins >= (worths - margins).max(axis=-1, keepdims=True)).argmax(axis=-1)
        is_best = np.asarray(best)[..., np.newaxis] == np.arange(shape[-1])
        logs[stage.decision] = np.where(is_best, 0, -np.inf)
        policies.append(Policy(stage, best, by_row[0].reshape(shape), worths))
    # In the last run, only the first decision was still at random.
    return float(signs @ by_row @ is_best.ravel()) * shape[-1], policies[::-1]


def _current(logs: dict[str, Floats | float], decision: str, _: slice) -> Floats | float:
    return logs[decision]


def _utility_rows(
    network: Network, stages: Sequence[Stage]
) -> tuple[list[str], Floats, list[RowFactor]]:
    """Return each row's utility node and its sign, and a factor for each such node.

    The nodes come in the order in which the stages need them.
    """
    names = sorted(network.utilities, key=lambda name: [name not in x.utilities for x in stages])
    tables = {name: table_of(network[name]) for name in names}
    rows = [("", 0.0)]
    for name, table in tables.items():
        rows += [
            (name, sign) for sign, end in ((1, table.max()), (-1, table.min())) if sign * end > 0
        ]
    logs = {name: np.zeros((len(rows), *table.shape)) for name, table in tables.items()}
    with np.errstate(divide="ignore"):
        for row, (name, sign) in enumerate(rows[1:], 1):
            logs[name][row] = np.log(np.maximum(sign * tables[name], 0))
    factors = [RowFactor(network[name].parents, each.__getitem__) for name, each in logs.items()]
    return [name for name, _ in rows], np.array([sign for _, sign in rows]), factors


def _run(solver: Solver, job: Job, case: EncodedRows, place: int | None) -> Floats:
    """Return each row's mean gain or loss, divided among the entries of the factor at `place`."""
    try:
        outcome = job.run(solver.tables, collect=lambda _, flows: flows[place or 0].copy())
    except IntractableError as error:
        raise IntractableError(str(error).removesuffix(f", or {OFFER_OF_SAMPLING}")) from None
    if outcome.impossible[0]:
        cause = solver.contradiction(case, 0)
        raise DataError(f"the evidence is impossible (it has probability zero): {cause}")
    means = np.exp(outcome.answers - outcome.answers[0])  # (row, 1)
    means[outcome.impossible] = 0
    if place is None:
        return means[:, 0]
    return means * np.concatenate(outcome.collected).reshape(len(means), -1)


def _check_policies(solver: Solver, stages: Sequence[Stage], n_rows: int) -> None:
    """The engine checks its own memory before it multiplies, but after it has the factors."""
    network = solver.network
    room = int(solver.engine.memory_limit // (8 * 2 * (LANES + n_rows)))
    for stage in stages:
        for name in (name for name in stage.requisite if not network[name].is_discrete):
            problem = f"its policy depends on the number {name!r}, so it is no table"
            raise node_error(stage.decision, "parents", f"{problem}; give that, or give it cuts")
        cells = math.prod(network[name].width or 1 for name in (*stage.requisite, stage.decision))
        if cells > room:
            problem = f"the policy of {stage.decision!r} would have {cells:,} entries"
            cause = f"It depends on {listing(stage.requisite, 12)}"
            remedy = "Give some of those, remove arcs, or raise memory_limit (--memory-limit)"
            raise IntractableError(f"{problem}, and there is room for {room:,}. {cause}. {remedy}")
        room -= cells
