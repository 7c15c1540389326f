"""A program's operations. Each tensor has the axes (row, entry), or broadcasts to them."""

from collections.abc import Hashable, Sequence
from functools import cache, partial, reduce

import numpy as np

from bnclass.arrays import Floats
from bnclass.deploy.onnx.factors import log_joint
from bnclass.deploy.onnx.graph import DOUBLE, LOG_ZERO, Graph, Tensor
from bnclass.deploy.onnx.slots import Slots
from bnclass.deploy.onnx.trees import tree_sum
from bnclass.deploy.program import (
    Constant,
    Decision,
    Elementwise,
    Elimination,
    Function,
    Interpolation,
    MissingWeight,
    Normalisation,
    Operation,
    Program,
    TreeSum,
    WeightedTotal,
)

_OPERATORS = {Function.ADD: "Add", Function.MULTIPLY: "Mul", Function.MAXIMUM: "Max"}


def probabilities(g: Graph, program: Program, slots: Slots) -> Tensor:
    """Return (row, class)."""
    logs = _Emitter(g, program, slots).result(len(program.operations) - 1)
    logs = _or_else(g, logs, program.log_prior)
    if (np.diff(program.state_of_class) < 0).any():
        logs = g("Gather", logs, program.state_of_class, axis=1)
    return g("Softmax", logs)


def labels(g: Graph, decision: Decision, names: tuple[str, ...], by_class: Tensor) -> Tensor:
    """Return (row): the class or the action that is decided for, from the probabilities."""
    places = np.arange(len(names))
    gains = g("Mul" if decision.gains.ndim == 1 else "MatMul", by_class, decision.gains)
    if decision.positive is not None:
        is_reached = g("GreaterOrEqual", by_class, decision.cutoff)
        gains = g(
            "Where", places == decision.positive, g("Where", is_reached, np.inf, -np.inf), gains
        )
    table = {"keys_int64s": places.tolist(), "values_strings": names}
    return g("LabelEncoder", g("ArgMax", gains, axis=1, keepdims=0), domain="ai.onnx.ml", **table)


class _Emitter:
    """Writes an operation's nodes when its result is first asked for."""

    def __init__(self, g: Graph, program: Program, slots: Slots) -> None:
        self._g = g
        self._operations = program.operations
        self._n_states = len(program.log_prior)
        self._slots = slots
        self.result = cache(self._emit)

    def _emit(self, place: int) -> Tensor:
        g = self._g
        operation = self._operations[place]
        match operation:
            case Elimination():
                return log_joint(g, operation, self._slots)
            case TreeSum():
                return tree_sum(g, operation, self._slots)
            case Constant(values):
                return g.constant(values[np.newaxis])
            case MissingWeight(codes, weights):
                is_missing = g("Cast", g("Less", self._slots.codes.take(g, codes), 0), to=DOUBLE)
                return g("Gemm", is_missing, weights[:, np.newaxis], transA=1)
            case Interpolation(operand, knots, values):
                return _interpolated(g, self.result(operand), knots, values)
            case Elementwise(Function.LOG_ADD_EXP, operands):
                return g("ReduceLogSumExp", self._stacked(operands), [0], keepdims=0)
            case WeightedTotal(weights, operands):
                factors = g("Unsqueeze", g("Transpose", self.result(weights)), [2])
                return g.sum(g("Mul", self._stacked(operands), factors), 0)
            case Elementwise(_, (first, *_)) | Normalisation(first):
                return self._applied(operation, self.result(first))
        raise AssertionError(operation)

    def _applied(self, operation: Elementwise | Normalisation, first: Tensor) -> Tensor:
        """Take `first` for the first operand. It may have a further, leading axis."""
        if isinstance(operation, Normalisation):
            return self._g("LogSoftmax", _or_else(self._g, first, operation.fallback))
        others = map(self.result, operation.operands[1:])
        return reduce(partial(self._g, _OPERATORS[operation.function]), others, first)

    def _stacked(self, places: Sequence[int]) -> Tensor:
        """Return (operation, row, state of the class).

        With few rows, the time goes by the number of nodes. So operations that differ only in
        their first operands are written once, for the stack of those.
        """
        operations = [self._operations[place] for place in places]
        splits = list(map(_split, operations))
        if len({rest for _, rest in splits}) == 1 and splits[0][1] is not None:
            assert isinstance(operations[0], Elementwise | Normalisation)
            return self._applied(operations[0], self._stacked([first for first, _ in splits]))
        joined = self._g.joined(list(map(self.result, places)))
        return self._g("Reshape", joined, [len(places), -1, self._n_states])


def _split(operation: Operation) -> tuple[int, Hashable]:
    """Return its first operand and all else about it; or None for that, if it takes no stack."""
    match operation:
        case Normalisation(operand, fallback):
            return operand, fallback.tobytes()
        case Elementwise(function, (first, *others)) if function in _OPERATORS:
            return first, (function, *others)
    return -1, None


def _or_else(g: Graph, logs: Tensor, fallback: Floats) -> Tensor:
    """Give the fallback to the impossible rows."""
    is_possible = g("Greater", g("ReduceMax", logs, [-1]), LOG_ZERO / 4)
    return g("Where", is_possible, logs, np.maximum(fallback, LOG_ZERO))


def _interpolated(g: Graph, x: Tensor, knots: Floats, values: Floats) -> Tensor:
    """Start from the first knot's values, and add the part of each rise that x has passed."""
    if len(knots) == 1:
        return g.constant(values)
    parts = g("Clip", g("Div", g("Sub", x, knots[:-1]), np.diff(knots)), 0.0, 1.0)  # (row, rise)
    return g("Add", g("MatMul", parts, np.diff(values, axis=0)), values[0])
