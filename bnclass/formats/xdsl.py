"""Read and write GeNIe's XDSL."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from bnclass.advice.files import warn_if_agrum_misreads, warn_if_unknown_agrum
from bnclass.arrays import Flags, Floats
from bnclass.distributions.categorical import Categorical
from bnclass.distributions.decisions import NOT_CHANCE, Decision, Utility
from bnclass.distributions.noisy_max import full_table
from bnclass.errors import FormatError, suggestion
from bnclass.formats.declarations import (
    MAX_IMPLIED_CELLS,
    Table,
    Variable,
    check_count,
    listed_table,
    network_from,
    numbers_in,
    shape_of,
)
from bnclass.formats.portable import rows_as_text
from bnclass.formats.sums import coefficients_in
from bnclass.formats.xml_tree import Element, escaped, parse_xml
from bnclass.network.network import Network
from bnclass.network.node import Node
from bnclass.network.steps import previous_name

_SUM = "mau"  # A multi-attribute utility.


def from_bytes(content: bytes, source: object) -> Network:
    root = parse_xml(content, source)
    step = -1 if _lists_parents_backwards(root) else 1
    shown = dict(_display_names(root))
    variables = []
    tables = []
    weights = _weights(root.one("nodes"))
    for node in (each for each in root.one("nodes").children if each.tag != _SUM):
        name = node.attributes.get("id", "")
        if node.tag not in (*_TABLE_BUILDERS, *NOT_CHANCE):
            kinds = (
                "only these can be read: cpt, deterministic, noisymax, decision, utility and mau"
            )
            raise node.place.error(f"{name!r} is a {node.tag} node; {kinds}")
        states = [state.attributes.get("id", "") for state in node.all("state")]
        kind = node.tag if node.tag in NOT_CHANCE else None
        label = shown.get(name, "")
        variables.append(Variable(node.place, name, states, display_name=label, kind=kind))
        parents = node.text_of("parents").split()[::step]
        tables.append(Table(node.place, name, parents, _builder(node, weights)))
    network = network_from(variables, tables, root.attributes.get("id", ""), source, len(content))
    return _with_steps(network, root, {each.name: each for each in variables})


def _builder(node: Element, weights: Mapping[str, float]) -> Callable[..., Floats] | None:
    if node.tag == Utility.kind:
        return partial(_utilities, node, weights.get(node.attributes.get("id", ""), 1.0))
    return None if node.tag == Decision.kind else partial(_TABLE_BUILDERS[node.tag], node)


def _utilities(node: Element, weight: float, family: Sequence[Variable]) -> Floats:
    numbers = node.one("utilities")
    return weight * listed_table(numbers.text, numbers.place, family)


def _weights(nodes: Element) -> dict[str, float]:
    """Return each utility's weight in the total, if it is part of any weighted sum.

    Parents come first in a file, so going backward meets a sum before its parts.
    """
    parts = {x.attributes.get("id", "") for x in nodes.children if x.tag in (_SUM, Utility.kind)}
    weights = dict[str, float]()
    for node in reversed(nodes.all(_SUM)):
        name = node.attributes.get("id", "")
        parents = node.text_of("parents").split()
        parts.discard(name)
        if not parts.issuperset(parents) or (own := _own_weights(node, parents)) is None:
            problem = f"the utility {name!r} is not a plain weighted sum of other utilities"
            raise node.place.error(f"{problem}; replace it by a utility node with a table")
        check_count(len(own), len(parents), "weight", name, node.place)
        for parent, weight in zip(parents, own, strict=True):
            weights[parent] = weights.get(parent, 0) + weight * weights.get(name, 1)
    return weights


def _own_weights(node: Element, parents: list[str]) -> list[float] | None:
    if not node.all("expression"):
        return numbers_in(node.text_of("weights"), node.place).tolist()
    with suppress(FormatError):
        constant, *own = coefficients_in(node.text_of("expression"), ["", *parents], "", node.place)
        return None if constant else own
    return None


def _with_steps(first: Network, root: Element, variables: Mapping[str, Variable]) -> Network:
    """The nodes have the tables of the first step, and `dynamic` has those of the later ones.

    Nodes outside the plate are static. An anchor bears on the first step only.
    """
    elements = {node.attributes["id"]: node for node in root.one("nodes").children}
    roles = {name: node.attributes.get("dynamic", "") for name, node in elements.items()}
    if "plate" not in roles.values():
        return first
    if first.is_diagram:
        problem = "a dynamic network with decisions or utilities cannot be read"
        raise root.place.error(f"{problem}; unroll it in GeNIe, and save that")
    listed = (element for each in root.all("dynamic") for element in each.children)
    by_order = sorted(listed, key=lambda element: element.attributes.get("order") != "1")
    later = {element.attributes.get("id", ""): element for element in by_order}
    for name, element in later.items():
        if roles.get(name) != "plate" or element.tag not in _TABLE_BUILDERS:
            raise element.place.error(f"expected the table of a node in the plate; got {name!r}")
    nodes = []
    for node in first:
        anchors = [name for name in node.parents if roles[name] == "anchor"]
        if roles[node.name] == "terminal":
            problem = f"{node.name!r} is a terminal node, but a sequence has no known last step"
            raise elements[node.name].place.error(f"{problem}; remove it, or unroll the network")
        if node.name in later:
            node = _with_later_table(node, later[node.name], anchors, variables)
        elif anchors and roles[node.name] == "plate":
            problem = f"{node.name!r} has the anchor {anchors[0]!r}, but no table for later steps"
            raise elements[node.name].place.error(problem)
        nodes.append(node.replace(static=roles[node.name] != "plate"))
    return Network(nodes, name=first.name)


def _with_later_table(
    node: Node, element: Element, anchors: list[str], variables: Mapping[str, Variable]
) -> Node:
    """The table's parents are the node's own but for the anchors, and then those listed here."""
    if (order := element.attributes.get("order")) != "1":
        problem = f"{node.name!r} has an arc of order {order}, and only order 1 can be read"
        raise element.place.error(f"{problem}; add a node that holds the earlier value")
    earlier = element.text_of("parents").split()
    for name in (name for name in earlier if name not in variables):
        raise element.place.error(f"unknown parent {name!r}; {suggestion(name, variables)}")
    names = [*node.parents, *earlier, node.name]
    shape = shape_of([variables[name] for name in names])
    if math.prod(shape) > MAX_IMPLIED_CELLS:
        raise element.place.error(f"the table of {node.name!r} is over {MAX_IMPLIED_CELLS:,} cells")
    table = _TABLE_BUILDERS[element.tag](element, [variables[n] for n in names if n not in anchors])
    table = np.broadcast_to(np.expand_dims(table, list(map(names.index, anchors))), shape)
    parents = [*node.parents, *map(previous_name, earlier)]
    return node.replace(parents=parents, table=table, initial=node.table if earlier else None)


def _display_names(element: Element) -> Iterator[tuple[str, str]]:
    """Yield the identifier and the name of each node that GeNIe draws, in submodels too."""
    for child in element.children:
        if child.tag in ("extensions", "genie", "submodel"):
            yield from _display_names(child)
        elif child.tag == "node":
            for name in child.all("name"):
                yield child.attributes.get("id", ""), name.text


def _lists_parents_backwards(root: Element) -> bool:
    """In XDSL the last parent runs fastest, but pyAgrum 1.17 to 3.3 list that one first."""
    writers = (genie for each in root.all("extensions") for genie in each.all("genie"))
    app = next((genie.attributes.get("app", "") for genie in writers), "")
    has_several = any(" " in node.text_of("parents") for node in root.one("nodes").children)
    if not (app.startswith("aGrUM") and has_several):
        return False
    version = tuple(map(int, re.findall("[0-9]{1,9}", app)[:2]))
    warn_if_unknown_agrum(root.place.source, app, version)
    return True


def _full_table(node: Element, family: Sequence[Variable]) -> Floats:
    numbers = node.one("probabilities")
    return listed_table(numbers.text, numbers.place, family)


def _deterministic_table(node: Element, family: Sequence[Variable]) -> Floats:
    listed = node.one("resultingstates")
    child = family[-1]
    shape = shape_of(family)
    results = listed.text.split()
    codes = {state: i for i, state in enumerate(child.states)}
    check_count(len(results), math.prod(shape[:-1]), "resulting state", child.name, listed.place)
    for result in results:
        if result not in codes:
            problem = f"node {child.name!r} has no state {result!r}; {suggestion(result, codes)}"
            raise listed.place.error(problem)
    is_result = np.equal.outer([codes[result] for result in results], np.arange(shape[-1]))
    return is_result.reshape(shape).astype(float)


def _noisy_max_table(node: Element, family: Sequence[Variable]) -> Floats:
    """Expand a noisy-MAX node. In the file, its states run from the strongest to "absent".

    The file has each parent's rows in the order in which `strengths` lists its states, and then
    the leak's row.
    """
    *sizes, width = shape_of(family)
    name = family[-1].name
    listed = node.one("parameters")
    numbers = numbers_in(listed.text, listed.place)
    check_count(len(numbers), (sum(sizes) + 1) * width, "parameter", name, listed.place)

    def refuse(wrong: Flags, _: str) -> None:
        if wrong.any():
            raise listed.place.error(f"node {name!r}: each row must be probabilities that sum to 1")

    rows = Categorical().checked_table(numbers.reshape(-1, width), refuse)
    strengths = numbers_in(node.text_of("strengths"), node.place)
    check_count(len(strengths), sum(sizes), "strength", name, node.place)
    ends = np.cumsum(sizes, dtype=int)
    *effects, leak = np.split(rows[:, ::-1], ends)
    causes = []
    for effect, order in zip(effects, np.split(strengths, ends), strict=False):
        if sorted(order) != list(range(len(order))):
            raise node.place.error(f"node {name!r}: strengths must list each parent's states once")
        causes.append(effect[np.argsort(order)])
    return full_table(leak[0], causes)[..., ::-1]


_TABLE_BUILDERS: dict[str, Callable[[Element, Sequence[Variable]], Floats]] = {
    "cpt": _full_table,
    "deterministic": _deterministic_table,
    "noisymax": _noisy_max_table,
}


def to_text(network: Network) -> str:
    """Write a network whose names are plain words, and whose parents come first."""
    warn_if_agrum_misreads(network)
    name = network.name or "MyNetwork"
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', f'<smile version="1.0" id="{name}">']
    lines.append("  <nodes>")
    for node in network:
        tag = "cpt" if node.distribution.is_chance else node.kind
        lines.append(f'    <{tag} id="{node.name}">')
        lines += [f'      <state id="{state}" />' for state in node.states or ()]
        if node.parents:
            lines.append(f"      <parents>{' '.join(node.parents)}</parents>")
        if node.table is not None:
            numbers = "probabilities" if node.is_discrete else "utilities"
            lines.append(f"      <{numbers}>{' '.join(rows_as_text(node))}</{numbers}>")
        lines.append(f"    </{tag}>")
    lines += ["  </nodes>", "  <extensions>"]
    lines.append(f'    <genie version="1.0" app="bnclass" name="{name}">')
    lines += [f"      {line}" for line in _layout(network)]
    return "\n".join([*lines, "    </genie>", "  </extensions>", "</smile>", ""])


def _distinct_names(network: Network) -> dict[str, str]:
    """Return each node's display name. pyAgrum renames the node to it, so it must be unique."""
    labels = {node.name: node.label for node in network if node.label}
    uses = Counter([*network.names, *labels.values()])
    shown = {name: name for name in network.names}
    for name, label in labels.items():
        shown[name] = label if uses[label] == 1 else f"{label} ({name})"
    return shown


def _layout(network: Network) -> Iterator[str]:
    """Yield a box for GeNIe to draw each node in, one level below its lowest parent."""
    levels = dict[str, int]()
    filled = Counter[int]()
    shown = _distinct_names(network)
    for node in network:
        level = levels[node.name] = max((levels[parent] + 1 for parent in node.parents), default=0)
        left = 20 + 140 * filled[level]
        top = 20 + 100 * level
        filled[level] += 1
        yield f'<node id="{node.name}">'
        yield f"  <name>{escaped(shown[node.name])}</name>"
        yield '  <interior color="e5f6f7" /><outline color="000080" />'
        yield '  <font color="000000" name="Arial" size="8" />'
        yield f"  <position>{left} {top} {left + 110} {top + 50}</position>"
        yield "</node>"
