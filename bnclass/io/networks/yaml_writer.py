"""Write a network as YAML that reads back exactly, and that a person can edit."""

import io
from collections.abc import Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString as Quoted

from bnclass.arrays import Floats
from bnclass.io.networks.yaml_schema import FORMAT_VERSION
from bnclass.network import GAUSSIAN_KEYS, Network, Node, default_bin_names

_WORDS_OF_YAML = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}


def network_to_yaml(network: Network) -> str:
    document: dict[str, Any] = {"format": FORMAT_VERSION}
    for key, value in (("name", network.name), ("target", network.target)):
        if value is not None:
            document[key] = _name(value)
    document["nodes"] = {_name(node.name): _entry(network, node) for node in network}
    yaml, text = YAML(), io.StringIO()
    yaml.width = 2**30  # A table's row stays on one line.
    yaml.dump(document, text)
    return text.getvalue()


def _name(name: str) -> str:
    """Quoted wherever another tool's YAML reader could take it for something else."""
    plain = name.isascii() and name.isidentifier() and name.lower() not in _WORDS_OF_YAML
    return name if plain else Quoted(name)


def _inline(items: Sequence[Any]) -> CommentedSeq:
    sequence = CommentedSeq(items)
    sequence.fa.set_flow_style()
    return sequence


def _entry(network: Network, node: Node) -> dict[str, Any]:
    entry: dict[str, Any] = {}
    if node.parents:
        entry["parents"] = _inline([_name(parent) for parent in node.parents])
    if node.kind is not None and (node.kind != "categorical" or node.states is None):
        entry["kind"] = node.kind
    if node.cuts is not None:
        entry["cuts"] = _inline(node.cuts)
    if node.states and (node.cuts is None or node.states != default_bin_names(node.cuts)):
        entry["states"] = _inline([Quoted(state) for state in node.states])
    for key in ("hidden", "fixed", "prior_weight"):
        if getattr(node, key):
            entry[key] = getattr(node, key)
    if node.table is not None:
        parent_states = [network.states(parent) for parent in node.parents]
        entry["table"] = _nested(node, node.table, parent_states)
    return entry


def _nested(node: Node, table: Floats, parent_states: Sequence[tuple[str, ...]]) -> Any:
    if parent_states:
        parts = zip(parent_states[0], table, strict=True)
        return {Quoted(state): _nested(node, part, parent_states[1:]) for state, part in parts}
    if node.kind != "gaussian":
        return _inline(table.tolist())
    row = CommentedMap(zip(GAUSSIAN_KEYS, table.tolist(), strict=True))
    row.fa.set_flow_style()
    return row
