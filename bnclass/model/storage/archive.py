"""The `.bnc` file: a ZIP archive of JSON and numbers. Opening one runs no code.

docs/formats.md describes the format.
"""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import IO

import numpy as np
from pydantic import ValidationError
from pydantic_core import to_json

from bnclass.disk.files import PathLike, atomic_write
from bnclass.errors import FormatError
from bnclass.model.storage.manifest import (
    DOUBLE,
    FORMAT_VERSION,
    Saved,
    check_fit,
    from_manifest,
    to_manifest,
)

_MANIFEST = "model.json"
_NUMBERS = "numbers.bin"
_MAX_JSON_BYTES = 200 * 10**6
_MAX_NUMBER_BYTES = 4 * 10**9
_MAX_END_BYTES = 22 + 2**16  # A ZIP archive's last record, with the longest comment.


def write_model(saved: Saved, path: PathLike) -> None:
    check_fit(saved.model)  # Or else the file would not open.
    numbers = bytearray()
    manifest = to_json(to_manifest(saved, numbers), inf_nan_mode="constants")
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A ZipInfo has a constant date, so one model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo(_NUMBERS), numbers, zipfile.ZIP_DEFLATED, 1)


def read_model(path: PathLike) -> Saved:
    """Read a file of any format. This needs no scikit-learn."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _check_directory(file, archive)
                saved = _read(path, archive)
            check_fit(saved.model)
            return saved
        except FormatError:
            raise
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
            *(ValueError, LookupError, TypeError, OverflowError),
        ) as error:
            cause = str(error)
    raise damaged(path, cause)


def damaged(path: PathLike, cause: str) -> FormatError:
    return FormatError(f"{path}: this is not a bnclass model file, or it is damaged ({cause})")


def _read(path: PathLike, archive: zipfile.ZipFile) -> Saved:
    tree = json.loads(_member(path, archive, _MANIFEST, _MAX_JSON_BYTES))
    if tree["format"] > FORMAT_VERSION:
        problem = f"this model has format {tree['format']}, but this release reads up to"
        raise FormatError(f"{path}: {problem} {FORMAT_VERSION}; upgrade bnclass")
    numbers = np.frombuffer(_member(path, archive, _NUMBERS, _MAX_NUMBER_BYTES), DOUBLE)
    if tree["format"] >= 3:  # Format 4 only added keys.
        return from_manifest(tree, numbers)
    from bnclass.model.storage.upgrade import ADDITIONS, upgrade  # Its entries take time to build.

    additions = {}
    if ADDITIONS in archive.namelist():
        additions = json.loads(_member(path, archive, ADDITIONS, _MAX_JSON_BYTES))
    return upgrade(tree, additions, numbers)


def _check_directory(file: IO[bytes], archive: zipfile.ZipFile) -> None:
    """Raise if damage to the archive's directory, which has no checksum, hides a member."""
    for member in archive.infolist():
        archive.open(member).close()  # This compares its name with that in its own header.
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - _MAX_END_BYTES, 0))
    end_record = file.read().rpartition(b"PK\x05\x06")[2]
    n_members = int.from_bytes(end_record[6:8], "little")
    if n_members != len(archive.infolist()):
        raise zipfile.BadZipFile(f"it lists {len(archive.infolist())} of {n_members} members")


def _member(path: PathLike, archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    size = archive.getinfo(name).file_size
    if size > limit:
        raise FormatError(f"{path}: {name} is over the limit of {limit:,} bytes")
    with archive.open(name) as member:
        return member.read(size + 1)  # Never unpack more than the archive declares.
