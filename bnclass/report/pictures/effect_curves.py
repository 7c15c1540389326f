"""One feature's effect on the class, as a small chart."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bnclass.arrays import Floats
from bnclass.deploy.web.choices import reading_order
from bnclass.explain.effects import Effect
from bnclass.features.dates.columns import is_trend
from bnclass.report.pictures.canvas import INK, RULE, colour, rendered, styled, text_width
from bnclass.values import printable

_SIZE = (2.7, 1.75)  # Inches.
_BELOW = 0.28
_LINE = 0.135
_GAP = 0.04
_NAME_WIDTH = 110  # Points.
_MANY_CUTS = 20
_DAYS_IN_A_YEAR = 365.2425


def effect_chart(
    effect: Effect, classes: Sequence[int], prior: Floats, top: float, interval: Floats | None
) -> bytes:
    """Plot the `classes`, by position, on a scale up to `top`.

    `interval` has the axes (low or high, point, class).
    """
    with styled():
        figure = Figure(_SIZE)
        is_curve = effect.values.dtype.kind == "f"
        axes = (_curves if is_curve else _dots)(figure, effect, classes, top, interval)
        if len(classes) == 1:
            line = axes.axhline if is_curve else axes.axvline
            line(prior[classes[0]], color=RULE, linestyle="--", linewidth=0.8, zorder=1)
        scale = axes.yaxis if is_curve else axes.xaxis
        scale.set_major_formatter(PercentFormatter(1, None if top < 0.1 else 0))
        axes.tick_params(labelsize=8, color=RULE)
        return rendered(figure)


def _curves(
    figure: Figure, effect: Effect, classes: Sequence[int], top: float, interval: Floats | None
) -> Any:
    axes: Any = figure.add_axes((0.17, 0.16, 0.78, 0.8), ylim=(-0.02 * top, 1.02 * top))
    x = effect.values.to_numpy()
    points = np.arange(len(effect.values))
    if cuts := effect.node.cuts:
        x = np.array(_edges(cuts, effect.ends))
        points = np.append(points, -1)
    if is_trend(effect.node.name):
        x = 1970 + x / _DAYS_IN_A_YEAR
        axes.ticklabel_format(axis="x", useOffset=False)
    for place, label in enumerate(classes):
        shade = colour(place)
        drawn = "steps-post" if cuts else "default"
        axes.plot(x, effect.probabilities[points, label], color=shade, lw=1.5, drawstyle=drawn)
        if interval is not None:
            low, high = interval[:, points, label]
            step = "post" if cuts else None
            axes.fill_between(x, low, high, color=shade, alpha=0.18, lw=0, step=step)
    axes.margins(x=0)
    axes.locator_params(nbins=4)
    return axes


def _edges(cuts: tuple[float, ...], ends: tuple[float, float] | None) -> list[float]:
    """The outer bins reach to the training rows' ends, unless those would squeeze many bins."""
    span = cuts[-1] - cuts[0]
    reach = 0.1 * (span or abs(cuts[0]) or 10)
    low, high = ends or (cuts[0] - reach, cuts[-1] + reach)
    if len(cuts) >= _MANY_CUTS:
        low, high = max(low, cuts[0] - reach), min(high, cuts[-1] + reach)
    margin = 0.02 * (high - low)
    return [min(low, cuts[0] - margin), *cuts, max(high, cuts[-1] + margin)]


def _dots(
    figure: Figure, effect: Effect, classes: Sequence[int], top: float, interval: Floats | None
) -> Any:
    """Every state has a line, and its whole name, so the chart grows with those."""
    shown = effect.probabilities[:, classes]
    points = reading_order(list(effect.values))
    wrapped = [_wrapped(printable(state)) for state in effect.values.iloc[points]]
    names = list(map("\n".join, wrapped))
    height = max(_SIZE[1], _BELOW + len(points) * (_LINE * max(map(len, wrapped)) + _GAP))
    figure.set_figheight(height)
    left = (8 / 9 * max(text_width(x) for lines in wrapped for x in lines) + 10) / 72 / _SIZE[0]
    box = (left, _BELOW / height, 0.92 - left, 1 - 1.25 * _BELOW / height)
    axes = figure.add_axes(box, xlim=(-0.03 * top, 1.03 * top))
    offsets = np.linspace(-0.3, 0.3, len(classes) + 2)[1:-1]
    for place, (label, offset) in enumerate(zip(classes, offsets, strict=True)):
        y = np.arange(len(points)) + offset
        axes.plot(shown[points, place], y, "o", color=colour(place), markersize=5, zorder=3)
        if interval is not None:
            axes.hlines(y, *interval[:, points, label], color=colour(place), alpha=0.5, lw=2)
    axes.set_yticks(range(len(points)), names, color=INK)
    axes.set_ylim(len(points) - 0.4, -0.6)
    axes.grid(axis="y")
    axes.locator_params("x", nbins=4 if left < 0.3 else 2)
    return axes


def _wrapped(name: str) -> list[str]:
    """Break a name after a space or a separator, and within a word only if that is too long."""
    lines = [""]
    for word in re.split(r"(?<=[ _/,-])", name):
        for part in [word] if text_width(word) <= _NAME_WIDTH else word:
            if lines[-1] and text_width(lines[-1] + part.rstrip()) > _NAME_WIDTH:
                lines.append("")
            lines[-1] += part
    return [line.strip() for line in lines]
