"""The summary of a dynamic network, or of a classifier of sequences."""

from dataclasses import replace
from functools import partial
from typing import Any

from bnclass.errors import counted
from bnclass.estimators.auto import AutoBayes
from bnclass.model.model import Model
from bnclass.model.sequences.clock import step_in_words
from bnclass.model.sequences.learned import LearnedDynamics
from bnclass.model.sequences.model import SequenceModel
from bnclass.network.network import Network
from bnclass.network.node import Node
from bnclass.network.steps import initial_name, previous_name
from bnclass.network.unfolding import has_own_start, unfolded
from bnclass.report import wording
from bnclass.report.blocks import Block, Graph, Grid, Heading, Panels, Paragraph
from bnclass.report.pictures.drawing import is_drawable, network_picture
from bnclass.report.subjects import Subject
from bnclass.report.summaries import features
from bnclass.report.summaries.tables import LARGE, SMALL, Limits, table_grid, table_legend


def sequence_blocks(subject: Subject, data: Any) -> list[Block]:
    blocks: list[Block] = [Paragraph(" ".join(_introduction(subject)), "plain")]
    if subject.is_ensemble:
        alone = _of_a_lone_row(subject)
        chain = [Heading("From step to step"), *step_tables(subject)]
        return [*blocks, *chain, *features.importance_blocks(alone, data)]
    if is_drawable(subject.network):
        why = "This picture is still, because a dynamic network's findings are whole sequences."
        blocks.append(Graph(partial(network_picture, subject.network), lambda: why))
    return [*blocks, Heading("Tables"), *step_tables(subject)]


def sequence_node_blocks(subject: Subject, name: str, data: Any) -> list[Block]:
    if subject.is_ensemble and name != subject.network.target:
        return features.feature_blocks(_of_a_lone_row(subject), name, data)
    return step_tables(subject, [subject.network[name]], LARGE)


def step_tables(
    subject: Subject, nodes: list[Node] | None = None, limits: Limits = SMALL
) -> list[Block]:
    """The class comes first, and a node's first step before its later ones."""
    network = subject.network
    if subject.is_ensemble:
        network = _chain_of(subject.model)
        nodes = None
    network.require_tables()
    nodes = nodes or sorted(network, key=lambda node: node.name != network.target)
    tables = replace(subject, network=unfolded(network))
    grids = []
    for node in nodes:
        if has_own_start(network, node):
            first = tables.network[initial_name(node.name)]
            grids.append(_of_first_step(table_grid(tables, first, limits), node))
        if not node.static:
            grids.append(table_grid(tables, tables.network[node.name], limits))
    return [*table_legend(replace(tables, classifier=None), nodes), Panels(grids)]


def _of_first_step(grid: Grid, node: Node) -> Grid:
    name = initial_name(node.name)
    notes = ("static" if node.static else "first step", grid.subtitle)
    return replace(
        grid,
        title=grid.title.replace(name, node.name, 1),
        subtitle=", ".join(filter(None, notes)),
        headers=[node.name if header == name else header for header in grid.headers],
    )


def _chain_of(model: Model) -> Network:
    assert isinstance(model, SequenceModel) and isinstance(model.dynamics, LearnedDynamics)
    chain = model.dynamics.chain
    node = Node(model.target, states=model.encoder.nodes.states(model.target))
    if chain.is_static:
        return Network([node.replace(table=chain.initial, static=True)], node.name)
    tables = {"table": chain.transitions, "initial": chain.initial}
    return Network([node.replace(parents=[previous_name(node.name)], **tables)], node.name)


def _of_a_lone_row(subject: Subject) -> Subject:
    model = subject.model
    classifier = AutoBayes()
    classifier.model_ = Model(model.encoder, model.scorer, model.classes, training=model.training)
    return Subject.of(classifier, "show")


def _introduction(subject: Subject) -> list[str]:
    sentences = []
    if not subject.is_ensemble:
        size = counted(subject.network.n_parameters, "free parameter")
        sentences.append(f"Each step of a sequence has these nodes and tables, with {size} in all.")
    if subject.classifier is None:
        return sentences
    model = subject.model
    assert isinstance(model, SequenceModel)
    if isinstance(dynamics := model.dynamics, LearnedDynamics):
        gathering = "carries the evidence from step to step by a chain of the classes"
        if dynamics.chain.is_static:
            gathering = "adds up the evidence, since a sequence has one class"
        sentences.append(f"It reads each row alone and in its context, and {gathering}.")
        sentences.append("Held-out sequences decided how much each part counts.")
        sentences.append("The features below are measured on a row alone.")
    seen = "its whole sequence" if model.lookahead else "that row and the earlier ones"
    sentences.append(f"A row's answer draws on {seen}.")
    if (timeline := model.timeline).time is not None:
        step = step_in_words(timeline.step or 1.0, are_days=bool(timeline.are_days))
        sentences.append(f"A step is {step} in {wording.quoted(timeline.time)}.")
    if model.rule.is_set:
        sentences.append(f"It decides {model.rule.in_words(model.classes)}.")
    return sentences
