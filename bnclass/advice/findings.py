"""The findings of `bnclass.check`. One that is also a warning is worded by that warning."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import networkx as nx
import numpy as np

from bnclass.advice.columns import warn_of_absent_columns, warn_of_hidden_columns
from bnclass.arrays import Floats
from bnclass.errors import collected_warnings, listing
from bnclass.network.families import table_parents
from bnclass.network.network import Network
from bnclass.network.node import Node, has_one_state


@dataclass(frozen=True)
class Finding:
    """One problem or note that `bnclass.check` reports. Its `str` is its message.

    Attributes
    ----------
    kind : str
        What was found:

        - "cost": the work and memory that exact inference takes.
        - "no-influence": nodes that are d-separated from the class, whatever is observed.
        - "outside-blanket": features that count only when others are missing.
        - "no-column", "extra-column", "hidden-column": nodes and columns that do not match.
        - "values": unknown states, and other warnings about a column.
        - "no-data": configurations of a node's observed parents that no row has, or causes
          that no row has.
        - "informative-missing": columns whose absence predicts the class.
        - "adds-nothing": hidden nodes with one state, or with only one observable child.
        - "unidentifiable": hidden nodes whose tables no amount of data can determine, and
          hidden Gaussians whose scale is left open.
        - "unanchored": hidden nodes whose states have names, with nothing to say which is which.
        - "unchecked": hidden nodes whose tables are too large to test for identifiability; or, with
          no nodes, rows whose gaps are too costly for the fit to be checked.
        - "misfit": a node whose distribution, or given table, is wrong for its column.
        - "missing-arc": a dependence that the graph rules out. The nodes are the parent and the
          child of the arc to add.
        - "drift": a column of new rows whose values, or share missing, differ from training's.
        - "predicted-risk", "share-flagged": whether the predictions for new rows have shifted.
        - "out-of-range": a column with values far outside the training range.
        - "no-summary": a model that does not know its training columns, so neither is checked.
    nodes : tuple of str
        The nodes concerned, or the columns for "extra-column". Empty for "cost" and "values".
    message : str
        A description, with the remedy if there is one.
    matters : bool
        True for a problem that may need action, and False for a note.
    value : float or None
        For the predicted risk, its population stability index. For the share flagged, that share.
    """

    kind: str
    nodes: tuple[str, ...]
    message: str
    matters: bool = True
    value: float | None = None

    def __str__(self) -> str:
        return self.message


@contextmanager
def as_findings(
    findings: list[Finding], kind: str, nodes: Sequence[str] = (), *, matters: bool = True
) -> Iterator[None]:
    """Add the block's warnings to `findings`, in place of issuing them."""
    with collected_warnings() as messages:
        yield
    findings += [Finding(kind, tuple(nodes), message, matters) for message in messages]


def column_mismatches(
    absent: list[str], hidden: list[str], extra: list[str], *, is_fitted: bool
) -> list[Finding]:
    """Report nodes without a column, columns of hidden nodes, and columns without a node."""
    findings: list[Finding] = []
    if absent:
        with as_findings(findings, "no-column", absent):
            warn_of_absent_columns(absent, could_hide=not is_fitted)
    if hidden:
        with as_findings(findings, "hidden-column", hidden):
            warn_of_hidden_columns(hidden)
    if extra:
        message = f"no node has the columns {listing(extra)}, so they are ignored"
        findings.append(Finding("extra-column", tuple(extra), message, matters=bool(absent)))
    return findings


def unseen_parent_configurations(node: Node, parents: list[Node], counts: Floats) -> list[Finding]:
    """`counts` has an axis for each of the observed `parents`."""
    empty = np.argwhere(counts == 0)
    if not len(empty):
        return []
    codes = zip(parents, empty[0], strict=True)
    first = ", ".join(f"{parent.name}={(parent.states or ())[code]}" for parent, code in codes)
    message = (
        f"node {node.name!r} has no data for {len(empty):,} of {counts.size:,} settings of "
        f"its parents, such as {first}; there its table is a guess"
    )
    return [Finding("no-data", (node.name,), message, matters=not node.prior_weight)]


def unseen_causes(
    network: Network, counts_by_arc: Mapping[tuple[str, str], Floats]
) -> Iterator[Finding]:
    """Report the noisy-OR nodes with an observed cause that no row has together with the node."""
    unseen: dict[str, list[str]] = {}
    for (cause, effect), counts in counts_by_arc.items():
        for code in 1 + np.flatnonzero(~counts[1:].any(axis=1)):
            unseen.setdefault(effect, []).append(f"{cause}={network.states(cause)[code]}")
    for name, causes in unseen.items():
        message = f"node {name!r} has no data for the causes {listing(causes)}"
        message += "; their effects are a guess"
        yield Finding("no-data", (name,), message, matters=not network[name].prior_weight)


def inference_cost(
    work: tuple[int, str] | Exception, *, is_whole_row: bool, states_assumed: bool
) -> Finding:
    """`work` is the multiply-adds and the memory, or the error that refused them."""
    case = "a whole row" if is_whole_row else "a row with the costliest gaps"
    if isinstance(work, Exception):
        return Finding("cost", (), f"for {case}, {work}")
    note = ", if nodes without declared states have two" if states_assumed else ""
    message = f"inference on {case} takes {work[0]:,} multiply-adds and {work[1]}{note}"
    return Finding("cost", (), message, matters=False)


def influence(network: Network) -> Iterator[Finding]:
    """Report the nodes that are d-separated from the class, or outside its Markov blanket.

    D-separation is tested as separation in the moral graph of the observable nodes' ancestors.
    A family is linked through one further vertex, since it may have thousands of members.
    """
    if network.target is None:
        return
    graph = network.graph
    target = network.target
    hidden = {node.name for node in network if node.hidden} - {target}
    generations = nx.bfs_layers(graph.reverse(), list(set(graph) - hidden))
    relevant = (network[name] for layer in generations for name in layer)
    moral = nx.Graph(((n.name,), name) for n in relevant for name in (n.name, *n.parents))
    families = {vertex for vertex in moral if isinstance(vertex, tuple)}
    moral.add_node(target)
    reached = nx.node_connected_component(moral, target)
    core = nx.node_connected_component(moral.subgraph(hidden | families | {target}), target)
    blanket = core | nx.node_boundary(moral, core)
    if separated := tuple(name for name in network.names if name not in reached):
        problem = f"{listing(separated)} cannot influence the class {target!r}"
        message = f"{problem}, whatever is observed; add arcs, or remove these nodes"
        yield Finding("no-influence", separated, message)
    if outside := tuple(name for name in network.features if name in reached - blanket):
        problem = f"outside the Markov blanket of {target!r}: {listing(outside)}"
        message = f"{problem}; these count only when others are missing"
        yield Finding("outside-blanket", outside, message, matters=False)


def adds_nothing(
    network: Network, group: tuple[str, ...], children: list[Node], parents: list[str]
) -> Iterator[Finding]:
    """Report a group that has a one-state node, or that a single table could replace."""
    if single := tuple(name for name in group if has_one_state(network[name])):
        message = f"with one state, the hidden {listing(single)} can add nothing"
        yield Finding("adds-nothing", single, message)
    elif len(children) == 1 and children[0].is_discrete and table_parents(network, children[0]):
        child = children[0].name
        given = f" given {listing(parents)}" if parents else ""
        direct = f"a direct table of {child!r}{given}, the only observable child"
        message = f"the hidden {listing(group)} can add nothing to {direct}"
        others = [network[name].parents for name in network.features if name != child]
        if all(each == (network.target,) for each in [tuple(parents), *others]):
            message += ". This network can express nothing that naive Bayes cannot"
        yield Finding("adds-nothing", group, message)


def open_scales(network: Network, group: tuple[str, ...]) -> Iterator[Finding]:
    """Report the hidden Gaussians that could be stretched, if their children's slopes shrank."""
    fixed = {name for node in network if node.fixed for name in (node.name, *node.parents)}
    if free := tuple(name for name in group if not network[name].is_discrete and name not in fixed):
        message = (
            f"the data cannot determine the origin, unit or sign of the hidden {listing(free)}. "
            "Predictions do not depend on them; to read its values, fix its table or a child's"
        )
        yield Finding("unidentifiable", free, message, matters=False)


def unidentifiable(group: tuple[str, ...], n_free: int, rank: int | None) -> Iterator[Finding]:
    """`rank` is how many of the free parameters data can determine, if that is known."""
    if rank is None:
        message = f"the tables around the hidden {listing(group)} are too large to check"
        yield Finding("unchecked", group, message, matters=False)
    elif rank < n_free:
        message = (
            f"the data cannot identify the hidden {listing(group)}: the tables involved have "
            f"{n_free} free numbers, and any data can determine at most {rank}. Do not "
            "interpret the fitted tables; fix some, add observable children, or use fewer states"
        )
        yield Finding("unidentifiable", group, message)


def no_summary() -> Finding:
    problem = "this model has no summary of its training columns, so drift cannot be checked"
    cause = "its file is from an older release, or it was never fitted"
    return Finding("no-summary", (), f"{problem}: {cause}; fit it again")
