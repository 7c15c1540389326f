"""One product of a step: a message times a factor, with some variables summed out.

A *message* is a table over the chain's variables, and has an axis for each that the step lacks. A
product's *source* is the message before it, and its *target* the one after.
"""

import math
from typing import NamedTuple

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.inference.kernels.jit import inlined, routine
from bnclass.inference.kernels.products import LOGS

SIZE, SOURCE, FACTOR, TARGET = range(4)  # A loop's length, and its strides.
# The inner loops are over a variable that is summed out, one that is new, and one that stays.
SUMMED, NEW, SHARED = range(3)
N_INNER = 3

# In probabilities: the product itself, the derivatives by its source, and its factor's flows. Those
# come from the source and the derivatives or, if no variable comes or goes, from the posterior.
MULTIPLY, DIFFERENTIATE, COUNT, COUNT_POSTERIOR = range(4)
_TAKE_LARGEST, _ADD_EXPONENTIALS, _SHARE_FLOW, _FOLLOW_BEST = range(4, 8)  # In logarithms.
at = np.uint64  # An index that cannot be negative needs no test for that.


class Work(NamedTuple):
    state: Ints  # (variable): the codes of the step before, and of the step at hand
    loops: Ints  # (place among the step's products, loop, size or stride)
    n_loops: Ints  # (place)
    lengths: Ints  # (place + 1): of each message
    counters: Ints  # (loop)
    messages: Floats  # (place + 1) * width
    back: Floats  # Likewise: derivatives by the messages; or in logarithms, flows through them.
    width: int


@inlined
def _inner(
    task: int, work: Work, place: int, values: Floats, flows: Floats, s: int, f: int, t: int
) -> None:
    """Do a task in probabilities over the inner loops, from these places in its three operands."""
    messages, back, loops, p = work.messages, work.back, work.loops, at(place)
    n_summed, s_summed = loops[p, SUMMED, SIZE], loops[p, SUMMED, SOURCE]
    n_new, t_new = loops[p, NEW, SIZE], loops[p, NEW, TARGET]
    f_summed, f_new = loops[p, SUMMED, FACTOR], loops[p, NEW, FACTOR]
    is_elementwise = n_summed == 1 and n_new == 1
    for _ in range(loops[p, SHARED, SIZE]):
        if task == COUNT_POSTERIOR:
            flows[at(f)] += messages[at(t)]
        elif task == MULTIPLY and is_elementwise:
            messages[at(t)] += messages[at(s)] * values[at(f)]
        elif task == DIFFERENTIATE and is_elementwise:
            back[at(s)] += back[at(t)] * values[at(f)]
        elif task == MULTIPLY:
            _add_product(
                messages, values, (n_new, t, t_new, f_new), (n_summed, s, s_summed, f_summed), f
            )
        elif task == DIFFERENTIATE:
            _add_product(
                back, values, (n_summed, s, s_summed, f_summed), (n_new, t, t_new, f_new), f
            )
        else:
            for i in range(n_summed):
                source = messages[at(s + i * s_summed)]
                for j in range(n_new):
                    entry = at(f + i * f_summed + j * f_new)
                    flows[entry] += source * values[entry] * back[at(t + j * t_new)]
        s += loops[p, SHARED, SOURCE]
        f += loops[p, SHARED, FACTOR]
        t += loops[p, SHARED, TARGET]


_Axis = tuple[int, int, int, int]  # Its length; a vector's start and stride; a matrix's stride.


@inlined
def _add_product(vectors: Floats, matrix: Floats, out: _Axis, given: _Axis, start: int) -> None:
    """Add a matrix times one vector to another. Four sums at once do not wait for each other."""
    n_out, out_at, out_step, across = out
    n_given, given_at, given_step, along = given
    while n_out >= 4:
        a = b = c = d = 0.0
        for i in range(n_given):
            weight = vectors[at(given_at + i * given_step)]
            entry = start + i * along
            a += weight * matrix[at(entry)]
            b += weight * matrix[at(entry + across)]
            c += weight * matrix[at(entry + 2 * across)]
            d += weight * matrix[at(entry + 3 * across)]
        vectors[at(out_at)] += a
        vectors[at(out_at + out_step)] += b
        vectors[at(out_at + 2 * out_step)] += c
        vectors[at(out_at + 3 * out_step)] += d
        n_out, out_at, start = n_out - 4, out_at + 4 * out_step, start + 4 * across
    for j in range(n_out):
        total = 0.0
        for i in range(n_given):
            total += (
                vectors[at(given_at + i * given_step)] * matrix[at(start + i * along + j * across)]
            )
        vectors[at(out_at + j * out_step)] += total


@inlined
def _term_in_logs(
    task: int, work: Work, values: Floats, flows: Floats, s: int, f: int, t: int
) -> None:
    """Do a task at one term. Forward, `back` holds the sums of exponentials."""
    term = work.messages[at(s)] + values[at(f)]
    target = work.messages[at(t)]
    if term == -math.inf:
        return
    if task == _TAKE_LARGEST:
        work.messages[at(t)] = max(target, term)
    elif task == _ADD_EXPONENTIALS:
        work.back[at(t)] += math.exp(term - target)
    elif work.back[at(t)] and (task == _SHARE_FLOW or term == target):
        flow = work.back[at(t)] * math.exp(term - target)
        if task == _FOLLOW_BEST:
            work.back[at(t)] = 0.0  # So a tie goes to the first.
        work.back[at(s)] += flow
        if len(flows):
            flows[at(f)] += flow


@inlined
def visit(task: int, work: Work, place: int, values: Floats, flows: Floats, f: int) -> None:
    """Do a task at every term of a product, whose factor starts at `f` in `values` and `flows`."""
    loops, p = work.loops, at(place)
    s = place * work.width
    t = s + work.width
    while True:
        if task < _TAKE_LARGEST:
            _inner(task, work, place, values, flows, s, f, t)
        else:
            _term_in_logs(task, work, values, flows, s, f, t)
        loop = at(N_INNER if task < _TAKE_LARGEST else 0)
        while loop < work.n_loops[p]:
            work.counters[loop] += 1
            is_done = work.counters[loop] == loops[p, loop, SIZE]
            move = 1 - loops[p, loop, SIZE] if is_done else 1
            s += move * loops[p, loop, SOURCE]
            f += move * loops[p, loop, FACTOR]
            t += move * loops[p, loop, TARGET]
            if not is_done:
                break
            work.counters[loop] = 0
            loop += at(1)
        if loop >= work.n_loops[p]:
            return


@routine
def multiply_logs(semiring: int, work: Work, place: int, values: Floats, f: int) -> None:
    start = (place + 1) * work.width
    targets = work.messages[start : start + work.lengths[place + 1]]
    sums = work.back[start : start + len(targets)]
    targets[:] = -math.inf
    sums[:] = 0.0
    is_sum = semiring == LOGS and work.loops[place, SUMMED, SIZE] > 1
    for task in range(_TAKE_LARGEST, _TAKE_LARGEST + 1 + is_sum):
        visit(task, work, place, values, values[:0], f)
    for entry in range(len(targets) if is_sum else 0):
        targets[entry] += math.log(sums[entry]) if sums[entry] else 0.0


@routine
def pass_flows(
    semiring: int, work: Work, place: int, values: Floats, flows: Floats, f: int
) -> None:
    """Pass the target's flows, in logarithms, to the source and the factor."""
    work.back[place * work.width : place * work.width + work.lengths[place]] = 0.0
    visit(_SHARE_FLOW if semiring == LOGS else _FOLLOW_BEST, work, place, values, flows, f)
