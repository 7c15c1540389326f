"""The greedy choice of an order for variable elimination.

Only the neighbours of an eliminated variable are scored again, and a tournament tree finds the
best, so planning a sparse network takes near-linear time.
"""

import math

from bnclass.inference.kernels.jit import inlined, routine
from bnclass.inference.kernels.records import MAX_AXES, NONE, Graph, Tape

MIN_SIZE, MIN_FILL, BY_CAUSE = 0, 1, 2

_HUB_USES = 64  # Walking the factors of a variable with more would make planning quadratic.
_LAST_RESORT_SCORE = 1e100


@inlined
def set_score(tape: Tape, variable: int, score: float) -> None:
    ranking = tape.ranking
    place = len(ranking) // 2 + variable
    while place >= 1 and ranking[place] != score:
        ranking[place] = score
        score = min(score, ranking[place ^ 1])
        place //= 2


@inlined
def best_variable(tape: Tape) -> int:
    """Return the variable with the lowest score, or NONE if none is left to eliminate."""
    ranking = tape.ranking
    if ranking[1] == math.inf:
        return NONE
    place = 1
    while place < len(ranking) // 2:
        place = 2 * place + (ranking[2 * place] != ranking[place])
    return place - len(ranking) // 2


@inlined
def first_live(tape: Tape, axis: int) -> int:
    """Return `axis`, or else the next axis of its variable whose factor is alive."""
    while axis != NONE and not tape.factors[tape.axes[axis].factor].alive:
        axis = tape.axes[axis].next
    return axis


@inlined
def first_axis(tape: Tape, variable: int) -> int:
    tape.variables[variable].head = first_live(tape, tape.variables[variable].head)
    return tape.variables[variable].head


@inlined
def next_axis(tape: Tape, axis: int) -> int:
    tape.axes[axis].next = first_live(tape, tape.axes[axis].next)
    return tape.axes[axis].next


@inlined
def _new_stamp(tape: Tape) -> int:
    tape.totals[0].stamp += 1
    return tape.totals[0].stamp


@inlined
def _find_neighbours(tape: Tape, variable: int, stamp: int) -> int:
    """List the variables that share a live factor with `variable`, stamp them, and count them."""
    count = 0
    axis = first_axis(tape, variable)
    while axis != NONE:
        factor = tape.factors[tape.axes[axis].factor]
        for other in range(factor.start, factor.stop):
            neighbour = tape.axes[other].variable
            if neighbour != variable and tape.variables[neighbour].near != stamp:
                tape.variables[neighbour].near = stamp
                tape.neighbours[count] = neighbour
                count += 1
        axis = next_axis(tape, axis)
    return count


@inlined
def _linked_states(graph: Graph, tape: Tape, variable: int, near: int) -> float:
    """Count the states of `variable` and of its neighbours, among those stamped `near`."""
    stamp, states = _new_stamp(tape), 0.0
    axis = first_axis(tape, variable)
    while axis != NONE:
        factor = tape.factors[tape.axes[axis].factor]
        for other in range(factor.start, factor.stop):
            linked = tape.variables[tape.axes[other].variable]
            if linked.near == near and linked.seen != stamp:
                linked.seen = stamp
                states += graph.sizes[tape.axes[other].variable]
        axis = next_axis(tape, axis)
    return states


@inlined
def random_fraction(tape: Tape) -> float:
    """Draw from a Lehmer generator on the tape. numba's has one state for a whole thread."""
    totals = tape.totals[0]
    totals.random = totals.random * 48271 % 2147483647
    return totals.random / 2147483647


@routine
def rescore(graph: Graph, tape: Tape, variable: int, heuristic: int, noise: float) -> None:
    """Score by the size of the factor that elimination would make, or by its weighted fill-in."""
    uses = tape.variables[variable].uses
    if graph.kept[variable] or uses == 0:
        return
    if heuristic == BY_CAUSE and graph.stages[variable] < 1:
        set_score(tape, variable, graph.stages[variable])
        return
    near = _new_stamp(tape)
    count = _find_neighbours(tape, variable, near) if uses <= _HUB_USES else uses
    if count > MAX_AXES:
        set_score(tape, variable, _LAST_RESORT_SCORE * count)
        return
    score, states = 1.0, 0.0
    for i in range(count):
        score *= graph.sizes[tape.neighbours[i]]
        states += graph.sizes[tape.neighbours[i]]
    if heuristic == MIN_FILL:
        score = 1 + math.log(score) / 64  # Size only breaks ties.
        for i in range(count):
            neighbour = tape.neighbours[i]
            if tape.variables[neighbour].uses <= _HUB_USES:
                unlinked = states - _linked_states(graph, tape, neighbour, near)
                score += graph.sizes[neighbour] * unlinked
    if noise > 0:
        score *= 1 + noise * random_fraction(tape)
    set_score(tape, variable, score)
