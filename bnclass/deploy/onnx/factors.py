"""A network's steps. Each factor has the axes (row, *scope), and a table has one row."""

import numpy as np

from bnclass.arrays import Floats
from bnclass.deploy.onnx.gaussians import linked_log_density, log_density
from bnclass.deploy.onnx.graph import LOG_ZERO, Graph, Tensor
from bnclass.deploy.onnx.slots import Slots
from bnclass.deploy.program import (
    Elimination,
    Evidence,
    Findings,
    LinkedNormals,
    Normals,
    Product,
    Step,
    Table,
)
from bnclass.network import UNKNOWN

_MAX_LISTED_STATES = 64


def log_joint(g: Graph, network: Elimination, slots: Slots, *, is_alone: bool) -> Tensor:
    """Return (row, state of the class). If it `is_alone`, that is up to a constant in each row."""
    factors: list[Tensor] = []
    for step in network.steps:
        shape = [network.sizes[v] for v in step.scope]
        if isinstance(step, Product):
            factors.append(_product(g, network.steps, factors, step))
        elif isinstance(step, Table):
            factors.append(g.constant(logs_of(step.probabilities).reshape(1, *shape)))
        elif isinstance(step, Evidence):
            factors.append(_evidence(g, slots.codes.take(g, step.code), *shape))
        elif isinstance(step, Findings):
            factors.append(_findings(g, step, slots, shape))
        else:
            assert isinstance(step, Normals | LinkedNormals)
            factors.append(g("Reshape", _density(g, step, slots, is_alone), [-1, *shape]))
    result = factors[-1] if network.steps[-1].scope else g("Unsqueeze", factors[-1], [1])
    if all(isinstance(step, Table | Product) for step in network.steps):
        return g("Add", result, g.zeros(slots.n_rows(g), [1]))
    return result


def logs_of(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.maximum(np.log(probabilities), LOG_ZERO)


def _product(g: Graph, steps: tuple[Step, ...], factors: list[Tensor], step: Product) -> Tensor:
    operands = [place for place in (step.left, step.right) if place] or [0]  # Factor 0 is 1.
    union = sorted({v for place in operands for v in steps[place].scope})

    def aligned(place: int) -> Tensor:
        lacking = [axis for axis, v in enumerate(union, 1) if v not in steps[place].scope]
        return g("Unsqueeze", factors[place], lacking) if lacking else factors[place]

    logs = g("Add", *map(aligned, operands)) if len(operands) > 1 else factors[operands[0]]
    summed = [axis for axis, v in enumerate(union, 1) if v not in step.scope]
    return g("ReduceLogSumExp", logs, summed, keepdims=0) if summed else logs


def _evidence(g: Graph, codes: Tensor, size: int) -> Tensor:
    if size <= _MAX_LISTED_STATES:  # A negative code counts from the end.
        return g("Gather", logs_of(np.vstack([np.eye(size), np.ones((-UNKNOWN, size))])), codes)
    codes = g("Unsqueeze", codes, [1])
    is_allowed = g("Or", g("Equal", codes, np.arange(size)), g("Less", codes, 0))
    return g("Where", is_allowed, 0.0, LOG_ZERO)


def _findings(g: Graph, step: Findings, slots: Slots, shape: list[int]) -> Tensor:
    """Put rows of zeros where each node's negative codes lead."""
    logs = logs_of(step.probabilities).reshape(len(step.probabilities), *shape)
    if len(step.codes) == 1:
        padded = np.insert(logs, [len(logs)] * -UNKNOWN, 0, axis=0)
        return g("Gather", padded, slots.codes.take(g, step.codes[0]))
    padded = np.insert(logs, np.repeat(step.starts, -UNKNOWN), 0, axis=0)
    starts = step.starts - UNKNOWN * np.arange(1, len(step.starts) + 1)
    places = g("Add", slots.codes.take(g, step.codes), starts[:, np.newaxis])
    return g.sum(g("Gather", padded, places), 0)


def _density(g: Graph, step: Normals | LinkedNormals, slots: Slots, is_alone: bool) -> Tensor:
    """Return (row, setting). Unless it is rescaled, a far outlier swamps the other factors."""
    if isinstance(step, Normals):
        logs = log_density(g, step, slots)
    else:
        logs = linked_log_density(g, step, slots)
    logs = g("Where", g("Greater", logs, LOG_ZERO), logs, LOG_ZERO)  # An overflow may give NaN.
    return g("Sub", logs, g("Max", g("ReduceMax", logs, [1]), LOG_ZERO / 2)) if is_alone else logs
