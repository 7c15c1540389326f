"""Write a network as YAML that reads back exactly, and that a person can edit."""

import io
from collections.abc import Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString as Quoted

from bnclass.arrays import Floats
from bnclass.distributions.binned import default_bin_names
from bnclass.distributions.categorical import Categorical
from bnclass.formats.yaml_schema import FORMAT_VERSION
from bnclass.network.families import linear_parents, table_parents
from bnclass.network.network import Network
from bnclass.network.node import Node
from bnclass.network.steps import first_step

_YAML_KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}


def network_to_yaml(network: Network) -> str:
    document: dict[str, Any] = {"format": FORMAT_VERSION}
    for key, value in (("name", network.name), ("target", network.target)):
        if value is not None:
            document[key] = _name(value)
    document["nodes"] = {_name(node.name): _entry(network, node) for node in network}
    yaml = YAML()
    text = io.StringIO()
    yaml.width = 2**30  # A table's row stays on one line.
    yaml.dump(document, text)
    return text.getvalue()


def _name(name: str) -> str:
    """Return a name, in quotes if another tool's YAML reader could take it for something else."""
    plain = name.isascii() and name.isidentifier() and name.lower() not in _YAML_KEYWORDS
    return name if plain else Quoted(name)


def _inline(items: list[Any] | dict[str, Any]) -> Any:
    """Mark a list or a mapping to be written on one line."""
    marked = CommentedMap(items) if isinstance(items, dict) else CommentedSeq(items)
    marked.fa.set_flow_style()
    return marked


def _entry(network: Network, node: Node) -> dict[str, Any]:
    entry: dict[str, Any] = {}
    if node.parents:
        entry["parents"] = _inline([_name(parent) for parent in node.parents])
    if node.kind and not (node.kind == Categorical.kind and node.states):
        entry["kind"] = node.kind
    if node.cuts is not None:
        entry["cuts"] = _inline(list(node.cuts))
    if node.detection_limits:
        entry["detection_limits"] = _inline(list(map(Quoted, node.detection_limits)))
    if node.states and (node.cuts is None or node.states != default_bin_names(node.cuts)):
        entry["states"] = _inline(list(map(Quoted, node.states)))
    for key in ("static", "hidden", "fixed", "prior_weight", "zero_as", "cost"):
        if getattr(node, key):
            entry[key] = getattr(node, key)
    for key in ("transform", "missing", "label", "unit"):
        if text := getattr(node, key):
            entry[key] = _name(text)
    if node.anchor:
        findings = {s: {_name(n): Quoted(v) for n, v in x.items()} for s, x in node.anchor.items()}
        entry["anchor"] = _inline({Quoted(state): each for state, each in findings.items()})
    if node.initial is not None:
        numbers = _table_keys(network, first_step(network, node, network.lagged))
        entry["initial"] = numbers.get("table", numbers)
    return entry | _table_keys(network, node)


def _table_keys(network: Network, node: Node) -> dict[str, Any]:
    entry: dict[str, Any] = {}
    if node.leak is not None:
        entry["leak"] = _inline(list(node.leak))
        entry["causes"] = {
            _name(parent): {Quoted(state): _inline(list(row)) for state, row in rows.items()}
            for parent, rows in (node.causes or {}).items()
        }
    elif node.distribution.is_regression:
        given = {key: node.declaration()[key] for key in node.distribution.keys}
        entry |= {key: _numbers(each) for key, each in given.items() if each is not None}
    elif node.table is not None:
        axes = [network.states(parent) for parent in table_parents(network, node)]
        entry["table"] = _nested(node, node.table, axes, linear_parents(network, node))
    return entry


def _numbers(given: Any, depth: int = 0) -> Any:
    """Return a regression's numbers. Each parent's are on a line."""
    if isinstance(given, dict):
        parts = {_name(key): _numbers(each, depth + 1) for key, each in given.items()}
        return _inline(parts) if depth else parts
    return _inline(list(given)) if isinstance(given, tuple) else given


def _nested(
    node: Node, table: Floats, axes: Sequence[tuple[str, ...]], linear: Sequence[str]
) -> Any:
    if axes:
        parts = zip(axes[0], table, strict=True)
        return {Quoted(state): _nested(node, part, axes[1:], linear) for state, part in parts}
    numbers = table.tolist()
    if not node.distribution.is_chance:
        return numbers
    if not linear:
        names = node.distribution.parameter_names
        return _inline(dict(zip(names, numbers, strict=True)) if names else numbers)
    intercept, *slopes, sd = numbers
    by_parent = dict(zip(map(_name, linear), slopes, strict=True))
    return _inline({"intercept": intercept, "slopes": by_parent, "sd": sd})
