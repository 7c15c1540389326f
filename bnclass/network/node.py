"""One variable of a network, with the checks that need no other node."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, fields
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnclass.arrays import Floats
from bnclass.errors import NetworkError, listing, suggestion
from bnclass.values import as_number, as_text

LEAF_KINDS = ("gaussian", "text")  # These have no children, and are never summed over.
KINDS = ("categorical", "binned", *LEAF_KINDS)
GAUSSIAN_KEYS = ("mean", "sd")
MAX_STATES = 32_767  # A state's code is a 16-bit integer.
MAX_WORDS = 5_000_000
_WORD = re.compile(r"\w\w+")  # What scikit-learn's tokeniser finds.


def node_error(name: str, key: str, problem: str, *within: str) -> NetworkError:
    """An error about one key of one node; `within` leads further into that key's value."""
    return NetworkError(f"node {name!r}: {problem}", ("nodes", name, key, *within))


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Node:
    """A variable, its parents and, if known, its states and its table.

    `states` is a list, or a count that stands for "0", "1", ... `table` has the axes
    (*parents, own states). A text node's states are its words. A Gaussian node has none, and
    its table's last axis is (mean, sd). What is left as None comes from the data in fitting.
    """

    name: str
    parents: tuple[str, ...]
    states: tuple[str, ...] | None
    table: Floats | None
    kind: str | None
    cuts: tuple[float, ...] | None
    hidden: bool
    fixed: bool
    prior_weight: float

    def __init__(
        self,
        name: str,
        parents: Iterable[str] = (),
        *,
        states: Iterable[object] | int | None = None,
        table: ArrayLike | None = None,
        kind: str | None = None,
        cuts: Iterable[float] | None = None,
        hidden: bool = False,
        fixed: bool = False,
        prior_weight: float = 0.0,
    ) -> None:
        name = as_text(name)
        if not name:
            raise NetworkError("a node's name is empty; give it one", ("nodes", name))
        own_states = None if states is None else _states(name, states, kind)
        own_cuts = None if cuts is None else _cuts(name, cuts)
        vars(self).update(
            name=name,
            parents=_distinct_texts(name, "parents", parents),
            states=own_states if own_cuts is None else _bin_names(name, own_cuts, own_states),
            table=None if table is None else _table(name, table),
            kind=_kind(name, kind, own_states, own_cuts),
            cuts=own_cuts,
            hidden=bool(hidden),
            fixed=bool(fixed),
            prior_weight=_prior_weight(name, prior_weight),
        )
        _check_combination(self)

    @property
    def is_discrete(self) -> bool:
        """Whether it takes one of its states in each row, unlike a Gaussian or text node."""
        return self.kind not in LEAF_KINDS

    @property
    def width(self) -> int | None:
        """The length of its table's last axis, if that is known."""
        if self.kind == "gaussian":
            return 2
        return None if self.states is None else len(self.states)

    def declaration(self) -> dict[str, Any]:
        """The arguments that build this node again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def replace(self, **changes: Any) -> Node:
        """A copy with some arguments changed."""
        return Node(**(self.declaration() | changes))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled arrays are writable.
        vars(self).update(vars(Node(**state)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Node):
            return NotImplemented
        theirs = other.declaration()
        return all(
            np.array_equal(value, theirs[key]) if key == "table" else value == theirs[key]
            for key, value in self.declaration().items()
        )

    def __hash__(self) -> int:
        return hash((self.name, self.parents, self.states))

    def __repr__(self) -> str:
        shown = [
            f"table=<{' x '.join(map(str, value.shape))}>" if key == "table" else f"{key}={value!r}"
            for key, value in self.declaration().items()
            if key != "name" and value is not None and (key in ("table", "cuts") or value)
        ]
        return f"Node({', '.join([repr(self.name), *shown])})"


def default_bin_names(cuts: tuple[float, ...]) -> tuple[str, ...]:
    edges = [as_text(cut) for cut in cuts]
    if not edges:
        return ("any",)
    return (f"<{edges[0]}", *(f"{low}..{high}" for low, high in pairwise(edges)), f">={edges[-1]}")


def _distinct_texts(name: str, key: str, values: Any) -> tuple[str, ...]:
    # A set has no order for a table's axes to follow.
    if isinstance(values, str | Set | Mapping) or not isinstance(values, Iterable):
        raise node_error(name, key, f"{key} must be a list; got {values!r}")
    texts = tuple(as_text(value) for value in values)
    if len(set(texts)) < len(texts):
        repeated = [text for text, count in Counter(texts).items() if count > 1]
        raise node_error(name, key, f"duplicate {listing(repeated)} in {key}; list each once")
    return texts


def _states(name: str, states: Any, kind: str | None) -> tuple[str, ...]:
    is_count = isinstance(states, Integral) and not isinstance(states, bool)
    texts = () if is_count else _distinct_texts(name, "states", states)
    count = int(states) if is_count else len(texts)
    most = MAX_WORDS if kind == "text" else MAX_STATES
    if not 1 <= count <= most:
        raise node_error(name, "states", f"expected 1 to {most:,} states, got {count:,}")
    if kind == "text":
        unmet = [word for word in texts if not _WORD.fullmatch(word) or word != word.lower()]
        if unmet or is_count:
            problem = "words must be in lower case, of two or more letters or digits"
            raise node_error(name, "states", f"{problem}; got {listing(unmet or [count])}")
    return texts or tuple(map(str, range(count)))


def _cuts(name: str, cuts: Any) -> tuple[float, ...]:
    try:
        values = np.array(list(cuts), dtype=float)
    except (TypeError, ValueError):
        raise node_error(name, "cuts", f"cuts must be a list of numbers; got {cuts!r}") from None
    if values.ndim != 1 or not np.isfinite(values).all() or (np.diff(values) <= 0).any():
        raise node_error(name, "cuts", f"cuts must be finite and rising; got [{listing(values)}]")
    if len(values) >= MAX_STATES:
        raise node_error(name, "cuts", f"expected under {MAX_STATES:,} cuts, got {len(values):,}")
    return tuple(values.tolist())


def _bin_names(
    name: str, cuts: tuple[float, ...], states: tuple[str, ...] | None
) -> tuple[str, ...]:
    if states is None:
        return default_bin_names(cuts)
    if len(states) != len(cuts) + 1:
        problem = f"the cuts make {len(cuts) + 1} bins, but there are {len(states)} states"
        raise node_error(name, "states", f"{problem}; name each bin, or leave states out")
    if any(as_number(state) is not None for state in states):
        problem = "a bin named by a number could be taken for a value"
        raise node_error(name, "states", f"{problem}; use words, or leave states out")
    return states


def _table(name: str, table: ArrayLike) -> Floats:
    try:
        values = np.array(table, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        problem = "the table must hold numbers, in rows of equal length"
        raise node_error(name, "table", problem) from None
    values.flags.writeable = False
    return values


def _kind(name: str, kind: str | None, states: object, cuts: object) -> str | None:
    if kind is not None and kind not in KINDS:
        raise node_error(name, "kind", f"unknown kind {kind!r}; {suggestion(kind, KINDS)}")
    if kind is None and cuts is not None:
        return "binned"
    if kind is None and states is not None:
        return "categorical"
    return kind


def _prior_weight(name: str, weight: Any) -> float:
    if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
        problem = f"prior_weight must be a number of rows, 0 or more; got {weight!r}"
        raise node_error(name, "prior_weight", problem)
    return float(weight)


def _check_combination(node: Node) -> None:
    if node.cuts is not None and node.kind != "binned":
        key, problem = "cuts", f"a {node.kind} node has no cuts; remove them, or use kind: binned"
    elif node.kind == "binned" and node.cuts is None and node.states is not None:
        key, problem = "states", "the states of a binned node name its bins; add cuts"
    elif node.kind == "gaussian" and node.states is not None:
        key, problem = "states", "a gaussian node has no states; remove them, or change its kind"
    elif node.hidden and not node.is_discrete:
        key, problem = "hidden", f"a {node.kind} node cannot be hidden; make it categorical"
    elif node.hidden and node.states is None:
        key, problem = "hidden", "a hidden node has no column to take states from; add states"
    elif node.fixed and node.table is None:
        key, problem = "fixed", "it is fixed but has no table; add one, or remove fixed"
    elif node.prior_weight and node.table is None:
        key, problem = "prior_weight", "prior_weight weighs a table, but there is none; add one"
    elif node.prior_weight and node.fixed:
        key, problem = "prior_weight", "a fixed table is not fitted; remove prior_weight or fixed"
    elif node.table is not None and node.width is None:
        key, problem = "table", "a table needs the states that it is over; add states or cuts"
    else:
        return
    raise node_error(node.name, key, problem)
