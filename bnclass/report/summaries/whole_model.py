"""Which sections a model's summary has, and in what order."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import pandas as pd

from bnclass.errors import BnclassError, IntractableError, counted, listing
from bnclass.estimators.monotonic import signs_by_column
from bnclass.inference.arc_strength import Arc, arc_strengths
from bnclass.inference.solver import Solver
from bnclass.model.scorers.forest import Forest
from bnclass.model.scorers.network import NetworkScorer
from bnclass.model.scorers.recalibrated import Recalibrated
from bnclass.network.diagrams import chance_network, influenced
from bnclass.network.missingness import indicators
from bnclass.network.network import Network
from bnclass.report import wording
from bnclass.report.blocks import Block, Fold, Graph, Grid, Heading, Paragraph, Tables
from bnclass.report.live_graph import LiveGraph, live_graph
from bnclass.report.pictures.drawing import is_drawable, network_picture
from bnclass.report.subjects import Subject
from bnclass.report.summaries import features
from bnclass.report.summaries.arcs import arc_blocks
from bnclass.report.summaries.decisions import decision_blocks
from bnclass.report.summaries.hidden_states import profile_blocks
from bnclass.report.summaries.sequences import sequence_blocks, sequence_node_blocks, step_tables
from bnclass.report.summaries.tables import LARGE, SMALL, table_grid, table_legend, whole_grids
from bnclass.values import as_text

_MAX_TABLES = 500


def title_of(subject: Subject) -> str:
    network = subject.network
    kind = f"The network {wording.quoted(network.name)}" if network.name else ""
    kind = kind or f"A network of {counted(len(network), 'node')}"
    is_learned = subject.classifier is not None and not hasattr(subject.classifier, "network")
    if is_learned or (subject.reads_sequences and subject.is_ensemble):
        kind = type(subject.classifier).__name__
    target = network.target and (network[network.target].label or network.target)
    return f"{kind} for predicting {wording.quoted(target)}" if target else kind


def size_of(network: Network) -> str:
    arcs = sum(len(node.parents) for node in network)
    size = f"{counted(len(network), 'node')}, {counted(arcs, 'arc')}"
    has_tables = all(node.table is not None or node.name in network.decisions for node in network)
    return f"{size}, {counted(network.n_parameters, 'free parameter')}" if has_tables else size


def model_blocks(subject: Subject, data: Any = None) -> list[Block]:
    if subject.reads_sequences:
        return sequence_blocks(subject, data)
    if subject.is_ensemble:
        return [*_introduction(subject), *features.importance_blocks(subject, data)]
    network = subject.network
    network.require_tables()
    strengths, bits = _strengths(subject)
    blocks = _introduction(subject)
    if is_drawable(network):
        still = partial(network_picture, network, bits=bits)
        blocks.append(Graph(still, cache(partial(_live_or_why_not, subject, bits))))
    else:
        blocks.append(Paragraph("It is too large to draw."))
    if data is not None:
        blocks += features.importance_blocks(subject, data)
    return [
        *blocks,
        *decision_blocks(network),
        *strengths,
        Heading("Tables"),
        *table_blocks(subject),
    ]


def _live_or_why_not(subject: Subject, bits: dict[Arc, float]) -> LiveGraph | str:
    try:
        return live_graph(subject, bits)
    except IntractableError:
        cause = "the network is too dense for a browser to answer in time"
    except BnclassError as error:
        cause = str(error).partition(";")[0].replace("an export", "the page")
    return (
        f"This picture is still, because {cause}. To set findings, use Inference or bnclass query."
    )


def _strengths(subject: Subject, name: str | None = None) -> tuple[list[Block], dict[Arc, float]]:
    """Measure the arcs and hidden states that no decision influences: all, or those of a node."""
    network = subject.network
    later = influenced(network, network.decisions).union(network.utilities)
    if later.issuperset([name] if name else network.names):
        return [], {}
    network = chance_network(network)
    solver = Solver(network)
    bits = {arc: x for arc, x in arc_strengths(solver).items() if name is None or name in arc}
    nodes = [network[name]] if name else network
    return arc_blocks(subject, bits, name) + profile_blocks(solver, nodes), bits


def learned_blocks(subject: Subject, importance: pd.Series | None) -> list[Block]:
    """Return the part of a comparison's report that has neither a drawing nor importances."""
    if subject.reads_sequences:
        return [Fold("Its tables", table_blocks(subject))]
    if subject.is_ensemble:
        return [] if importance is None else features.leading_effects(subject, importance)
    unused = [Paragraph(_unused_in_words(subject.unused))] if subject.unused else []
    return [*unused, *_strengths(subject)[0], Fold("Its tables", table_blocks(subject))]


def node_blocks(subject: Subject, name: str, data: Any) -> list[Block]:
    if subject.reads_sequences:
        return sequence_node_blocks(subject, name, data)
    if subject.is_ensemble:
        return features.feature_blocks(subject, name, data)
    if subject.classifier is not None and name in subject.model.encoder.dates.orders:
        names = subject.model.encoder.features[name]
        parts = [subject.network[each] for each in names if each not in subject.unused]
        return [*table_legend(subject, parts), *(table_grid(subject, x, LARGE) for x in parts)]
    if name in subject.unused:
        return [Paragraph(_unused_in_words([name]), "plain")]
    node = subject.network[name]
    if node.name in subject.network.decisions:
        return decision_blocks(subject.network)
    subject.network.require_tables()
    blocks: list[Block] = [*table_legend(subject, [node]), table_grid(subject, node, LARGE)]
    blocks += _strengths(subject, node.name)[0]
    return blocks + ([] if data is None else features.feature_blocks(subject, name, data))


def table_blocks(subject: Subject) -> list[Block]:
    """The class comes first, and then the nodes as they were declared."""
    if subject.reads_sequences:
        return step_tables(subject)
    nodes = sorted(subject.network, key=lambda node: node.name != subject.network.target)
    nodes = [node for node in nodes if node.name not in subject.network.decisions]
    shown = nodes[:_MAX_TABLES]

    def short() -> list[Grid]:
        return [table_grid(subject, node, SMALL) for node in shown]

    tables = Tables(short, cache(partial(whole_grids, subject, shown)))
    blocks: list[Block] = [*table_legend(subject, nodes), tables]
    if rest := len(nodes) - len(shown):
        blocks.append(Paragraph(f"To see one of the other {rest:,} tables, show its node."))
    return blocks


def _introduction(subject: Subject) -> list[Block]:
    sentence = f"It has {wording.and_list(size_of(subject.network).split(', '))}."
    if subject.is_ensemble:
        model = subject.model
        members = [counted(len(model.networks), "network")]
        kinds = Counter(member.kind for member in model.scorer.members)
        if n_mixtures := kinds[NetworkScorer.kind] - len(model.networks):
            members.append(counted(n_mixtures, "Gaussian mixture"))
        if kinds[Forest.kind]:
            members.append("a forest of trees")
        sentence = (
            f"It combines {wording.and_list(members)}, with "
            f"{counted(model.scorer.n_parameters, 'parameter')} in all. No one table describes it, "
            "so its features are measured by their effect on the whole."
        )
        if informative := list(indicators(model.encoder.nodes)):
            sentence += f" An empty cell counts as evidence in {listing(informative, 12)}."
        sentence += _constraints(subject)
    elif subject.unused:
        sentence += f" {_unused_in_words(subject.unused)}"
    if subject.classifier is not None:
        scorer = subject.model.scorer
        if isinstance(scorer, Recalibrated):
            sentence += f" It was recalibrated, with a slope of {scorer.slope:.3f}."
        if subject.model.rule.is_set:
            sentence += f" It decides {subject.model.rule.in_words(subject.model.classes)}."
    if subject.draws is not None:
        draws = f"{len(subject.draws):,} bootstrap draws"
        sentence += f" Each interval holds {subject.level * 100:g}% of {draws}."
    return [Paragraph(sentence, "plain")]


def _unused_in_words(names: Sequence[str]) -> str:
    whose = "its" if len(names) == 1 else "their"
    return (
        f"It leaves {listing(names, 12)} unused: {whose} values showed no clear link to the class."
    )


def _constraints(subject: Subject) -> str:
    model = subject.model
    signs = signs_by_column(
        getattr(subject.classifier, "monotonic_cst", None), model.encoder.columns
    )
    label = wording.quoted(as_text(model.classes.tolist()[-1]))
    sentences = ""
    for sign, verb in ((1, "falls"), (-1, "rises")):
        if names := [name for name in signs if signs[name] == sign]:
            sentences += (
                f" The probability of {label} never {verb} with a rise in {listing(names, 12)}."
            )
    return sentences
