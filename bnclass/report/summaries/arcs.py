"""The arcs, from the strongest down, and how often a bootstrap finds each."""

import math
from collections.abc import Mapping
from typing import Any

from bnclass.distributions.base import ColumnKind
from bnclass.inference.arc_strength import Arc
from bnclass.network.network import Network
from bnclass.report import wording
from bnclass.report.blocks import Block, Cell, Fold, Grid, Heading, Paragraph
from bnclass.report.subjects import Subject

_MAX_SHOWN = 20
_MAX_FOLDED = 1000
_RIVAL_FREQUENCY = 0.25
_MAX_RIVALS = 15


def arc_blocks(subject: Subject, bits: Mapping[Arc, float], name: str | None = None) -> list[Block]:
    """With a `name`, `bits` has only the arcs of that node."""
    if not bits:
        return []
    arcs = sorted(bits, key=lambda arc: -_or_zero(bits[arc]))
    strongest = _or_zero(bits[arcs[0]]) or 1
    frequencies = _frequencies(subject)
    rows: list[list[Any]] = []
    for arc in arcs[:_MAX_FOLDED]:
        strength = Cell(wording.figure(bits[arc]), bar=_or_zero(bits[arc]) / strongest)
        found_in = [wording.percent(frequencies.get(frozenset(arc), 0))] if frequencies else []
        rows.append([*_ends(subject.network, arc), strength, *found_in])
    headers = ["from", "to", "bits"]
    text = (
        "An arc's strength is what the parent tells about the child once the child's other parents "
        "are known: their conditional mutual information. An arc need not be a cause."
    )
    if frequencies:
        headers.append("found in")
        text += " \u201cFound in\u201d is the share of draws that link the two, either way."
    rest = rows[_MAX_SHOWN:]
    footnote = f"These are the {_MAX_SHOWN} strongest of {len(arcs):,}." if rest else ""
    blocks: list[Block] = [Heading("Arcs"), Paragraph(text)]
    blocks.append(Grid("", headers, rows[:_MAX_SHOWN], 2, footnote=footnote))
    if rest:
        blocks.append(Fold("Weaker arcs", [Grid("", headers, rest, 2)]))
    return blocks + _absent_links(frequencies, bits, name)


def _ends(network: Network, arc: Arc) -> tuple[str, str]:
    parent, child = (network[name].label or name for name in arc)
    is_text = network[arc[1]].distribution.column_kind is ColumnKind.TEXT
    return parent, f"{child} (each word)" if is_text else child


def _or_zero(bits: float) -> float:
    return 0 if math.isnan(bits) else bits


def _frequencies(subject: Subject) -> dict[frozenset[str], float]:
    """Return nothing unless the arcs were learned."""
    if subject.draws is None or not getattr(subject.classifier, "_learns_arcs", False):
        return {}
    links = (
        (frozenset((x.parent, x.child)), x.either_way) for x in subject.draws.arcs.itertuples()
    )
    return {link: share for link, share in links if link.isdisjoint(subject.unused)}


def _absent_links(
    frequencies: Mapping[frozenset[str], float], bits: Mapping[Arc, float], name: str | None
) -> list[Block]:
    linked = set(map(frozenset, bits))
    pairs = [
        pair
        for pair, share in frequencies.items()
        if pair not in linked and share >= _RIVAL_FREQUENCY and name in (None, *pair)
    ]
    pairs = sorted(pairs, key=lambda pair: -frequencies[pair])[:_MAX_RIVALS]
    rows = [[*sorted(pair), wording.percent(frequencies[pair])] for pair in pairs]
    title = "Links that the model lacks, but that many draws have"
    return [Grid(title, ["between", "and", "found in"], rows, 2)] if rows else []
