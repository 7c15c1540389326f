"""A picture of a network. Graphviz places numbered boxes, and never sees the names."""

import textwrap
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pygraphviz
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path as Curve

from bnclass.arrays import Floats
from bnclass.errors import BnclassError
from bnclass.io import PathLike, atomic_write
from bnclass.network import Network, Node, display_name
from bnclass.report.canvas import INK, picture_format, printable, rendered, styled

# Beyond these the layout takes minutes, and no one could read it.
MAX_NODES, MAX_ARCS = 500, 1500

_POINTS = 72  # In an inch. All lengths here are in points.
_LETTER, _LINE, _PADDING, _MARGIN = 5.6, 11.5, 7.0, 8.0
_PAGE_WIDTH = 760
_WRAP, _MAX_LINES = 28, 3
_ROUNDED = "round,pad=0,rounding_size=5"
_CLASS: dict[str, Any] = {"facecolor": "#0072b2", "edgecolor": "#0072b2"}
_HIDDEN: dict[str, Any] = {"facecolor": "#fff4dc", "edgecolor": "#b97400", "linestyle": "--"}
_PLAIN: dict[str, Any] = {"facecolor": "#f5f7fa", "edgecolor": "#7b8794"}


@dataclass(frozen=True)
class _Layout:
    size: Floats
    centres: Floats  # (node, x or y)
    arcs: list[tuple[int, Floats, Floats]]  # The parent, a cubic spline's points, and the tip.


def draw(network: Network, path: PathLike) -> None:
    """Draw a network as an SVG or PNG file.

    The class node is filled in blue, and hidden nodes have a dashed outline. A node is shown by
    its `label` and `unit`, if it has them.

    Parameters
    ----------
    network : Network
        The network, such as a fitted classifier's `network_`. It need not have tables.
    path : str or path-like
        The file to write. Its extension, ".svg" or ".png", chooses the format.

    Raises
    ------
    FormatError
        If the path has another extension.
    BnclassError
        If the network has more than 500 nodes or 1,500 arcs.

    Examples
    --------
    >>> from pathlib import Path
    >>> import bnclass
    >>> network = bnclass.Network.from_edges([("flu", "fever"), ("flu", "cough")], target="flu")
    >>> bnclass.draw(network, "flu.svg")
    >>> Path("flu.svg").exists()
    True
    """
    content = picture(network, picture_format(path))
    with atomic_write(path) as file:
        file.write(content)


def is_drawable(network: Network) -> bool:
    return len(network) <= MAX_NODES and sum(len(node.parents) for node in network) <= MAX_ARCS


def picture(network: Network, file_format: str = "svg") -> bytes:
    if not is_drawable(network):
        limits = f"{MAX_NODES} nodes and {MAX_ARCS:,} arcs"
        raise BnclassError(f"a drawing can hold {limits}, and no more")
    labels = [_label_lines(network, node) for node in network]
    text_sizes = np.array([(max(map(_text_width, lines)), len(lines) * _LINE) for lines in labels])
    sizes = text_sizes + _PADDING * np.array([2, 1])
    layout = _lay_out(network, sizes, "LR")
    if layout.size[0] > _PAGE_WIDTH:  # A page scrolls downward, so the narrower one reads better.
        layout = min(layout, _lay_out(network, sizes, "TB"), key=lambda each: each.size[0])
    with styled():
        figure = Figure(tuple((layout.size + 2 * _MARGIN) / _POINTS))
        axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
        right, top = layout.size + _MARGIN
        axes.set(xlim=(-_MARGIN, right), ylim=(-_MARGIN, top))
        # Where the class is a parent of most nodes, its arcs would hide the informative ones.
        crowded = sum(network.target in node.parents for node in network) > 6
        for parent, points, tip in layout.arcs:
            _draw_arc(axes, points, tip, faint=crowded and network.names[parent] == network.target)
        for node, lines, size, centre in zip(network, labels, sizes, layout.centres, strict=True):
            style = _CLASS if node.name == network.target else _HIDDEN if node.hidden else _PLAIN
            _draw_node(axes, "\n".join(lines), centre, size, style)
        return rendered(figure, file_format)


def _label_lines(network: Network, node: Node) -> list[str]:
    lines = textwrap.wrap(printable(display_name(node)), _WRAP) or [" "]
    if len(lines) > _MAX_LINES:  # Long names tend to differ at their ends.
        lines = [*lines[: _MAX_LINES - 1], f"\u2026{lines[-1]}"]
    notes = ["class"] * (node.name == network.target) + ["hidden"] * node.hidden
    if not node.is_discrete or node.distribution.has_causes:
        notes.append(f"{node.transform or ''} {node.kind}".strip())
    return [*lines, f"({', '.join(notes)})"] if notes else lines


def _text_width(line: str) -> float:
    """Estimate a line's width in points, allowing for capitals and East Asian characters."""

    def letters(each: str) -> float:
        return 1.7 if unicodedata.east_asian_width(each) in "WF" else 1.2 if each.isupper() else 1

    return _LETTER * sum(map(letters, line))


def _lay_out(network: Network, sizes: Floats, direction: str) -> _Layout:
    """Place boxes of `sizes` with Graphviz, left to right ("LR") or top to bottom ("TB")."""
    graph = pygraphviz.AGraph(directed=True)
    graph.graph_attr.update(rankdir=direction, nodesep=0.1, ranksep=0.45, nslimit=5)
    number = {name: place for place, name in enumerate(network.names)}
    for place, (width, height) in enumerate(sizes / _POINTS):
        graph.add_node(place, label="", shape="box", fixedsize="true", width=width, height=height)
    arcs = [(number[parent], number[node.name]) for node in network for parent in node.parents]
    graph.add_edges_from(arcs, arrowsize=0.6)
    graph.layout("dot")

    def points(text: str) -> Floats:
        return np.array([pair.split(",") for pair in text.split()], float)

    # An arc's position is "e,TIP" and then its spline.
    splines = [points(graph.get_edge(*arc).attr["pos"].removeprefix("e,")) for arc in arcs]
    return _Layout(
        size=points(graph.graph_attr["bb"])[0, 2:],
        centres=np.vstack([points(graph.get_node(place).attr["pos"]) for place in number.values()]),
        arcs=[(arc[0], spline[1:], spline[0]) for arc, spline in zip(arcs, splines, strict=True)],
    )


def _draw_node(axes: Any, text: str, centre: Floats, size: Floats, style: dict[str, Any]) -> None:
    left, bottom = centre - size / 2
    axes.add_artist(FancyBboxPatch((left, bottom), size[0], size[1], _ROUNDED, zorder=3, **style))
    colour = "white" if style is _CLASS else INK
    axes.text(*centre, text, ha="center", va="center", color=colour, zorder=4)


def _draw_arc(axes: Any, points: Floats, tip: Floats, *, faint: bool) -> None:
    shade, layer = ("#b3cfe3", 1) if faint else ("#52606d", 2)
    curve = Curve(points, [Curve.MOVETO, *[Curve.CURVE4] * (len(points) - 1)])
    axes.add_artist(PathPatch(curve, fill=False, edgecolor=shade, linewidth=0.9, zorder=layer))
    across = 0.38 * (tip - points[-1])[::-1] * [1, -1]
    head = np.array([tip, points[-1] + across, points[-1] - across])
    axes.add_artist(Polygon(head, color=shade, linewidth=0.5, zorder=layer))
