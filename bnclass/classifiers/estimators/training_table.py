"""From labelled chunks to the classes, and to the network that a classifier starts from.

`fit` and the first `partial_fit` start from the declared network, or from nothing. A later
`partial_fit` starts from the earlier model, with its learned states opened again.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from bnclass.classifiers.estimators.features import FeatureOptions, check_declared
from bnclass.classifiers.estimators.inputs import as_labels
from bnclass.classifiers.model import FittedModel
from bnclass.data import (
    ScannedTable,
    Schema,
    all_classes,
    find_columns,
    learn_schema,
    read_labels,
    states_for,
    union_of_classes,
)
from bnclass.distributions import Binned
from bnclass.errors import BnclassError, listing, warn
from bnclass.learning import SufficientStatistics
from bnclass.network import Network, Node, target_of

_MIN_VALUES_FOR_BINS = 20


@dataclass(frozen=True)
class TrainingTable:
    """The schema of a table that has its labels as the target's column."""

    schema: Schema
    classes: np.ndarray
    columns: tuple[str, ...]  # Those of X.
    earlier: SufficientStatistics | None
    is_incremental: bool = False  # Whether more rows are expected.


def reopened(model: FittedModel) -> Network:
    """Return the model's nodes without what later rows may change: tables, states and bins."""
    if (statistics := model.statistics) is None:
        raise BnclassError("this classifier has no statistics to go on from; fit it first")

    def node_again(node: Node) -> Node:
        if node.name in statistics.undecided:
            return Node(node.name, node.parents, kind=statistics.undecided[node.name])
        states = None if node.name in statistics.growing else node.states
        return node if node.fixed else node.replace(table=None, states=states)

    return model.networks[0].replace(*map(node_again, model.networks[0]))


def training_table(
    scan: ScannedTable,
    known: Network | None,
    features: FeatureOptions,
    earlier: FittedModel | None,
    more_classes: Any,
) -> TrainingTable:
    """Complete the network that is `known`: the declared one, or the `earlier` one reopened."""
    given = [] if more_classes is None else [read_labels(as_labels(more_classes)).classes]
    given += [earlier.classes] if earlier else []
    classes = read_labels(scan.labels, may_be_empty=bool(given)).classes
    classes, columns = reduce(union_of_classes, given, classes), scan.columns
    if earlier:
        old = find_columns(columns, [*earlier.columns, earlier.target]).values()
        new = () if features.has_network else pd.Index(columns).delete(list(old))
        columns = (*earlier.columns, *new)
    elif known:
        check_declared(known, classes, columns)
    target = target_of(known) if known else features.target_name(scan)
    known = known or Network([Node(target)], target)
    states = known[target].states or states_for(classes)
    network = features.network(known, scan, columns, earlier.columns if earlier else ())
    network = network.replace(network[target].replace(states=states))

    statistics = earlier.statistics if earlier else None
    schema = _schema(network, scan.with_labels_as(target), statistics)
    if known[target].states is None:
        schema = replace(schema, growing=(target, *schema.growing))
    return TrainingTable(schema, all_classes(classes, states, target), columns, statistics)


def warn_of_poor_bins(table: TrainingTable) -> None:
    """Name the columns whose first values are too few, or too alike, to learn bins from."""
    schema, tried = table.schema, _without_cuts(table.earlier)

    def is_poor(name: str, values: Any) -> bool:
        is_alike = len(values.low) == 1 or np.count_nonzero(values.counts.sum(axis=0)[1:]) < 2
        is_few = schema.table.profile(schema.columns.get(name)).n_values < _MIN_VALUES_FOR_BINS
        is_exempt = name in tried or values.low.tolist() in ([], [0, 1])
        return not is_exempt and bool(is_few or (is_alike and name in schema.undecided))

    if poor := [name for name, values in schema.value_counts.items() if is_poor(name, values)]:
        warn(
            f"this chunk has too few rows, classes or values to learn the bins of {listing(poor)}. "
            "Cuts stay once they are found, and a column with none says nothing until a later "
            "chunk gives it some; begin with a larger, shuffled chunk, or declare cuts"
        )


def _schema(network: Network, scan: ScannedTable, earlier: SufficientStatistics | None) -> Schema:
    if earlier is None:
        return learn_schema(network, scan)
    # A column in which no cut was found gets another try, but not on a handful of values.
    places = find_columns(scan.columns, waiting := _without_cuts(earlier))
    for name, place in places.items():
        if scan.profile(scan.columns[place]).n_values >= _MIN_VALUES_FOR_BINS:
            del waiting[name]
    network = network.replace(*(network[name].replace(cuts=()) for name in waiting))
    schema = learn_schema(
        network, scan, {n: earlier.networks[0].states(n) for n in earlier.growing}
    )
    return replace(schema, undecided={**schema.undecided, **waiting})


def _without_cuts(earlier: SufficientStatistics | None) -> dict[str, str | None]:
    return {n: k for n, k in earlier.undecided.items() if k == Binned.kind} if earlier else {}
