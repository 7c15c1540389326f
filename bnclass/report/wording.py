"""Numbers, names and findings as people read them."""

import math
import re
from collections.abc import Sequence

from bnclass.distributions.decisions import is_forbidden
from bnclass.network.matching import is_missing
from bnclass.network.node import Node
from bnclass.report.blocks import Cell
from bnclass.values import as_text, printable

FEW_ROWS = 5  # With fewer behind them, numbers are marked.


def figure(value: float) -> str:
    return "\u2013" if math.isnan(value) else f"{value:.3f}"


def span(low: float, high: float) -> str:
    return "" if math.isnan(low) else f"{low:.3f} to {high:.3f}"


def seconds(value: float) -> str:
    return f"{value:.2f}" if value >= 0.01 else "<0.01"


def probability(value: float) -> str:
    """Only a probability of exactly 0 or 1 looks like one."""
    if value in (0, 1):
        return f"{value:.0f}"
    return "<0.001" if value < 0.0005 else ">0.999" if value >= 0.9995 else figure(value)


def percent(value: float) -> str:
    if value < 1e-12 or 0.0995 <= value < 0.985 or value > 1 - 1e-12:
        return f"{value:.0%}"
    return "<0.1%" if value < 0.0005 else ">99.9%" if value >= 0.9995 else f"{value:.1%}"


def number(value: float, digits: int = 4) -> str:
    """Round to significant digits, but never within the whole part of an ordinary number."""
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def utility(value: float) -> str:
    return "impossible" if is_forbidden(value) else number(value, 6)


def aligned(value: float, scale: float) -> str:
    """Round to the third significant digit of `scale`, so that a column's decimals line up."""
    if not (1e-6 <= scale < 1e12 and scale / 1000 <= abs(value) < 1e15):
        return number(value, digits_beside(value, scale))
    return f"{value:.{max(2 - math.floor(math.log10(scale)), 0)}f}"


def mean_and_sd(mean: float, sd: float) -> str:
    if not sd > abs(mean) * 1e-12 or not math.isfinite(mean + sd):
        return number(mean, 6)
    return f"{number(mean, digits_beside(mean, sd))} \u00b1 {number(sd, 3)}"


def digits_beside(mean: float, sd: float) -> int:
    """Return how many significant digits a mean needs, to be read beside the sd."""
    if not (0 < sd < math.inf and 0 < abs(mean) < math.inf):
        return 3
    return min(3 + max(0, math.floor(math.log10(abs(mean))) - math.floor(math.log10(sd))), 15)


def row_count(rows: float) -> Cell:
    text = f"{rows:,.0f}" if rows >= 9.95 or abs(rows - round(rows)) < 0.05 else f"{rows:.1f}"
    return Cell(f"*{text}", is_flagged=True) if rows < FEW_ROWS - 0.05 else Cell(text)


def quoted(label: object) -> str:
    return f"\u201c{as_text(label)}\u201d"


def and_list(parts: Sequence[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else parts[0]


def state_of(node: Node, state: str) -> str:
    """Write a bin as "age < 40" or "age = 40..60"."""
    name = node.label or node.name
    if node.cuts and (bound := re.fullmatch(r"(<|>=)(.+)", state)):
        return f"{name} {bound[1]} {bound[2]}"
    return f"{name} = {state}"


def finding(node: Node, value: object) -> str:
    name = printable(node.label or node.name, 34)
    if is_missing(value):
        return f"{name} is missing"
    unit = f" {printable(node.unit, 16)}" if node.unit else ""
    text = number(value) if isinstance(value, float) and value % 1 else as_text(value)
    return f"{name} = {printable(text, 16)}{unit}"


def signed(value: float) -> str:
    return f"+{figure(value)}" if value > 0 else figure(value)
