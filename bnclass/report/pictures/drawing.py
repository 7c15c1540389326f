"""A picture of a network, with each node's marginal and each arc's strength if they are wanted."""

import math
import textwrap
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Polygon
from matplotlib.path import Path as Curve

from bnclass.arrays import Floats
from bnclass.disk.files import PathLike
from bnclass.errors import BnclassError
from bnclass.inference.api import Inference
from bnclass.inference.arc_strength import Arc, arc_strengths
from bnclass.inference.mixture import MixtureCase
from bnclass.inference.solver import Solver
from bnclass.network.diagrams import chance_network
from bnclass.network.matching import is_missing
from bnclass.network.network import Network
from bnclass.report import wording
from bnclass.report.pictures.canvas import SOFT, Picture, rendered, styled, write_or_return
from bnclass.report.pictures.graph_layout import POINTS, lay_out
from bnclass.report.pictures.node_boxes import NodeBox
from bnclass.report.subjects import Subject
from bnclass.values import printable

# Beyond these the layout takes minutes, and no one could read it.
_MAX_NODES = 500
_MAX_ARCS = 1500

# These are in points.
_MARGIN = 8.0
_CAPTION_LINE = 11.0
_CAPTION_LETTER = 4.6
_NARROWEST = 240.0


def draw(
    network: Any,
    path: PathLike | None = None,
    *,
    evidence: Mapping[str, Any] | None = None,
    marginals: bool = False,
    strengths: bool = False,
) -> Picture | None:
    """Draw a network, in an SVG, PNG or PDF file or in a notebook.

    The class node is blue, given nodes are green, and hidden nodes have a dashed outline. A node
    is shown by its `label` and `unit`, if it has them. Of a dynamic network one step is drawn, with
    its parents in the step before. In an influence diagram, chance nodes are oval, decisions are
    rectangles and utilities are hexagons, and a dashed arc shows what a decision knows.

    Parameters
    ----------
    network : Network, Fit or fitted classifier
        Of a classifier's several networks, the weightiest is drawn. Only marginals and strengths
        need tables.
    path : str or path-like, optional
        The file to write. Its extension, ".svg", ".png" or ".pdf", chooses the format.
    evidence : mapping, optional
        Observed values, as in `Inference.query`. The marginals are then drawn, given them.
    marginals : bool, default False
        Whether each node shows its states' probabilities as bars, or its mean and sd.
    strengths : bool, default False
        Whether an arc's width shows its strength: the mutual information of its ends, given the
        child's other parents. It does not depend on the evidence.

    Returns
    -------
    Picture or None
        Without a path, a picture that displays itself in a notebook.

    Raises
    ------
    FormatError
        If the path has another extension.
    BnclassError
        If the network has more than 500 nodes or 1,500 arcs, or if marginals are asked of a
        classifier with several networks.

    Examples
    --------
    >>> import bnclass
    >>> flu = bnclass.Node("flu", states=["no", "yes"], table=[0.9, 0.1])
    >>> fever = bnclass.Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
    >>> network = bnclass.Network([flu, fever], target="flu")
    >>> bnclass.draw(network, "flu.pdf", strengths=True)
    >>> "33%" in bnclass.draw(network, evidence={"fever": "yes"}).svg
    True
    """
    subject = Subject.of(network, "draw")
    network = subject.network
    if not is_drawable(network):
        limits = f"{_MAX_NODES} nodes and {_MAX_ARCS:,} arcs"
        raise BnclassError(f"a drawing can hold {limits}, and no more")
    marginals = marginals or evidence is not None
    if subject.is_ensemble and marginals:
        problem = "the marginals of one of several networks are not the classifier's"
        raise BnclassError(f"{problem}; draw it without them, or draw one of its networks_")
    caption = [f"This is {subject.which_network}."] if subject.is_ensemble else []
    answers = {}
    given = {}
    if marginals:
        given = {network[n]: x for n, x in (() if evidence is None else evidence.items())}
        made = [
            n.name for n, x in given.items() if n.name in network.decisions and not is_missing(x)
        ]
        names = chance_network(network, made).names
        answers = MixtureCase([Inference(network)], [1.0], evidence).marginals(names)
        answers = {name: x.rename(subject.stand_ins(name)) for name, x in answers.items()}
        told = [wording.finding(n, x) for n, x in given.items() if n.missing or not is_missing(x)]
        caption.append(f"Given {', '.join(told)}." if told else "With no evidence.")
    bits = arc_strengths(Solver(chance_network(network))) if strengths else {}
    if widest := _greatest(bits):
        caption.append(f"A wider arc is stronger; the widest carries {widest:.2g} bits.")
    known = {node.name for node, value in given.items() if not is_missing(value)}
    return write_or_return(partial(_figure, network, answers, known, bits, " ".join(caption)), path)


def is_drawable(network: Network) -> bool:
    return len(network) <= _MAX_NODES and sum(len(node.parents) for node in network) <= _MAX_ARCS


def network_picture(network: Network, bits: Mapping[Arc, float] | None = None) -> bytes:
    with styled():
        return rendered(_figure(network, {}, set(), bits or {}, ""))


def _greatest(bits: Mapping[Arc, float]) -> float:
    return max((x for x in bits.values() if x > 0), default=0)


def arc_widths(network: Network, bits: Mapping[Arc, float]) -> dict[Arc, float]:
    """Return each in points."""
    widest = _greatest(bits) or 1
    strengths = {(p, n.name): bits.get((p, n.name), math.nan) for n in network for p in n.parents}
    return {
        arc: 0.9 if math.isnan(x) else 0.3 + 3.4 * math.sqrt(x / widest)
        for arc, x in strengths.items()
    }


def arrowhead(base: Floats, tip: Floats, width: float) -> Floats:
    """Return (corner, x or y), for an arc of that width."""
    across = (0.26 + 0.09 * width) * (tip - base)[::-1] * [1, -1]
    return np.array([tip, base + across, base - across])


def _figure(
    network: Network,
    marginals: Mapping[str, pd.Series],
    given: set[str],
    bits: Mapping[Arc, float],
    caption: str,
) -> Figure:
    nodes = [*map(network.__getitem__, network.lagged), *network]
    boxes = [NodeBox.of(network, node, marginals.get(node.name), given) for node in nodes]
    layout = lay_out(nodes, np.array([box.size for box in boxes]), [box.shape for box in boxes])
    width = max(layout.size[0], _NARROWEST if caption else 0)
    lines = textwrap.wrap(printable(caption), int(width / _CAPTION_LETTER))
    left = (layout.size[0] - width) / 2
    below = (len(lines) + 0.5) * _CAPTION_LINE if lines else 0
    figure = Figure(tuple((np.array([width, layout.size[1] + below]) + 2 * _MARGIN) / POINTS))
    axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
    axes.set_xlim(left - _MARGIN, left + width + _MARGIN)
    axes.set_ylim(-_MARGIN - below, layout.size[1] + _MARGIN)
    # Where the class is a parent of most nodes, its arcs would hide the informative ones.
    crowded = sum(network.target in node.parents for node in network) > 6
    widths = arc_widths(network, bits)
    for arc, points in layout.arcs.items():
        faint = crowded and arc[0] == network.target
        _draw_arc(axes, points[1:], points[0], widths[arc], faint, arc[1] in network.decisions)
    for box, centre in zip(boxes, layout.centres, strict=True):
        box.draw(axes, centre)
    if lines:
        axes.text(left, -_CAPTION_LINE * 0.7, "\n".join(lines), va="top", color=SOFT, fontsize=8)
    return figure


def _draw_arc(
    axes: Any, points: Floats, tip: Floats, width: float, faint: bool, informs: bool
) -> None:
    shade, layer = ("#a3c4dc", 1) if faint else ("#52606d", 2)
    curve = Curve(points, [Curve.MOVETO, *[Curve.CURVE4] * (len(points) - 1)])
    line: dict[str, Any] = {"linewidth": width, "linestyle": "--" if informs else "-"}
    axes.add_artist(PathPatch(curve, fill=False, edgecolor=shade, zorder=layer, **line))
    head = arrowhead(points[-1], tip, width)
    axes.add_artist(Polygon(head, color=shade, linewidth=0.5, zorder=layer))
