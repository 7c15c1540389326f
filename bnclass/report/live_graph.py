"""The boxes and arcs of a live network. Lengths are in pixels, from the top left corner."""

import math
import textwrap
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bnclass.arrays import Floats
from bnclass.deploy.web.choices import reading_order
from bnclass.deploy.web.live import live_script
from bnclass.deploy.web.module import digest_of
from bnclass.distributions.base import ColumnKind
from bnclass.inference.arc_strength import Arc
from bnclass.network.network import Network
from bnclass.network.node import Node, display_name
from bnclass.report.pictures.canvas import text_width
from bnclass.report.pictures.drawing import arc_widths, arrowhead
from bnclass.report.pictures.graph_layout import lay_out_for_a_screen
from bnclass.report.subjects import Subject

# live.css has the same heights.
_LINE = 15
_ROW = 24
_AROUND_THE_TITLE = 12
_MARGIN = 14
_LETTER = 1.4  # Against `text_width`.
_PERCENT = 70
_WIDTHS = (124, 250)
_MAX_LINES = 3
_MAX_ROWS = 10  # With more states, a node shows the likeliest few, and has a list of all.
_LIKELIEST = 4
_PRINTED = (670, 860)  # The room on a page.
_LEGIBLE_ON_PAPER = 0.5  # A zoom.


@dataclass(frozen=True)
class Box:
    node: Node
    title: str
    roles: list[str]  # Its classes in the page.
    rows: list[tuple[int, str]]  # Each state that has a button, with its code.
    listed: list[tuple[int, str]]  # All its states, if they are too many for buttons.
    size: Floats  # (width or height)
    n_lines: int


@dataclass(frozen=True)
class Line:
    path: str
    head: str
    width: float
    style: str


@dataclass(frozen=True)
class LiveGraph:
    boxes: list[Box]
    corners: Floats  # (box, x or y)
    lines: list[Line]
    size: Floats  # (width or height)
    script: str
    has_strengths: bool

    @property
    def digest(self) -> str:
        return digest_of(self.script)

    @property
    def roles(self) -> set[str]:
        return {role for box in self.boxes for role in box.roles}

    @property
    def print_zoom(self) -> float:
        return float(min(1, *(_PRINTED / self.size)))

    @property
    def fits_on_paper(self) -> bool:
        return self.print_zoom >= _LEGIBLE_ON_PAPER


def live_graph(subject: Subject, bits: Mapping[Arc, float]) -> LiveGraph:
    """Raise a BnclassError that says why, if the network cannot be live."""
    network = subject.network
    summaries = None if subject.classifier is None else subject.model.encoder.summaries
    script = live_script(network, summaries)
    degrees = Counter(name for node in network for name in (*node.parents, node.name))
    ((hub, _),) = degrees.most_common(1)
    boxes = [_box(network, node, hub) for node in network]
    sizes = np.array([box.size for box in boxes])
    layout = lay_out_for_a_screen(network.nodes, sizes)

    def placed(points: Floats) -> Floats:
        return (points * [1, -1] + [0, layout.size[1]] + _MARGIN).round(1)

    widths = arc_widths(network, bits)
    lines = [
        _line(placed(points), 1.3 * widths[arc], _style(network, arc))
        for arc, points in layout.arcs.items()
    ]
    corners = placed(layout.centres) - sizes / 2
    return LiveGraph(boxes, corners, lines, np.ceil(layout.size) + 2 * _MARGIN, script, bool(bits))


def _box(network: Network, node: Node, hub: str) -> Box:
    title = display_name(node)
    states = node.states if node.is_discrete and node.states else ()
    in_order = [(code, states[code]) for code in reading_order(states)]
    listed = in_order if len(states) > _MAX_ROWS else []
    rows = in_order[:_LIKELIEST] if listed else in_order
    is_text = node.distribution.column_kind is ColumnKind.TEXT
    flags = {
        "class": node.name == network.target,
        "latent": node.hidden,
        "decision": node.name in network.decisions,
        "payoff": node.name in network.utilities,
        "number": node.distribution.is_chance and not (node.is_discrete or is_text),
        "words": is_text,
        "hub": node.name == hub,
    }
    needed = [_LETTER * text_width(state) + _PERCENT for state in states]
    width = np.clip(max([_LETTER * text_width(title) + 20, *needed]), *_WIDTHS)
    letters = int(len(title) * (width - 18) / (_LETTER * text_width(title)))
    n_lines = min(len(textwrap.wrap(title, max(letters, 1))) or 1, _MAX_LINES)
    n_rows = len(rows) + bool(listed) if states else 1 + flags["number"]
    size = np.array([math.ceil(width), n_lines * _LINE + _AROUND_THE_TITLE + n_rows * _ROW], float)
    return Box(node, title, [role for role in flags if flags[role]], rows, listed, size, n_lines)


def _style(network: Network, arc: Arc) -> str:
    return "informs" if arc[1] in network.decisions else ""


def _line(points: Floats, width: float, style: str) -> Line:
    """`points` are the tip, and then a cubic spline."""

    def as_text(some: Floats) -> str:
        return " ".join(f"{x:g},{y:g}" for x, y in some.round(1))

    path = f"M{as_text(points[1:2])} C{as_text(points[2:])}"
    return Line(path, as_text(arrowhead(points[-1], points[0], width + 2)), round(width, 2), style)
