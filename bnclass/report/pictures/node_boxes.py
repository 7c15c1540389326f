"""One node of a drawing: its name, and perhaps its marginal. Lengths are in points."""

import textwrap
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.patches import Ellipse, FancyBboxPatch, Patch, Polygon, Rectangle

from bnclass.arrays import Floats
from bnclass.network.network import Network, family_of
from bnclass.network.node import Node, display_name
from bnclass.report import wording
from bnclass.report.pictures.canvas import FAINT, INK, colour, text_width
from bnclass.values import printable

_LINE = 11.5
_ROW = 10.5
_PADDING = 7.0
_BAR = 40.0
_PERCENT = 30.0
_SMALL = 8 / 9  # The type size of the states, against that of the name.
_WRAP = 28
_MAX_LINES = 3
_MAX_STATES = 8
_ROUNDED = "round,pad=0,rounding_size=5"
_STYLES: dict[str, dict[str, Any]] = {  # A node has the first that applies.
    "given": {"facecolor": "#d9f2e8", "edgecolor": "#007a59", "linewidth": 1.6},
    "class": {"facecolor": "#0072b2", "edgecolor": "#0072b2"},
    "hidden": {"facecolor": "#fff4dc", "edgecolor": "#b97400", "linestyle": "--"},
}
_PLAIN: dict[str, Any] = {"facecolor": "#f5f7fa", "edgecolor": "#7b8794"}
_EARLIER: dict[str, Any] = {"facecolor": "white", "edgecolor": "#7b8794", "linestyle": ":"}
_DECISION: dict[str, Any] = {"facecolor": "#e4f0fa", "edgecolor": "#0072b2", "linewidth": 1.4}
_UTILITY: dict[str, Any] = {"facecolor": "#f9e4ef", "edgecolor": "#a84d80", "linewidth": 1.4}
_HEXAGON = np.array([[-1, 0], [-0.5, 1], [0.5, 1], [1, 0], [0.5, -1], [-0.5, -1]])
# How much wider and higher than a box a shape must be, to hold the same text.
_ROOM = {"ellipse": np.array([1.25, 1.35]), "hexagon": np.array([1.4, 1.5])}


@dataclass(frozen=True)
class NodeBox:
    lines: list[str]
    style: dict[str, Any]
    bars: list[tuple[str, float]]  # A state, and its probability.
    shape: str = "box"  # Or "rect" for sharp corners, "ellipse" or "hexagon".

    @classmethod
    def of(cls, network: Network, node: Node, marginal: pd.Series | None, given: set[str]) -> Self:
        lines = textwrap.wrap(printable(display_name(node)), _WRAP) or [" "]
        if len(lines) > _MAX_LINES:  # Long names tend to differ at their ends.
            lines = [*lines[: _MAX_LINES - 1], f"\u2026{lines[-1]}"]
        is_class = node.name == network.target
        roles = {"class": is_class, "hidden": node.hidden, "given": node.name in given}
        notes = [role for role in roles if roles[role]] + ["static"] * node.static
        style = next((_STYLES[role] for role in _STYLES if roles[role]), _PLAIN)
        if node.name in network.lagged:
            return cls(lines, _EARLIER, [])
        if not node.distribution.is_chance:
            own = _DECISION if node.is_discrete else _UTILITY
            bars = [] if marginal is None else _bars(marginal)
            shape = "rect" if node.is_discrete else "hexagon"
            return cls(lines, style if roles["given"] else own, bars, shape)
        if node.cost:
            notes.append(f"costs {node.cost:g}")
        if marginal is None and family_of(network, node).caption:
            notes.append(f"{node.transform or ''} {node.kind}".strip())
        if notes:
            lines.append(f"({', '.join(notes)})")
        if marginal is None:
            return cls(lines, style, [], "ellipse" if network.is_diagram else "box")
        if node.is_discrete:
            return cls(lines, style, _bars(marginal))
        return cls([*lines, wording.mean_and_sd(marginal["mean"], marginal["sd"])], style, [])

    @property
    def size(self) -> Floats:
        width = max(map(text_width, self.lines))
        if self.bars:
            width = max(width, self._state_width + _BAR + _PERCENT)
        return np.array([width + 2 * _PADDING, self._head + self._body]) * _ROOM.get(self.shape, 1)

    @property
    def _state_width(self) -> float:
        return _SMALL * max(text_width(state) for state, _ in self.bars) + 4

    @property
    def _head(self) -> float:
        return len(self.lines) * _LINE + _PADDING

    @property
    def _body(self) -> float:
        return len(self.bars) * _ROW + _PADDING if self.bars else 0

    def draw(self, axes: Any, centre: Floats) -> None:
        (width, height) = self.size
        (left, bottom) = centre - self.size / 2
        axes.add_artist(self._outline(centre))
        ink = "white" if self.style is _STYLES["class"] else INK
        middle = bottom + height - self._head / 2 if self.bars else centre[1]
        name = "\n".join(self.lines)
        axes.text(centre[0], middle, name, ha="center", va="center", color=ink, zorder=5)
        if self.bars:
            corner = (left + 1.5, bottom + 1.5)
            size = (width - 3, self._body - 1.5)
            inset = "round,pad=0,rounding_size=3.5"
            axes.add_artist(FancyBboxPatch(corner, *size, inset, color="white", lw=0, zorder=4))
            self._draw_bars(axes, left + _PADDING, left + width - _PADDING, bottom + self._body)

    def _outline(self, centre: Floats) -> Patch:
        style = {"zorder": 3, **self.style}
        if self.shape == "ellipse":
            return Ellipse(tuple(centre), *self.size, **style)
        if self.shape == "hexagon":
            return Polygon(centre + self.size / 2 * _HEXAGON, **style)
        corners = _ROUNDED if self.shape == "box" else "square,pad=0"
        width, height = self.size
        return FancyBboxPatch(tuple(centre - self.size / 2), width, height, corners, **style)

    def _draw_bars(self, axes: Any, left: float, right: float, top: float) -> None:
        start = right - _PERCENT - _BAR
        shade = colour(2 if self.style is _STYLES["given"] else 0)
        text: dict[str, Any] = {"va": "center", "fontsize": 9 * _SMALL, "zorder": 5}
        for place, (state, probability) in enumerate(self.bars):
            y = top - _PADDING / 2 - (place + 0.5) * _ROW
            axes.text(left, y, state, **text)
            axes.text(right, y, wording.percent(probability), ha="right", **text)
            for length, fill in ((_BAR, FAINT), (_BAR * probability, shade)):
                axes.add_artist(Rectangle((start, y - 3), length, 7, color=fill, lw=0, zorder=5))


def _bars(marginal: pd.Series) -> list[tuple[str, float]]:
    """Of many states, the likeliest keep their order, and the others share a bar."""
    kept = marginal
    if len(marginal) > _MAX_STATES:
        kept = marginal[marginal.index.isin(marginal.nlargest(_MAX_STATES - 1).index)]
    bars = [(printable(state, 20), probability) for state, probability in kept.items()]
    rest = marginal.drop(kept.index)
    return [*bars, (f"{len(rest):,} others", rest.sum())] if len(rest) else bars
