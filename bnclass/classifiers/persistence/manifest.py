"""A fitted classifier as JSON and one array of numbers; docs/model-file.md describes the keys."""

import math
import os
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from bnclass.arrays import Floats
from bnclass.classifiers.catalogue import BY_CLASS_NAME
from bnclass.classifiers.estimators import NetworkClassifier
from bnclass.classifiers.model import Fitted, Learned, Pooling, Tally
from bnclass.errors import BnclassError
from bnclass.network import Network, Node
from bnclass.version import VERSION

FORMAT_VERSION = 1
DOUBLE = np.dtype("<f8")


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Array(_Entry):
    start: int = Field(ge=0)
    shape: list[int]


class _Node(_Entry):
    name: str
    parents: list[str]
    states: list[str] | None
    table: _Array | None
    kind: str | None
    cuts: list[float] | None
    hidden: bool
    fixed: bool
    prior_weight: float


class _Network(_Entry):
    name: str | None
    target: str | None
    nodes: list[_Node]


class _Pooling(_Entry):
    log_prior: list[float]
    shares: tuple[float, float]
    exponents: tuple[list[float], list[float]]


class _Tally(_Entry):
    memories: list[dict[str, _Array]]
    growing: list[str]
    pairs: list[tuple[list[str], _Array]]


class Manifest(_Entry):
    format: int
    written_by: str
    classifier: str
    parameters: dict[str, Any]
    network_parameters: dict[str, _Network]
    networks: list[_Network] = Field(min_length=1)
    weights: list[float]
    classes: list[bool | int | float | str]
    classes_dtype: str = Field(pattern=r"^(bool|object|u?int(8|16|32|64)|float(16|32|64))$")
    columns: list[str]
    columns_were_named: bool
    trace: list[float]
    converged: bool
    pooling: _Pooling | None = None
    tally: _Tally | None = None


def to_manifest(classifier: NetworkClassifier, numbers: bytearray) -> Manifest:
    """Its arrays are appended to `numbers`."""
    fitted, parameters = classifier._fitted, classifier.get_params(deep=False)
    learned, labels = fitted.learned, fitted.classes.tolist()
    if not all(isinstance(label, bool | int | float | str) for label in labels):
        kind = type(labels[0]).__name__
        raise BnclassError(f"labels of type {kind} cannot be saved; use text, numbers or booleans")

    def array(values: Floats) -> _Array:
        start = len(numbers) // DOUBLE.itemsize
        numbers.extend(values.astype(DOUBLE).tobytes())
        return _Array(start=start, shape=list(values.shape))

    def network(own: Network) -> _Network:
        tables = [None if node.table is None else array(node.table) for node in own]
        pairs = zip(own, tables, strict=True)
        nodes = [_Node.model_validate(node.declaration() | {"table": at}) for node, at in pairs]
        return _Network(name=own.name, target=own.target, nodes=nodes)

    def tally(own: Tally) -> _Tally:
        return _Tally(
            memories=[{name: array(a) for name, a in memory.items()} for memory in own.memories],
            growing=list(own.growing),
            pairs=[(list(scope), array(counts)) for scope, counts in own.pairs.items()],
        )

    networks = {key: value for key, value in parameters.items() if isinstance(value, Network)}
    return Manifest(
        format=FORMAT_VERSION,
        written_by=f"bnclass {VERSION}",
        classifier=type(classifier).__name__,
        parameters={key: _plain(value) for key, value in parameters.items() if key not in networks},
        network_parameters={key: network(value) for key, value in networks.items()},
        networks=list(map(network, learned.networks)),
        weights=list(learned.weights),
        classes=labels,
        classes_dtype=fitted.classes.dtype.name,
        columns=list(fitted.columns),
        columns_were_named=fitted.columns_were_named,
        trace=list(learned.trace),
        converged=learned.converged,
        pooling=None if learned.pooling is None else _Pooling(**vars(learned.pooling)),
        tally=None if learned.tally is None else tally(learned.tally),
    )


def _plain(value: Any) -> Any:
    """A parameter as JSON holds it. A generator has moved on since the fit, so it becomes None."""
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def from_manifest(manifest: Manifest, numbers: Floats) -> NetworkClassifier:
    """Raises ValueError where the parts do not fit together."""

    def array(at: _Array) -> Floats:
        return numbers[at.start : at.start + math.prod(at.shape)].reshape(at.shape)

    def network(stored: _Network) -> Network:
        nodes = [
            Node(
                table=None if n.table is None else array(n.table), **n.model_dump(exclude={"table"})
            )
            for n in stored.nodes
        ]
        return Network(nodes, stored.target, stored.name)

    def tally(stored: _Tally) -> Tally:
        memories = tuple({name: array(at) for name, at in own.items()} for own in stored.memories)
        pairs = {tuple(scope): array(at) for scope, at in stored.pairs}
        return Tally(memories, tuple(stored.growing), pairs)

    def pooling(stored: _Pooling) -> Pooling:
        if len(stored.log_prior) != len(manifest.classes):
            raise ValueError("expected a prior for each class")
        first, second = map(tuple, stored.exponents)
        if not len(first) == len(second) == len(manifest.networks):
            raise ValueError("expected two exponents for each network")
        return Pooling(tuple(stored.log_prior), stored.shares, (first, second))

    if len(manifest.weights) != len(manifest.networks) or not min(manifest.weights) > 0:
        raise ValueError("expected one positive weight for each network")
    learned = Learned(
        networks=tuple(map(network, manifest.networks)),
        weights=tuple(manifest.weights),
        trace=tuple(manifest.trace),
        converged=manifest.converged,
        pooling=None if manifest.pooling is None else pooling(manifest.pooling),
        tally=None if manifest.tally is None else tally(manifest.tally),
    )
    classes = np.array(manifest.classes, manifest.classes_dtype)
    fitted = Fitted(learned, classes, tuple(manifest.columns), manifest.columns_were_named)
    networks = {key: network(stored) for key, stored in manifest.network_parameters.items()}
    classifier = BY_CLASS_NAME[manifest.classifier](**manifest.parameters).set_params(**networks)
    # JSON has no tuples, and a default that came back as a list would look changed.
    classifier.set_params(**{k: () for k, value in manifest.parameters.items() if value == []})
    return classifier._adopt(fitted)
