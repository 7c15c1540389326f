"""The ES module: the scripts that run a program, the program, and what the module exports."""

import base64
import hashlib
import json
import math
from collections.abc import Iterable
from importlib import resources
from typing import Any

from bnclass.data.numeric_text import NUMERIC_MARKS
from bnclass.data.renamed_columns import NAME_TAGS
from bnclass.deploy.limits import n_nodes
from bnclass.deploy.program import (
    Constant,
    Elementwise,
    Elimination,
    Findings,
    Function,
    Interpolation,
    Operation,
    Program,
    Step,
    Table,
    TreeSum,
)
from bnclass.deploy.web.literals import literal, rounded
from bnclass.model.decisions import TIE_TOLERANCE
from bnclass.model.trees.trees import Trees
from bnclass.version import VERSION

_HEADER = """\
// A classifier, exported by bnclass {}. It has no imports, and runs in Node and in browsers.
//
//   import {{ predictProba, predict, decide, inputs, classes, rule }} from "./model.mjs";
//   predictProba({{ age: 61, cough: "yes" }})  // An object from each class to its probability.
//   predict({{ age: 61, cough: "yes" }})  // The class that the model decides for.
//   decide({{ age: 61, cough: "yes" }})  // The action, if its costs are of actions.
//
// `inputs` describes the keys of a record. One that is left out, null, NaN or "" is missing.
// If an input has `needsKey`, an empty value counts as a finding, but leaving it out does not.
// The code comes first, and the model's numbers are at the end.
"""
_SCRIPTS = (
    "arrays.js",
    "dates.js",
    "inputs.js",
    "keys.js",
    "networks.js",
    "gaussians.js",
    "quadrature.js",
    "regressions.js",
    "trees.js",
    "operations.js",
)
_MANY_NUMBERS = 20_000
# Of a log probability, from rounding the tables of a model with many numbers. A tie stays a tie.
_MAX_ERROR = TIE_TOLERANCE / 4


def script(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text("utf-8")


def module(program: Program) -> str:
    scripts = map(script, _SCRIPTS)
    data = f"const PROGRAM = {literal(_tree(program))};\n"
    return "\n".join([_HEADER.format(VERSION), *scripts, data, script("exports.js")])


def page_script(program: Program, settings: dict[str, Any], names: Iterable[str]) -> str:
    """Return the module, the page's settings as PAGE, and the scripts that run the page."""
    code = module(program)
    key = digest_of(code)  # By this a page knows its own entries after a reload.
    scripts = map(script, ("page.js", "typed.js", *names))
    return "\n".join([code, f"const PAGE = {literal(settings | {'key': key})};\n", *scripts])


def digest_of(code: str) -> str:
    """Return the hash by which a content security policy allows a script."""
    return base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()


def _tree(program: Program) -> dict[str, Any]:
    n_bytes = _bytes_of_a_probability(program)
    return vars(program) | {
        "operations": [_operation(each, n_bytes) for each in program.operations],
        "rule": json.dumps(program.rule),  # As text, since a label could be a key like __proto__.
        "name_tags": sorted(NAME_TAGS),
        "numeric_marks": sorted({*NUMERIC_MARKS, "?"}),
    }


def _operation(operation: Operation, n_bytes: int) -> dict[str, Any]:
    keys = {"operation": type(operation).__name__, **vars(operation)}
    if isinstance(operation, Elimination):
        keys["steps"] = [_step(step, n_bytes) for step in operation.steps]
    elif isinstance(operation, TreeSum):
        keys["trees"] = _trees(operation.trees)
    return keys


def _trees(trees: Trees) -> dict[str, Any]:
    is_split = trees.splits[:, 0] > 0
    features, lows, highs = trees.splits[is_split, 1:].T
    splits = {"features": features, "lows": lows, "highs": highs, "shares": trees.shares[is_split]}
    return {"roots": trees.roots, "to_left": trees.splits[:, 0], "leaves": trees.leaves} | splits


def _step(step: Step, n_bytes: int) -> dict[str, Any]:
    keys = {"step": type(step).__name__, **vars(step)}
    if isinstance(step, Table | Findings):
        keys["probabilities"] = rounded(step.probabilities, n_bytes)
    return keys


def _bytes_of_a_probability(program: Program) -> int:
    """A term of a sum has one entry of each table, so the entries' relative errors add up."""
    networks = [
        [x for x in net.steps if isinstance(x, Table | Findings)] for net in program.eliminations
    ]
    if sum(step.probabilities.size for steps in networks for step in steps) < _MANY_NUMBERS:
        return 8
    n_tables = max(sum(map(n_nodes, steps)) for steps in networks)
    # Exponents multiply those errors: a pool's, and any constant one.
    operations = program.operations
    exponents = (each.values for each in operations if isinstance(each, Interpolation))
    power = max([1, *(each.sum(axis=1).max() for each in exponents)])
    products = (
        x for x in operations if isinstance(x, Elementwise) and x.function is Function.MULTIPLY
    )
    factors = (operations[place] for each in products for place in each.operands)
    power *= max([1, *(x.values.max() for x in factors if isinstance(x, Constant))])
    # A double has 12 bits before its fraction, and rounding errs by half of the last bit.
    return min(math.ceil((11 + math.log2(n_tables * power / _MAX_ERROR)) / 8), 8)
