"""A node's table as people read it, with the rows of data behind it and any intervals."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnclass.arrays import Floats, Ints
from bnclass.distributions.base import ColumnKind
from bnclass.errors import counted
from bnclass.network.families import table_parents
from bnclass.network.network import Network, family_of
from bnclass.network.node import Node, display_name
from bnclass.report import wording
from bnclass.report.blocks import Cell, Grid, Paragraph
from bnclass.report.subjects import Subject
from bnclass.report.summaries.coefficients import coefficient_grid


class Limits(NamedTuple):
    settings: int  # Of the parents.
    states: int


SMALL = Limits(32, 24)
LARGE = Limits(2000, 200)
_MAX_ACROSS = 6  # With more states than this, they run down the page if that makes it narrower.
_N_WORDS = 12
_MAX_CELLS_IN_A_PAGE = 120_000


def table_legend(subject: Subject, nodes: Sequence[Node]) -> list[Paragraph]:
    sentences = ["A table gives a node's distribution for each setting of its parents."]
    if subject.row_counts:
        sentences.append(
            "\u201cRows\u201d counts the rows of data behind a setting. With fewer than "
            f"{wording.FEW_ROWS}, marked *, the numbers owe much to the prior."
        )
        if any(subject.network[n].hidden for x in nodes for n in (x.name, *x.parents)):
            sentences.append("A row counts for a hidden state by its probability.")
    elif subject.classifier is not None:
        sentences.append("This model does not record how many rows of data lie behind them.")
    return [Paragraph(" ".join(sentences))]


def whole_grids(subject: Subject, nodes: Sequence[Node]) -> list[Grid]:
    """Cut only the largest tables, and those only as far as a page's size demands."""
    shapes = [subject.network.table_shape(node.name) for node in nodes]
    sizes = sorted(min(math.prod(shape), math.prod(LARGE)) for shape in shapes)
    most = _MAX_CELLS_IN_A_PAGE
    for place, size in enumerate(sizes):
        if size * (len(sizes) - place) > most:
            most //= len(sizes) - place
            break
        most -= size
    else:
        most = math.prod(LARGE)
    widths = (min(node.width or 1, LARGE.states) for node in nodes)
    counts = (int(np.clip(most // width, SMALL.settings, LARGE.settings)) for width in widths)
    pairs = zip(nodes, counts, strict=True)
    return [table_grid(subject, node, LARGE._replace(settings=count)) for node, count in pairs]


def table_grid(subject: Subject, node: Node, limits: Limits) -> Grid:
    return replace(_grid(subject, node, limits), node=node.name)


def _grid(subject: Subject, node: Node, limits: Limits) -> Grid:
    family = family_of(subject.network, node)
    table = family.labelled()
    given = f" | {', '.join(node.parents)}" if node.parents else ""
    title = f"P({node.name}{given})" if node.distribution.is_chance else node.name
    label = display_name(node) if node.label or node.unit else ""
    cost = f"costs {node.cost:g}" if node.cost else ""
    notes = (label, "hidden" * node.hidden, "fixed" * node.fixed, cost, family.caption)
    subtitle = ", ".join(filter(None, notes))
    if node.distribution.column_kind is ColumnKind.TEXT:
        return _word_grid(title, table, subject.private_words(node.name), limits)
    if node.distribution.is_regression:
        return coefficient_grid(subject, node, title, subtitle, limits.settings)
    counts = None if node.fixed else subject.row_counts.get(node.name)
    has_interval = subject.draws is not None and not node.fixed and node.name in _drawn(subject)
    interval = subject.draws._table_interval(node.name, subject.level) if has_interval else None
    rows = np.arange(len(table))
    if len(table) > limits.settings:
        sizes = _commonness(subject, node, len(table)) if counts is None else counts.ravel()
        rows = _largest(sizes, limits.settings)
    likelihoods = table.mean().to_numpy() if node.is_discrete else np.zeros(table.shape[1])
    columns = _largest(likelihoods, limits.states)
    numbers = table.to_numpy()[np.newaxis]
    numbers = numbers if interval is None else np.concatenate([numbers, interval])
    by_column = [_column(node, numbers[:, rows], column) for column in columns]
    cells = [list(line) for line in zip(*by_column, strict=True)]
    headers = list(table.columns[columns])
    if counts is not None:
        headers.append("rows")
        cells = [
            [*line, wording.row_count(n)]
            for line, n in zip(cells, counts.ravel()[rows], strict=True)
        ]
    names, settings = _settings(table, rows)
    footnote = _left_out(table, rows, columns, is_by_count=counts is not None)
    if len(columns) > _MAX_ACROSS and len(rows) <= _MAX_ACROSS and node.is_discrete:
        across = [", ".join(setting) or "probability" for setting in settings]
        down = [list(line) for line in zip(headers, *cells, strict=True)]
        return Grid(title, [node.name, *across], down, 1, subtitle, footnote)
    lines: list[list[Any]] = [[*s, *line] for s, line in zip(settings, cells, strict=True)]
    return Grid(title, [*names, *headers], lines, len(names), subtitle, footnote)


def _drawn(subject: Subject) -> Network:
    """Return the nodes that a bootstrap fits again."""
    return subject.model.networks[0]


def _commonness(subject: Subject, node: Node, n_rows: int) -> Floats:
    """Return (row of the table): its share of the cases, if the parents were independent."""
    if node.distribution.has_causes:
        return np.zeros(n_rows)
    shares = (subject.shares[name] for name in table_parents(subject.network, node))
    return reduce(np.multiply.outer, shares, np.ones(())).ravel()


def _largest(sizes: Floats, most: int) -> Ints:
    return np.sort(np.argsort(-sizes, kind="stable")[:most])


def _settings(table: pd.DataFrame, rows: Ints) -> tuple[list[str], list[list[str]]]:
    """Return the parents' names, and their states in each of the rows."""
    names = [name for name in table.index.names if name is not None]
    return names, table.index[rows].to_frame().to_numpy()[:, : len(names)].tolist()


def _column(node: Node, numbers: Floats, column: int) -> list[Cell]:
    """`numbers` has the axes (the value and any ends of its interval, row, column)."""
    if node.is_discrete:
        worded: Callable[[float], str] = wording.probability
    elif not node.distribution.is_chance:
        worded = wording.utility
    else:  # A mean needs as many decimals as its sd does.
        scale = -1 if column == 0 and node.distribution.parameter_names[-1] == "sd" else column
        worded = partial(wording.aligned, scale=float(np.median(np.abs(numbers[0, :, scale]))))
    return [
        Cell(worded(value), " to ".join(map(worded, ends)), value if node.is_discrete else 0)
        for value, *ends in numbers[:, :, column].T
    ]


def _left_out(table: pd.DataFrame, rows: Ints, columns: Ints, *, is_by_count: bool) -> str:
    parts = []
    if len(rows) < len(table):
        which = "with the most data" if is_by_count else "that are commonest"
        parts.append(f"the {len(rows):,} of {len(table):,} settings {which}")
    if len(columns) < table.shape[1]:
        parts.append(f"{len(columns):,} of {table.shape[1]:,} columns, the likeliest")
    return f"Shown: {' and '.join(parts)}. Network.cpt has all." if parts else ""


def _word_grid(title: str, table: pd.DataFrame, private: Sequence[str], limits: Limits) -> Grid:
    """Rank words by their terms of the Kullback-Leibler divergence from the settings' mean."""
    subtitle = f"text, with {counted(table.shape[1], 'word')}"
    footnote = "Words that only one row of data has are withheld." if private else ""
    table = table.drop(columns=private, errors="ignore")
    if table.columns.empty:  # As for a file of format 1 or 2, which does not say who had a word.
        footnote = "Its words are withheld, since each may be from only one row of data."
    names, settings = _settings(table, np.arange(min(len(table), limits.settings)))
    shares = table.to_numpy() + 1e-300
    scores = shares * np.log(shares / shares.mean(axis=0)) if len(table) > 1 else shares
    best = np.argsort(-scores[: len(settings)], axis=1, kind="stable")[:, :_N_WORDS]
    rows = [[*s, ", ".join(table.columns[x])] for s, x in zip(settings, best, strict=True)]
    return Grid(title, [*names, "most typical words"], rows, len(names) + 1, subtitle, footnote)
