"""The tables about decisions that the terminal, a notebook and the page share."""

import numpy as np
import pandas as pd

from bnclass.evaluation.measures.metrics import RATES
from bnclass.evaluation.measures.operating_points import short_threshold
from bnclass.evaluation.measures.scores import Scores
from bnclass.report import wording
from bnclass.report.blocks import Cell, Grid
from bnclass.values import as_text

_RECALLS = (0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_MAX_CLASSES = 12


def rates_grid(scores: Scores, where: str) -> list[Grid]:
    if scores.positive is None:
        return []
    names = {name: name for name in RATES} | {"roc_auc": "ROC AUC"}
    rows = [
        [label, wording.figure(getattr(scores, name)), wording.span(*scores.intervals[name])]
        for name, label in names.items()
    ]
    title = f"For {wording.quoted(scores.positive)}{where}"
    return [Grid(title, ["measure", "value", "95% interval"], rows)]


def costs_grid(scores: Scores) -> list[Grid]:
    if scores.costs is None or len(scores.costs) > _MAX_CLASSES:
        return []
    grids = [_by_truth("Costs", scores.costs, "g")]
    if scores.actions is not None:
        grids.append(_by_truth("Rows that got each action", scores.actions, ","))
    return grids


def _by_truth(title: str, table: pd.DataFrame, form: str) -> Grid:
    rows = [[as_text(truth), *(format(x, form) for x in row)] for truth, row in table.iterrows()]
    headers = ["", *map(as_text, table.columns)]
    return Grid(title, headers, rows, subtitle="rows: truth, columns: decision")


def points_grid(scores: Scores, where: str) -> list[Grid]:
    """Show the highest threshold that reaches each of some recalls, and the cheapest one."""
    points = scores.operating_points
    if points is None or len(points) < 2 or points.recall.isna().all():
        return []
    places = {points.index[points.recall >= recall - 1e-12][-1] for recall in _RECALLS}
    cheapest = None if points.cost.isna().all() else points.cost.idxmin()
    shown = points[points.index.isin([*places, cheapest])][::-1]
    rows = [_point(point, is_cheapest=point.Index == cheapest) for point in shown.itertuples()]
    headers = ["threshold", "recall", "specificity", "precision", "flagged", "mean cost"]
    title = f"Operating points for {wording.quoted(scores.positive)}{where}"
    kind = "decision scores, not probabilities" if scores.calibration is None else "probabilities"
    footnote = f"Thresholds are {kind}."
    return [Grid(title, headers[: len(rows[0])], rows, 0, footnote=footnote)]


def _point(point: pd.Series, *, is_cheapest: bool) -> list[Cell]:
    shares = (point.recall, point.specificity, point.precision, point.flagged)
    threshold = short_threshold(point.threshold, point.next_score)
    cells = [Cell(repr(threshold)), *(Cell(f"{share:.1%}") for share in shares)]
    if not np.isnan(point.cost):
        cells.append(Cell(wording.figure(point.cost), "least of these" if is_cheapest else ""))
    return cells
