"""One row's explanation, as bars in the terminal and as a waterfall plot."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text
from scipy.special import expit

from bnclass.classifiers import Explanation
from bnclass.errors import BnclassError, counted
from bnclass.io import PathLike, atomic_write
from bnclass.network import Node, display_name, is_missing
from bnclass.report.canvas import INK, colour, picture_format, printable, rendered, styled
from bnclass.values import as_text

_MAX_BARS = 15
_HALF_WIDTH = 14  # Characters on each side of zero.
_FOR, _AGAINST = colour(0), colour(1)


@dataclass(frozen=True)
class _RowSummary:
    title: str
    baseline: float
    bars: list[tuple[str, float]]  # The strongest first.
    total: float


def _summarise(explanation: Explanation, row: int) -> _RowSummary:
    """Return the largest contributions of one row's observed features, and the others' sum."""
    if not 0 <= row < len(explanation.label):
        raise BnclassError(f"expected a row from 0 to {len(explanation.label) - 1}; got {row}")
    values, contributions = explanation.values.iloc[[row]], explanation.contributions.iloc[row]
    observed = contributions[values.notna().iloc[0] | (contributions != 0)]
    ranked = observed.sort_values(key=abs, ascending=False, kind="stable")
    bars = []
    for name, contribution in ranked[:_MAX_BARS].items():
        node = explanation.nodes[name] if explanation.nodes else Node(name)
        bars.append((_finding(node, values[name].iloc[0]), contribution))
    if len(rest := ranked[_MAX_BARS:]):
        bars.append((counted(len(rest), "other feature"), rest.sum()))
    total = explanation.log_odds.iloc[row]
    title = f"P({printable(as_text(explanation.label.iloc[row]), 40)}) = {expit(total):.3f}"
    if not explanation.exact.iloc[row]:
        error = explanation.standard_error.iloc[row].max()
        title += f" (sampled contributions, with standard errors up to {error:.2f})"
    return _RowSummary(title, explanation.baseline.iloc[row], bars, total)


def _finding(node: Node, value: object) -> str:
    name = printable(node.label or node.name, 34)
    if is_missing(value):
        return f"{name} is missing"
    unit = f" {printable(node.unit, 16)}" if node.unit else ""
    text = as_text(float(f"{value:.6g}") if isinstance(value, float) and value % 1 else value)
    return f"{name} = {printable(text, 16)}{unit}"


def print_explanation(explanation: Explanation, row: int, *, hidden: bool) -> None:
    """Print one row's contributions as bars and, if `hidden`, its hidden nodes' posteriors."""
    summary, index = _summarise(explanation, row), explanation.label.index
    console = Console(highlight=False)
    heading = f"{str(index.name or 'row').capitalize()} {index[row]}: {summary.title}"
    console.print(Text(heading, "bold"))
    lines = [("baseline", summary.baseline), *summary.bars]
    scale = _HALF_WIDTH / max(max(abs(value) for _, value in lines), 1e-9)
    block = "#" if console.options.ascii_only else "\u2588"
    columns = Column(), Column(justify="right", no_wrap=True), Column(no_wrap=True)
    table = Table.grid(*columns, padding=(0, 1))
    for name, value in lines:
        bar = block * round(abs(value) * scale)
        left, right = (bar, "") if value < 0 else ("", bar)
        drawn = Text.assemble((left.rjust(_HALF_WIDTH), _AGAINST), "|", (right, _FOR))
        table.add_row(Text(name), f"{value:+.2f}", drawn)
    table.add_row(Text("log odds", "bold"), Text(f"{summary.total:+.2f}", "bold"))
    console.print(table)
    for name, posterior in explanation.hidden.items() if hidden else ():
        states = [f"P({state}) = {p:.3f}" for state, p in posterior.iloc[row].nlargest(6).items()]
        node = explanation.nodes[name] if explanation.nodes else Node(name)
        if not node.is_discrete:
            states = [f"{key} {value:.4g}" for key, value in posterior.iloc[row].items()]
        console.print(Text(f"Hidden {display_name(node)}: {', '.join(states)}"))
    console.print()


def draw_waterfall(explanation: Explanation, path: PathLike, row: int = 0) -> None:
    """Draw one row's explanation as a waterfall plot, in an SVG or PNG file.

    The bars lead from the baseline to the row's log odds. The 15 observed features that contribute
    most have a bar each, and any others share one.

    Parameters
    ----------
    explanation : Explanation
        The result of a classifier's `explain`.
    path : str or path-like
        The file to write. Its extension, ".svg" or ".png", chooses the format.
    row : int, default 0
        The row's position in the explanation, counted from 0.

    Raises
    ------
    FormatError
        If the path has another extension.
    BnclassError
        If the explanation has no such row.

    Examples
    --------
    >>> from pathlib import Path
    >>> import pandas as pd
    >>> import bnclass
    >>> X = pd.DataFrame({"sky": ["sun", "sun", "rain"], "wind": ["low", "high", "high"]})
    >>> model = bnclass.NaiveBayes().fit(X, ["play", "play", "stay"])
    >>> bnclass.draw_waterfall(model.explain(X), "why.svg", row=2)
    >>> Path("why.svg").exists()
    True
    """
    file_format, summary = picture_format(path), _summarise(explanation, row)
    steps = np.array([value for _, value in summary.bars])
    levels = summary.baseline + np.cumsum([0, *steps])
    with styled():
        figure = Figure((8, 1.5 + 0.3 * len(steps)), layout="constrained")
        axes, places = figure.subplots(), np.arange(1, len(steps) + 1)
        shades = [_FOR if step > 0 else _AGAINST for step in steps]
        bars = axes.barh(places, steps, 0.7, levels[:-1], color=shades)
        axes.bar_label(bars, [f"{step:+.2f}" for step in steps], padding=3)
        axes.vlines(levels, np.arange(len(levels)), np.arange(len(levels)) + 1, INK, linewidth=0.5)
        axes.plot(levels[[0, -1]], [0, len(levels)], "D", color=INK, markersize=5)
        axes.axvline(0, color="#9aa5b1", linewidth=0.8, linestyle="--", zorder=0)
        first, last = f"baseline: {summary.baseline:+.2f}", f"log odds: {summary.total:+.2f}"
        axes.set_yticks(range(len(levels) + 1), [first, *(name for name, _ in summary.bars), last])
        axes.set(xlabel="log odds against the other classes", ylim=(len(levels) + 0.6, -0.6))
        axes.use_sticky_edges = False
        axes.margins(x=0.12)
        figure.suptitle(summary.title)
        content = rendered(figure, file_format)
    with atomic_write(path) as file:
        file.write(content)
