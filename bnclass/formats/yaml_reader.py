"""Read a network from YAML."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bnclass.disk.files import decoded, located
from bnclass.distributions.noisy_max import NoisyMax
from bnclass.errors import NetworkError, listing, node_error, suggestion, with_article
from bnclass.formats.yaml_schema import NetworkFile, NodeEntry, validated
from bnclass.formats.yaml_tree import line_of, parse_tree
from bnclass.network.families import linear_parents
from bnclass.network.network import Network, family_of
from bnclass.network.node import Node
from bnclass.network.steps import first_step

# The variable along one axis of a table, and its states.
Axis = tuple[str, tuple[str, ...]]
RowReader = Callable[[Any, "_Place"], list[float] | float]

_FITTING = {"fixed", "prior_weight"}  # These need the table.
_NUMBER = "a number"
_NESTED = "a nested entry"


@dataclass(frozen=True)
class _Place:
    """A place within the value of one key of a node."""

    node: str
    key: str = "table"
    setting: tuple[str, ...] = ()  # Such as "flu=yes".
    keys: tuple[str, ...] = ()  # The keys that lead there.

    def within(self, variable: str, state: str, *before: str) -> "_Place":
        setting = (*self.setting, f"{variable}={state}")
        return replace(self, setting=setting, keys=(*self.keys, *before, state))

    def error(self, problem: str, *key: str) -> NetworkError:
        given = f" for {', '.join(self.setting)}" if self.setting else ""
        what = "initial table" if self.key == "initial" else self.key
        message = f"in the {what}{given}, {problem}"
        return node_error(self.node, self.key, message, *self.keys, *key)


def network_from_yaml(content: bytes, source: object) -> Network:
    """Build a network from YAML. Errors name the file, as `source`, and the line."""
    tree = parse_tree(decoded(content, source), source)
    try:
        return _network(validated(tree))
    except NetworkError as error:
        message = located(source, line_of(tree, error.where), str(error))
        raise NetworkError(message, error.where) from None


def _network(file: NetworkFile) -> Network:
    # A table is keyed by its parents' states, so the structure has to come first.
    without_tables = [_without_table(name, entry) for name, entry in file.nodes.items()]
    structure = Network(without_tables, file.target, file.name)
    nodes = (
        node.replace(
            **_numbers(structure, node, entry),
            **entry.model_dump(include=_FITTING),
            initial=_initial(structure, node, entry.initial),
        )
        for node, entry in zip(structure, file.nodes.values(), strict=True)
    )
    return structure.replace(*nodes)


def _without_table(name: str, entry: NodeEntry) -> Node:
    keys = entry.model_dump(exclude={"table", "initial", "leak", "causes", *_FITTING})
    if entry.kind is None and (entry.leak, entry.causes) != (None, None):
        keys["kind"] = NoisyMax.kind
    return Node(name, **keys)


def _numbers(structure: Network, node: Node, entry: NodeEntry) -> dict[str, Any]:
    """Return the arguments `table`, `leak` and `causes`, as far as the entry has them."""
    given = {
        key: tree
        for key in ("table", "leak", "causes")
        if (tree := getattr(entry, key)) is not None
    }
    if given and node.width and node.distribution.has_causes:
        return _effects(node, entry)
    if entry.table is None or node.width is None:
        return {key: {} if key == "causes" else [] for key in given}  # Node says what is wrong.
    if node.distribution.is_regression:
        keys = listing(node.distribution.keys).replace("'", "")
        problem = f"{with_article(str(node.kind))} node has {keys} in place of a table"
        if entry.kind is None and node.slopes is None:
            problem = f"it has states and a Gaussian parent, and so is logistic; {problem}"
        raise node_error(node.name, "table", problem)
    return given | {"table": _table(structure, node, entry.table, _Place(node.name))}


def _initial(structure: Network, node: Node, tree: Any) -> Any:
    """Return the argument `initial`. `Network` says what is wrong with one that has no place."""
    if tree is None or (isinstance(tree, dict) and tree.keys() & set(node.distribution.keys)):
        return tree
    if node.width is None or structure.lagged.keys().isdisjoint(node.parents):
        return []
    first = first_step(structure, node.replace(initial=[]), structure.lagged).replace(table=None)
    return _table(structure, first, tree, _Place(node.name, "initial"))


def _table(structure: Network, node: Node, tree: Any, place: _Place) -> list[Any]:
    axes = family_of(structure, node).axis_states()
    if node.name in structure.decisions:
        return []  # Node says what is wrong.
    if node.name in structure.utilities:
        return _nested(tree, list(axes.items()), _number, place, _NUMBER)
    if linear := linear_parents(structure, node):
        row = partial(_regression, linear)
    else:
        row = partial(_row, node.name, node.states or node.distribution.parameter_names)
    return _nested(tree, list(axes.items()), row, place)


def _effects(node: Node, entry: NodeEntry) -> dict[str, Any]:
    if entry.table is not None:
        problem = "a noisy-or node has leak and causes in place of a table"
        raise node_error(node.name, "table", f"{problem}; give only those, or make it categorical")
    row = partial(_row, node.name, node.states or ())
    place = _Place(node.name, "causes")
    leak = None if entry.leak is None else row(entry.leak, _Place(node.name, "leak"))
    causes = {
        name: {key: row(tree, place.within(name, key, name)) for key, tree in rows.items()}
        for name, rows in (entry.causes or {}).items()
    }
    return {"leak": leak, "causes": causes}


def _nested(
    tree: Any, axes: Sequence[Axis], row: RowReader, place: _Place, innermost: str = _NESTED
) -> Any:
    """Return a part of a table, with the remaining `axes` of its parents, as nested lists."""
    if not axes:
        return row(tree, place)
    (variable, states), *rest = axes
    parts = _in_order(tree, variable, states, place, _NESTED if rest else innermost)
    return [
        _nested(part, rest, row, place.within(variable, state), innermost)
        for state, part in zip(states, parts, strict=True)
    ]


def _row(variable: str, names: tuple[str, ...], tree: Any, place: _Place) -> list[float]:
    if isinstance(tree, dict) and "intercept" in tree and "mean" in names and "mean" not in tree:
        if tree.get("slopes"):
            problem = "there are slopes, but no Gaussian parent; add it to parents"
            raise place.error(problem, "slopes")
        tree = {"mean" if key == "intercept" else key: tree[key] for key in tree if key != "slopes"}
    return [_number(text, place) for text in _in_order(tree, variable, names, place, _NUMBER)]


def _regression(parents: tuple[str, ...], tree: Any, place: _Place) -> list[float]:
    """Return (intercept, *slopes, sd)."""
    if not isinstance(tree, dict) or tree.keys() != {"intercept", "slopes", "sd"}:
        form = f"{{intercept: 0, slopes: {{{parents[0]}: 1}}, sd: 1}}"
        problem = f"expected the form {form}, since {parents[0]!r} is Gaussian"
        raise place.error(f"{problem}; got {repr(tree)[:80]}")
    within = replace(place, keys=(*place.keys, "slopes"))
    slopes = tree["slopes"]
    if not isinstance(slopes, dict):
        problem = f"expected slopes by name, as in {{{parents[0]}: 1}}"
        raise within.error(f"{problem}; got {slopes!r:.80}")
    slopes = _in_order(slopes, "slopes", parents, within, _NUMBER)
    return [_number(text, place) for text in (tree["intercept"], *slopes, tree["sd"])]


def _in_order(tree: Any, variable: str, states: tuple[str, ...], place: _Place, what: str) -> Any:
    """Return a list with `what` for each state, from a list or from a mapping by state."""
    if isinstance(tree, dict):
        for key in sorted(tree.keys() - set(states)):
            problem = f"{key!r} is not expected for {variable!r}; {suggestion(key, states)}"
            raise place.error(problem, key)
        if lacking := [state for state in states if state not in tree]:
            raise place.error(f"{variable} = {listing(lacking)} is missing; add it")
        tree = [tree[state] for state in states]
    has_all_states = isinstance(tree, list) and len(tree) == len(states)
    if not has_all_states or (what != _NUMBER and isinstance(tree[0], str)):
        problem = f"expected {what} for each state of {variable!r} ({listing(states)})"
        raise place.error(f"{problem}; got {repr(tree)[:80]}")
    return tree


def _number(text: Any, place: _Place) -> float:
    try:
        return float(text)
    except (TypeError, ValueError):
        raise place.error(f"expected a number such as 0.25, got {repr(text)[:80]}") from None
