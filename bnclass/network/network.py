"""A directed acyclic graph of nodes."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bnclass.display import Displayed
from bnclass.distributions.decisions import Utility
from bnclass.distributions.regression.logistic import Logistic
from bnclass.errors import DataError, NetworkError, listing, node_error, suggestion
from bnclass.network.anchors import check_anchor
from bnclass.network.decision_families import DecisionFamily, UtilityFamily
from bnclass.network.family import Family, GaussianFamily
from bnclass.network.from_graphs import Hidden, nodes_from_edges, nodes_from_graph
from bnclass.network.interventions import set_to, set_to_present
from bnclass.network.node import (
    Node,
    NodesByName,
    indicator_name,
    may_turn_logistic,
)
from bnclass.network.noisy_family import NoisyFamily
from bnclass.network.regression_family import RegressionFamily
from bnclass.network.steps import (
    check_steps,
    first_step,
    initial_of,
    lagged_parents,
    stand_in,
    unrolled_nodes,
)
from bnclass.network.structure import (
    check_informative,
    decisions_in_order,
    index_by_name,
    topological_order,
)
from bnclass.network.zeros import zero_stands_for
from bnclass.values import as_text

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


@dataclass(frozen=True, init=False, repr=False)
class Network(Displayed):
    """An immutable Bayesian network: a directed acyclic graph of nodes.

    ``network[name]`` is a node, ``name in network`` tests for one, and iterating gives the nodes
    in their declared order. States and tables may be left for fitting to find.

    Parameters
    ----------
    nodes : iterable of Node
        The nodes, in any order. A table row that sums to within 0.02 of 1 is renormalised.
    target : str, default None
        The name of the class variable, which must have states.
    name : str, default None
        A name for the network.

    Attributes
    ----------
    nodes : tuple of Node
        The nodes, in their declared order.
    target, name : str or None
        As they were given.
    order : tuple of str
        The nodes' names in a topological order, with parents before children.
    lagged : dict
        In a dynamic network, the node that each parent ``previous(NAME)`` is the last value of.
    decisions : tuple of str
        The decision nodes in the order in which they are made. The arcs give that order, and where
        they leave it open, the one that is declared first comes first.
    utilities : tuple of str
        The utility nodes.

    Raises
    ------
    NetworkError
        If a name is repeated or unknown, the arcs form a cycle, a node's kind does not allow its
        parents or its children, or a table is invalid or too large.

    Examples
    --------
    >>> from bnclass import Network, Node
    >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
    >>> fever = Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
    >>> Network([fever, flu], target="flu").order
    ('flu', 'fever')
    """

    nodes: tuple[Node, ...]
    target: str | None
    name: str | None
    order: tuple[str, ...] = field(compare=False)
    lagged: dict[str, str] = field(compare=False)
    decisions: tuple[str, ...] = field(compare=False)
    utilities: tuple[str, ...] = field(compare=False)
    _by_name: dict[str, Node] = field(compare=False)
    _earlier: dict[str, Node] = field(compare=False)  # A stand-in for each of `lagged`.

    def __init__(
        self, nodes: Iterable[Node], target: str | None = None, name: str | None = None
    ) -> None:
        by_name = index_by_name(nodes)
        lagged = lagged_parents(by_name)
        order = topological_order(by_name, lagged)
        earlier = {parent: stand_in(by_name[name], parent) for parent, name in lagged.items()}
        known = ChainMap(by_name, earlier) if earlier else by_name
        for node in list(by_name.values()):
            if lagged or node.static or node.initial is not None:
                check_steps(node, by_name, lagged)
            if node.anchor:
                check_anchor(node, by_name)
            by_name[node.name] = _with_checked_start(known, _checked(known, node), lagged)
        target = None if target is None else as_text(target)
        if target is not None and target not in by_name:
            problem = f"the target {target!r} is not a node; {suggestion(target, by_name)}"
            raise NetworkError(problem, ("target",))
        if target is not None and not by_name[target].distribution.is_chance:
            raise node_error(target, "kind", f"the target cannot be a {by_name[target].kind} node")
        if target is not None and not by_name[target].is_discrete:
            problem = f"the target cannot be {by_name[target].kind}; give it states or cuts"
            raise node_error(target, "kind", problem)
        check_informative(by_name, target)
        nodes = tuple(by_name.values())
        vars(self).update(nodes=nodes, target=target, name=name, order=order, _by_name=by_name)
        utilities = tuple(node.name for node in nodes if node.kind == Utility.kind)
        vars(self).update(lagged=lagged, _earlier=earlier)
        vars(self).update(decisions=decisions_in_order(by_name, order), utilities=utilities)

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[tuple[str, str]],
        target: str | None = None,
        hidden: Hidden | None = None,
        name: str | None = None,
    ) -> Network:
        """Build a network without tables from its arcs.

        Parameters
        ----------
        edges : iterable of (str, str)
            The arcs, as (parent, child) pairs. Nodes are declared in order of first appearance.
        target : str, default None
            The name of the class variable.
        hidden : mapping, default None
            The states of each hidden node, by name: a list, or their number.
        name : str, default None
            A name for the network.

        Returns
        -------
        Network
            The structure, ready to be fitted.

        Examples
        --------
        >>> from bnclass import Network
        >>> Network.from_edges([("Y", "H"), ("H", "X")], target="Y", hidden={"H": 2})["H"]
        Node('H', parents=('Y',), states=('0', '1'), kind='categorical', hidden=True)
        """
        return cls(nodes_from_edges(edges, hidden), target, name)

    @classmethod
    def from_networkx(
        cls, graph: nx.DiGraph, target: str | None = None, hidden: Hidden | None = None
    ) -> Network:
        """Build a network from a directed graph.

        Parameters
        ----------
        graph : networkx.DiGraph
            The structure. Node attributes that are named like the arguments of `Node` are kept,
            and so is the graph's name.
        target : str, default None
            The name of the class variable. None means the graph's "target" attribute, if any.
        hidden : mapping, default None
            As in `from_edges`.

        Returns
        -------
        Network
            The network. ``Network.from_networkx(network.graph)`` equals ``network``.

        Raises
        ------
        NetworkError
            If the graph is undirected or has a cycle, or a table no longer fits its node's arcs.

        Examples
        --------
        >>> import networkx as nx
        >>> from bnclass import Network
        >>> Network.from_networkx(nx.DiGraph([("flu", "fever"), ("flu", "cough")]), target="flu")
        Network(3 nodes, 2 arcs, target='flu')
        """
        nodes = nodes_from_graph(graph, hidden)
        target = graph.graph.get("target") if target is None else target
        return cls(nodes, target, graph.graph.get("name") or None)

    @property
    def graph(self) -> nx.DiGraph:
        """A new `networkx.DiGraph`, with each node's declaration as its attributes."""
        import networkx as nx

        graph = nx.DiGraph(name=self.name or "", target=self.target)
        graph.add_nodes_from((node.name, node.declaration()) for node in self)
        graph.add_edges_from((parent, node.name) for node in self for parent in node.parents)
        return graph

    @property
    def names(self) -> tuple[str, ...]:
        """The names of all nodes, in their declared order."""
        return tuple(self._by_name)

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the chance nodes that have a column, less the target, in declared order."""
        others = {self.target, *(indicator_name(node.name) for node in self if node.missing)}
        others.update(self.decisions, self.utilities)
        return tuple(node.name for node in self if not node.hidden and node.name not in others)

    @property
    def is_diagram(self) -> bool:
        """Whether it is an influence diagram, which has decision or utility nodes."""
        return bool(self.decisions or self.utilities)

    @property
    def is_dynamic(self) -> bool:
        """Whether it describes a step of a sequence, by static nodes or ``previous(NAME)``."""
        return bool(self.lagged) or any(node.static for node in self)

    def states(self, name: str) -> tuple[str, ...]:
        """Return the states of a node.

        Parameters
        ----------
        name : str
            The node's name.

        Returns
        -------
        tuple of str
            The states in order. Those of a text node are its words.

        Raises
        ------
        NetworkError
            If there is no such node, it is Gaussian, or its states are not known yet.

        Examples
        --------
        >>> from bnclass import Network, Node
        >>> Network([Node("age", cuts=[18, 65])]).states("age")
        ('<18', '18..65', '>=65')
        """
        node = self[name]
        if not node.is_discrete and node.distribution.parameter_names:
            raise node_error(name, "kind", f"it is {node.kind}, so it has no states")
        if node.states is None:
            raise node_error(name, "states", "its states are not known; declare or fit them")
        return node.states

    def table_shape(self, name: str) -> tuple[int, ...]:
        """Return the shape that a node's table has, or will have once it is fitted.

        Parameters
        ----------
        name : str
            The node's name.

        Returns
        -------
        tuple of int
            The number of states of each parent, and then of the node. `Node` describes the tables
            of Gaussian and noisy-OR nodes.

        Raises
        ------
        NetworkError
            If there is no such node, or its states or those of a parent are not known yet.

        Examples
        --------
        >>> from bnclass import Network, Node
        >>> Network([Node("Y", states=2), Node("X", ["Y"], states=3)]).table_shape("X")
        (2, 3)
        """
        return self._whole_family(name).shape

    def _whole_family(self, name: str) -> Family:
        """Return a family whose states are all known."""
        family = family_of(self, self[name])
        for each in (family.node, *family.parents):
            if each.width is None:
                self.states(each.name)  # This raises the error.
        return family

    def cpt(self, name: str) -> pd.DataFrame:
        """Return a node's conditional probability table, with labels.

        Parameters
        ----------
        name : str
            The node's name.

        Returns
        -------
        pandas.DataFrame
            The discrete parents' states are in the index, and the node's own are the columns. With
            no such parent there is one row. A Gaussian node has the columns "mean" and "sd", or
            "intercept", "slope(PARENT)" and "sd". A noisy-OR node gives its full table. So does a
            regression node whose family all have states, and any other gives its coefficients.

        Raises
        ------
        NetworkError
            If there is no such node, it has no table, or its full table would be too large.

        Examples
        --------
        >>> from bnclass import Network, Node
        >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
        >>> fever = Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
        >>> Network([flu, fever]).cpt("fever")
        fever   no  yes
        flu
        no     0.8  0.2
        yes    0.1  0.9
        """
        node = family_of(self, self[name]).with_full_table("cpt")
        return family_of(self, node).labelled()

    def coefficients(self, name: str) -> pd.Series | pd.DataFrame:
        """Return the coefficients of a logistic, ordinal or count node.

        Parameters
        ----------
        name : str
            The node's name.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            The "intercept", the slope of each Gaussian parent, and the offset of each
            "PARENT=STATE" but the reference level. An ordinal node has a threshold "LOW|HIGH" for
            each pair of neighbouring states in place of the intercept, and a count ends with its
            "dispersion". A softmax has a column for each state but its first.

        Raises
        ------
        NetworkError
            If there is no such node, it is no regression, or it has no coefficients yet.

        Examples
        --------
        >>> from bnclass import Network, Node
        >>> age = Node("age", kind="gaussian")
        >>> sex = Node("sex", states=["f", "m"])
        >>> slopes = {"age": 0.08, "sex": {"m": 0.5}}
        >>> ill = Node("ill", ["age", "sex"], states=["no", "yes"], intercept=-6, slopes=slopes)
        >>> Network([age, sex, ill]).coefficients("ill").to_dict()
        {'intercept': -6.0, 'age': 0.08, 'sex=m': 0.5}
        """
        node = self[name]
        if not node.distribution.is_regression:
            problem = f"it is {node.kind or 'of no kind yet'}, and so has no coefficients; use cpt"
            raise node_error(node.name, "kind", problem)
        family = self._whole_family(name)
        table = family.labelled()
        return table.iloc[:, 0].rename(node.name) if family.shape[1] == 1 else table

    @property
    def n_parameters(self) -> int:
        """The number of free parameters in the tables that are not fixed. It needs their states."""
        count = sum(self._whole_family(node.name).n_parameters for node in self if not node.fixed)
        starts = (first_step(self, node, self.lagged) for node in self._temporal_nodes())
        return count + sum(family_of(self, node).n_parameters for node in starts if not node.fixed)

    def _temporal_nodes(self) -> list[Node]:
        nodes = (node for node in self if self.lagged and node.name not in self.decisions)
        return [node for node in nodes if self.lagged.keys() & set(node.parents)]

    def unrolled(self, steps: int) -> Network:
        """Return the ordinary network of a sequence with so many steps.

        Parameters
        ----------
        steps : int
            The length of the sequence.

        Returns
        -------
        Network
            It has the static nodes, and the others as ``NAME[0]``, ``NAME[1]`` and so on. It has
            no target, unless that is static.

        Examples
        --------
        >>> from bnclass import Network
        >>> Network.from_edges([("previous(rain)", "rain"), ("rain", "wet")]).unrolled(2).names
        ('rain[0]', 'wet[0]', 'rain[1]', 'wet[1]')
        """
        first = {node.name: _checked(self, first_step(self, node, self.lagged)) for node in self}
        target = self.target if self.target and self[self.target].static else None
        return Network(unrolled_nodes(self._by_name, first, steps), target, self.name)

    def replace(self, *nodes: Node, target: str | None = None) -> Network:
        """Return a copy with some nodes replaced or added, or with another target.

        Parameters
        ----------
        *nodes : Node
            Each takes the place of the node with its name, or else is added at the end.
        target : str, default None
            The name of the new class variable. None keeps the present one.

        Returns
        -------
        Network
            The new network, which is checked like any other.

        Examples
        --------
        >>> from bnclass import Network, Node
        >>> Network.from_edges([("flu", "fever")]).replace(Node("cough", ["flu"]), target="flu")
        Network(3 nodes, 2 arcs, target='flu')
        """
        merged = self._by_name | {node.name: node for node in nodes}
        return Network(merged.values(), self.target if target is None else target, self.name)

    def do(self, values: Mapping[str, Any]) -> Network:
        """Return the network after an intervention, which sets nodes whatever their parents are.

        Evidence on a node changes what is believed of its causes too. Setting it changes only its
        effects. The answers are causal only if the arcs are.

        Parameters
        ----------
        values : mapping
            The state, or the number, to which each named node is set.

        Returns
        -------
        Network
            A copy in which those nodes have no parents, and are certain of their values. That
            such a value is there, or is missing, is no longer evidence.

        Raises
        ------
        DataError
            If a node cannot take its value, or is a text node.

        Examples
        --------
        >>> from bnclass import Inference, Network, Node
        >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
        >>> fever = Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
        >>> treated = Network([flu, fever]).do({"fever": "no"})
        >>> Inference(treated).query("flu", {"fever": "no"}).round(3).to_dict()
        {'no': 0.9, 'yes': 0.1}
        """
        if not hasattr(values, "items"):
            raise DataError(f"expected the values as {{node: state}}, got {values!r}")
        forced = [set_to(self[n], x, zero_stands_for(self, n)) for n, x in values.items()]
        absences = (indicator_name(node.name) for node in forced if self[node.name].missing)
        present = [set_to_present(self[name]) for name in absences if name in self]
        return self.replace(*present, *forced)

    def require_tables(self) -> None:
        """Check that every node but a decision has a table, as inference requires.

        Raises
        ------
        NetworkError
            If some nodes have no table. The message names them.

        Examples
        --------
        >>> from bnclass import Network, Node
        >>> Network([Node("flu", states=2, table=[0.9, 0.1])]).require_tables()
        """
        lacking = [x.name for x in self if x.table is None and x.name not in self.decisions]
        if worths := [name for name in lacking if name in self.utilities]:
            raise NetworkError(f"the utility {listing(worths)} has no table; give it one")
        if lacking:
            problem = f"the network has no table for {listing(lacking)}"
            raise NetworkError(f"{problem}; fit it to data first, or give every table")
        if lacking := [node.name for node in self._temporal_nodes() if node.initial is None]:
            problem = f"the network has no table for the first step of {listing(lacking)}"
            raise NetworkError(f"{problem}; fit it to data first, or give it as initial")

    def __getitem__(self, name: str) -> Node:
        node = self._by_name.get(name if type(name) is str else as_text(name))
        if node is None and name in self._earlier:
            return self._earlier[name]
        if node is None:
            raise NetworkError(f"there is no node {name!r}; {suggestion(name, self._by_name)}")
        return node

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def __deepcopy__(self, memo: object) -> Network:
        # scikit-learn copies an estimator's parameters for every fold.
        return self

    def __repr__(self) -> str:
        arcs = sum(len(node.parents) for node in self)
        name = f"{self.name!r}, " if self.name else ""
        return f"Network({name}{len(self)} nodes, {arcs} arcs, target={self.target!r})"


def family_of(nodes: NodesByName, node: Node) -> Family:
    """Return the node with its parents, as the class that knows the form of its table."""
    parents = [nodes[name] for name in node.parents]
    if not node.distribution.is_chance:
        return (DecisionFamily if node.is_discrete else UtilityFamily)(node, parents)
    if node.distribution.has_causes:
        return NoisyFamily(node, parents)
    if node.distribution.is_regression:
        return RegressionFamily(node, parents)
    if node.distribution.is_linear:
        return GaussianFamily(node, parents)
    return Family(node, parents)


def regression_family(nodes: NodesByName, name: str) -> RegressionFamily:
    """Return the family of a node that is known to be a regression."""
    return RegressionFamily(nodes[name], [nodes[each] for each in nodes[name].parents])


def _checked(nodes: NodesByName, node: Node) -> Node:
    family = family_of(nodes, _with_implied_kind(nodes, node))
    family.check_arcs()
    family.check_size()
    return family.checked()


def _with_checked_start(nodes: NodesByName, node: Node, lagged: Mapping[str, str]) -> Node:
    if node.initial is None:
        return node
    try:
        first = _checked(nodes, first_step(nodes, node, lagged))
    except NetworkError as error:
        problem = str(error).removeprefix(f"node {node.name!r}: ")
        raise node_error(node.name, "initial", f"in the first step, {problem}") from None
    return node if first.table is None else node.replace(initial=initial_of(first))


def _with_implied_kind(nodes: NodesByName, node: Node) -> Node:
    if not may_turn_logistic(node) or node.table is not None:
        return node
    has_number = any(nodes[name].distribution.is_linear for name in node.parents)
    return node.replace(kind=Logistic.kind) if has_number else node


def target_of(network: Network) -> str:
    """Return the name of the class variable of a network that must have one."""
    if network.target is None:
        raise NetworkError("the network has no target; name the class with target= or --target")
    return network.target
