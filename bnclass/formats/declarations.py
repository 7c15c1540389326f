"""The variables and tables that another tool's file declares, and the network that they make."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np

from bnclass.advice.files import warn_of_unread_labels
from bnclass.arrays import Floats
from bnclass.disk.files import NOT_UTF_8, Place
from bnclass.distributions.gaussian import Gaussian
from bnclass.errors import NetworkError, counted, suggestion
from bnclass.formats.labels import tidied
from bnclass.network.network import Network
from bnclass.network.node import Node
from bnclass.values import as_number, as_text

# A default row or a noisy-MAX node lets a few lines stand for a huge table.
MAX_IMPLIED_CELLS = 20_000_000
_PLACEHOLDER_NAMES = ("", "unknown", "UNTITLED", "MyNetwork")


@dataclass(frozen=True)
class Variable:
    place: Place
    name: str
    states: Sequence[str]
    cuts: Sequence[float] | None = None
    is_continuous: bool = False  # It is then Gaussian, and has no states.
    display_name: str = ""
    kind: str | None = None  # Of a decision or a utility. A utility has no states.
    is_falling: bool = False  # Whether the file lists its states against the order of the cuts.


@dataclass(frozen=True)
class Table:
    """A conditional probability table, which is built only once its size is known to be safe.

    `build` takes the parents and then the child, and returns an array with an axis for each that
    has states. Without it, the file gives only the arcs. A decision's stored policy is not read.
    """

    place: Place
    name: str
    parents: Sequence[str]
    build: Callable[[Sequence[Variable]], Floats] | None


_Declaration = TypeVar("_Declaration", Variable, Table)


def numbers_in(text: str, place: Place) -> Floats:
    """Return the numbers that white space or commas separate."""
    numbers = []
    for word in text.replace(",", " ").split():
        try:
            numbers.append(float(word))
        except ValueError:
            raise place.error(f"expected a number, got {word[:40]!r}") from None
    return np.array(numbers)


def shape_of(family: Sequence[Variable]) -> tuple[int, ...]:
    return tuple(len(variable.states) for variable in family if variable.states)


def check_count(found: int, expected: int, noun: str, name: str, place: Place) -> None:
    if found != expected:
        raise place.error(f"node {name!r}: expected {counted(expected, noun)}, got {found:,}")


def listed_table(text: str, place: Place, family: Sequence[Variable]) -> Floats:
    """Return a table from all its numbers. The child runs fastest, and then the last parent."""
    numbers = numbers_in(text, place)
    shape = shape_of(family)
    check_count(len(numbers), math.prod(shape), "number", family[-1].name, place)
    return numbers.reshape(shape)


def interval_variable(
    place: Place, name: str, labels: Sequence[str], bounds: Sequence[float]
) -> Variable:
    """Return a binned node. As in a bin, a value on a bound belongs to the upper interval."""
    intervals = list(pairwise(bounds))
    check_count(len(bounds), (len(labels) or len(intervals)) + 1, "state value", name, place)
    if not (labels and all(labels)):
        labels = [f"{as_text(low)}..{as_text(high)}" for low, high in intervals]
    elif not all(map(_fits_interval, labels, intervals)):
        return Variable(place, name, labels)  # A number in the data then means a label.
    if not all(low <= high for low, high in intervals):
        raise place.error(f"node {name!r}: its state values must rise")
    # An interval of no width holds just its one value.
    cuts = [high if low < high else math.nextafter(high, math.inf) for low, high in intervals[:-1]]
    return Variable(place, name, labels, cuts)


def _fits_interval(label: str, interval: tuple[float, float]) -> bool:
    """Return whether the label is no number, or one that would get this interval as a value too."""
    low, high = interval
    number = as_number(label)
    return number is None or number == low or low < float(number) < high


def network_from(
    variables: Sequence[Variable], tables: Sequence[Table], name: str, source: object, size: int
) -> Network:
    """Check a file's declarations against each other, and build the network.

    `size` is the file's length, which bounds the numbers that it can list.
    """
    if not variables:
        question = "is the file in the format that it is named for?"
        raise Place(source).error(f"no variable is declared; {question}")
    variable_of = _by_name(variables, "declaration")
    table_of = _by_name(tables, "table")
    for each in (each for each in variables if each.kind):  # Tools leave out one with no parents.
        table_of.setdefault(each.name, Table(each.place, each.name, (), None))
    _check_names(variable_of, table_of)
    labels = _labels(variables, source)
    try:
        structure = Network(
            _bare_node(each, table_of[each.name].parents, labels.get(each.name))
            for each in variables
        )
        _check_total_size(structure, tables, size + MAX_IMPLIED_CELLS)
        nodes = []
        for node in structure:
            family = [variable_of[member] for member in (*node.parents, node.name)]
            build = None if node.name in structure.decisions else table_of[node.name].build
            nodes.append(node.replace(table=_rising(build(family), family)) if build else node)
        is_named = name not in _PLACEHOLDER_NAMES and name.isprintable()
        return Network(nodes, name=name if is_named else None)
    except NetworkError as error:  # Give it the line of the declaration that it concerns.
        _, node_name, key, *_ = (*error.where, "", "", "")
        declaration = (table_of if key in ("parents", "table") else variable_of).get(node_name)
        place = declaration.place if declaration else Place(source)
        raise NetworkError(place.located(str(error)), error.where) from None


def _rising(table: Floats, family: Sequence[Variable]) -> Floats:
    """Bins can only rise, so turn the axes of intervals that fall."""
    with_axes = (each for each in family if each.states)
    return np.flip(table, tuple(axis for axis, each in enumerate(with_axes) if each.is_falling))


def _labels(variables: Sequence[Variable], source: object) -> dict[str, str]:
    """Return the display names that differ from their nodes' names."""
    if unread := [each.name for each in variables if not _is_unicode(each.display_name)]:
        warn_of_unread_labels(source, unread)
    shown = {each.name: each.display_name for each in variables if _is_unicode(each.display_name)}
    return {name: tidied(text) for name, text in shown.items() if tidied(text) != name}


def _is_unicode(text: str) -> bool:
    """Return whether the text is free of the surrogates that stand for bytes outside UTF-8."""
    return not re.search(r"[\ud800-\udfff]", text)


def _bare_node(variable: Variable, parents: Sequence[str], label: str | None) -> Node:
    if variable.is_continuous:
        return Node(variable.name, parents, kind=Gaussian.kind, label=label)
    states = variable.states[::-1] if variable.is_falling else variable.states
    if variable.kind:
        return Node(variable.name, parents, states=states or None, kind=variable.kind, label=label)
    return Node(variable.name, parents, states=states, cuts=variable.cuts, label=label)


def _by_name(declarations: Sequence[_Declaration], noun: str) -> dict[str, _Declaration]:
    found: dict[str, _Declaration] = {}
    for each in declarations:
        if (first := found.setdefault(each.name, each)) is not each:
            problem = f"a second {noun} of {each.name!r}; the first is on line {first.place.line}"
            raise each.place.error(problem)
    return found


def _check_names(variables: Mapping[str, Variable], tables: Mapping[str, Table]) -> None:
    for name, table in tables.items():
        if name not in variables:
            problem = f"a table for the undeclared {name!r}; {suggestion(name, variables)}"
            raise table.place.error(problem)
    for name, variable in variables.items():
        if name not in tables:
            raise variable.place.error(f"there is no table for {name!r}")
        if not (name and all(variable.states)):
            raise variable.place.error(f"node {name!r}: it or one of its states has no name")
        if not _is_unicode("".join([name, *variable.states])):
            raise variable.place.error(NOT_UTF_8)


def _check_total_size(structure: Network, tables: Sequence[Table], limit: int) -> None:
    names = (each.name for each in tables if each.build and each.name not in structure.decisions)
    cells = {name: math.prod(structure.table_shape(name)) for name in names}
    if (total := sum(cells.values())) > limit:
        largest = max(tables, key=lambda each: cells.get(each.name, 0))
        problem = f"the tables would have {total:,} cells, and the limit for this file is {limit:,}"
        raise largest.place.error(f"{problem}; remove some parents of {largest.name!r}")
