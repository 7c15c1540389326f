"""matplotlib, set up so that names stay text and the same figure gives the same bytes."""

import io
import warnings
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from bnclass.errors import FormatError
from bnclass.io import PathLike

INK, FAINT = "#1f2933", "#e4e7eb"
# The colours of Okabe and Ito, which survive colour blindness, and then further ones.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b52ab", "#8c6d31"),
    *("#9aa800", "#c2185b", "#00838f", "#455a64", "#f48fb1", "#80cbc4", "#283593", "#bf360c"),
)
_CJK_FONTS = ("Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei", "Arial Unicode MS")


def colour(place: int) -> str:
    return _COLOURS[place % len(_COLOURS)]


def printable(text: object, width: int | None = None) -> str:
    """Return text of at most `width` characters, without the control characters that break SVG."""
    shown = "".join(each if each.isprintable() else " " for each in str(text))
    return shown if width is None or len(shown) <= width else f"{shown[: width - 1]}\u2026"


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fallbacks = [name for name in (*_CJK_FONTS, "Noto Sans") if name in installed]
    return ["DejaVu Sans", *fallbacks, "sans-serif"]


def styled() -> AbstractContextManager[None]:
    style: Any = {
        "text.parse_math": False,
        "text.usetex": False,
        "svg.fonttype": "none",  # The viewer's fonts then show any script.
        "svg.hashsalt": "bnclass",
        "font.family": _fonts(),
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#9aa5b1",
        "grid.color": FAINT,
        **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
    }
    return matplotlib.rc_context(style)


def picture_format(path: PathLike) -> str:
    file_format = Path(path).suffix.lower()[1:]
    if file_format not in ("svg", "png"):
        raise FormatError(f"{path}: expected a file name ending in .svg or .png")
    return file_format


def rendered(figure: Figure, file_format: str = "svg") -> bytes:
    """Return the figure as the bytes of an SVG or PNG file. Call this inside `styled`."""
    buffer, is_svg = io.BytesIO(), file_format == "svg"
    with warnings.catch_warnings():
        if is_svg:
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        dpi = min(150, 8000 / max(figure.get_size_inches()))
        metadata = {"Date": None} if is_svg else None
        figure.savefig(buffer, format=file_format, dpi=dpi, metadata=metadata)
    return buffer.getvalue()
