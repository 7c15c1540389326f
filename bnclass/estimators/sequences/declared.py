"""Fit a declared dynamic network to a long table."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bnclass.data.columns import find_columns
from bnclass.data.weighted_rows import WeightedRows
from bnclass.distributions.binned import Binned
from bnclass.distributions.categorical import Categorical
from bnclass.errors import DataError, collected_warnings
from bnclass.estimators.declared import BayesNetClassifier
from bnclass.estimators.private_values import with_private_values
from bnclass.estimators.sequences.tables import LongTable, sequence_weights
from bnclass.estimators.training_table import TrainingTable
from bnclass.features.encoder import Encoder
from bnclass.features.evidence import EncodedRows
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.sequences.fitting import fit_dynamic_network
from bnclass.learning.training_data import TrainingData
from bnclass.model.model import Training
from bnclass.model.scorers.network import NetworkScorer
from bnclass.model.sequences.declared import DeclaredDynamics
from bnclass.model.sequences.layout import laid_out
from bnclass.model.sequences.model import SequenceModel
from bnclass.model.sequences.timeline import Timeline
from bnclass.network.network import Network, target_of
from bnclass.network.node import Node
from bnclass.network.steps import previous_name
from bnclass.network.unfolding import first_slice, has_own_start
from bnclass.schema.completion import Schema
from bnclass.schema.summarising import summarise_columns

_FROM_THE_DATA = ("kind", "states", "cuts", "detection_limits", "zero_as", "missing")
_OTHER_STEPS = previous_name("step")
_WEIGHT = "bnclass.weight"
_SEQUENCE = "bnclass.sequence"


def model_of(
    network: Network, timeline: Timeline, classes: np.ndarray, encoder: Encoder | None = None
) -> SequenceModel:
    network.require_tables()
    first = first_slice(network)
    encoder = replace(encoder, nodes=first) if encoder else Encoder(first, first.features)
    dynamics = DeclaredDynamics(network)
    return SequenceModel(
        encoder, NetworkScorer(first), classes, timeline=timeline, dynamics=dynamics
    )


def fit_declared(
    network: Network, table: LongTable, options: FitOptions, columns: Mapping[str, Any]
) -> SequenceModel:
    """`columns` are the options that give columns their kinds."""
    read = _read(network, table, options, columns)
    schema = read.schema
    network = _completed(network, schema.network)
    # The schema has counted rows that repeat as copies, but in a sequence they are steps.
    weighted = schema.table.chunks.map(_with_own_weights)
    work = partial(_as_steps, network, schema, table.timeline, options)
    data = TrainingData.of(network, weighted.transform(work))
    fit = fit_dynamic_network(data, options, data.summary.n_rows / schema.table.n_rows)
    summaries = summarise_columns(schema)
    kept = tuple(name for name in read.encoder.columns if name != _WEIGHT)
    encoder = replace(read.encoder, columns=kept, summaries=summaries)
    model = model_of(fit.network, table.timeline, read.classes, encoder)
    model = replace(model, training=Training(fit.trace, fit.converged, row_counts=fit._row_counts))
    private = with_private_values(model, schema.sightings, None, is_incremental=False)
    return replace(model, training=private.training)


def _read(
    network: Network, table: LongTable, options: FitOptions, columns: Mapping[str, Any]
) -> TrainingTable:
    """Find the classes, states and bins, as a classifier of single rows would."""
    target = network[target_of(network)]
    chunks = table.chunks.map(partial(_with_labels, target.name))
    has_labels = not target.hidden and chunks.reduce(_has_labels, max)
    if not has_labels and target.states is None:
        raise DataError(f"no row has a label, so declare the states of {target.name!r}")
    label = chunks.reduce(partial(_name_for_labels, target.name), max)
    frames = chunks.map(partial(_as_frame, label, has_labels))

    def read(step: Network, groups: str | None) -> TrainingTable:
        reader = BayesNetClassifier(step, strict=options.strict, **columns)
        classes = None if has_labels else target.states
        rows = frames.map(partial(_with_keys, table.timeline)) if groups else frames
        found = reader._read(rows, label, f"{_WEIGHT}s", groups, classes)
        assert found is not None
        return found

    step = _one_step(network)
    whole = read(step, None)
    static = {node.name for node in network if node.static} - {target.name}
    binned = [name for name in whole.schema.binned if name in static]
    if not (binned and table.timeline.sequence):
        return whole
    # A static number is one case, however many rows repeat it.
    with collected_warnings():
        statics = _only(step, whole.schema.network[target.name], binned)
        learned = read(statics, _SEQUENCE).schema.network
        nodes = (
            step[x].replace(kind=learned[x].kind, states=learned[x].states, cuts=learned[x].cuts)
            for x in binned
        )
        return read(step.replace(*nodes), None)


def _with_keys(timeline: Timeline, frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(**{_SEQUENCE: timeline.keys(frame)})


def _only(step: Network, target: Node, names: list[str]) -> Network:
    """Return a network of only the class and some binned nodes, which keep some cuts."""
    root = Node(target.name, states=target.states, cuts=target.cuts)
    parents = [target.name, _OTHER_STEPS]
    nodes = (Node(name, parents, kind=Binned.kind) for name in names)
    return Network([step[_OTHER_STEPS], root, *nodes], target.name)


def _with_labels(target: str, rows: WeightedRows) -> WeightedRows:
    """Without y, the labels are in the class's own column, if there is one."""
    found = find_columns(rows.frame.columns, [target])
    is_there = rows.labels is None and found
    return replace(rows, labels=rows.frame.iloc[:, found[target]]) if is_there else rows


def _has_labels(rows: WeightedRows) -> bool:
    return rows.labels is not None and bool(rows.labels.notna().any())


def _name_for_labels(target: str, rows: WeightedRows) -> str:
    """Any column of the class's name is replaced, since it is no feature."""
    found = find_columns(rows.frame.columns, [target])
    return rows.frame.columns[found[target]] if found else target


def _as_frame(label: str, has_labels: bool, rows: WeightedRows) -> pd.DataFrame:
    labels = rows.labels.array if has_labels else None
    return rows.frame.assign(**{label: labels, _WEIGHT: rows.weights, f"{_WEIGHT}s": rows.weights})


def _with_own_weights(rows: WeightedRows) -> WeightedRows:
    return replace(rows, weights=rows.frame[_WEIGHT].to_numpy(np.float64))


def _one_step(network: Network) -> Network:
    """Return a network of one row whose open nodes get the kinds and bins that the steps need.

    An arc from the other steps keeps some cuts for a number that says little by itself. An arc to
    them keeps a node from becoming Gaussian.
    """
    nodes = [Node(_OTHER_STEPS, states=1, hidden=True)]
    for node in network:
        changes: dict[str, Any] = {"static": False}
        if node.name == network.target:
            changes |= {"hidden": False, "anchor": None}
        parents = [name for name in node.parents if name not in network.lagged]
        if has_own_start(network, node) and not node.static:
            changes |= {"table": None, "initial": None, "fixed": False, "prior_weight": 0}
        if node.width is None and node.slopes is None and node.name != network.target:
            parents.append(_OTHER_STEPS)
        if parents != list(node.parents):
            changes["parents"] = parents
        nodes.append(node.replace(**changes))
    onward = partial(Node, kind=Categorical.kind, states=1, hidden=True)
    sources = (name for name in network.lagged.values() if network[name].kind is None)
    nodes += [onward(f"next({name})", [name]) for name in sources]
    return Network(nodes, network.target, network.name)


def _completed(network: Network, step: Network) -> Network:
    """Give the dynamic network the states of its one step, and any indicators of absence."""

    def completed(node: Node) -> Node:
        found = {key: getattr(step[node.name], key) for key in _FROM_THE_DATA}
        return node.replace(**{key: x for key, x in found.items() if x != getattr(node, key)})

    added = (step[name] for name in step.names if name not in network and not step[name].hidden)
    indicators = (n.replace(parents=[p for p in n.parents if p in network]) for n in added)
    return network.replace(*map(completed, network), *indicators)


def _as_steps(
    network: Network, schema: Schema, timeline: Timeline, options: FitOptions, rows: WeightedRows
) -> EncodedRows:
    order = timeline.order(rows.frame)
    sequence_weights(rows, order)
    encoded = schema.encoder(strict=options.strict)(rows)
    index = rows.frame.index
    limit = options.memory_limit
    steps = laid_out(network, encoded, order, index, limit, sees_later_rows=True).sequences
    return replace(steps.rows, index=None, groups=np.cumsum(steps.is_first))
