"""The report of a comparison or an evaluation, as one HTML page that needs no network."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from bnclass.disk.files import PathLike
from bnclass.errors import counted
from bnclass.evaluation.candidates import CHANCE
from bnclass.evaluation.measures.metrics import MEASURES, METRICS
from bnclass.evaluation.measures.scores import Scores
from bnclass.evaluation.results import Comparison
from bnclass.evaluation.single_result import Evaluation
from bnclass.network.missingness import indicators
from bnclass.network.node import display_name
from bnclass.report import glossary, score_tables, verdicts, wording
from bnclass.report.as_html import write_page
from bnclass.report.blocks import Block, Chart, Fold, Heading, Panels, Paragraph
from bnclass.report.pictures import charts
from bnclass.report.pictures.canvas import RULE, colour
from bnclass.report.pictures.drawing import is_drawable, network_picture
from bnclass.report.prose import with_advice_once
from bnclass.report.saved_model import saved_model_blocks
from bnclass.report.subjects import Subject
from bnclass.report.summaries.whole_model import learned_blocks, size_of
from bnclass.report.terminal import missing_curve
from bnclass.report.validation import has_validation_curves, validation_blocks
from bnclass.values import as_text

_MAX_CLASSES_SHOWN = 60  # In heat maps and as curves.
_N_LEADERS = 4

ByModel = Mapping[str, Scores]  # With the winner first.

_TILES = ("recall", "precision", "specificity", "roc_auc", "average_precision", "accuracy")
_TILES_OF_ACTIONS = ("roc_auc", "average_precision", "log_loss")
_TILES_OF_MANY_CLASSES = ("accuracy", "balanced_accuracy", "macro_f1", "log_loss", "roc_auc")


@dataclass(frozen=True)
class _Picture:
    title: str
    svg: bytes | None
    note: str = ""


def write_report(result: Comparison | Evaluation, path: PathLike) -> None:
    """Write a comparison, or one model's evaluation, as one self-contained HTML page.

    The page has the confusion matrix, operating points and their curves, calibration, and the
    scores with missing values. An evaluation's also has net benefit, any subgroups, and any
    comparison with another model. A comparison's has the leaderboard, feature importance and the
    networks, and with just two numeric features decision regions. It runs no script and needs no
    connection.

    Parameters
    ----------
    result : Comparison or Evaluation
        The result of `compare` or `evaluate`.
    path : str or path-like
        The file to write. Its folder must exist.

    See Also
    --------
    write_results : Write the page, the scores and the best network classifier to a folder.

    Examples
    --------
    >>> import bnclass, pandas as pd
    >>> frame = pd.DataFrame({"fever": list("yyynnn") * 5, "ill": list("yynnnn") * 5})
    >>> result = bnclass.evaluate(bnclass.NaiveBayes().fit(frame, "ill"), frame)
    >>> bnclass.write_report(result, "report.html")
    """
    if isinstance(result, Evaluation):
        _write_evaluation(result, path)
    else:
        write_comparison(result, path, None)


def _shared(result: Comparison | Evaluation, scores: Scores, measure: str) -> dict[str, Any]:
    """Return the variables of report.html, which both templates extend."""
    others: tuple[str, ...] = _TILES_OF_MANY_CLASSES if scores.positive is None else _TILES
    if scores.actions is not None:  # Recall and precision would be of a rule that is not in use.
        others = _TILES_OF_ACTIONS
    tiles = [
        (MEASURES[name].label, getattr(scores, name), scores.intervals.get(name, (math.nan,) * 2))
        for name in dict.fromkeys([measure, *others])
    ]
    return {
        "result": result,
        "scores": scores,
        "headline": verdicts.headline(result),
        "verdict": verdicts.verdict(result),
        "tiles": [tile for tile in tiles if not math.isnan(tile[1])],
        "whose_tiles": _whose_tiles(result, scores),
        "warnings": with_advice_once(result.warnings),
        "rule": verdicts.rule(scores),
        "costs": score_tables.costs_grid(scores),
        "span": wording.span,
        "metrics": verdicts.metrics_in(scores),
        "max_classes": _MAX_CLASSES_SHOWN,
    }


def _whose_tiles(result: Comparison | Evaluation, scores: Scores) -> str:
    text = f"The scores on these {counted(scores.n_rows, 'row')}"
    if isinstance(result, Comparison):
        text = f"The scores of {result.winner} on the {counted(scores.n_rows, 'test row')}"
    if scores.positive is None:
        return f"{text}, over all classes, with any 95% intervals:"
    positive = wording.quoted(scores.positive)
    return f"{text}, with {positive} as the positive class, and any 95% intervals:"


def _write_evaluation(result: Evaluation, path: PathLike) -> None:
    colours = {result.model_name: colour(0)}
    missing = missing_curve(result).to_frame(result.model_name)
    scores = {result.model_name: result.scores}
    curves = _curves(scores, colours, "")
    if has_validation_curves(result.scores):  # Those take the place of the plain ones.
        curves = _threshold_blocks(scores, colours, "", with_decision_curve=False)
    write_page(
        path,
        "evaluation.html",
        **_shared(result, result.scores, result.measure),
        validation=validation_blocks(result),
        curves=curves,
        missing_inputs=charts.missing_inputs(missing, colours, METRICS[result.measure].label),
    )


def write_comparison(result: Comparison, path: PathLike, model_file: str | None) -> None:
    """`model_file` names the saved model, if one lies beside the page."""
    colours = {name: colour(place) for place, name in enumerate(result.entries)} | {CHANCE: RULE}
    classes = result.test.per_class.index
    actions = () if result.test.actions is None else result.test.actions.columns
    first = len(classes) if len(actions) else 0  # The colour of the first decision.
    n_colours = len(classes) + len(actions)
    regions = [
        _Picture(name, charts.decision_regions(result.plane, first + entry.regions, n_colours))
        for name, entry in result.entries.items()
        if result.plane is not None and entry.regions is not None
    ]
    models = {n: x.model for n, x in result.entries.items() if hasattr(x.model, "networks_")}
    nodes = [node for model in models.values() for network in model.networks_ for node in network]
    learned = []
    if result.best_network is not None:
        best = Subject.of(models[result.best_network], "write_report").for_readers()
        learned = learned_blocks(best, result.importance)
    # The majority-class baseline has no curves worth drawing.
    by_model = {name: entry.scores for name, entry in result.entries.items() if name != CHANCE}
    # The majority class is often so far behind that it would squeeze the others' scale.
    board = result.leaderboard.drop(CHANCE) if len(result.entries) > 1 else result.leaderboard
    ends = [end for end in (*board.low, *board.high, *board[result.rank_by]) if not math.isnan(end)]
    lowest = min(ends, default=0)
    highest = max(ends, default=1)
    label = METRICS[result.missing_inputs_by].label
    write_page(
        path,
        "comparison.html",
        **_shared(result, result.test, result.rank_by),
        saved=saved_model_blocks(result, model_file),
        rows_in_words=glossary.rows_in_words(result),
        ties_in_words=glossary.ties_in_words(result),
        models_in_words=glossary.models_in_words(result),
        ranking=METRICS[result.rank_by],
        absences=verdicts.absences(result),
        colours=colours,
        class_colours={name: colour(place) for place, name in enumerate(classes)},
        action_colours={name: colour(place) for place, name in enumerate(actions, first)},
        position=lambda value: 100 * (value - lowest) / (highest - lowest or 1),
        curves=_curves(by_model, colours, ", on the development rows"),
        missing_inputs=charts.missing_inputs(result.missing_inputs[board.index], colours, label),
        regions=regions,
        networks=[_network(name, model) for name, model in models.items()],
        learned=learned,
        labels={node.name: display_name(node) for node in nodes if node.label or node.unit},
        informative=[name for name in models if any(map(indicators, models[name].networks_))],
    )


def _network(name: str, model: Any) -> _Picture:
    """Draw a classifier's network or, if it has several, the one of greatest weight."""
    subject = Subject.of(model, "write_report").for_readers()
    network = subject.network
    note = size_of(network)
    if subject.is_ensemble:
        note = f"{subject.which_network}: {note}"
    if not is_drawable(network):
        return _Picture(name, None, f"{note}; too large to draw")
    return _Picture(name, network_picture(network), note)


def _curves(scores: ByModel, colours: Mapping[str, str], where: str) -> list[Block]:
    """Return the sections on thresholds and calibration. `where` says which rows were scored."""
    return _threshold_blocks(scores, colours, where) + _calibration_blocks(scores, colours, where)


def _threshold_blocks(
    scores: ByModel, colours: Mapping[str, str], where: str, *, with_decision_curve: bool = True
) -> list[Block]:
    ranked = [name for name, each in scores.items() if each.precision_recall is not None]
    if not ranked:
        return []
    leaders = {name: scores[name] for name in ranked[:_N_LEADERS]}
    first = scores[ranked[0]]
    legend = {name: colours[name] for name in leaders} if len(scores) > 1 else {}
    tables = {name: each.precision_recall for name, each in leaders.items()}

    def precision_recall(title: str, label: object) -> Chart:
        return Chart(title, partial(charts.precision_recall, tables, label, colours))

    if first.positive is None or not 0 < first.per_class.rows.loc[first.positive] < first.n_rows:
        labels = first.per_class.index[:_MAX_CLASSES_SHOWN]
        by_class = [precision_recall(as_text(label), label) for label in labels]
        text = f"Each class against the rest{where}: the best precision that a threshold gives."
        return [Fold("Precision against recall", [Paragraph(text), Panels(by_class, legend)])]
    points = {name: each.operating_points for name, each in leaders.items()}
    parts = [
        Chart("ROC curve", partial(charts.recall_against, points, colours, is_roc=True)),
        precision_recall("Precision against recall", first.positive),
        Chart("Gains", partial(charts.recall_against, points, colours, is_roc=False)),
    ]
    text = (
        f"A lower threshold finds more of {wording.quoted(first.positive)}, and flags more rows "
        f"wrongly. These are the trades{where}. A dashed diagonal is guessing."
    )
    calibrated = {n: points[n] for n in points if leaders[n].calibration is not None}
    if calibrated and with_decision_curve:
        parts.append(Chart("Decision curve", partial(charts.decision_curve, calibrated, colours)))
        text += (
            " A model is worth using at a threshold where its net benefit is above those of "
            "flagging all rows (dashed) and none (zero)."
        )
    whose = f", of {ranked[0]}" if len(scores) > 1 else ""
    table = score_tables.points_grid(first, whose)
    return [Heading("Choosing a threshold"), Paragraph(text), Panels(parts, legend), *table]


def _calibration_blocks(scores: ByModel, colours: Mapping[str, str], where: str) -> list[Block]:
    parts = [
        Chart(
            f"{name}: error {each.calibration_error:.3f}",
            partial(charts.calibration, each.calibration, colours[name]),
        )
        for name, each in scores.items()
        if each.calibration is not None
    ]
    if not parts:
        return []
    positive = next(iter(scores.values())).positive
    how = "by the probability of their likeliest class"
    if positive is not None:
        how = f"in ten parts of equal size by their probability of {wording.quoted(positive)}"
    text = (
        f"The rows are grouped {how}{where}. On the dashed line, that class is as common as the "
        "model claims. Below it, the model claims too much."
    )
    blocks: list[Block] = [Heading("Can the probabilities be trusted?"), Paragraph(text)]
    blocks.append(Panels(parts[:_N_LEADERS]))
    if others := parts[_N_LEADERS:]:
        blocks.append(Fold("The other models", [Panels(others)]))
    return blocks
