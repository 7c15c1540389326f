"""The `.bnc` file: a ZIP archive of `model.json` and `numbers.bin`. Opening one runs no code.

docs/model-file.md describes the format.
"""

import json
import math
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from bnclass.arrays import Floats
from bnclass.classifiers.base import Fitted, NetworkClassifier
from bnclass.classifiers.catalogue import BY_CLASS_NAME
from bnclass.errors import BnclassError, FormatError
from bnclass.formats.files import PathLike, atomic_write
from bnclass.network import Network, Node
from bnclass.version import VERSION

FORMAT_VERSION = 1
_MANIFEST, _NUMBERS = "model.json", "numbers.bin"
_MOST_BYTES = {_MANIFEST: 200 * 10**6, _NUMBERS: 4 * 10**9}
_DOUBLE = np.dtype("<f8")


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


class _Manifest(_Entry):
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


def save(classifier: NetworkClassifier, path: PathLike) -> None:
    """Write a fitted classifier. The file appears whole or not at all."""
    if BY_CLASS_NAME.get(type(classifier).__name__) is not type(classifier):
        raise BnclassError(f"expected a classifier of bnclass, got {type(classifier).__name__}")
    try:
        check_is_fitted(classifier)
    except NotFittedError:
        raise BnclassError("the classifier is not fitted; call fit before save") from None
    numbers = bytearray()
    manifest = _manifest(classifier, numbers).model_dump_json().encode()
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A ZipInfo has a constant date, so one model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo(_NUMBERS), numbers, zipfile.ZIP_DEFLATED, 1)


def load(path: PathLike) -> NetworkClassifier:
    """Read a classifier that `save` wrote, in this release or an earlier one."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                manifest = _read_manifest(path, _member(path, archive, _MANIFEST))
                numbers = np.frombuffer(_member(path, archive, _NUMBERS), _DOUBLE)
            return _classifier(manifest, numbers)
        except FormatError:
            raise
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
            *(ValueError, KeyError, TypeError, OverflowError),
        ) as error:
            cause = str(error)
    raise FormatError(f"{path}: this is not a bnclass model file, or it is damaged ({cause})")


def _manifest(classifier: NetworkClassifier, numbers: bytearray) -> _Manifest:
    fitted, parameters = classifier._fitted, classifier.get_params(deep=False)
    labels = fitted.classes.tolist()
    if not all(isinstance(label, bool | int | float | str) for label in labels):
        kind = type(labels[0]).__name__
        raise BnclassError(f"labels of type {kind} cannot be saved; use text, numbers or booleans")
    networks = {key: value for key, value in parameters.items() if isinstance(value, Network)}
    return _Manifest(
        format=FORMAT_VERSION,
        written_by=f"bnclass {VERSION}",
        classifier=type(classifier).__name__,
        parameters={key: _plain(value) for key, value in parameters.items() if key not in networks},
        network_parameters={key: _stored(value, numbers) for key, value in networks.items()},
        networks=[_stored(network, numbers) for network in fitted.networks],
        weights=list(fitted.weights),
        classes=labels,
        classes_dtype=fitted.classes.dtype.name,
        columns=list(fitted.columns),
        columns_were_named=fitted.columns_were_named,
        trace=list(fitted.trace),
        converged=fitted.converged,
    )


def _plain(value: Any) -> Any:
    """A parameter as JSON holds it. A generator has moved on since the fit, so it becomes None."""
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _stored(network: Network, numbers: bytearray) -> _Network:
    nodes = []
    for node in network:
        table = None
        if node.table is not None:
            table = _Array(start=len(numbers) // _DOUBLE.itemsize, shape=list(node.table.shape))
            numbers += node.table.astype(_DOUBLE).tobytes()
        nodes.append(_Node.model_validate(node.declaration() | {"table": table}))
    return _Network(name=network.name, target=network.target, nodes=nodes)


def _member(path: PathLike, archive: zipfile.ZipFile, name: str) -> bytes:
    size = archive.getinfo(name).file_size
    if size > _MOST_BYTES[name]:
        raise FormatError(f"{path}: {name} is over the limit of {_MOST_BYTES[name]:,} bytes")
    with archive.open(name) as member:
        return member.read(size + 1)  # Never unpack more than the archive declares.


def _read_manifest(path: PathLike, text: bytes) -> _Manifest:
    tree = json.loads(text)
    if tree["format"] > FORMAT_VERSION:
        problem = f"this model has format {tree['format']}, but this release reads up to"
        raise FormatError(f"{path}: {problem} {FORMAT_VERSION}; upgrade bnclass")
    if tree["classifier"] not in BY_CLASS_NAME:
        problem = f"this release has no classifier {tree['classifier']!r}"
        raise FormatError(f"{path}: {problem}; upgrade bnclass")
    return _Manifest.model_validate(tree)


def _classifier(manifest: _Manifest, numbers: Floats) -> NetworkClassifier:
    if len(manifest.weights) != len(manifest.networks) or not min(manifest.weights) > 0:
        raise ValueError("expected one positive weight for each network")
    networks = {key: _restored(each, numbers) for key, each in manifest.network_parameters.items()}
    fitted = Fitted(
        networks=tuple(_restored(each, numbers) for each in manifest.networks),
        weights=tuple(manifest.weights),
        classes=np.array(manifest.classes, manifest.classes_dtype),
        columns=tuple(manifest.columns),
        columns_were_named=manifest.columns_were_named,
        trace=tuple(manifest.trace),
        converged=manifest.converged,
    )
    return BY_CLASS_NAME[manifest.classifier](**manifest.parameters, **networks)._adopt(fitted)


def _restored(stored: _Network, numbers: Floats) -> Network:
    def array(at: _Array | None) -> Floats | None:
        if at is None:
            return None
        return numbers[at.start : at.start + math.prod(at.shape)].reshape(at.shape)

    nodes = [
        Node(table=array(node.table), **node.model_dump(exclude={"table"})) for node in stored.nodes
    ]
    return Network(nodes, stored.target, stored.name)
