"""How each kind of object displays itself in a notebook. A display costs no inference."""

from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from bnclass.errors import counted
from bnclass.estimators.bootstrap.draws import Draws
from bnclass.evaluation.results import Comparison
from bnclass.explain.explanation import Explanation
from bnclass.inference.decisions.solution import Solution
from bnclass.inference.plan import Plan
from bnclass.learning.parameters.fitting import Fit
from bnclass.network.network import Network
from bnclass.network.node import Node, table_of
from bnclass.network.unfolding import unfolded
from bnclass.report import wording
from bnclass.report.as_html import render_template
from bnclass.report.blocks import Block, Cell, Chart, Fold, Grid, Paragraph
from bnclass.report.pictures.drawing import network_picture
from bnclass.report.pictures.waterfall import draw_waterfall
from bnclass.report.subjects import Subject
from bnclass.report.summaries.decisions import solution_blocks
from bnclass.report.summaries.features import importance_rows
from bnclass.report.summaries.tables import SMALL
from bnclass.report.summaries.whole_model import size_of, table_blocks, title_of
from bnclass.report.terminal import comparison_blocks
from bnclass.values import printable

_MAX_DRAWN_ARCS = 250  # A larger drawing takes too long to come unasked.
_MAX_LINES = 30
_MAX_STEPS = 200


def notebook_html(thing: Any) -> str:
    match thing:
        case Network():
            blocks = _network(Subject(thing))
        case Node():
            blocks = _node(thing)
        case Solution():
            blocks = solution_blocks(thing)
        case Plan():
            blocks = _plan(thing)
        case Fit():
            blocks = _fit(thing)
        case Explanation():
            blocks = _explanation(thing)
        case Comparison():
            blocks = comparison_blocks(thing) + [Paragraph(x, "warning") for x in thing.warnings]
        case _:
            blocks = _draws(thing)
    return render_template("notebook.html", blocks=blocks)


def _network(subject: Subject) -> list[Block]:
    network = subject.network
    blocks: list[Block] = [Paragraph(title_of(subject), "strong"), Paragraph(size_of(network))]
    if max(len(network), sum(len(node.parents) for node in network)) <= _MAX_DRAWN_ARCS:
        blocks.append(Chart("", partial(network_picture, network)))
    if all(node.table is not None or node.name in network.decisions for node in unfolded(network)):
        blocks.append(Fold("Tables", table_blocks(subject)))
    return blocks


def _fit(fit: Fit) -> list[Block]:
    title, *rest = _network(Subject.of(fit, "display"))
    sentence = f"The fit's objective is {fit.trace[-1]:,.2f}." if fit.trace else ""
    if len(fit.trace) > 1:
        ending = "converged" if fit.converged else "did not converge"
        sentence += f" It {ending} in {counted(len(fit.trace), 'step')}."
    return [title, Paragraph(sentence), *rest]


def _node(node: Node) -> list[Block]:
    keys = {
        k: v for k, v in node.declaration().items() if k not in ("name", "table", "initial") and v
    }
    lines = [[key, printable(_listed(value), 300)] for key, value in keys.items()]
    has_table = node.table is not None and not node.distribution.keys  # Those are listed already.
    if has_table and not node.distribution.is_chance:
        lines.append(["table", printable(str(table_of(node).tolist()), 300)])
        has_table = False
    return [Grid(node.name, [], lines, 2), *([_unlabelled_table(node)] if has_table else [])]


def _unlabelled_table(node: Node) -> Grid:
    """A lone node does not know its parents' states, so its table's rows have positions."""
    table = table_of(node)
    names = node.distribution.parameter_names or node.states or ()
    if not node.is_discrete and len(names) < table.shape[-1]:
        names = ("intercept", *["slope"] * (table.shape[-1] - 2), "sd")
    names = (names or tuple(map(str, range(table.shape[-1]))))[: SMALL.states]
    rows: list[list[Any]] = []
    for setting in islice(np.ndindex(table.shape[:-1]), SMALL.settings):
        values = table[setting][: len(names)]
        cells = (Cell(wording.number(x, 3), shade=x if node.is_discrete else 0) for x in values)
        rows.append([_listed(setting), *cells])
    is_part = table.size > len(names)
    footnote = "Network.cpt has the whole table, with the parents' states." if is_part else ""
    return Grid("", ["setting" if table.ndim > 1 else "", *names], rows, footnote=footnote)


def _listed(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple | list) else str(value)


def _plan(plan: Plan) -> list[Block]:
    rows = []
    for step in plan.steps[:_MAX_STEPS]:
        result = f"{step.name}({', '.join(step.variables)})"
        product = " \u00d7 ".join(step.operands)
        rows.append([result, ", ".join(step.summed_out), product, f"{step.multiply_adds:,}"])
    footnote = f"In all, {plan._cost}."
    if n_more := len(plan.steps) - len(rows):
        footnote = f"{n_more:,} more are in .steps. {footnote}"
    headers = ["step", "sums over", "the product of", "multiply-adds"]
    return [Grid(plan.question, headers, rows, 3, footnote=footnote)]


def _explanation(explanation: Explanation) -> list[Block]:
    count = len(explanation.label)
    if not count:
        return [Paragraph("An explanation of no rows.")]
    picture: Any = draw_waterfall(explanation)
    if count == 1:
        return [Chart("", picture.svg.encode)]
    rows = importance_rows(explanation.importance.head(_MAX_LINES))
    overall = Grid("Over all rows", ["feature", "mean size of its contribution"], rows)
    return [Chart(f"The first of {count:,} rows", picture.svg.encode), overall]


def _draws(draws: Draws) -> list[Block]:
    kind = type(draws.estimator).__name__
    heading = Paragraph(f"{len(draws):,} bootstrap draws of {kind}", "strong")
    arcs = draws.arcs[draws.arcs.frequency < 1].head(_MAX_LINES).itertuples()
    rows = [[x.parent, x.child, Cell(wording.percent(x.frequency), bar=x.frequency)] for x in arcs]
    title = "The commonest of the arcs that some draws lack"
    return [heading, Grid(title, ["from", "to", "found in"], rows, 2)] if rows else [heading]
