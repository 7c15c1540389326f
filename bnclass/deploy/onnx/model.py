"""The whole ONNX model: its inputs, its outputs and its metadata."""

import json
from collections import Counter
from dataclasses import asdict

from onnx import helper

from bnclass.advice.files import warn_if_slow_in_onnx
from bnclass.deploy.limits import terms_of_a_row
from bnclass.deploy.onnx.dates import date_inputs
from bnclass.deploy.onnx.graph import DOUBLE, STRING, Graph, Tensor
from bnclass.deploy.onnx.operations import labels, probabilities
from bnclass.deploy.onnx.slots import Slots, fill_slots, read_inputs
from bnclass.deploy.program import Holds, Input, Program
from bnclass.errors import BnclassError, listing
from bnclass.version import VERSION

_OUTPUT = "probabilities"
_OPSETS = {"": 18, "ai.onnx.ml": 2}
_IR_VERSION = 8
_FEW_TERMS = 300  # With more for each row, the rows are taken in parts.
_TERMS_AT_ONCE = 2**21


def serialised(program: Program) -> bytes:
    _check_inputs(program)
    # A grid of quadrature costs only the rows that need it.
    warn_if_slow_in_onnx(terms_of_a_row(program, at_once=True))
    types = {
        name: STRING if each.type is Holds.STATE else DOUBLE
        for each in program.inputs
        for name in _names(each)
    }
    g = Graph(types)
    _in_parts(g, program, read_inputs(g, program))
    by_class = g.name_last(_OUTPUT)
    inputs = [helper.make_tensor_value_info(*each, ["rows"]) for each in types.items()]
    outputs = [helper.make_tensor_value_info(_OUTPUT, DOUBLE, ["rows", len(program.classes)])]
    decided = {"label": (program.decision, program.classes)}
    if program.action:
        decided["decision"] = program.action, program.actions
    for output, (decision, names) in decided.items():
        while output in types:  # An input and an output cannot share a name.
            output += "_"
        labels(g, decision, names, by_class)
        g.name_last(output)
        outputs.append(helper.make_tensor_value_info(output, STRING, ["rows"]))
    model = helper.make_model(
        helper.make_graph(g.nodes, "classifier", inputs, outputs, g.used_constants()),
        opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="bnclass",
        producer_version=VERSION,
        doc_string="A missing number or date is NaN, and a missing state is the empty string.",
    )
    metadata = {
        "target": program.target,
        "classes": program.classes,
        "states": {each.name: each.states for each in program.inputs if each.states},
        "inputs": list(map(asdict, program.inputs)),
        "dates": {x.name: date_inputs(x) for x in program.inputs if x.type is Holds.DATE},
        "rule": program.rule,
    }
    helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    return model.SerializeToString()


def _names(column: Input) -> list[str]:
    return list(date_inputs(column)) if column.type is Holds.DATE else [column.name]


def _check_inputs(program: Program) -> None:
    if texts := [each.name for each in program.inputs if each.type is Holds.WORDS]:
        problem = f"ONNX has no operator that reads text as the model does {listing(texts)}"
        raise BnclassError(f"{problem}; export to .mjs, or fit without that")
    names = Counter([_OUTPUT, *(name for each in program.inputs for name in _names(each))])
    if taken := [name for name, count in names.items() if count > 1]:
        raise BnclassError(f"ONNX needs the name {taken[0]!r}, which a feature has; rename that")


def _in_parts(g: Graph, program: Program, given: Slots) -> Tensor:
    """Keep a large model's working memory the same for any number of rows."""
    terms = terms_of_a_row(program, at_once=True)
    if terms <= _FEW_TERMS:
        return probabilities(g, program, fill_slots(g, program, given))
    step = _TERMS_AT_ONCE // terms + 1

    def answer_part(number: Tensor, earlier: Tensor) -> list[Tensor]:
        start = g("Mul", number, [step])
        slots = fill_slots(g, program, given.between(g, start, g("Add", start, step)))
        return [g.joined([earlier, probabilities(g, program, slots)])]

    count = g("Squeeze", g("Div", g("Add", given.n_rows(g), step - 1), step))
    return g.loop(count, {g.zeros([0], [len(program.classes)]): DOUBLE}, answer_part)[0]
