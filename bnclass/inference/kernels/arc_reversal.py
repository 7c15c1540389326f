"""Condition linear Gaussian equations on one row, by arc reversal (Shachter and Kenley, 1989).

The variables are in topological order. The arcs into each observed variable from missing ones are
reversed, one by one. That leaves the observed value's density given those before it, and a linear
Gaussian network over the missing variables, which is their posterior. No variance is ever
subtracted, so a nearly deterministic node loses no precision.

The lanes are settings of the discrete parents, and a *block* is one vector of them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bnclass.arrays import Flags, Floats, Ints
from bnclass.inference.kernels.jit import inlined, routine
from bnclass.inference.kernels.lanes import (
    LANES,
    add,
    aligned,
    divide,
    load,
    multiply,
    splat,
    store,
    subtract,
    sum_lanes,
    zero_below,
)
from bnclass.inference.kernels.records import NONE

HEAD = 4  # Each variable has so many coefficients, and then its slopes.
INTERCEPT, VARIANCE, PRECISION, LOG_PEAK = range(HEAD)
_MAX_GROWTH = 1e50  # A product of ratios of variances is turned into a logarithm beyond this.

_EXACT = 1e180  # Only a value that is known exactly has a greater precision.
_ROUNDING = 1e-10  # As a share of the value.


class Equations(NamedTuple):
    """The structure of some regressions. Each list by variable is a range of one flat array.

    A *slot* is a pair of variables that share a family, or that a reversal may come to link.
    """

    has_equation: Flags  # (variable): false if it is only a parent here, and so always observed
    arc_starts: Ints  # (variable + 1)
    arc_parents: Ints  # (arc)
    slot_starts: Ints  # (variable + 1)
    slot_variables: Ints  # (slot): the earlier variable of the pair, rising within each range


class Workspace(NamedTuple):
    """One row's state. The arrays of floats but `values` have a vector of lanes for each item."""

    values: Floats  # (variable): 0 if missing
    is_missing: Ints  # (variable)
    gap_starts: Ints  # (variable + 1)
    gaps: Ints  # The arcs whose parent is missing.
    live_starts: Ints  # (variable + 1)
    live: Ints  # The slots in which both variables are missing.
    # The posterior's equations: for a missing variable, on the missing ones before it.
    intercepts: Floats  # (variable)
    variances: Floats  # (variable)
    slopes: Floats  # (slot)
    pending: Floats  # (variable): the slopes of the equation in hand; zeros between equations
    spare: Floats  # (variable)
    logs: Floats  # The log density, and then room for one more vector.


def new_workspace(equations: Equations) -> Workspace:
    size, n_slots = len(equations.has_equation) + 1, len(equations.slot_variables) + 1
    lengths = (size, size, len(equations.arc_parents) + 1, size, n_slots)
    vectors = (size, size, n_slots, size, size, 2)
    integers = [np.zeros(length, np.int64) for length in lengths]
    work = Workspace._make([np.zeros(size), *integers, *(aligned(n * LANES) for n in vectors)])
    work.pending[:] = work.spare[:] = 0
    return work


@inlined
def get(array: Floats, item: int) -> Any:
    return load(array, item * LANES)


@inlined
def put(array: Floats, item: int, vector: Any) -> None:
    store(array, item * LANES, vector)


@inlined
def squared_distance(value: Any, residual: Any, precision: Any) -> Any:
    """A value that is known exactly may still miss its mean by rounding, which counts as 0."""
    square, slack = multiply(residual, residual), multiply(value, splat(_ROUNDING))
    slack = zero_below(multiply(slack, slack), precision, splat(_EXACT))
    return multiply(zero_below(square, square, slack), precision)


@routine
def read_row(equations: Equations, work: Workspace, values: Floats, row: int) -> None:
    """Take a row from (variable, row), and list its gaps without branches, which would miss."""
    n_variables, n_missing = len(equations.has_equation), 0
    for i in range(n_variables):
        is_missing = math.isnan(values[i, row])
        work.values[i], work.is_missing[i] = 0.0 if is_missing else values[i, row], is_missing
        work.gap_starts[i + 1] = work.live_starts[i + 1] = 0
        n_missing += is_missing
    n_gaps, n_live = np.uint64(0), np.uint64(0)
    for i in range(n_variables if n_missing else 0):
        for arc in range(
            np.uint64(equations.arc_starts[i]), np.uint64(equations.arc_starts[i + 1])
        ):
            work.gaps[n_gaps] = arc
            n_gaps += np.uint64(work.is_missing[np.uint64(equations.arc_parents[arc])])
        if work.is_missing[i]:
            for slot in range(equations.slot_starts[i], equations.slot_starts[i + 1]):
                work.live[n_live] = slot
                n_live += np.uint64(work.is_missing[equations.slot_variables[slot]])
        work.gap_starts[i + 1], work.live_starts[i + 1] = n_gaps, n_live


@inlined
def _reverse(equations: Equations, work: Workspace, j: int, residual: Any, noise: Any) -> Any:
    """Reverse the arc from j to the equation in hand. Return its next parent, residual, noise."""
    slope = get(work.pending, j)
    variance = get(work.variances, j)
    intercept = get(work.intercepts, j)
    put(work.pending, j, splat(0.0))
    covariance = multiply(slope, variance)
    wider = add(noise, multiply(slope, covariance))
    inverse = divide(splat(1.0), wider)
    gain, kept = multiply(covariance, inverse), multiply(noise, inverse)
    put(work.variances, j, multiply(variance, kept))
    put(work.intercepts, j, add(multiply(intercept, kept), multiply(gain, residual)))
    k = NONE
    for place in range(work.live_starts[j], work.live_starts[j + 1]):
        slot = work.live[place]
        k = equations.slot_variables[slot]
        of_j, in_hand = get(work.slopes, slot), get(work.pending, k)
        put(work.pending, k, add(in_hand, multiply(slope, of_j)))
        put(work.slopes, slot, subtract(multiply(of_j, kept), multiply(gain, in_hand)))
    return k, subtract(residual, multiply(slope, intercept)), wider


@inlined
def _take_logs(work: Workspace, growth: Any, n_lanes: int) -> None:
    put(work.logs, 1, growth)
    for lane in range(n_lanes):
        work.logs[lane] -= 0.5 * math.log(work.logs[LANES + lane])


@routine
def condition(equations: Equations, work: Workspace, coefficients: Floats, n_lanes: int) -> None:
    """Find the log density of the row that was read, and its posterior, for one block."""
    starts, parents = equations.arc_starts, equations.arc_parents
    total, growth = splat(0.0), splat(1.0)
    put(work.logs, 0, total)
    for i in range(len(equations.has_equation)):
        if not equations.has_equation[i]:
            continue
        head, slopes, last = HEAD * i + starts[i], HEAD * (i + 1), NONE
        mean, noise = get(coefficients, head + INTERCEPT), get(coefficients, head + VARIANCE)
        for arc in range(starts[i], starts[i + 1]):
            value = splat(work.values[np.uint64(parents[np.uint64(arc)])])
            mean = add(mean, multiply(get(coefficients, slopes + arc), value))
        for gap in range(work.gap_starts[i], work.gap_starts[i + 1]):
            put(work.pending, parents[work.gaps[gap]], get(coefficients, slopes + work.gaps[gap]))
            last = max(last, parents[work.gaps[gap]])
        if work.is_missing[i]:
            put(work.intercepts, i, mean)
            put(work.variances, i, noise)
            for place in range(work.live_starts[i], work.live_starts[i + 1]):
                k = equations.slot_variables[work.live[place]]
                put(work.slopes, work.live[place], get(work.pending, k))
                put(work.pending, k, splat(0.0))
            continue
        residual = subtract(splat(work.values[i]), mean)
        precision = get(coefficients, head + PRECISION)
        if last != NONE:
            while last != NONE:
                last, residual, noise = _reverse(equations, work, last, residual, noise)
            growth = multiply(growth, multiply(noise, precision))
            precision = divide(splat(1.0), noise)
            if sum_lanes(growth) > _MAX_GROWTH:
                _take_logs(work, growth, n_lanes)
                growth = splat(1.0)
        square = squared_distance(splat(work.values[i]), residual, precision)
        total = add(
            total, subtract(get(coefficients, head + LOG_PEAK), multiply(splat(0.5), square))
        )
    if work.gap_starts[len(equations.has_equation)]:
        _take_logs(work, growth, n_lanes)
    put(work.logs, 0, add(get(work.logs, 0), total))
