"""What a comparison says of the model that it saves: which it is, how good, and how to use it."""

import shlex

from bnclass.evaluation.measures.metrics import MEASURES
from bnclass.evaluation.measures.scores import Scores
from bnclass.evaluation.results import Comparison
from bnclass.evaluation.sequences import timeline_of
from bnclass.report import score_tables, verdicts, wording
from bnclass.report.blocks import Block, Cell, Grid, Panels, Paragraph


def saved_model_blocks(result: Comparison, file: str | None) -> list[Block]:
    """`file` is the model's path as the reader should type it, or None if it was not written."""
    name = result.best_network
    test = result.saved_test
    if name is None or test is None:
        return [
            Paragraph("No network classifier was ranked, so there is no model to save.", "plain")
        ]
    blocks: list[Block] = [
        Paragraph(text, "plain") for text in _sentences(result, name, test, file)
    ]
    blocks += _how_to_use(file, can_export=timeline_of(result.saved_model) is None)
    if name != result.winner:
        where = f", of {name}, on the development rows"
        points = score_tables.points_grid(result.entries[name].scores, where)
        blocks.append(Panels([_beside_the_winner(result, name, test), *points]))
    return blocks


def _sentences(result: Comparison, name: str, test: Scores, file: str | None) -> list[str]:
    holder = "The model to save" if file is None else f"The saved model, {file},"
    if name == result.winner:
        found = [f"{holder} is the winner, {name}, so the test scores above are its own."]
    else:
        standing = "is tied with" if name in result.ties else "ranks below"
        found = [
            f"{holder} is {name}, since only a network classifier can be saved. It {standing} "
            f"{result.winner} on the development rows. Quote its own test scores for it.",
            " ".join(verdicts.decisions(test) + verdicts.goal(result, test)),
        ]
    saved = result.saved_model
    if saved.rule_:
        rule = saved.model_.rule.in_words(saved.classes_)
        found.append(f"It keeps its rule, so predictions, reasons and exports decide {rule}.")
    return list(filter(None, found))


def _how_to_use(file: str | None, *, can_export: bool) -> list[Block]:
    if file is None:
        text = "It is the result's saved_model. To write it, use write_results or --out."
        return [Paragraph(text, "plain")]
    quoted = shlex.quote(file)
    predicting = Paragraph(f"bnclass predict {quoted} NEW.csv -o predictions.csv", "command")
    if not can_export:
        return [Paragraph("To classify new sequences with it:", "plain"), predicting]
    return [
        Paragraph("To classify new rows with it, or to export it:", "plain"),
        predicting,
        Paragraph(f"bnclass export {quoted} scorer.onnx", "command"),
    ]


def _beside_the_winner(result: Comparison, name: str, test: Scores) -> Grid:
    def cell(scores: Scores, measure: str) -> Cell:
        ends = scores.intervals.get(measure)
        return Cell(wording.figure(getattr(scores, measure)), wording.span(*ends) if ends else "")

    rows: list[list[str | Cell]] = []
    for measure, each in result.test_differences.iterrows():
        difference = Cell(wording.signed(each.difference), wording.span(each.low, each.high))
        label = MEASURES[str(measure)].label
        rows.append([label, cell(test, str(measure)), cell(result.test, str(measure)), difference])
    footnote = f"The difference is {name} less {result.winner}, row by row. Intervals are of 95%."
    headers = ["measure", name, result.winner, "difference"]
    return Grid(
        "The saved model and the winner, on the test rows", headers, rows, footnote=footnote
    )
