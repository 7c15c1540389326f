"""The parts of a summary. The terminal, a page and a notebook each lay the same blocks out.

All text in them is plain, and is escaped by whatever shows it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: str = "note"  # Or "plain", "strong", "warning" or "command".


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""  # Such as an interval.
    shade: float = 0.0  # From 0 to 1.
    bar: float | None = None  # From 0 to 1.
    is_flagged: bool = False


@dataclass(frozen=True)
class Grid:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Any]]  # Cells, or whatever `str` shows.
    n_labels: int = 1  # The first columns hold words, and the others numbers.
    subtitle: str = ""
    footnote: str = ""
    node: str = ""  # Whose table it is, if that node opens it in a live network.

    @cached_property
    def cells(self) -> list[list[Cell]]:
        return [[x if isinstance(x, Cell) else Cell(str(x)) for x in row] for row in self.rows]


@dataclass(frozen=True)
class Chart:
    title: str
    svg: Callable[[], bytes]  # The terminal never waits for this.
    in_words: Grid | None = None  # What the terminal shows in its place.
    numbers: Grid | None = None  # All that it plots, which a page has folded below it.


@dataclass(frozen=True)
class Graph:
    """A network that a page makes live if it can, and else shows as a still picture."""

    svg: Callable[[], bytes]
    live: Callable[[], Any]  # It returns a `LiveGraph`, or a sentence that says why there is none.


@dataclass(frozen=True)
class Tables:
    """The nodes' tables. The terminal shortens them. A page has them whole, under an index."""

    short: Callable[[], Sequence[Grid]]
    whole: Callable[[], Sequence[Grid]]


@dataclass(frozen=True)
class Panels:
    """Small grids or charts, side by side where there is room."""

    parts: Sequence[Grid | Chart]
    legend: Mapping[str, str] = field(default_factory=dict)  # From a name to its colour.


@dataclass(frozen=True)
class Fold:
    """Details that a page hides until they are asked for, and the terminal leaves out."""

    title: str
    blocks: Sequence["Block"]


Block = Heading | Paragraph | Grid | Chart | Graph | Tables | Panels | Fold
