"""Compute one product of a row's plan, forward or backward, reading its operands in place.

Backward, a *flow* is the share of the row's weight that passes through an entry. The flow through
a table's entry is its expected count. Flows stay bounded where derivatives would overflow.
"""

import math
from typing import NamedTuple

import numpy as np

from bnclass.arrays import Floats
from bnclass.inference.kernels.jit import inlined, routine
from bnclass.inference.kernels.ordering import random_fraction
from bnclass.inference.kernels.planner import variable_at
from bnclass.inference.kernels.records import Graph, Records, Tape

# Semirings: probabilities, their logarithms, and logarithms with the maximum for the sum.
# SAMPLE is LOGS, but backward each entry passes all its flow to one addend, drawn at random.
LINEAR, LOGS, MAXIMUM, SAMPLE = 0, 1, 2, 3
_ADD_PRODUCTS, _TAKE_LARGEST, _ADD_EXPONENTIALS, _FLOW = 0, 1, 2, 3  # _FLOW + a semiring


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
def forward(graph: Graph, tape: Tape, memory: Memory, f: int, semiring: int) -> None:
    product, last = tape.factors[f], _nest_loops(graph, tape, f)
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
