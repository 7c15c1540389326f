"""Run every check on a network and, if there is any, its data."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnclass.advice.findings import (
    Finding,
    as_findings,
    column_mismatches,
    inference_cost,
    influence,
    unseen_causes,
    unseen_parent_configurations,
)
from bnclass.advice.fitting import warn_if_unanchored
from bnclass.advice.queries import warn_of_unweighed_absences
from bnclass.arrays import Floats
from bnclass.data.chunks import Chunks
from bnclass.data.columns import find_columns
from bnclass.data.weighted_rows import WeightedRows, weighted_chunks
from bnclass.diagnostics.absence import informative_absences
from bnclass.diagnostics.goodness.api import Subject, goodness_of_fit
from bnclass.diagnostics.identifiability import hidden_nodes
from bnclass.diagnostics.new_rows import check_new_rows
from bnclass.distributions.base import ColumnKind
from bnclass.errors import BnclassError, IntractableError
from bnclass.estimators.base import NetworkClassifier
from bnclass.estimators.fitted import FittedClassifier
from bnclass.estimators.inputs import named_table
from bnclass.estimators.saving import load
from bnclass.formats.by_extension import read_network
from bnclass.inference.api import Inference
from bnclass.inference.engine.limits import size_text
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.parameters.fitting import Fit, advise_on_rows
from bnclass.learning.training_data import TrainingData
from bnclass.model.scorers.network import NetworkScorer
from bnclass.network.diagrams import with_even_actions
from bnclass.network.families import table_parents
from bnclass.network.missingness import indicators, with_indicators
from bnclass.network.network import Network, family_of
from bnclass.network.node import Node
from bnclass.network.unfolding import refuse_dynamic
from bnclass.schema.completion import learn_schema
from bnclass.schema.scan import open_nodes, scan_table
from bnclass.tables.expected import expected_by, kinds_named
from bnclass.tables.streams import opened

_OF_FIT = ("misfit", "missing-arc")


def check(
    network: Any,
    frame: Any = None,
    *,
    target: str | None = None,
    sample_weight: Any = None,
    groups: Any = None,
) -> list[Finding]:
    """Find what is wrong in a network and its data, or how rows depart from a fitted model.

    It reports the cost of exact inference, nodes that cannot influence the class, and hidden nodes
    that add nothing, are not identifiable or lack an anchor. With data, it also reports mismatched
    columns, unknown states, parent configurations that no row has, and columns whose absence
    predicts the class. A node whose states are neither declared nor in the data is assumed to have
    two.

    Given rows and all the tables of one network, it reports the nodes whose distributions do not
    fit their columns, and the arcs that the graph lacks. On rows drawn from the model, the chance
    of any such finding is under 5%. A `Network`'s numbers are tested as they are, and so are a
    fitted model's fixed ones. Of the tables that were fitted, only the form is tested.

    For a fitted classifier, it also reports the columns that have drifted from the training rows,
    in their values or their share missing, and values far outside their range. It says whether the
    predicted risk and the share of rows flagged have shifted.

    Parameters
    ----------
    network : Network, Fit, path or fitted classifier
        The network, or its file, which need not have tables. Or a classifier, or its `.bnc` file.
    frame : DataFrame, path, DataFile, iterator of DataFrames or Dask DataFrame, optional
        The training rows or new ones, with or without the class.
        A file is read in chunks.
    target : str, optional
        The class node, in place of the network's `target`. With neither, influence on the class is
        not checked.
    sample_weight : array-like, str or Dask Series, optional
        Each row's weight by position, or the name of the column that holds it: the counts of a
        cross table, or sampling weights.
    groups : array-like, str or Dask Series, optional
        Each row's patient or other group, given in the same way. The fit is then tested on one row
        of each group.

    Returns
    -------
    list of Finding
        Each has a `kind`, the `nodes` concerned, a `message`, and whether it `matters`. Those that
        matter come first.

    Examples
    --------
    Here the data misspells a column.

    >>> import bnclass, pandas as pd
    >>> network = bnclass.Network.from_edges([("flu", "fever"), ("flu", "cough")], target="flu")
    >>> frame = pd.DataFrame({"flu": ["no", "yes"], "fever": ["no", "yes"], "caugh": ["no", "yes"]})
    >>> for finding in bnclass.check(network, frame):
    ...     print(finding.kind, finding.nodes, finding.matters)
    no-column ('cough',) True
    extra-column ('caugh',) True
    cost () False
    cost () False
    """
    if isinstance(network, str | os.PathLike):
        is_model = Path(network).suffix.lower() == ".bnc"
        network = load(network) if is_model else read_network(network)
    if isinstance(network, FittedClassifier):
        network.model_.require_lone_rows("check")
    if isinstance(network, Network):
        refuse_dynamic(network, "check")
    graph = network.network if isinstance(network, Fit) else network
    if isinstance(graph, Network) and graph.is_diagram:
        part = with_even_actions(graph)
        recorded = replace(network, network=part) if isinstance(network, Fit) else part
        found = check(recorded, frame, target=target, sample_weight=sample_weight, groups=groups)
        # The past actions have no table to be judged by.
        return [x for x in found if not (x.kind in _OF_FIT and x.nodes[-1] in graph.decisions)]
    if not isinstance(network, Network | Fit | NetworkClassifier):
        expected = "a network, a Fit or a fitted classifier"
        raise BnclassError(f"check takes {expected}; got {network!r:.80}")
    chunks = None if frame is None else _rows_for(network, frame, sample_weight, groups)
    effective = None if chunks is None else _in_effective_rows(chunks)
    if isinstance(network, NetworkClassifier):
        model = network.model_
        findings = [] if effective is None else check_new_rows(model, effective)
        if not model.is_ensemble:
            findings += check_network(model.networks[0].replace(target=target), None)
    else:
        findings = check_network(graph.replace(target=target), effective)
    if chunks is not None:
        findings += check_goodness(network, chunks)
    return sorted(findings, key=lambda finding: not finding.matters)


def _rows_for(
    checked: Network | Fit | NetworkClassifier, frame: Any, weights: Any, groups: Any
) -> Chunks[WeightedRows]:
    """Open the table once, since an iterator cannot be read again."""
    kinds = kinds_named(weights=weights, groups=groups)
    if isinstance(checked, NetworkClassifier):
        frame = named_table(checked, frame)
    known = checked.network if isinstance(checked, Fit) else checked
    return weighted_chunks(opened(frame, expected_by(known, kinds=kinds)), None, weights, groups)


def _in_effective_rows(chunks: Chunks[WeightedRows]) -> Chunks[WeightedRows]:
    """Scale weights that are no counts, so that they sum to Kish's effective number of rows."""
    total, squares, fractions = chunks.reduce(_sums_of_weights)
    return chunks.transform(partial(_scaled, total / squares)) if fractions else chunks


def _sums_of_weights(rows: WeightedRows) -> Floats:
    return np.sum([rows.weights, np.square(rows.weights), rows.weights % 1], axis=1)


def _scaled(factor: float, rows: WeightedRows) -> WeightedRows:
    return replace(rows, weights=rows.weights * factor)


def check_goodness(
    fitted: Network | Fit | NetworkClassifier, chunks: Chunks[WeightedRows]
) -> list[Finding]:
    """Check the fit to the rows, if there is one network and it has all its tables."""
    if isinstance(fitted, Network):
        if any(node.table is None for node in fitted):
            return []
        subject = Subject(fitted, fitted.names)
    elif isinstance(fitted, Fit):
        subject = Subject.of_fitted(fitted.network, fitted._row_counts)
    elif not isinstance(fitted.model_.scorer, NetworkScorer):
        return []
    else:
        # Tables that were fitted to predict the class are no estimate of the rows' distribution.
        is_joint = not FitOptions.picked_from(vars(fitted)).conditional_share
        row_counts = fitted.model_.training.row_counts if is_joint else {}
        subject = Subject.of_fitted(fitted.model_.networks[0], row_counts)
    return goodness_of_fit(subject, chunks)


def check_network(network: Network, chunks: Chunks[WeightedRows] | None) -> list[Finding]:
    """Make the checks that need no tables."""
    findings: list[Finding] = []
    if chunks is not None:
        scan = scan_table(chunks, open_nodes(network))
        places = find_columns(scan.columns, network.names)
        derived = set(indicators(network).values())
        observable = [node.name for node in network if not node.hidden and node.name not in derived]
        absent = [name for name in observable if name not in places]
        hidden = [name for name in places if network[name].hidden]
        extra = pd.Index(scan.columns).delete(list(places.values())).tolist()
        findings += column_mismatches(absent, hidden, extra, is_fitted=False)
        findings += informative_absences(network, scan, places)
        if len(hidden) < len(places):
            # Mismatched columns are reported already, so list only the nodes': absent means empty.
            columns = tuple(scan.columns[places[n]] if n in places else n for n in observable)
            with as_findings(findings, "values"):
                schema = learn_schema(network, replace(scan.with_rows(), columns=columns))
                data = TrainingData.of(schema.network, schema.encoded(strict=False))
                advise_on_rows(data)
            findings += _unseen_parent_configurations(data)
            findings += unseen_causes(data.network, data.cause_counts())
            network = network.replace(*(data.network[n] for n in places))
    if chunks is None and all(node.table is not None for node in network):
        with as_findings(findings, "informative-missing"):
            warn_of_unweighed_absences(network)
    for node in network:
        with as_findings(findings, "unanchored", [node.name]):
            warn_if_unanchored(network, node)
    is_assumed = bool(open_nodes(network))
    network = with_indicators(network)
    assumed = [_with_two_states(node) for node in network if node.width is None]
    network = network.replace(*assumed)
    return [*findings, *influence(network), *hidden_nodes(network), *_cost(network, is_assumed)]


def _with_two_states(node: Node) -> Node:
    """Give two states to a discrete node, or two words to a text node."""
    is_binned = node.is_discrete and node.distribution.column_kind is ColumnKind.NUMBERS
    return node.replace(states=["no", "yes"], kind=None if is_binned else node.kind)


def _unseen_parent_configurations(data: TrainingData) -> Iterator[Finding]:
    """Report the nodes for which no row has some configuration of the observed parents."""
    network = data.network
    observed = data.summary.observed
    parents = {node: [n for n in table_parents(network, node) if n in observed] for node in network}
    nodes = [node for node in network if parents[node] and node.name in observed and not node.fixed]
    scopes = [(*parents[n], n.name) if n.is_discrete else tuple(parents[n]) for n in nodes]
    for node, table in zip(nodes, data.statistics(scopes), strict=True):
        counts = table.sum(-1) if node.is_discrete else table
        yield from unseen_parent_configurations(node, [network[n] for n in parents[node]], counts)


def _cost(network: Network, states_assumed: bool) -> Iterator[Finding]:
    """Report the cost of exact inference, for a complete row and for one with only leaves observed.

    `states_assumed` says that some nodes had no states, and were given two.
    """
    # Cost depends on shapes alone, so any valid tables will do.
    tables = (node.replace(table=family_of(network, node).any_table()) for node in network)
    infer = Inference(network.replace(*tables))
    query = network.target or next((n for n in network.order if network[n].is_discrete), None)
    parents = {parent for node in network for parent in node.parents}
    observable = [node.name for node in network if not node.hidden]
    leaves = [name for name in observable if name not in parents]
    for observed in (observable, leaves) if query else ():
        work: tuple[int, str] | Exception
        try:
            plan = infer.plan(query, observed)
            work = plan.multiply_adds, size_text(plan.memory)
        except IntractableError as error:
            work = error
        is_whole_row = observed is observable
        yield inference_cost(work, is_whole_row=is_whole_row, states_assumed=states_assumed)
