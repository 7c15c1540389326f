"""One variable of a network, with the checks that need no other node."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from bnclass.arrays import Floats
from bnclass.display import Displayed
from bnclass.distributions.base import Distribution
from bnclass.distributions.binned import are_codes, default_bin_names
from bnclass.distributions.categorical import Categorical
from bnclass.distributions.gaussian import Gaussian
from bnclass.distributions.registry import DISTRIBUTIONS
from bnclass.errors import NetworkError, listing, node_error, with_article
from bnclass.network import arguments
from bnclass.network.arguments import Anchor, Causes
from bnclass.values import as_text

INFORMATIVE = "informative"
INDICATOR_STATES = ("no", "yes")
_LOG_NORMAL = Gaussian(is_logged=True)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Node(Displayed):
    """An immutable variable of a network, with its parents and, if known, its states and table.

    What is left as None is found from the data in fitting. The table is checked against the
    parents when the node is put in a `Network`.

    Each argument is kept as an attribute: lists as tuples, states and an anchor's values as text,
    and the table as a read-only array. `kind` is the one that was given or implied. Bins that were
    not named are named after their cuts. In a network, a noisy-OR node has its rows both as `table`
    and, by name, as `leak` and `causes`. So has a regression node, with `intercept`, `slopes`,
    `thresholds` and `dispersion`.

    Parameters
    ----------
    name : str
        The node's name, which is also that of its column.
    parents : iterable of str, default ()
        The parents' names, in the order of the table's axes. With none, `slopes` names them.
    states : iterable or int, default None
        The states, which are kept as text, or a count that stands for "0", "1" and so on. A text
        node's states are its words, and a Gaussian node has none.
    table : array-like, default None
        The conditional probability table, with the axes (*parents, state). A Gaussian node has
        an axis for each discrete parent, and then (intercept, *slopes, standard deviation), with
        a slope for each Gaussian parent. A noisy-OR node has a row for `leak`, and then one for
        each of its `causes`. Give a regression node's numbers by name instead. A utility's table
        has the axes (*parents), and a decision has none.
    kind : str, default None
        The distribution: "categorical", "binned", "gaussian", "text", "noisy-or", or one of the
        regressions "logistic", "ordinal" and "count". None means the one that the other arguments
        imply, or else the column decides in fitting. A node with states and a Gaussian parent is
        logistic. A "decision" has actions as its states, and what is known by then as its parents.
        A "utility" says what its parents' states are worth. See `solve`.
    cuts : iterable of float, default None
        The rising cut points of a binned node. A value on a cut goes to the upper bin.
    detection_limits : iterable of str, default None
        Censored cells, such as "<0.5", that a binned node counts just beyond their limit even if
        their range spans several bins. Fitting sets them when it learns the cuts.
    hidden : bool, default False
        Whether the node is latent, and so has no column. It must have states, or be Gaussian.
    fixed : bool, default False
        Whether fitting leaves `table` as it is.
    prior_weight : float, default 0.0
        The number of rows that `table` counts as in fitting, for each setting of the parents.
    transform : "log", default None
        Makes a Gaussian node's logarithm normal. Its table and its children's slopes are then
        about that logarithm. Data, evidence and answers stay in the column's own units.
    zero_as : float, default None
        The positive number that a 0 is read as under `transform`. If the training rows have a 0,
        fitting sets it to half their least positive value. None is three standard deviations
        below the lowest mean.
    leak : sequence of float, default None
        The distribution of a noisy-OR node when no cause is present. The first state of the node,
        and of each parent, means "absent". With `causes` alone, there is no leak.
    causes : mapping, default None
        ``causes[parent][state]`` is that node's distribution with this cause alone, and no leak.
    intercept : float or mapping, default None
        The constant in the linear predictor of a logistic or count node. A logistic node's
        predictor is the log odds of its second state. With more states, this and each slope is a
        mapping from states to numbers.
    slopes : mapping, default None
        By parent: a Gaussian one's slope, or a mapping from a discrete one's states to their
        offsets. What is left out is 0.
    thresholds : sequence of float, default None
        Those of an ordinal node. P(at most state k) is sigmoid(thresholds[k] - predictor).
    dispersion : float, default None
        A count's variance is mean + dispersion * mean^2. A declared 0 stays 0 in fitting.
    missing : "informative", default None
        Makes the absence of a value count as evidence. Fitting adds the node ``missing(NAME)``.
    label : str, default None
        What drawings, explanations and reports call the node.
    unit : str, default None
        The unit of its values, which they show too.
    anchor : mapping, default None
        Says which of a hidden node's states is which. ``{"present": {"ascites": 1}}`` means that
        "present" makes ascites = 1 more likely. For a number, on either side, write "high" or
        "low". Fitting labels the states so, and warns if the data does not bear it out.
    static : bool, default False
        Whether the node has one value for a whole sequence. Its parents must be static too.
    initial : array-like or mapping, default None
        For a node with a parent ``previous(NAME)``: its table in a sequence's first step, over
        its other parents. A regression or noisy-OR node may give its usual keys here, as in
        ``{"intercept": -2}``.
    cost : float, default 0.0
        The price of observing the node, in the units of the utilities. The value of information is
        net of it.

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
    detection_limits: tuple[str, ...] | None
    hidden: bool
    fixed: bool
    prior_weight: float
    transform: str | None
    zero_as: float | None
    leak: tuple[float, ...] | None
    causes: Causes | None
    intercept: Any
    slopes: Mapping[str, Any] | None
    thresholds: tuple[float, ...] | None
    dispersion: float | None
    missing: str | None
    label: str | None
    unit: str | None
    anchor: Anchor | None
    static: bool
    initial: Floats | Mapping[str, Any] | None
    cost: float

    def __init__(
        self,
        name: str,
        parents: Iterable[str] = (),
        *,
        states: Iterable[object] | int | None = None,
        table: ArrayLike | None = None,
        kind: str | None = None,
        cuts: Iterable[float] | None = None,
        detection_limits: Iterable[str] | None = None,
        hidden: bool = False,
        fixed: bool = False,
        prior_weight: float = 0.0,
        transform: str | None = None,
        zero_as: float | None = None,
        leak: Iterable[float] | None = None,
        causes: Mapping[str, Mapping[Any, Iterable[float]]] | None = None,
        intercept: Any = None,
        slopes: Mapping[str, Any] | None = None,
        thresholds: Iterable[float] | None = None,
        dispersion: float | None = None,
        missing: str | None = None,
        label: str | None = None,
        unit: str | None = None,
        anchor: Mapping[Any, Mapping[str, Any]] | None = None,
        static: bool = False,
        initial: ArrayLike | Mapping[str, Any] | None = None,
        cost: float = 0.0,
    ) -> None:
        name = as_text(name)
        if not name:
            raise NetworkError("a node's name is empty; give it one", ("nodes", name))
        regression = _checked_regression(name, intercept, slopes, thresholds, dispersion)
        given = {"cuts": cuts, "causes": causes, "leak": leak, "states": states}
        is_kind_given = kind is not None
        kind = arguments.checked_kind(name, kind, given | regression | {"transform": transform})
        distribution = DISTRIBUTIONS[kind or Categorical.kind]
        limit = distribution.max_states
        texts = None if states is None else arguments.checked_states(name, states, limit)
        points = None if cuts is None else arguments.checked_cuts(name, cuts)
        if transform is not None:
            arguments.check_transform(name, transform, distribution)
        vars(self).update(
            name=name,
            parents=arguments.distinct_texts(name, "parents", parents)
            or _named_in(regression["slopes"], texts),
            states=distribution.checked_states(name, texts, points),
            table=None if table is None else arguments.read_only_table(name, table),
            kind=kind,
            cuts=points,
            detection_limits=arguments.checked_limits(name, detection_limits, kind),
            hidden=bool(hidden),
            fixed=bool(fixed),
            prior_weight=arguments.checked_weight(name, prior_weight),
            transform=transform,
            zero_as=None if zero_as is None else arguments.checked_zero(name, zero_as),
            leak=None if leak is None else arguments.checked_row(name, leak, "leak"),
            causes=None if causes is None else arguments.checked_causes(name, causes),
            missing=missing,
            label=arguments.checked_text(name, "label", label),
            unit=arguments.checked_text(name, "unit", unit),
            anchor=None if anchor is None else arguments.checked_anchor(name, anchor),
            static=bool(static),
            initial=None if initial is None else arguments.checked_initial(name, initial),
            cost=arguments.checked_cost(name, cost),
            _is_kind_given=is_kind_given,
            **regression,
        )
        _check_combination(self)

    @cached_property
    def distribution(self) -> Distribution:
        """The object that implements the node's kind. It is categorical while `kind` is None."""
        return _LOG_NORMAL if self.transform else DISTRIBUTIONS[self.kind or Categorical.kind]

    @cached_property
    def is_discrete(self) -> bool:
        """Whether the node takes one of its states in each row, unlike a Gaussian or text node."""
        return self.distribution.is_discrete

    @cached_property
    def width(self) -> int | None:
        """The number of its states, or else of its parameters; None if that is not known yet."""
        names = () if self.is_discrete else self.distribution.parameter_names
        return len(names or self.states or ()) or None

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
        >>> Node(**node.declaration()) == node
        True
        """
        keys = {name: getattr(self, name) for name in _KEYS}
        for name in ("causes", "intercept", "slopes", "anchor", "initial"):
            keys[name] = arguments.as_plain(keys[name])
        return keys

    def _arguments(self) -> dict[str, Any]:
        """Return the declaration, without a kind that a Gaussian parent may still change."""
        return self.declaration() | ({"kind": None} if may_turn_logistic(self) else {})

    def replace(self, **changes: Any) -> Node:
        """Return a copy with some arguments changed.

        Parameters
        ----------
        **changes : object
            New values for any arguments of `Node`. With new `cuts`, bins that were named after
            the old cuts are named after the new ones. A new `table` replaces the numbers that
            were given by name, and the other way round.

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
        if "cuts" in changes and self.cuts is not None:
            are_stale = are_codes(self.states) and not np.array_equal(self.cuts, changes["cuts"])
            if are_stale or self.states == default_bin_names(self.cuts):
                changes.setdefault("states", None)  # The old names would misdescribe the bins.
        if "table" in changes:
            cleared = dict.fromkeys(_TABLE_KEYS)
            if self.dispersion == 0 and changes.get("kind", self.kind) == self.kind:
                del cleared["dispersion"]
            changes = cleared | changes
        elif (self.causes, self.slopes) != (None, None) and changes.keys() & _REBUILDING_KEYS:
            changes["table"] = None  # The network builds it again from the names.
        has_states = changes.get("states", self.states) is not None
        return Node(**((self._arguments() if has_states else self.declaration()) | changes))

    def __getstate__(self) -> dict[str, Any]:
        return self._arguments()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Build it again, because unpickling makes the table writable.
        vars(self).update(vars(Node(**state)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Node):
            return NotImplemented
        theirs = other.declaration()
        return all(_are_equal(value, theirs[key]) for key, value in self.declaration().items())

    def __hash__(self) -> int:
        return hash((self.name, self.parents, self.states))

    def __repr__(self) -> str:
        shown = [
            f"{key}={_in_brief(value)}"
            for key, value in self.declaration().items()
            if key not in ("name", "leak", "causes") and value is not None
            if key in ("table", "initial", "cuts", *_TABLE_KEYS) or value
            if not (key == "table" and self.slopes is not None)
        ]
        return f"Node({', '.join([repr(self.name), *shown])})"


_KEYS = tuple(field.name for field in fields(Node))
_TABLE_KEYS = ("leak", "causes", "intercept", "slopes", "thresholds", "dispersion")
_REBUILDING_KEYS = {*_TABLE_KEYS, "parents"}


def _are_equal(one: Any, other: Any) -> bool:
    has_array = isinstance(one, np.ndarray) or isinstance(other, np.ndarray)
    return np.array_equal(one, other) if has_array else one == other


def _in_brief(value: Any) -> str:
    is_array = isinstance(value, np.ndarray)
    return f"<{' x '.join(map(str, value.shape))}>" if is_array else repr(value)


def _checked_regression(
    name: str, intercept: Any, slopes: Any, thresholds: Any, dispersion: Any
) -> dict[str, Any]:
    checked: dict[str, Any] = dict.fromkeys(("intercept", "slopes", "thresholds", "dispersion"))
    if intercept is not None:
        checked["intercept"] = arguments.checked_numbers(name, intercept, 1, "intercept")
    if slopes is not None:
        checked["slopes"] = arguments.checked_slopes(name, slopes)
    if thresholds is not None:
        checked["thresholds"] = arguments.checked_thresholds(name, thresholds)
    if dispersion is not None:
        checked["dispersion"] = arguments.checked_number(name, dispersion, "dispersion")
    return checked


def _named_in(slopes: Mapping[str, Any] | None, states: tuple[str, ...] | None) -> tuple[str, ...]:
    """Return the parents that slopes name, also where each state has an equation of its own."""
    equations = [slopes or {}]
    if slopes and all(key in (states or ()) and hasattr(x, "keys") for key, x in slopes.items()):
        equations = list(slopes.values())
    return tuple(dict.fromkeys(name for each in equations for name in each))


def may_turn_logistic(node: Node) -> bool:
    """Return whether the node is categorical only because it has states."""
    return node.kind == Categorical.kind and not vars(node)["_is_kind_given"]


class NodesByName(Protocol):
    """A network, or the nodes of one that is being built."""

    def __getitem__(self, name: str, /) -> Node: ...


def indicator_name(name: str) -> str:
    """Return the name of the node that says whether the node `name` is missing."""
    return f"missing({name})"


def display_name(node: Node) -> str:
    """Return what people read in place of a node's name: its label, and its unit."""
    return (node.label or node.name) + (f" ({node.unit})" if node.unit else "")


def table_of(node: Node) -> Floats:
    """Return the table of a node that must have one, with the axes (*parents, parameter)."""
    if node.table is None:
        raise node_error(node.name, "table", "it has no table; declare or fit one")
    return node.table


def has_one_state(node: Node) -> bool:
    """Such a node tells nothing. A count has a width of 1 too, but for its one parameter."""
    return len(node.states or ()) == 1


def has_posterior(node: Node) -> bool:
    """Return whether the node can be hidden, and have children."""
    return node.is_discrete or node.distribution.is_linear


def has_moments(node: Node) -> bool:
    """Return whether inference can give the node's mean and sd."""
    return not node.is_discrete and (node.distribution.is_linear or node.distribution.is_regression)


def has_zeros(node: Node) -> bool:
    """Tell whether the node has a table of probabilities that makes something impossible."""
    return not (node.table is None or node.distribution.parameter_names or node.table.all())


def table_rows(node: Node) -> Floats:
    """Return the table with the axes (setting of the parents, parameter)."""
    table = table_of(node)
    return table.reshape(math.prod(table.shape[:-1]), table.shape[-1])


def _check_decision_or_utility(node: Node) -> None:
    for key in ("hidden", "prior_weight", "missing", "cost"):
        if getattr(node, key):
            remedy = "put its price in a utility node" if key == "cost" else "remove it"
            raise node_error(node.name, key, f"{key} is not for a {node.kind} node; {remedy}")
    if node.is_discrete and node.table is not None:
        raise node_error(
            node.name, "table", "a decision has no table, since solve finds its policy"
        )


def _check_combination(node: Node) -> None:
    """Raise an error if arguments that are valid by themselves contradict each other."""
    error = partial(node_error, node.name)
    if not node.distribution.is_chance:
        _check_decision_or_utility(node)
    named = [key for key in _TABLE_KEYS if getattr(node, key) is not None]
    for key in (key for key in named if key not in node.distribution.keys):
        kinds = " or ".join(kind for kind, each in DISTRIBUTIONS.items() if key in each.keys)
        remedy = f"remove it, or use kind: {kinds}"
        if node.distribution.is_linear and key in ("intercept", "slopes"):
            remedy = "write table: {intercept: ..., slopes: ..., sd: ...}"
        raise error(key, f"{with_article(str(node.kind))} node has no {key}; {remedy}")
    has_effects = bool(set(named) - {"dispersion"})
    has_table = node.table is not None or has_effects
    if node.dispersion and not has_table:
        problem = "without an intercept, the dispersion is fitted"
        raise error("dispersion", f"{problem}; leave it out, or write 0 for a Poisson count")
    if node.zero_as and not node.transform:
        raise error("zero_as", "only a logarithm needs zero_as; remove it, or add transform: log")
    if node.missing not in (None, INFORMATIVE):
        raise error("missing", f"missing can only be {INFORMATIVE!r}; got {node.missing!r}")
    if node.missing and node.hidden:
        raise error("missing", "a hidden node is always missing; remove missing or hidden")
    if node.missing and node.static:
        raise error("missing", "a static node's absence cannot be evidence; give it a state for it")
    if isinstance(node.initial, Mapping) and not node.initial.keys() <= set(node.distribution.keys):
        keys = f", or the keys {listing(node.distribution.keys)}" * bool(node.distribution.keys)
        raise error(
            "initial", f"initial must be a table{keys}; got the keys {listing(node.initial)}"
        )
    if node.anchor and not node.hidden:
        raise error("anchor", "only a hidden node needs an anchor; remove it, or add hidden")
    if node.hidden and not has_posterior(node):
        raise error("hidden", f"a {node.kind} node cannot be hidden; make it categorical")
    if node.hidden and node.width is None:
        raise error("hidden", "a hidden node has no column to take states from; add states")
    if node.fixed and not has_table:
        raise error("fixed", "it is fixed but has no table; add one, or remove fixed")
    if node.prior_weight and not has_table:
        raise error("prior_weight", "prior_weight weighs a table, but there is none; add one")
    if node.prior_weight and node.fixed:
        raise error("prior_weight", "a fixed table is not fitted; remove prior_weight or fixed")
    if has_effects and node.width is None and node.distribution.is_regression:
        raise error("states", "its numbers need the states that they are for; add states")
    if has_effects and node.width is None:
        raise error("states", 'leak and causes need the states, with "absent" first; add states')
    if node.table is not None and node.width is None:
        raise error("table", "a table needs the states that it is over; add states or cuts")
