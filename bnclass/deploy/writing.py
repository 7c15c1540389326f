"""Write a model in the form that a path's extension names. This needs no scikit-learn."""

import re
from pathlib import Path
from typing import Any

from bnclass.deploy.folder import write_folder
from bnclass.deploy.lowering import lower
from bnclass.deploy.privacy import without_private_values
from bnclass.deploy.web.module import module
from bnclass.deploy.web.page import About, page
from bnclass.disk.files import atomic_write
from bnclass.errors import BnclassError, FormatError
from bnclass.model.costs import Costs
from bnclass.model.model import Model

_FILES = (".onnx", ".mjs", ".html", ".htm")
# The end of "model.v2" or "run-1.5" is no extension.
_EXTENSION = re.compile(r"\.(?!v[0-9])[a-z][a-z0-9]*")


def is_folder(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() not in _FILES


def export_model(model: Model, path: Path, stem: str, costs: Costs, about: About) -> list[Path]:
    """Return the networks' files if `path` is a folder. Their names start with `stem`."""
    model.require_lone_rows("an export")
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix not in (".html", ".htm") and any(text is not None for text in about):
        key = next(key for key, text in about._asdict().items() if text is not None)
        raise BnclassError(f"a {key} is for a calculator page; export to an .html file")
    model = without_private_values(model.with_rule(costs))
    if is_folder(path):
        if _EXTENSION.fullmatch(suffix):
            expected = "a name ending in .onnx, .mjs or .html, or a folder"
            remedy = "for a folder of this name, create it first"
            raise FormatError(f"cannot export as {path}; expected {expected} ({remedy})")
        return write_folder(model, path, stem)
    program = lower(model)
    if not program.inputs:
        raise BnclassError("this model has no features, so an export would have no inputs")
    if suffix == ".onnx":
        content = _onnx_writer()(program)
    elif suffix == ".mjs":
        content = module(program).encode()
    else:
        content = page(program, model, about).encode("utf-8", "replace")
    with atomic_write(path) as file:
        file.write(content)
    return []


def _onnx_writer() -> Any:
    try:
        from bnclass.deploy.onnx.model import serialised
    except ImportError:
        raise BnclassError(
            'writing ONNX needs onnx; install it with pip install ".[onnx]"'
        ) from None
    return serialised
