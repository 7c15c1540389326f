"""The keys of a network file, and the values that each takes."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from bnclass.errors import NetworkError, suggestion
from bnclass.formats.yaml_tree import Null

FORMAT_VERSION = 4  # The one that is written. Each format only adds keys to the one before.


class NodeEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    parents: list[str] = Field([], description="a list of node names, such as [a, b]")
    states: list[str] | int | None = Field(None, description="a list of states, or their number")
    table: list[Any] | dict[str, Any] | float | None = Field(
        None, description="a list of probabilities, nested by the parents' states"
    )
    kind: str | None = Field(None, description="the name of a kind")
    cuts: list[float] | None = Field(None, description="a list of rising numbers")
    detection_limits: list[str] | None = Field(
        None, description='a list of censored cells, such as ["<0.1"]'
    )
    hidden: bool = Field(False, description="true or false")
    fixed: bool = Field(False, description="true or false")
    prior_weight: float = Field(0.0, description="a number of rows")
    transform: str | None = Field(None, description="log")
    zero_as: float | None = Field(None, description="a number above 0")
    leak: list[Any] | dict[str, Any] | None = Field(
        None, description="a probability for each state, such as [0.99, 0.01]"
    )
    causes: dict[str, dict[str, list[Any] | dict[str, Any]]] | None = Field(
        None, description="an effect for each parent's state, such as {flu: {yes: [0.2, 0.8]}}"
    )
    intercept: Any = Field(None, description="a number")
    slopes: dict[str, Any] | None = Field(
        None, description="a number for each parent or state, such as {age: 0.08, sex: {m: 0.5}}"
    )
    thresholds: list[Any] | str | None = Field(None, description="a list of rising numbers")
    dispersion: Any = Field(None, description="a number of 0 or more")
    missing: str | None = Field(None, description="informative")
    label: str | None = Field(None, description="text")
    unit: str | None = Field(None, description="text")
    anchor: dict[str, dict[str, str]] | None = Field(
        None, description="a state and a finding that it favours, such as {present: {ascites: yes}}"
    )
    static: bool = Field(False, description="true or false")
    initial: list[Any] | dict[str, Any] | None = Field(
        None, description="the first step's table, over the parents that are not previous(...)"
    )
    cost: float = Field(0.0, description="the price of observing the node")


def _without_nulls(mapping: dict[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Treat a known key with a null value as left out."""
    nulls = {key for key in model.model_fields if isinstance(mapping.get(key), Null)}
    return {key: value for key, value in mapping.items() if key not in nulls}


def _node_keys(value: Any) -> Any:
    """Accept a node that is only named, as in `age:`, and keys with nothing after them."""
    if isinstance(value, dict):
        return _without_nulls(value, NodeEntry)
    return {} if value in Null.SPELLINGS else value


class NetworkFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: int = Field(1, ge=1, description="the number of the file format")
    name: str | None = Field(None, description="text")
    target: str | None = Field(None, description="the name of a node")
    nodes: dict[str, Annotated[NodeEntry, BeforeValidator(_node_keys)]] = Field(
        description="a mapping from each node's name to its keys"
    )


def validated(tree: Any) -> NetworkFile:
    """Check the keys and types of a parsed file, and raise an error for the first fault."""
    if not isinstance(tree, dict):
        raise NetworkError("expected a network: a mapping with the key 'nodes'")
    # A newer format may have keys that this one does not know, so look at its number first.
    version = tree.get("format")
    if isinstance(version, str) and version.isdecimal() and float(version) > FORMAT_VERSION:
        problem = f"this file has format {version}, but this release reads up to {FORMAT_VERSION}"
        raise NetworkError(f"{problem}; upgrade bnclass", ("format",))
    keys = _without_nulls(tree, NetworkFile)
    target = tree.get("target")
    nodes = tree.get("nodes")
    if isinstance(target, Null) and isinstance(nodes, dict) and target in nodes:
        keys["target"] = target  # A node is named so.
    try:
        return NetworkFile.model_validate(keys)
    except ValidationError as error:
        # A misspelt key also makes its real name missing, and is the better thing to report.
        first = min(error.errors(), key=lambda each: each["type"] == "missing")
        path = tuple(map(str, first["loc"]))
        explained = _explained(first["type"], path[:3], tree)
        raise NetworkError(str(explained), (*explained.where, *path[3:])) from None


def _explained(kind: str, where: tuple[str, ...], tree: Any) -> NetworkError:
    """Reword a pydantic error of the type `kind`, at the path `where`, for the file's author."""
    in_node = where[0] == "nodes" and len(where) > 1
    where = where if in_node else where[:1]
    owner = f"node {where[1]!r}: " if in_node else ""
    key = where[-1]
    fields = (NodeEntry if in_node else NetworkFile).model_fields
    if kind == "missing":
        return NetworkError(f"the key {key!r} is missing; add {fields[key].description}", where)
    if kind == "extra_forbidden":
        return NetworkError(f"{owner}unknown key {key!r}; {suggestion(key, fields)}", where)
    for step in where:
        tree = tree[step]
    if in_node and len(where) == 2:
        expected = "expected keys, such as {parents: [a]}"
    else:
        expected = f"{key} must be {fields[key].description}"
    return NetworkError(f"{owner}{expected}; got {repr(tree)[:80]}", where)
