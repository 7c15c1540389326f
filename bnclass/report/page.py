"""The comparison report, as one HTML page that needs no network."""

import math
from dataclasses import dataclass
from typing import Any

from bnclass.evaluation import CHANCE, Comparison
from bnclass.io import PathLike
from bnclass.network import display_name, indicators
from bnclass.report import verdicts, wording
from bnclass.report.as_html import write_page
from bnclass.report.blocks import Block
from bnclass.report.pictures import charts, colour, is_drawable, network_picture
from bnclass.report.subjects import Subject
from bnclass.report.summaries import learned_blocks, size_of

MAX_CLASSES_SHOWN = 60  # In heat maps and as curves.
_CURVES_IN_A_PANEL = 4


@dataclass(frozen=True)
class _Picture:
    title: str
    svg: bytes | None
    note: str = ""


def write_report(result: Comparison, path: PathLike) -> None:
    """Write a comparison as one self-contained HTML page.

    The page has the leaderboard, confusion matrices, calibration and precision-recall curves,
    accuracy with missing values, feature importance and drawings of the networks. With just two
    numeric features it also has decision regions. It runs no script and needs no connection.

    Parameters
    ----------
    result : Comparison
        The result of `compare`.
    path : str or path-like
        The file to write. Its folder must exist.

    See Also
    --------
    write_results : Write the page, the scores and the best network classifier to a folder.

    Examples
    --------
    >>> from pathlib import Path
    >>> import numpy as np
    >>> import pandas as pd
    >>> import bnclass
    >>> y = np.repeat([0, 1], 100)
    >>> frame = pd.DataFrame({"x": np.random.default_rng(0).normal(2 * y), "y": y})
    >>> skip = ["auto", "tan", "svm", "perceptron", "logistic-unit", "knn", "1-nn"]
    >>> result = bnclass.compare(frame, "y", skip=skip, folds=2)
    >>> bnclass.write_report(result, "report.html")
    >>> "Leaderboard" in Path("report.html").read_text("utf-8")
    True
    """
    write_page(path, "report.html", **_contents(result))


def _contents(result: Comparison) -> dict[str, Any]:
    """Return the variables of the page's template."""
    colours = {name: colour(place) for place, name in enumerate(result.entries)}
    colours[CHANCE] = "#9aa5b1"
    classes = list(result.test.per_class.index)
    calibration, regions, networks = [], [], []
    leaders: dict[str, Any] = {}  # The precision-recall curves of the best few models.
    for name, entry in result.entries.items():
        # The majority-class baseline has no curves worth drawing.
        if entry.scores.calibration is not None and name != CHANCE:
            chart = charts.calibration(entry.scores.calibration, colours[name])
            calibration.append(_Picture(name, chart, f"error {entry.scores.calibration_error:.3f}"))
            if len(leaders) < _CURVES_IN_A_PANEL:
                leaders[name] = entry.scores.precision_recall
        if result.plane is not None and entry.regions is not None:
            chart = charts.decision_regions(result.plane, entry.regions, len(classes))
            regions.append(_Picture(name, chart))
        if hasattr(entry.model, "networks_"):
            networks.append(_network(name, entry.model))
    # The majority class is often so far behind that it would squeeze the others' scale.
    board = result.leaderboard.drop(CHANCE) if len(result.entries) > 1 else result.leaderboard
    ends = [end for end in (*board.low, *board.high, *board[result.rank_by]) if not math.isnan(end)]
    fitted = {name: getattr(e.model, "networks_", ()) for name, e in result.entries.items()}
    lowest, highest = min(ends, default=0), max(ends, default=1)
    return {
        "result": result,
        "headline": verdicts.headline(result),
        "verdict": verdicts.verdict(result),
        "absences": verdicts.absences(result),
        "span": wording.span,
        "metrics": verdicts.metrics_in(result.test),
        "colours": colours,
        "class_colours": {label: colour(place) for place, label in enumerate(classes)},
        "position": lambda value: 100 * (value - lowest) / (highest - lowest or 1),
        "max_classes": MAX_CLASSES_SHOWN,
        "missing_inputs": charts.missing_inputs(result.missing_inputs[board.index], colours),
        "calibration": calibration,
        "leaders": leaders,
        "precision_recall": [
            _Picture(str(label), charts.precision_recall(leaders, place, colours))
            for place, label in enumerate(classes[:MAX_CLASSES_SHOWN] if leaders else [])
        ],
        "regions": regions,
        "networks": networks,
        "learned": _learned(result),
        "labels": {
            n.name: display_name(n)
            for nets in fitted.values()
            for net in nets
            for n in net
            if n.label or n.unit
        },
        "informative": [name for name, models in fitted.items() if any(map(indicators, models))],
    }


def _network(name: str, model: Any) -> _Picture:
    """Draw a classifier's network or, if it has several, the one of greatest weight."""
    subject = Subject.of(model, "write_report")
    network = subject.network
    note = size_of(network)
    if subject.is_ensemble:
        note = f"{subject.which_network}: {note}"
    if not is_drawable(network):
        return _Picture(name, None, f"{note}; too large to draw")
    return _Picture(name, network_picture(network), note)


def _learned(result: Comparison) -> list[Block]:
    if result.best_network is None:
        return []
    subject = Subject.of(result.entries[result.best_network].model, "write_report")
    return learned_blocks(subject, result.importance)
