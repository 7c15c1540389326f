"""Where a drawing's boxes and arcs go. Graphviz places numbered boxes, and never sees the names."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pygraphviz

from bnclass.arrays import Floats
from bnclass.network.node import Node

POINTS = 72  # In an inch. All lengths here are in points.
_PAGE_WIDTH = 760
_SCREEN = (1200, 620)
_LEAVES_IN_A_RANK = 4  # With more than this, ranks and their lengths grow alike.


@dataclass(frozen=True)
class Layout:
    size: Floats
    centres: Floats  # (node, x or y)
    arcs: dict[tuple[str, str], Floats]  # By parent and child: the tip, then a cubic spline.


def lay_out(nodes: Sequence[Node], sizes: Floats, shapes: Sequence[str]) -> Layout:
    """`sizes` has the axes (node, width or height). The shapes go by Graphviz's names."""
    layout = _by_graphviz(nodes, sizes, shapes, "LR")
    if layout.size[0] <= _PAGE_WIDTH:
        return layout
    # A page scrolls downward, so the narrower one reads better.
    return min(layout, _by_graphviz(nodes, sizes, shapes, "TB"), key=lambda each: each.size[0])


def lay_out_for_a_screen(nodes: Sequence[Node], sizes: Floats) -> Layout:
    """Return the layout of which a screen shows most. Many leaves are spread over several ranks."""
    parents = {name for node in nodes for name in node.parents}
    leaves = [node.name for node in nodes if node.parents and node.name not in parents]
    n_ranks = math.ceil(math.sqrt(len(leaves) / _LEAVES_IN_A_RANK)) or 1
    lengths = {name: 1 + place % n_ranks for place, name in enumerate(leaves)}
    shapes = ["box"] * len(nodes)
    layouts = (_by_graphviz(nodes, sizes, shapes, each, lengths) for each in ("LR", "TB"))
    return min(layouts, key=lambda each: max(1, *(each.size / _SCREEN)))


def _by_graphviz(
    nodes: Sequence[Node],
    sizes: Floats,
    shapes: Sequence[str],
    direction: str,
    lengths: Mapping[str, int] | None = None,
) -> Layout:
    """`lengths` are the fewest ranks between some nodes and their parents."""
    graph = pygraphviz.AGraph(directed=True)
    # A small, dense network has room to spare, and its arcs need it.
    is_dense = len(nodes) <= 12 and sum(len(node.parents) for node in nodes) > 1.3 * len(nodes)
    across, along = (0.3, 0.8) if is_dense else (0.1, 0.55)
    graph.graph_attr.update(rankdir=direction, nodesep=across, ranksep=along, nslimit=5)
    number = {node.name: place for place, node in enumerate(nodes)}
    for place, (width, height) in enumerate(sizes / POINTS):
        graph.add_node(
            place, label="", shape=shapes[place], fixedsize="true", width=width, height=height
        )
    arcs = {(p, n.name): (number[p], number[n.name]) for n in nodes for p in n.parents}
    for (_, child), ends in arcs.items():
        graph.add_edge(*ends, arrowsize=0.7, minlen=(lengths or {}).get(child, 1))
    graph.layout("dot")

    def points(text: str) -> Floats:
        return np.array([pair.split(",") for pair in text.removeprefix("e,").split()], float)

    return Layout(
        size=points(graph.graph_attr["bb"])[0, 2:],
        centres=np.vstack([points(graph.get_node(place).attr["pos"]) for place in number.values()]),
        arcs={arc: points(graph.get_edge(*ends).attr["pos"]) for arc, ends in arcs.items()},
    )
