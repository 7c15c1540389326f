"""Read Netica's DNET format. Stored findings, beliefs and policies are passed over."""

import bisect
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from bnclass.arrays import Floats
from bnclass.disk.files import Place
from bnclass.distributions.decisions import FORBIDDEN, NOT_CHANCE, Decision, Utility
from bnclass.errors import FormatError, suggestion
from bnclass.formats.declarations import (
    Table,
    Variable,
    check_count,
    interval_variable,
    network_from,
    numbers_in,
    shape_of,
)
from bnclass.formats.scanner import Scanner
from bnclass.formats.xml_tree import MAX_DEPTH
from bnclass.network.network import Network
from bnclass.values import as_text

_STRING = r'"(?:[^"\\]+|\\(?s:.))*+"?'
_COMMENT = r"//.*|/\*(?s:.*?)(?:\*/|\Z)"
_NAME = r'[^\s"(){},;=]+'
_PASSED_OVER = ("constant", "assume")  # Titles, notes, and the parameters of equations.
_DISCONNECTED = "disconnected"  # It stands for a parent that the file does not have.
_IMPOSSIBLE = "@imposs"
_WHOLE_ROW = re.compile(r"#\d+|\(\s*@(?:imposs|undef)\s*\)")  # A certain state, or an open row.
_UNDEFINED = ("@undef", "*", "")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class _Block:
    """Such as `node NAME { key = value; ... }`. The values are as they were written."""

    place: Place
    name: str
    values: dict[str, str] = field(default_factory=dict)
    nodes: list["_Block"] = field(default_factory=list)

    def error(self, problem: str) -> FormatError:
        return self.place.error(f"node {self.name!r}: {problem}")

    def word(self, key: str, default: str = "") -> str:
        return self.values.get(key, default).lower()

    def items(self, key: str) -> list[str]:
        """Return the entries of a list, however it is nested. An empty one keeps its place."""
        text = re.sub(rf"({_STRING})|[()\s]+", r"\1", self.values.get(key, ""))
        entries = re.findall(rf'((?:{_STRING}|[^,"])*+),', text.removesuffix(",") + ",")
        return list(map(_unquoted, entries)) if text else []

    @property
    def levels(self) -> list[float]:
        return numbers_in(" ".join(self.items("levels")), self.place).tolist()

    @property
    def is_continuous(self) -> bool:
        return self.word("discrete") == "false"


def from_bytes(content: bytes, source: object) -> Network:
    scanner = Scanner(content, source, _STRING, _COMMENT)
    classes: dict[str, _Block] = {}
    while not (opening := scanner.accept(rf"bnet\s+({_NAME})\s*\{{")):
        if not scanner.accept(";") and not _inner_block(scanner, classes, [], 0):
            raise scanner.unexpected("'bnet NAME {', as Netica writes it")
    net = _block(scanner, _Block(scanner.place, opening[1]), classes, 0)
    constants = {node.name for node in net.nodes if node.word("kind") in _PASSED_OVER}
    nodes = [node for node in net.nodes if node.name not in constants]
    axes = {x.name for x in net.nodes if x.name in constants and (x.items("states") or x.levels)}
    for node in nodes:
        for name in (name for name in node.items("parents") if name in axes):
            raise node.error(f"its parent {name!r} is a constant; make that a nature node")
    variables = list(map(_variable, nodes))
    tables = [_table(node, constants) for node in nodes]
    return network_from(variables, tables, net.name, source, len(content))


def _block(scanner: Scanner, block: _Block, classes: dict[str, _Block], depth: int) -> _Block:
    """Read up to the brace that closes the block."""
    if depth > MAX_DEPTH:
        raise scanner.place.error(f"the nesting is deeper than the limit of {MAX_DEPTH}")
    while not scanner.accept(r"\}"):
        if pair := scanner.accept(rf'({_NAME})\s*=((?:{_STRING}|[^";{{}}]+)*+)'):
            block.values[pair[1].lower()] = pair[2].strip()
            if scanner.accept(r"\{"):  # Such as a font.
                _block(scanner, _Block(scanner.place, ""), classes, depth + 1)
        elif not scanner.accept(";") and not _inner_block(scanner, classes, block.nodes, depth):
            raise scanner.unexpected("'name = value;' or '}'")
    return block


def _inner_block(
    scanner: Scanner, classes: dict[str, _Block], nodes: list[_Block], depth: int
) -> bool:
    """Read a block if one comes next. A node starts with the values of the classes it names."""
    place = scanner.place
    head = scanner.accept(rf"(define\s+)?({_NAME})(?:\s+({_NAME}))?\s*(?:\(([^()]*)\)\s*)?\{{")
    if not head:
        return False
    block = _Block(place, head[3] or "")
    for name in re.findall(_NAME, head[4] or ""):
        block.values.update(classes.get(name, block).values)
    _block(scanner, block, classes, depth + 1)
    if head[1]:
        classes[block.name] = block
    elif head[2] == "node" or (head[2] == "param" and block.word("kind") == _DISCONNECTED):
        nodes.append(block)
    return True


def _unquoted(text: str) -> str:
    r"""A backslash before a line's end continues the string, without the next line's indent.

    A byte outside ASCII is as in \E9. The bytes are Windows-1252, or after \FF\FE, UTF-16.
    """
    if not text.startswith('"'):
        return text
    joined = re.sub(r"\\\r?\n[ \t]*", "", text[1:-1])
    letters = re.sub(r"\\([0-9A-F]{2}|.)", _unescaped, joined)
    if letters.startswith("\xff\xfe"):
        letters = letters.encode("latin-1", "replace").decode("utf-16", "replace")
    else:
        letters = re.sub(
            "[\x80-\x9f]", lambda x: bytes([ord(x[0])]).decode("cp1252", "replace"), letters
        )
    return re.sub("[\n\r\t]", " ", letters)


def _unescaped(found: re.Match[str]) -> str:
    return chr(int(found[1], 16)) if len(found[1]) == 2 else _ESCAPES.get(found[1], found[1])


def _variable(node: _Block) -> Variable:
    kind = node.word("kind", "nature")
    if kind == _DISCONNECTED:
        raise node.error("it stands for a disconnected link; connect that in Netica, and save it")
    if kind not in ("nature", *NOT_CHANCE):
        raise node.error(f"it is {kind.upper()}, and only NATURE, DECISION and UTILITY can be read")
    if any(delay not in ("", "0") for delay in node.items("delays")):
        raise node.error(
            "it has a link with a time delay; have Netica expand the time, and save that"
        )
    variable = Variable(node.place, node.name, ()) if kind == Utility.kind else _with_states(node)
    title = _unquoted(node.values.get("title", ""))
    return replace(variable, display_name=title, kind=kind if kind in NOT_CHANCE else None)


def _with_states(node: _Block) -> Variable:
    """A state goes by its name, or else by its title, its level or its position."""
    titles = node.items("statetitles")
    levels = node.levels
    if not levels:
        titles = [title or str(place) for place, title in enumerate(titles)]
    are_titles_names = all(titles) and len(set(titles)) == len(titles)
    names = node.items("states") or (titles if are_titles_names else [])
    if node.is_continuous and len(levels) > 1:
        if levels[0] < levels[-1]:
            return interval_variable(node.place, node.name, names, levels)
        rising = interval_variable(node.place, node.name, names[::-1], levels[::-1])
        return replace(rising, states=rising.states[::-1], is_falling=True)
    if node.is_continuous and not names:
        levels = _distinct_results(node)
    count = node.word("numstates", str(len(titles)))
    states = names or list(map(as_text, levels))
    if not states and count.isdecimal() and len(count) < 6:
        states = list(map(str, range(int(count))))
    if not states:
        raise node.error("it has no states; have Netica give it intervals and a table, and save it")
    return Variable(node.place, node.name, states)


def _distinct_results(node: _Block) -> list[float]:
    """A number with no intervals that is a function of its parents has only so many values."""
    results = (each for each in node.items("functable") if each not in (_IMPOSSIBLE, *_UNDEFINED))
    return sorted(set(numbers_in(" ".join(results), node.place).tolist()))


def _table(node: _Block, constants: set[str]) -> Table:
    parents = [name for name in node.items("parents") if name not in constants]
    if node.word("kind") == Decision.kind:
        return Table(node.place, node.name, parents, None)
    keys = ("functable", "probs") if node.word("chance") == "determin" else ("probs", "functable")
    for key in keys:
        entries = node.items(key)
        if not set(entries) <= set(_UNDEFINED):
            build = _listed if key == "probs" else _deterministic
            build = _utilities if node.word("kind") == Utility.kind else build
            return Table(node.place, node.name, parents, partial(build, node, entries))
    if "equation" in node.values:
        raise node.error("it has only an equation; use Netica's Equation to Table, and save it")
    raise node.error("it has no table; give it one in Netica, or have Netica learn it")


def _listed(node: _Block, entries: list[str], family: Sequence[Variable]) -> Floats:
    """A row that is left undefined, or is for a setting that cannot happen, is uniform."""
    shape = shape_of(family)
    if len(entries) < math.prod(shape):
        whole = _WHOLE_ROW.sub(partial(_row_for, shape[-1]), node.values["probs"])
        entries = replace(node, values={"probs": whole}).items("probs")
    check_count(len(entries), math.prod(shape), "number", node.name, node.place)
    written = (
        "nan" if each in _UNDEFINED else "0" if each == _IMPOSSIBLE else each for each in entries
    )
    table = numbers_in(" ".join(written), node.place).reshape(shape)
    is_open = (np.isnan(table) | (table == 0)).all(axis=-1, keepdims=True)
    return np.where(is_open, 1 / shape[-1], table)


def _row_for(width: int, found: re.Match[str]) -> str:
    return ",".join("1" if found[0] == f"#{code}" else "0" for code in range(width))


def _deterministic(node: _Block, entries: list[str], family: Sequence[Variable]) -> Floats:
    shape = shape_of(family)
    check_count(len(entries), math.prod(shape[:-1]), "resulting state", node.name, node.place)
    codes = {state: code for code, state in enumerate(family[-1].states)}
    found = {entry: _code(node, entry, codes, family[-1]) for entry in set(entries)}
    results = np.array([found[entry] for entry in entries])[:, np.newaxis]
    return np.where(results < 0, 1 / shape[-1], results == np.arange(shape[-1])).reshape(shape)


def _code(node: _Block, entry: str, codes: Mapping[str, int], variable: Variable) -> int:
    """Return the state that a name, `#POSITION` or a number stands for; or -1 if it is open."""
    if entry in (_IMPOSSIBLE, *_UNDEFINED):
        return -1
    if re.fullmatch(r"#\d{1,9}", entry) and int(entry[1:]) < len(codes):
        return int(entry[1:])
    if re.match(r"[-+.\d]|INFINITY$", entry) and (node.levels or node.is_continuous):
        (number,) = numbers_in(entry, node.place)
        levels = node.levels or _distinct_results(node)
        if len(levels) > len(codes) and min(levels) <= number <= max(levels):
            return _interval(levels, number)
        if number in levels:
            return levels.index(number)
    if entry not in codes:
        raise node.error(f"it has no state {entry!r}; {suggestion(entry, variable.states)}")
    return codes[entry]


def _interval(levels: list[float], number: float) -> int:
    """A number on a bound belongs to any interval of no width there, or else to the upper one."""
    if levels[0] > levels[-1]:
        return len(levels) - 2 - _interval(levels[::-1], number)
    if levels.count(number) > 1:
        return levels.index(number)
    return min(bisect.bisect_right(levels, number), len(levels) - 1) - 1


def _utilities(node: _Block, entries: list[str], family: Sequence[Variable]) -> Floats:
    shape = shape_of(family)
    check_count(len(entries), math.prod(shape), "utility value", node.name, node.place)
    if set(entries) & set(_UNDEFINED):
        raise node.error("some of its utilities are undefined; fill them in")
    levels = [] if node.is_continuous else node.levels
    by_name = dict(zip(node.items("states"), levels, strict=False))
    by_name |= {f"#{code}": level for code, level in enumerate(levels)} | {_IMPOSSIBLE: math.nan}
    table = numbers_in(" ".join(str(by_name.get(each, each)) for each in entries), node.place)
    is_forbidden = np.isnan(table) | (table == -np.inf)
    return np.where(is_forbidden, FORBIDDEN, table).reshape(shape)
