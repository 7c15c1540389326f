"""A saved classifier as a JSON tree and one array of numbers, and back."""

import datetime
import os
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnclass.arrays import Floats
from bnclass.errors import BnclassError
from bnclass.learning.parameters.incremental import SufficientStatistics
from bnclass.model.model import Model, Training
from bnclass.model.scorers.base import Scorer
from bnclass.model.sequences.model import Dynamics, SequenceModel
from bnclass.model.storage.entries import NODE_KEYS, SCORER_KINDS, SEQUENCE_KEYS, Manifest
from bnclass.network.network import Network
from bnclass.network.unfolding import unfolded
from bnclass.network.zeros import zero_stands_for
from bnclass.version import VERSION

FORMAT_VERSION = 4
DOUBLE = np.dtype("<f8")
_PAIRS = "pairs"


class Saved(NamedTuple):
    """What a model file holds."""

    classifier: str  # The name of the estimator's class.
    parameters: dict[str, Any]  # Its arguments.
    model: Model


def to_manifest(saved: Saved, numbers: bytearray) -> dict[str, Any]:
    """Return the tree. Its arrays are appended to `numbers`."""
    model = saved.model
    networks = {key: x for key, x in saved.parameters.items() if isinstance(x, Network)}
    others = {key: _plain(x) for key, x in saved.parameters.items() if key not in networks}
    parts = {
        "network_parameters": networks,
        "encoder": replace(model.encoder, nodes=_without_tables(model.encoder.nodes)),
        "scorer": model.scorer,
        "rule": model.rule,
        "training": model.training,
    }
    if model.diagram:
        parts["diagram"] = model.diagram
    if isinstance(model, SequenceModel):
        parts["sequences"] = {key: getattr(model, key) for key in SEQUENCE_KEYS}
    return {
        "format": FORMAT_VERSION,
        "written_by": f"bnclass {VERSION}",
        "classifier": saved.classifier,
        "parameters": others,
        "classes": {
            "labels": list(map(_label, model.classes.tolist())),
            "dtype": model.classes.dtype.name,
        },
        **_tree(parts, numbers),
    }


def from_manifest(tree: Any, numbers: Floats) -> Saved:
    """Raise ValueError where the tree is not of the current format."""
    stored: Any = Manifest.model_validate(tree, context=numbers)
    training = dict(stored.training)
    parts = stored.encoder, stored.scorer, stored.classes, stored.rule
    model = SequenceModel(*parts, **dict(stored.sequences)) if stored.sequences else Model(*parts)
    if stored.training.statistics:
        training["statistics"] = SufficientStatistics(
            model.networks, **dict(training["statistics"])
        )
    parameters = {key: as_given(value) for key, value in stored.parameters.items()}
    model = replace(model, training=Training(**training), diagram=stored.diagram)
    return Saved(stored.classifier, parameters | stored.network_parameters, model)


def check_fit(model: Model) -> None:
    """Raise ValueError unless the parts of a model fit together."""
    nodes = model.encoder.nodes
    n_classes = len(model.classes)
    model.scorer.check({node.name: node for node in nodes}, n_classes)
    if any(network.target != model.target for network in model.networks):
        raise ValueError("expected one target in all the networks")
    for name, summary in (model.encoder.summaries or {}).items():
        width = len(summary.buckets.keys) if summary.buckets else nodes[name].width
        if summary.counts.shape not in ((width,), (0,)):
            raise ValueError("expected a count for each state or bucket of a column")
    rule = model.rule
    shape = (n_classes, len(rule.names(model.classes)))
    has_wrong_costs = rule.actions is not None if rule.costs is None else rule.costs.shape != shape
    is_for_a_class = rule.threshold is not None or rule.positive is not None
    if has_wrong_costs or (is_for_a_class and rule.positive not in range(n_classes)):
        raise ValueError("expected a rule for the model's classes")
    if any(network.is_diagram for network in (nodes, *model.networks)):
        raise ValueError("expected only chance nodes in the scorer")
    if isinstance(model, SequenceModel):
        model.dynamics.check(model)
        if model.class_factors is not None and model.class_factors.shape != (n_classes,):
            raise ValueError("expected a factor for each class")
    _check_training(model)


def _check_training(model: Model) -> None:
    nodes = model.encoder.nodes
    training = model.training
    counted = unfolded(model.networks[0]) if training.row_counts else nodes
    if not all(name in nodes for name in training.private):
        raise ValueError("expected a node for each set of private values")
    for name, counts in training.row_counts.items():
        if model.is_ensemble or counts.shape != counted.table_shape(name)[:-1]:
            raise ValueError("expected a count for each row of a table")
    for name, errors in training.standard_errors.items():
        if errors.shape != model.networks[0].table_shape(name):
            raise ValueError("expected a standard error for each coefficient")
    reference = training.reference
    if reference and not (
        reference.cases.any()
        and reference.probabilities.shape == (*reference.cases.shape, len(model.classes))
    ):
        raise ValueError("expected a probability of each class for each row of the reference")
    sketches = training.statistics.provisional.sketches if training.statistics else {}
    for name, sketch in sketches.items():
        is_class = (sketch.strata >= 0) & (sketch.strata <= len(model.classes))
        is_valid = is_class & (sketch.weights > 0)
        is_vector = (
            sketch.values.shape == sketch.strata.shape == sketch.weights.shape == (is_valid.size,)
        )
        if nodes[name].cuts is None or not (is_vector and is_valid.size and is_valid.all()):
            raise ValueError(f"expected a value, a class and a weight in the sketch of {name!r}")


def _without_tables(nodes: Network) -> Network:
    """The scorer has the tables. The encoder needs them only for what a 0 stands for."""
    bare = (
        node.replace(
            table=None, fixed=False, prior_weight=0, zero_as=zero_stands_for(nodes, node.name)
        )
        for node in nodes
    )
    return Network(bare, nodes.target, nodes.name)


def _tree(value: Any, numbers: bytearray) -> Any:
    """Return a value as JSON holds it. A dataclass has its fields, as its entry lists them."""
    match value:
        case np.ndarray():
            start = len(numbers) // DOUBLE.itemsize
            numbers.extend(value.astype(DOUBLE).tobytes())
            return {"start": start, "shape": value.shape}
        case Network():
            declarations = (node.declaration() for node in value)
            nodes = [{key: x[key] for key in NODE_KEYS if x[key] is not None} for x in declarations]
            return {"name": value.name, "target": value.target, "nodes": _tree(nodes, numbers)}
        case SufficientStatistics():
            keys = _fields(value) | {"pair_counts": list(value.pair_counts.items())}
            del keys["networks"]  # They are the scorer's.
            return _tree(keys, numbers)
        case Scorer() if value.kind not in SCORER_KINDS:
            raise BnclassError(f"a model file cannot hold a scorer of the kind {value.kind!r}")
        case Scorer() | Dynamics():
            return {"kind": value.kind, **_tree(_fields(value), numbers)}
        case Mapping():
            return {key: _tree(each, numbers) for key, each in value.items()}
        case list() | tuple() if not all(isinstance(each, str) for each in value):
            return [_tree(each, numbers) for each in value]
        case np.generic():
            return value.item()
    return _tree(_fields(value), numbers) if is_dataclass(value) else value


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _label(label: Any) -> Any:
    if isinstance(label, pd.Interval) and isinstance(label.left, Real):
        return [_plain(label.left), _plain(label.right), label.closed]
    if not isinstance(label, bool | int | float | str):
        kind = type(label).__name__
        raise BnclassError(f"labels of type {kind} cannot be saved; use text, numbers or booleans")
    return label


def _plain(value: Any) -> Any:
    """Return a parameter as JSON holds it. A generator has moved on since the fit, so is None."""
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return str(pd.Timedelta(value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping | pd.Series):  # JSON's keys are text, but a label need not be.
        return {_PAIRS: [[_plain(key), _plain(each)] for key, each in value.items()]}
    if isinstance(value, list | tuple | range | Set):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def as_given(value: Any) -> Any:
    """Undo `_plain`. JSON has no tuples, and a default that came back as a list would look new."""
    if isinstance(value, dict) and _PAIRS in value:
        return dict(value[_PAIRS])
    return () if value == [] else value
