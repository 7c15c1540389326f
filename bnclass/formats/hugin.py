"""Read and write Hugin's NET format."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bnclass.advice.files import warn_of_unread_formula
from bnclass.arrays import Floats
from bnclass.disk.files import Place
from bnclass.distributions.decisions import NOT_CHANCE, Utility
from bnclass.distributions.gaussian import POINT_SD
from bnclass.errors import FormatError
from bnclass.formats.declarations import (
    Table,
    Variable,
    check_count,
    interval_variable,
    listed_table,
    network_from,
    numbers_in,
    shape_of,
)
from bnclass.formats.labels import disguised, undisguised
from bnclass.formats.portable import rows_as_text
from bnclass.formats.scanner import Scanner
from bnclass.formats.sums import coefficients_in
from bnclass.network.families import linear_parents
from bnclass.network.network import Network
from bnclass.network.node import Node, table_of, table_rows
from bnclass.values import as_text

_STRING = r'"(?:[^"\\]+|\\(?s:.))*+"?'  # An open string runs to the end, so is scanned once.
_NAME = r'[^\s"(){}|,;=]+'
# pyAgrum lists states such as [0;5[ without quotes, so a list may hold semicolons.
_VALUE = rf'(?:{_STRING}|[^";{{}}(]+|\([^"(){{}}=]*\)|\()*+'
_ROLES = "|".join(NOT_CHANCE)
_OTHER_KINDS = "function|instance|temporal"
_WITHOUT_BRACKETS = str.maketrans("()", "  ")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# pyAgrum refuses an escaped quote. pgmpy finds keywords and C's comments even inside a string,
# and so would take the label "Lymph node status" for a node.
_HAZARDS = re.compile(
    r'"|(?<=/)\*|(?<=node) |(?<=potential)(?:\(| (?=\())|(?:(?<=data)|(?<=states))(?:=| (?==))'
)

# A continuous node has a `normal (mean, variance)` for each setting of its discrete parents.
_NORMAL = re.compile(r"normal\s*+\(([^(),]*+),([^(),]*+)\)")


def from_bytes(content: bytes, source: object) -> Network:
    scanner = Scanner(content, source, _STRING, "%.*")
    opening = scanner.accept(rf"class\s+({_NAME})\s*\{{")
    variables = []
    tables = []
    while not (scanner.accept(r"\}") if opening else scanner.at_end):
        place = scanner.place
        if opening and _attribute(scanner):
            continue
        if scanner.accept(r"net\s*\{"):
            _attributes(scanner)
        elif node := scanner.accept(rf"(?:(discrete|continuous)\s+)?node\s+({_NAME})\s*\{{"):
            variables.append(_variable(place, node[1], node[2], _attributes(scanner)))
        elif node := scanner.accept(rf"(?:discrete\s+)?({_ROLES})\s+(?:node\s+)?({_NAME})\s*\{{"):
            variable = _variable(place, None, node[2], _attributes(scanner))
            states = () if node[1] == Utility.kind else variable.states
            variables.append(replace(variable, states=states, cuts=None, kind=node[1]))
        elif potential := scanner.accept(r"potential\s*\(([^(){}]*)\)\s*\{"):
            tables.append(_table(place, potential[1], _attributes(scanner)))
        elif node := scanner.accept(rf"(?:discrete\s+)?({_OTHER_KINDS})\s+(?:node\s+)?({_NAME})"):
            kind, name = node.groups()
            if kind in ("instance", "temporal"):
                problem = f"the {kind} node {name!r} cannot be read"
                raise place.error(f"{problem}; save it as a plain net")
            raise place.error(f"{name!r} is a {kind} node; it cannot be read")
        else:
            raise scanner.unexpected("a node or a potential of Hugin NET")
    if not scanner.at_end:
        raise scanner.unexpected("only one class; save the network as a plain net")
    return network_from(variables, tables, opening[1] if opening else "", source, len(content))


def _attribute(scanner: Scanner) -> re.Match[str] | None:
    return scanner.accept(rf"({_NAME})\s*=({_VALUE})(?:;|(?=\}}))")


def _attributes(scanner: Scanner) -> dict[str, str]:
    """Read `name = value;` up to the end of the block."""
    attributes: dict[str, str] = {}
    while not scanner.accept(r"\}"):
        place = scanner.place
        if not (match := _attribute(scanner)):
            raise scanner.unexpected("'name = value;' or '}'")
        name = match[1]
        value = match[2].strip()
        if name in attributes and name in ("states", "state_values", "subtype", "data"):
            raise place.error(f"{name} is given twice; keep one")
        if name != "model_data" and "=" in re.sub(_STRING, "", value):
            raise place.error(f"the value of {name} lacks its ';'")
        attributes[name] = value
    return attributes


def _variable(place: Place, kind: str | None, name: str, attributes: Mapping[str, str]) -> Variable:
    label = undisguised(" ".join(_texts(attributes.get("label", ""))), _HAZARDS)
    if kind == "continuous":
        return Variable(place, name, (), is_continuous=True, display_name=label)
    return replace(_discrete_variable(place, name, attributes), display_name=label)


def _texts(value: str) -> list[str]:
    """Return the strings and bare words of an attribute's value."""
    words = re.findall(rf'{_STRING}|[^\s"(),]+', value)
    return [_unquoted(word) if word[0] == '"' else word for word in words]


def _unquoted(string: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), string[1:-1])


def _discrete_variable(place: Place, name: str, attributes: Mapping[str, str]) -> Variable:
    """Return a labelled, Boolean, numbered or interval node. Its labels may be left empty."""
    labels = _texts(attributes.get("states", ""))
    subtype = attributes.get("subtype", "label")
    values = numbers_in(attributes.get("state_values", "").translate(_WITHOUT_BRACKETS), place)
    if subtype not in ("label", "boolean", "number", "interval"):
        raise place.error(f"node {name!r} has the unknown subtype {subtype[:40]!r}")
    if subtype == "interval" and len(values):
        return interval_variable(place, name, labels, values.tolist())
    if labels and all(labels):
        return Variable(place, name, labels)
    if subtype == "number" and len(values):
        states = [as_text(value) for value in values.tolist()]
    elif subtype == "boolean":
        states = ["false", "true"]
    else:
        states = [label or str(position) for position, label in enumerate(labels)]
    check_count(len(labels) or len(states), len(states), "state", name, place)
    return Variable(place, name, states)


def _table(place: Place, head: str, attributes: Mapping[str, str]) -> Table:
    children, _, parents = (part.split() for part in head.replace(",", " ").partition("|"))
    if len(children) != 1:
        raise place.error(f"expected 'potential (child | parents)', got ({head.strip()[:60]})")
    (name,) = children
    data = attributes.get("data", "")
    words = data.translate(_WITHOUT_BRACKETS).split()
    if attributes.get("model_data", "").translate(_WITHOUT_BRACKETS).strip():
        # Hugin fills a table with ones until it has evaluated the formula.
        if set(words) <= {"1"}:
            remedy = "have Hugin generate the table, and save it"
            raise place.error(f"node {name!r}: its table is only a formula; {remedy}")
        warn_of_unread_formula(place, name)
    return Table(place, name, parents, partial(_listed, data, place) if words else None)


def _listed(data: str, place: Place, family: Sequence[Variable]) -> Floats:
    """Return the table. A row that was never filled in is all ones, which means uniform."""
    if family[-1].is_continuous:
        return _regressions(data, place, family)
    table = listed_table(data.translate(_WITHOUT_BRACKETS), place, family)
    if family[-1].kind:
        return table
    return np.where((table == 1).all(axis=-1, keepdims=True), 1 / table.shape[-1], table)


def _regressions(data: str, place: Place, family: Sequence[Variable]) -> Floats:
    """Return a continuous node's table, with the axes (*discrete parents, parameter)."""
    *parents, node = family
    if rest := _NORMAL.sub("", data).translate(_WITHOUT_BRACKETS).strip():
        problem = f"expected normal (mean, variance), with a linear mean; got {rest[:40]!r}"
        raise place.error(f"node {node.name!r}: {problem}")
    normals = _NORMAL.findall(data)
    shape = shape_of(parents)
    check_count(len(normals), math.prod(shape), "normal distribution", node.name, place)
    names = ["", *(parent.name for parent in parents if parent.is_continuous)]
    rows = []
    for mean, spread in normals:
        (variance,) = coefficients_in(spread, [""], node.name, place)
        if variance < 0:
            raise place.error(f"node {node.name!r}: a variance cannot be {variance:g}")
        sd = max(math.sqrt(variance), POINT_SD)
        rows.append([*coefficients_in(mean, names, node.name, place), sd])
    return np.reshape(rows, (*shape, -1))


def to_text(network: Network) -> str:
    """Write a network whose names are plain words."""
    lines = ["net", "{", "}"]
    for node in network:
        kind = "node" if node.is_discrete else "continuous node"
        lines += [f"{kind if node.distribution.is_chance else node.kind} {node.name}", "{"]
        if node.label:
            lines.append(f"  label = {_quoted(disguised(node.label, _HAZARDS))};")
        if node.is_discrete:
            lines.append(f"  states = ({' '.join(map(_quoted, network.states(node.name)))});")
        lines.append("}")
    for node in network:
        given = f" | {' '.join(node.parents)}" if node.parents else ""
        data = [] if node.table is None else [f"  data = {_data(network, node)};"]
        lines += [f"potential ({node.name}{given})", "{", *data, "}"]
    return "\n".join([*lines, ""])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", r"\\") + '"'


def _data(network: Network, node: Node) -> str:
    """Return the table, in one level of brackets for each discrete parent."""
    if node.is_discrete or not node.distribution.is_chance:
        items = [f"({row})" for row in rows_as_text(node)]
    else:
        parents = linear_parents(network, node)
        items = [_normal(node.name, parents, row) for row in table_rows(node).tolist()]
    for size in reversed(table_of(node).shape[:-1]):
        items = [f"({' '.join(items[i : i + size])})" for i in range(0, len(items), size)]
    return items[0]


def _normal(name: str, parents: Sequence[str], row: Sequence[float]) -> str:
    """Return one regression. The root of a rounded square is exact, so the sd reads back equal."""
    intercept, *slopes, sd = row
    variance = sd * sd if sd > POINT_SD else 0.0
    if math.isinf(variance):
        problem = f"NET cannot hold the variance of {name!r}, whose sd is {sd:g}"
        raise FormatError(f"{problem}; use larger units, or YAML")
    terms = (
        f" {'-' if slope < 0 else '+'} {abs(slope)!r} * {parent}"
        for slope, parent in zip(slopes, parents, strict=True)
    )
    return f"normal ({intercept!r}{''.join(terms)}, {variance!r})"
