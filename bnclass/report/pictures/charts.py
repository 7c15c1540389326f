"""The report's charts, as SVG. Titles and legends are in the page, where names can wrap."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bnclass.arrays import Ints
from bnclass.evaluation import Plane
from bnclass.report.pictures.canvas import colour, rendered, styled
from bnclass.values import printable

_PANEL = (2.5, 2.3)  # Inches.
_UNIT_SQUARE = {
    "xlim": (-0.02, 1.02),
    "ylim": (-0.02, 1.02),
    "xticks": (0, 0.5, 1),
    "yticks": (0, 0.5, 1),
}


@contextmanager
def chart_axes(size: tuple[float, float], **settings: Any) -> Iterator[Any]:
    width, height = size
    box = (0.7 / width, 0.48 / height, 1 - 0.8 / width, 1 - 0.56 / height)
    with styled():
        axes = Figure(size).add_axes(box)
        axes.set(**settings)
        yield axes


def missing_inputs(curves: pd.DataFrame, colours: dict[str, str]) -> bytes:
    """Plot accuracy against the missing rate. `curves` has each model's column, winner first."""
    with chart_axes((7.0, 3.4), xlabel="share of input cells blanked", ylabel="accuracy") as axes:
        for place, (name, curve) in reversed(list(enumerate(curves.items()))):
            width = 1.3 if place else 2.6
            axes.plot(curve, color=colours[name], linewidth=width, marker="o", markersize=3)
        for axis in (axes.xaxis, axes.yaxis):
            decimals = None if np.ptp(axis.get_view_interval()) < 0.1 else 0
            axis.set_major_formatter(PercentFormatter(1, decimals))
        axes.locator_params(steps=[1, 2, 5, 10])
        axes.grid()
        return rendered(axes.figure)


def calibration(curve: pd.DataFrame, shade: str) -> bytes:
    with chart_axes(_PANEL, xlabel="confidence", ylabel="accuracy", **_UNIT_SQUARE) as axes:
        axes.plot([0, 1], [0, 1], color="#9aa5b1", linestyle="--", linewidth=1)
        areas = 8 + 110 * np.sqrt(curve.rows / curve.rows.sum())
        axes.plot(curve.confidence, curve.accuracy, color=shade, linewidth=1, alpha=0.3)
        axes.scatter(curve.confidence, curve.accuracy, areas, color=shade, clip_on=False, zorder=3)
        return rendered(axes.figure)


def precision_recall(curves: dict[str, pd.DataFrame], place: int, colours: dict[str, str]) -> bytes:
    """Plot each model's precision-recall curve for the class at position `place`."""
    with chart_axes(_PANEL, xlabel="recall", ylabel="precision", **_UNIT_SQUARE) as axes:
        for name, curve in reversed(curves.items()):
            axes.plot(curve.iloc[:, place], color=colours[name], linewidth=1.4)
        axes.grid()
        return rendered(axes.figure)


def decision_regions(plane: Plane, regions: Ints, n_classes: int) -> bytes:
    palette = to_rgba_array([*map(colour, range(n_classes)), "white"])
    x, y = (printable(name, 32) for name in plane.names)
    with chart_axes((3.1, 2.8), xlabel=x, ylabel=y) as axes:
        tints = 0.25 * palette[regions.reshape(plane.axes.shape[1], -1), :3] + 0.75
        extent = plane.axes[:, [0, -1]].ravel()
        axes.imshow(tints, origin="lower", extent=extent, aspect="auto", interpolation="none")
        axes.scatter(*plane.points.T, 9, palette[plane.labels], edgecolors="white", linewidths=0.3)
        axes.locator_params(nbins=4)
        return rendered(axes.figure)
