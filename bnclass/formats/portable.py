"""Reduce a network to what other tools' formats can hold, and refuse or report the rest."""

import re
from collections.abc import Iterable
from graphlib import TopologicalSorter

from bnclass.advice.files import warn_of_lost_keys
from bnclass.distributions.gaussian import Gaussian
from bnclass.errors import FormatError, listing
from bnclass.formats.labels import tidied
from bnclass.network.families import expanded, linear_parents, with_ancestors
from bnclass.network.network import Network
from bnclass.network.node import Node, table_of, table_rows

_KEYWORDS = {
    *("network", "variable", "probability", "property", "type", "discrete", "default", "table"),
    *("net", "node", "potential", "states", "data", "continuous", "decision", "utility"),
}


def _identifiers(texts: Iterable[str], *, digits: bool) -> dict[str, str]:
    """Map each text to a word that every reader takes, and that is distinct in any letter case.

    A text that is already such a word is kept. With `digits`, a whole number counts as one.
    """
    plain = re.compile(r"[A-Za-z]\w*|0|[1-9]\d{0,8}" if digits else r"[A-Za-z]\w*", re.ASCII)
    texts = list(texts)
    found = {}
    taken = set(_KEYWORDS)
    for text in sorted(texts, key=lambda each: not plain.fullmatch(each)):
        word = text
        if not plain.fullmatch(text):
            word = text.replace(">=", "from_").replace("<", "below_").replace("..", "_to_")
            word = re.sub(r"\W", "_", word, flags=re.ASCII)
            word = word if word[:1].isalpha() else f"x{word}"
        while word.lower() in taken:
            word += "_"
        found[text] = word
        taken.add(word.lower())
    return {text: found[text] for text in texts}


def unheld_nodes(network: Network, *, holds_gaussians: bool) -> str:
    """Return a phrase that names, by kind, the nodes that another tool has no form for."""
    by_kind: dict[str, list[str]] = {}
    for node in network:
        if not node.distribution.is_chance:
            continue
        if node.is_discrete:
            if linear_parents(network, node):
                by_kind.setdefault(f"{node.kind} nodes with a Gaussian parent", []).append(
                    node.name
                )
        elif node.transform:
            by_kind.setdefault("gaussian nodes with transform: log", []).append(node.name)
        elif not (holds_gaussians and node.kind == Gaussian.kind):
            by_kind.setdefault(f"{node.kind} nodes", []).append(node.name)
    return " or ".join(f"{kind} ({listing(names)})" for kind, names in by_kind.items())


def portable(network: Network, what: str) -> Network:
    """Return the network with parents first, plain names, and only its states, tables and labels.

    One warning lists what was lost or renamed. `what` is the format's extension, in capitals.
    """
    if network.is_dynamic:
        remedy = "use YAML, or write the network's unrolled(steps)"
        raise FormatError(f"a dynamic network cannot be written as {what}; {remedy}")
    if unheld := unheld_nodes(network, holds_gaussians=what == "NET"):
        remedy = "YAML" if unheld_nodes(network, holds_gaussians=True) else "NET or YAML"
        raise FormatError(f"{what} cannot hold {unheld}; use {remedy}")
    if network.is_diagram and what == "BIF":
        raise FormatError("BIF cannot hold decisions or utilities; use XDSL, NET, XMLBIF or YAML")
    network.require_tables()
    full = expanded(network, what)
    names = _identifiers(network.names, digits=False)
    states = {node.name: _identifiers(node.states or (), digits=True) for node in network}
    pairs = (pair for mapping in (names, *states.values()) for pair in mapping.items())
    renamed = [f"{old} -> {new}" for old, new in pairs if old != new]
    tabulated = [node for node in network if node.kind != full[node.name].kind]
    warn_of_lost_keys(what, network, tabulated, renamed, holds_labels=what != "BIF")
    nodes = []
    for name in _with_decisions_in_order(network):
        node = full[name]
        label = tidied(node.label or name)
        plain = Node(
            names[name],
            [names[parent] for parent in (*node.parents, *_unlinked_before(network, name))],
            states=list(states[name].values()) or None,
            table=node.table,
            kind=None if node.is_discrete and node.distribution.is_chance else node.kind,
            label=None if label == names[name] else label,
        )
        nodes.append(plain)
    title = network.name and _identifiers([network.name], digits=False)[network.name]
    return Network(nodes, name=title)


def _unlinked_before(network: Network, name: str) -> tuple[str, ...]:
    """Other tools take the order of decisions from arcs alone, so it may need one more."""
    if name not in network.decisions:
        return ()
    before = network.decisions[: network.decisions.index(name)][-1:]
    return () if with_ancestors(network, [name]).issuperset(before) else before


def _with_decisions_in_order(network: Network) -> tuple[str, ...]:
    if len(network.decisions) < 2:
        return network.order
    arcs = {x.name: (*x.parents, *_unlinked_before(network, x.name)) for x in network}
    return tuple(TopologicalSorter(arcs).static_order())


def rows_as_text(node: Node, separator: str = " ") -> list[str]:
    """Return the rows of a node's table with every digit. The last parent runs fastest."""
    rows = table_rows(node) if table_of(node).ndim else table_of(node).reshape(1, 1)
    return [separator.join(map(repr, row)) for row in rows.tolist()]
