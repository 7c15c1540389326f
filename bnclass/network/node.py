"""One variable of a network, with the checks that need no other node."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnclass import distributions
from bnclass.arrays import Floats
from bnclass.distributions import DISTRIBUTIONS, MAX_STATES, Binned, Categorical, Distribution
from bnclass.errors import NetworkError, listing, node_error, suggestion
from bnclass.values import as_text


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Node:
    """An immutable variable of a network, with its parents and, if known, its states and table.

    What is left as None is found from the data in fitting. The table is checked against the
    parents when the node is put in a `Network`.

    Parameters
    ----------
    name : str
        The node's name, which is also that of its column.
    parents : iterable of str, default ()
        The parents' names, in the order of the table's axes.
    states : iterable or int, default None
        The states, which are kept as text, or a count that stands for "0", "1" and so on. A text
        node's states are its words, and a Gaussian node has none.
    table : array-like, default None
        The conditional probability table, with the axes (*parents, state). For a Gaussian node
        the last axis is (mean, standard deviation).
    kind : {"categorical", "binned", "gaussian", "text"}, default None
        The distribution. None means binned if there are `cuts`, and else categorical if there
        are `states`. With neither, the column decides in fitting.
    cuts : iterable of float, default None
        The rising cut points of a binned node. A value on a cut goes to the upper bin.
    hidden : bool, default False
        Whether the node is latent, and so has no column. It must be discrete and have states.
    fixed : bool, default False
        Whether fitting leaves `table` as it is.
    prior_weight : float, default 0.0
        The number of rows that `table` counts as in fitting, for each setting of the parents.

    Attributes
    ----------
    name : str
        The node's name.
    parents : tuple of str
        The parents' names.
    states : tuple of str or None
        The states. Bins that were not named are named after their cuts.
    table : numpy.ndarray or None
        A read-only copy of the table.
    kind : str or None
        The kind that was given or implied, or None if the column is to decide.
    cuts : tuple of float or None
        The cut points.
    hidden : bool
        Whether the node is latent.
    fixed : bool
        Whether fitting leaves the table as it is.
    prior_weight : float
        The number of rows that the table counts as in fitting.

    Raises
    ------
    NetworkError
        If an argument is invalid, or contradicts another.

    Examples
    --------
    >>> from bnclass import Node
    >>> Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
    Node('fever', parents=('flu',), states=('no', 'yes'), table=<2 x 2>, kind='categorical')
    >>> Node("age", cuts=[18, 65]).states
    ('<18', '18..65', '>=65')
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
        kind = _kind(name, kind, states, cuts)
        distribution = DISTRIBUTIONS[kind or Categorical.kind]
        texts = None if states is None else _checked_states(name, states, distribution.max_states)
        points = None if cuts is None else _checked_cuts(name, cuts)
        vars(self).update(
            name=name,
            parents=_distinct_texts(name, "parents", parents),
            states=distribution.checked_states(name, texts, points),
            table=None if table is None else _read_only_table(name, table),
            kind=kind,
            cuts=points,
            hidden=bool(hidden),
            fixed=bool(fixed),
            prior_weight=_checked_weight(name, prior_weight),
        )
        _check_combination(self)

    @property
    def distribution(self) -> Distribution:
        """The object that implements the node's kind. It is categorical while `kind` is None."""
        return DISTRIBUTIONS[self.kind or Categorical.kind]

    @property
    def is_discrete(self) -> bool:
        """Whether the node takes one of its states in each row, unlike a Gaussian or text node."""
        return self.distribution.is_discrete

    @property
    def width(self) -> int | None:
        """The length of the last axis of the node's table, or None if that is not known yet."""
        return len(self.distribution.parameter_names or self.states or ()) or None

    def declaration(self) -> dict[str, Any]:
        """Return the arguments that build this node again.

        Returns
        -------
        dict
            Every argument of `Node`, by name.

        Examples
        --------
        >>> from bnclass import Node
        >>> node = Node("flu", states=2)
        >>> node.declaration()["states"]
        ('0', '1')
        >>> Node(**node.declaration()) == node
        True
        """
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def replace(self, **changes: Any) -> Node:
        """Return a copy with some arguments changed.

        Parameters
        ----------
        **changes : object
            New values for any arguments of `Node`. With new `cuts`, bins that were named after
            the old cuts are named after the new ones.

        Returns
        -------
        Node
            The new node, which is checked like any other.

        Examples
        --------
        >>> from bnclass import Node
        >>> Node("age", cuts=[18]).replace(cuts=[18, 65]).states
        ('<18', '18..65', '>=65')
        """
        old_cuts = self.cuts if "cuts" in changes else None
        if old_cuts is not None and self.states == distributions.default_bin_names(old_cuts):
            changes.setdefault("states", None)  # The old cuts' names would misdescribe the bins.
        return Node(**(self.declaration() | changes))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Build it again, because unpickling makes the table writable.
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


def table_of(node: Node) -> Floats:
    """Return the table of a node that must have one, with the axes (*parents, parameter)."""
    if node.table is None:
        raise node_error(node.name, "table", "it has no table; declare or fit one")
    return node.table


def table_rows(node: Node) -> Floats:
    """Return the table with the axes (setting of the parents, parameter)."""
    return table_of(node).reshape(-1, table_of(node).shape[-1])


def _distinct_texts(name: str, key: str, values: Any) -> tuple[str, ...]:
    # A set has no order for a table's axes to follow.
    if isinstance(values, str | Set | Mapping) or not isinstance(values, Iterable):
        raise node_error(name, key, f"{key} must be a list; got {values!r}")
    texts = tuple(as_text(value) for value in values)
    if len(set(texts)) < len(texts):
        repeated = [text for text, count in Counter(texts).items() if count > 1]
        raise node_error(name, key, f"duplicate {listing(repeated)} in {key}; list each once")
    return texts


def _checked_states(name: str, states: Any, limit: int) -> tuple[str, ...]:
    is_count = isinstance(states, Integral) and not isinstance(states, bool)
    texts = () if is_count else _distinct_texts(name, "states", states)
    count = int(states) if is_count else len(texts)
    if not 1 <= count <= limit:
        raise node_error(name, "states", f"expected 1 to {limit:,} states, got {count:,}")
    return texts or tuple(map(str, range(count)))


def _checked_cuts(name: str, cuts: Any) -> tuple[float, ...]:
    try:
        values = np.array(list(cuts), dtype=float)
    except (TypeError, ValueError):
        raise node_error(name, "cuts", f"cuts must be a list of numbers; got {cuts!r}") from None
    if values.ndim != 1 or not np.isfinite(values).all() or (np.diff(values) <= 0).any():
        raise node_error(name, "cuts", f"cuts must be finite and rising; got [{listing(values)}]")
    if len(values) >= MAX_STATES:
        raise node_error(name, "cuts", f"expected under {MAX_STATES:,} cuts, got {len(values):,}")
    return tuple(values.tolist())


def _read_only_table(name: str, table: ArrayLike) -> Floats:
    try:
        values = np.array(table, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        problem = "the table must hold numbers, in rows of equal length"
        raise node_error(name, "table", problem) from None
    values.flags.writeable = False
    return values


def _kind(name: str, kind: str | None, states: object, cuts: object) -> str | None:
    """Return the declared kind or, failing that, the one that cuts or states imply."""
    if kind is not None and kind not in DISTRIBUTIONS:
        raise node_error(name, "kind", f"unknown kind {kind!r}; {suggestion(kind, DISTRIBUTIONS)}")
    if kind is None and cuts is not None:
        return Binned.kind
    if kind is None and states is not None:
        return Categorical.kind
    return kind


def _checked_weight(name: str, weight: Any) -> float:
    if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
        problem = f"prior_weight must be a number of rows, 0 or more; got {weight!r}"
        raise node_error(name, "prior_weight", problem)
    return float(weight)


def _check_combination(node: Node) -> None:
    """Raise an error if arguments that are valid by themselves contradict each other."""
    if node.hidden and not node.is_discrete:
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
