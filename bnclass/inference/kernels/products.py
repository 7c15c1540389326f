"""Compute one product of a row's plan, forward or backward, reading its operands in place.

Backward, a *flow* is the share of the row's weight that passes through an entry. The flow through
a table's entry is its expected count. Flows stay bounded where derivatives would overflow.
"""

import math
from typing import NamedTuple

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.inference.kernels.jit import inlined, routine
from bnclass.inference.kernels.ordering import random_fraction
from bnclass.inference.kernels.planner import variable_at
from bnclass.inference.kernels.records import MAX_LISTED, Graph, Records, Tape

# Semirings: probabilities, their logarithms, and logarithms with the maximum for the sum.
# SAMPLE is LOGS, but backward each entry passes all its flow to one addend, drawn at random.
LINEAR, LOGS, MAXIMUM, SAMPLE = 0, 1, 2, 3
_ADD_PRODUCTS, _TAKE_LARGEST, _ADD_EXPONENTIALS, _FLOW = 0, 1, 2, 3  # _FLOW + a semiring
_LARGE = 64  # Multiply-adds. In a smaller product, listing offsets would not pay.
_RUN = 64  # Entries that are enough for one run.


class Memory(NamedTuple):
    """Where factors lie: slices in `tables`, and row factors and products in `arena`.

    `counts` holds the flows of `tables`, and `flows` those of `arena`.
    """

    tables: Floats
    counts: Floats
    arena: Floats
    flows: Floats


@inlined
def _nest_loops(graph: Graph, tape: Tape, f: int) -> int:
    """Set up a loop for each variable of a product, and return the number of the innermost."""
    out, loops, axes = tape.factors[f], tape.loops, tape.axes
    left, right = tape.factors[out.left], tape.factors[out.right]
    i, j, k, last = left.start, right.start, out.start, 0
    loops[0].length, loops[0].position = 1, 0
    loops[0].left = loops[0].right = loops[0].out = 0
    while i < left.stop or j < right.stop:
        u, w = variable_at(tape, i, left.stop), variable_at(tape, j, right.stop)
        v = min(u, w)
        stays, length = variable_at(tape, k, out.stop) == v, graph.sizes[v]
        a = axes[i].stride if u == v else 0
        b = axes[j].stride if w == v else 0
        c = axes[k].stride if stays else 0
        i, j, k = i + (u == v), j + (w == v), k + stays
        loop = loops[last]
        # Axes that follow each other in all three factors run as one longer loop.
        if loop.left == a * length and loop.right == b * length and loop.out == c * length:
            length *= loop.length
        else:
            last += 1
            loop = loops[last]
        loop.length, loop.position, loop.left, loop.right, loop.out = length, 0, a, b, c
    return last


@inlined
def _advance(loops: Records, level: int, i: int, j: int, k: int) -> tuple[bool, int, int, int]:
    """Step loops[: level + 1] like an odometer. Return whether they go on, and the offsets."""
    while level > 0:
        loop = loops[level]
        loop.position += 1
        if loop.position < loop.length:
            return True, i + loop.left, j + loop.right, k + loop.out
        back, loop.position = loop.length - 1, 0
        i, j, k = i - back * loop.left, j - back * loop.right, k - back * loop.out
        level -= 1
    return False, i, j, k


@routine
def _sweep(tape: Tape, memory: Memory, f: int, last: int, action: int) -> None:
    """Apply `action` to every (left, right, out) triple of entries."""
    product = tape.factors[f]
    left, right = tape.factors[product.left], tape.factors[product.right]
    a, a_flows = (memory.arena, memory.flows) if left.in_arena else (memory.tables, memory.counts)
    b, b_flows = (memory.arena, memory.flows) if right.in_arena else (memory.tables, memory.counts)
    out, flows = memory.arena, memory.flows
    inner = tape.loops[last]
    n, di, dj, dk = inner.length, inner.left, inner.right, inner.out
    more, i, j, k = True, left.offset, right.offset, product.offset
    while more:
        # Unsigned indices spare numba's test for negative ones.
        if action == _ADD_PRODUCTS:
            for s in range(n):
                x, y, z = np.uint64(i + s * di), np.uint64(j + s * dj), np.uint64(k + s * dk)
                out[z] += a[x] * b[y]
        elif action == _FLOW + LINEAR:
            for s in range(n):
                x, y, z = np.uint64(i + s * di), np.uint64(j + s * dj), np.uint64(k + s * dk)
                share = flows[z] * a[x] * b[y]
                a_flows[x] += share
                b_flows[y] += share
        else:
            for s in range(n):
                x, y, z = np.uint64(i + s * di), np.uint64(j + s * dj), np.uint64(k + s * dk)
                share = _in_logs(out, flows, z, a[x] + b[y], action)
                if share != 0:
                    a_flows[x] += share
                    b_flows[y] += share
        more, i, j, k = _advance(tape.loops, last - 1, i, j, k)


@inlined
def _in_logs(out: Floats, flows: Floats, z: int, value: float, action: int) -> float:
    """Apply an action to one addend of out[z], and return the flow that passes back through it."""
    if value == -math.inf:
        return 0.0
    if action == _TAKE_LARGEST:
        out[z] = max(out[z], value)
    elif action == _ADD_EXPONENTIALS:
        flows[z] += math.exp(value - out[z])
    elif action == _FLOW + LOGS:
        return flows[z] * math.exp(value - out[z])
    elif action == _FLOW + SAMPLE:
        # The entry's flow holds a uniform number, which each addend's probability uses up.
        if flows[z] > 0:
            flows[z] -= math.exp(value - out[z])
            return 1.0 if flows[z] <= 0 else 0.0
    elif value == out[z]:
        share, flows[z] = flows[z], 0.0  # The first of equal maxima takes it all.
        return share
    return 0.0


@inlined
def _list_offsets(offsets: Ints, count: int, loop: Records) -> int:
    """Put a loop around the `count` listed offsets (left or right, place), and count them."""
    for place in range(count, count * loop["length"]):
        offsets[0, np.uint64(place)] = offsets[0, np.uint64(place - count)] + loop["left"]
        offsets[1, np.uint64(place)] = offsets[1, np.uint64(place - count)] + loop["right"]
    return count * loop["length"]


@routine
def _add_products(tape: Tape, memory: Memory, f: int, last: int) -> None:
    """Compute a large product four entries at a time, with their sums in registers.

    The addends' offsets, and those of a run of entries, are listed once. Only the other loops turn.
    """
    product, loops = tape.factors[f], tape.loops
    left, right = tape.factors[product.left], tape.factors[product.right]
    a = memory.arena if left.in_arena else memory.tables
    b = memory.arena if right.in_arena else memory.tables
    addends, entries, n_addends, n_entries = tape.offsets[0], tape.offsets[1], 1, 1
    addends[0, 0] = addends[1, 0] = entries[0, 0] = entries[1, 0] = 0
    for level in range(last, 0, -1):
        loop = loops[level]
        if not loop.out:
            n_addends = _list_offsets(addends, n_addends, loop)
        elif loop.out == n_entries and n_entries * loop.length <= MAX_LISTED and n_entries < _RUN:
            n_entries = _list_offsets(entries, n_entries, loop)
        else:
            continue
        loop.length = 1
    more, i, j, k, end = True, left.offset, right.offset, product.offset, n_entries - 1
    while more:
        for first in range(0, n_entries, 4):
            # Past the end of the run, the last entry is computed again.
            e0, e1 = np.uint64(first), np.uint64(min(first + 1, end))
            e2, e3 = np.uint64(min(first + 2, end)), np.uint64(min(first + 3, end))
            i0, i1, i2, i3 = entries[0, e0], entries[0, e1], entries[0, e2], entries[0, e3]
            j0, j1, j2, j3 = entries[1, e0], entries[1, e1], entries[1, e2], entries[1, e3]
            t0 = t1 = t2 = t3 = 0.0
            for s in range(n_addends):
                x, y = i + addends[0, s], j + addends[1, s]
                t0 += a[np.uint64(x + i0)] * b[np.uint64(y + j0)]
                t1 += a[np.uint64(x + i1)] * b[np.uint64(y + j1)]
                t2 += a[np.uint64(x + i2)] * b[np.uint64(y + j2)]
                t3 += a[np.uint64(x + i3)] * b[np.uint64(y + j3)]
            out, z = memory.arena, np.uint64(k)
            out[z + e0], out[z + e1], out[z + e2], out[z + e3] = t0, t1, t2, t3
        more, i, j, k = _advance(loops, last, i, j, k)


@inlined
def forward(graph: Graph, tape: Tape, memory: Memory, f: int, semiring: int) -> None:
    product, last = tape.factors[f], _nest_loops(graph, tape, f)
    if semiring == LINEAR and _LARGE <= product.multiply_adds <= MAX_LISTED * product.entries:
        _add_products(tape, memory, f, last)
        return
    start, stop = np.uint64(product.offset), np.uint64(product.offset + int(product.entries))
    for z in range(start, stop):
        memory.arena[z] = 0.0 if semiring == LINEAR else -math.inf
    _sweep(tape, memory, f, last, _ADD_PRODUCTS if semiring == LINEAR else _TAKE_LARGEST)
    if semiring in (LOGS, SAMPLE) and product.multiply_adds > product.entries:
        # The flows are idle until the backward pass, so they hold the sums.
        for z in range(start, stop):
            memory.flows[z] = 0.0
        _sweep(tape, memory, f, last, _ADD_EXPONENTIALS)
        for z in range(start, stop):
            memory.arena[z] += math.log(memory.flows[z])


@inlined
def backward(graph: Graph, tape: Tape, memory: Memory, f: int, semiring: int) -> None:
    product = tape.factors[f]
    if semiring == LINEAR:
        for z in range(np.uint64(product.offset), np.uint64(product.offset + int(product.entries))):
            memory.flows[z] = memory.flows[z] / memory.arena[z] if memory.arena[z] > 0 else 0.0
    elif semiring == SAMPLE:
        for z in range(np.uint64(product.offset), np.uint64(product.offset + int(product.entries))):
            memory.flows[z] = random_fraction(tape) if memory.flows[z] > 0 else 0.0
    _sweep(tape, memory, f, _nest_loops(graph, tape, f), _FLOW + semiring)
