"""The report's charts, as SVG. Titles and legends are in the page, where names can wrap."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bnclass.arrays import Floats, Ints
from bnclass.evaluation.decision_regions import Plane
from bnclass.evaluation.measures.net_benefit import benefit
from bnclass.report.pictures.canvas import colour, rendered, styled
from bnclass.values import printable

_PANEL = (2.5, 2.3)  # Inches.
GUIDE: dict[str, Any] = {"color": "#9aa5b1", "linestyle": "--", "linewidth": 1}

Points = Mapping[str, pd.DataFrame]  # Each model's operating points, with the winner first.


@contextmanager
def _chart_axes(size: tuple[float, float], **settings: Any) -> Iterator[Any]:
    width, height = size
    box = (0.7 / width, 0.48 / height, 1 - 0.8 / width, 1 - 0.56 / height)
    with styled():
        axes = Figure(size).add_axes(box)
        axes.set(**settings)
        yield axes


def set_limits(axes: Any, right: float, top: float, bottom: float = 0.0) -> None:
    height = top - bottom
    axes.set(xlim=(-0.02 * right, 1.02 * right), ylim=(bottom - 0.02 * height, top + 0.02 * height))
    axes.locator_params(nbins=4, steps=[1, 2, 2.5, 5, 10])
    axes.grid()


def missing_inputs(curves: pd.DataFrame, colours: Mapping[str, str], label: str) -> bytes:
    """Plot a metric against the missing rate. `curves` has each model's column, winner first."""
    with _chart_axes((4.6, 2.9), xlabel="share of input cells blanked", ylabel=label) as axes:
        for place, (name, curve) in reversed(list(enumerate(curves.items()))):
            width = 1.3 if place else 2.6
            axes.plot(curve, color=colours[name], linewidth=width, marker="o", markersize=3)
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.locator_params(steps=[1, 2, 5, 10])
        axes.grid()
        return rendered(axes.figure)


def calibration(curve: pd.DataFrame, shade: str) -> bytes:
    with _chart_axes(_PANEL, xlabel="predicted probability", ylabel="observed share") as axes:
        top = min(1.1 * max(curve.confidence.max(), curve.accuracy.max(), 1e-4), 1)
        axes.plot([0, top], [0, top], **GUIDE)
        areas = 8 + 70 * np.sqrt(curve.rows / curve.rows.sum())
        axes.plot(curve.confidence, curve.accuracy, color=shade, linewidth=1, alpha=0.3)
        axes.scatter(curve.confidence, curve.accuracy, areas, color=shade, clip_on=False, zorder=3)
        set_limits(axes, top, top)
        return rendered(axes.figure)


def precision_recall(tables: Points, label: object, colours: Mapping[str, str]) -> bytes:
    """Plot one class's curves. Each model's table has the axes (recall, class)."""
    curves = {name: table.loc[:, label] for name, table in tables.items()}
    with _chart_axes(_PANEL, xlabel="recall", ylabel="precision") as axes:
        for name, curve in reversed(list(curves.items())):
            axes.plot(curve, color=colours[name], linewidth=1.4)
        highest = np.nan_to_num([curve.max() for curve in curves.values()], nan=1).max()
        set_limits(axes, 1, min(1.1 * highest, 1))
        return rendered(axes.figure)


def recall_against(points: Points, colours: Mapping[str, str], *, is_roc: bool) -> bytes:
    """Plot the ROC curve, or else the cumulative gains."""
    label = "1 \u2212 specificity" if is_roc else "share flagged"
    with _chart_axes(_PANEL, xlabel=label, ylabel="recall") as axes:
        axes.plot([0, 1], [0, 1], **GUIDE)
        for name, each in reversed(list(points.items())):
            x = 1 - each.specificity if is_roc else each.flagged
            axes.plot([*x, 0], [*each.recall, 0], color=colours[name], linewidth=1.4)
        set_limits(axes, 1, 1)
        return rendered(axes.figure)


def net_benefit(points: pd.DataFrame, thresholds: Floats) -> Floats:
    """Return true positives less false ones at the thresholds' odds, as a share of all rows."""
    places = np.searchsorted(points.threshold, thresholds)
    tp, fp = (np.append(points[key], 0)[places] for key in ("tp", "fp"))
    return benefit(tp, fp, thresholds) / (points.tp.iloc[0] + points.fp.iloc[0])


def decision_curve(points: Points, colours: Mapping[str, str]) -> bytes:
    """Plot net benefit (Vickers and Elkin, 2006), as far as any model has some."""
    # The lowest threshold flags all rows. Moved up to 1, it does so all along the curve.
    everyone = next(iter(points.values()))[:1].assign(threshold=1.0)
    share = everyone.precision.iloc[0]
    grid = np.geomspace(1e-4, 0.99, 400)
    best = np.max([net_benefit(each, grid) for each in points.values()], axis=0)
    right = min(1.2 * max(grid[best > 0.03 * share].max(initial=0), share, 1e-3), 0.99)
    grid = np.linspace(0, right, 150)
    with _chart_axes(_PANEL, xlabel="threshold", ylabel="net benefit") as axes:
        axes.plot(grid, net_benefit(everyone, grid), **GUIDE)
        axes.axhline(0, color=GUIDE["color"], linewidth=1)
        for name, each in reversed(list(points.items())):
            axes.plot(grid, net_benefit(each, grid), color=colours[name], linewidth=1.4)
        set_limits(axes, right, 1.05 * share or 1, -0.15 * share)
        return rendered(axes.figure)


def decision_regions(plane: Plane, regions: Ints, n_colours: int) -> bytes:
    palette = to_rgba_array([*map(colour, range(n_colours)), "white"])
    x, y = (printable(name, 32) for name in plane.names)
    with _chart_axes((3.1, 2.8), xlabel=x, ylabel=y) as axes:
        tints = 0.25 * palette[regions.reshape(plane.axes.shape[1], -1), :3] + 0.75
        extent = plane.axes[:, [0, -1]].ravel()
        axes.imshow(tints, origin="lower", extent=extent, aspect="auto", interpolation="none")
        axes.scatter(*plane.points.T, 9, palette[plane.labels], edgecolors="white", linewidths=0.3)
        axes.locator_params(nbins=4)
        return rendered(axes.figure)
