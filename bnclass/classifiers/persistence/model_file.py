"""The `.bnc` file: a ZIP archive of `model.json` and `numbers.bin`. Opening one runs no code.

docs/model-file.md describes the format.
"""

import json
import zipfile
import zlib
from pathlib import Path

import numpy as np
from pydantic import ValidationError
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from bnclass.classifiers.catalogue import BY_CLASS_NAME
from bnclass.classifiers.estimators import NetworkClassifier
from bnclass.classifiers.persistence.manifest import (
    DOUBLE,
    FORMAT_VERSION,
    Manifest,
    from_manifest,
    to_manifest,
)
from bnclass.errors import BnclassError, FormatError
from bnclass.io import PathLike, atomic_write

_MANIFEST, _NUMBERS = "model.json", "numbers.bin"
_MAX_BYTES = {_MANIFEST: 200 * 10**6, _NUMBERS: 4 * 10**9}


def save(classifier: NetworkClassifier, path: PathLike) -> None:
    """Write a fitted classifier. The file appears whole or not at all."""
    if BY_CLASS_NAME.get(type(classifier).__name__) is not type(classifier):
        raise BnclassError(f"expected a classifier of bnclass, got {type(classifier).__name__}")
    try:
        check_is_fitted(classifier)
    except NotFittedError:
        raise BnclassError("the classifier is not fitted; call fit before save") from None
    numbers = bytearray()
    manifest = to_manifest(classifier, numbers).model_dump_json().encode()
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
                numbers = np.frombuffer(_member(path, archive, _NUMBERS), DOUBLE)
            return from_manifest(manifest, numbers)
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


def _member(path: PathLike, archive: zipfile.ZipFile, name: str) -> bytes:
    size = archive.getinfo(name).file_size
    if size > _MAX_BYTES[name]:
        raise FormatError(f"{path}: {name} is over the limit of {_MAX_BYTES[name]:,} bytes")
    with archive.open(name) as member:
        return member.read(size + 1)  # Never unpack more than the archive declares.


def _read_manifest(path: PathLike, text: bytes) -> Manifest:
    tree = json.loads(text)
    if tree["format"] > FORMAT_VERSION:
        problem = f"this model has format {tree['format']}, but this release reads up to"
        raise FormatError(f"{path}: {problem} {FORMAT_VERSION}; upgrade bnclass")
    if tree["classifier"] not in BY_CLASS_NAME:
        problem = f"this release has no classifier {tree['classifier']!r}"
        raise FormatError(f"{path}: {problem}; upgrade bnclass")
    return Manifest.model_validate(tree)
