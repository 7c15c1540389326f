"""Advice about reading and writing files: tables, networks and exported models."""

from collections.abc import Sequence

import pandas as pd

from bnclass.advice.issuing import about_rows, warn
from bnclass.arrays import Flags
from bnclass.disk.files import Place, located
from bnclass.errors import counted, listing, rows_text
from bnclass.network.network import Network
from bnclass.network.node import Node

Cells = Sequence[tuple[int, int]]  # Each is (row, column) in a sheet.

_SLOW_ONNX_TERMS = 10**6


def warn_of_title(source: object, line: int) -> None:
    warn(located(source, line, "took this line as the header, and what is above it as a title"))


def warn_of_data_as_header(source: object, line: int, names: Sequence[str]) -> None:
    problem = f"the header ({listing(names, 3)}) looks like a row of data, and was not read as one"
    warn(located(source, line, f"{problem}; if it is, add a line of names above it"))


def warn_of_nameless_column(source: object, line: int | None) -> None:
    warn(located(source, line, "ignored the first column, which has no name"))


def warn_of_empty_rows(source: object, lines: pd.Index, is_empty: Flags) -> None:
    message = (
        f"{source}: only empty cells on {rows_text(lines, is_empty)}; such a row is kept as a case "
        "with nothing observed, so remove it if it is padding"
    )
    warn(about_rows(message, [("empty", str(source))]))


def warn_of_literal_quote(place: Place) -> None:
    problem = 'the " here is read as text, though a later one could close it'
    warn(place.located(f"{problem}; if the lines between are one cell, save the file as CSV"))


def warn_of_mark_as_state(source: object, line: int, column: str, mark: str) -> None:
    problem = f"column {column!r} has {mark!r}, which is read as a state"
    warn(located(source, line, f"{problem}; if it marks a missing value, use --missing {mark}"))


def warn_if_several_sheets(source: object, sheets: Sequence[str]) -> None:
    if len(sheets) > 1:
        warn(f"{source}: read the first of the sheets {listing(sheets)}; --sheet chooses another")


def warn_of_lost_cells(source: object, errors: Cells, formulas: Cells, merged: Cells) -> None:
    save_again = "open the workbook in a spreadsheet, and save it again"
    for cells, what, remedy in (
        (errors, "an error value such as #DIV/0!", "correct them, or empty them"),
        (formulas, "a formula with no stored value", save_again),
        (merged, "merged cells that span columns or the header", "unmerge and fill them"),
    ):
        if cells:
            from xlrd import cellname

            addresses = listing((cellname(*cell) for cell in cells), 3)
            problem = f"{what} in {counted(len(cells), 'place')} ({addresses})"
            warn(f"{source}: {problem}; such cells count as missing values, so {remedy}")


def warn_of_unfinished_job(folder: object) -> None:
    problem = "the job that writes it has not finished, and its rows in _temporary are not read"
    warn(f"{folder}: {problem}")


def warn_of_ignored_lines(source: object, lines: Sequence[int]) -> None:
    warn(f"{source}: ignored these lines, which declare nothing: {listing(lines)}")


def warn_of_instance_weights(source: object, n_rows: int, column: str) -> None:
    remedy = f"to fit with them, name {column!r} as the column of weights (--weight)"
    warn(f"{source}: the instance weights of {counted(n_rows, 'row')} are not used; {remedy}")


def warn_of_attribute_weight(place: Place, name: str) -> None:
    warn(place.located(f"the weight of the attribute {name!r} is not used"))


def warn_of_several_networks(source: object, count: int) -> None:
    warn(f"{source}: read the first of {count} networks")


def warn_of_unread_formula(place: Place, name: str) -> None:
    warn(place.located(f"node {name!r}: read the saved table, and not its formula"))


def warn_if_unknown_agrum(source: object, app: str, version: tuple[int, ...]) -> None:
    if not (1, 17) <= version <= (3, 3):
        assumption = "parents are read in the order that aGrUM 3.3 writes"
        warn(f"{source}: {assumption}, but this is from {app}; check a table, or use BIF")


def warn_if_agrum_misreads(network: Network) -> None:
    if any(len(node.parents) > 1 for node in network):
        warn("pyAgrum 3.3 misreads XDSL tables with several parents; give it BIF, XMLBIF or NET")


def warn_of_unread_labels(source: object, names: Sequence[str]) -> None:
    problem = f"the labels of {listing(names)} are not UTF-8, and are left out"
    warn(f"{source}: {problem}; to keep them, save the file as UTF-8")


def warn_of_lost_keys(
    what: str, network: Network, tabulated: list[Node], renamed: list[str], *, holds_labels: bool
) -> None:
    """`what` names another tool's format, and the `tabulated` nodes get full tables in it."""
    kinds = " or ".join(dict.fromkeys(str(node.kind) for node in tabulated))
    lost = {
        "the target": [network.target] if network.target else [],
        "that these are hidden": [node.name for node in network if node.hidden],
        "the cuts of": [node.name for node in network if node.cuts is not None],
        "fixed or prior_weight on": [n.name for n in network if n.fixed or n.prior_weight],
        f"{kinds} nodes, so these get their full tables": [node.name for node in tabulated],
        "missing: informative on": [node.name for node in network if node.missing],
        "the label of": [node.name for node in network if node.label and not holds_labels],
        "the unit of": [node.name for node in network if node.unit],
        "the cost of": [node.name for node in network if node.cost],
        "the anchor of": [node.name for node in network if node.anchor],
        "some names, which change": list(dict.fromkeys(renamed)),
    }
    if losses := [f"{phrase}: {listing(items, 20)}" for phrase, items in lost.items() if items]:
        warn(f"{what} cannot hold {'; '.join(losses)}. Keep the YAML form for those")


def warn_if_slow_in_onnx(n_terms: int) -> None:
    if n_terms > _SLOW_ONNX_TERMS:
        warn(
            f"in ONNX every row costs as much as an empty one, which here is {n_terms:,} terms; "
            "the .mjs module pays only for the values that are missing"
        )
