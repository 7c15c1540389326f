"""Each feature's importance and effect, which describe a model that no one table does."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Floats, normalised_logs
from bnclass.deploy.web.choices import reading_order
from bnclass.distributions.binned import default_bin_names
from bnclass.errors import DataError, NetworkError, counted, suggestion
from bnclass.estimators.inputs import whole_frame
from bnclass.explain.effects import (
    MAX_RANKED_FEATURES,
    Effect,
    effects as effects_of,
    importance as importance_of,
    n_explained_rows,
    synthetic_rows,
)
from bnclass.features.evidence import EncodedRows
from bnclass.model.decisions import positive_class
from bnclass.network.node import display_name
from bnclass.report import wording
from bnclass.report.blocks import Block, Cell, Chart, Fold, Grid, Heading, Panels, Paragraph
from bnclass.report.pictures.canvas import colour
from bnclass.report.pictures.effect_curves import effect_chart
from bnclass.report.subjects import Subject, with_dates_as_states
from bnclass.values import as_text

_MAX_RANKED = 20
_MAX_CHARTS = 60
_N_LEADING = 12
_N_IN_WORDS = 6
_MAX_CLASSES = 8  # With more, colours cannot be told apart, and a shaded table replaces a chart.
_MAX_DOTS = 30  # So it does with more states.
_MAX_NUMBERS = 200
_FLAT = 0.05
_POINTS_IN_WORDS = 9


def importance_blocks(subject: Subject, data: Any) -> list[Block]:
    model = subject.model
    rows = _rows(subject, data)
    names = model.encoder.features
    if not names:
        return []
    if len(names) > MAX_RANKED_FEATURES:
        text = f"With over {MAX_RANKED_FEATURES} features, none is ranked. To see"
        return [Paragraph(f"{text} one feature's effect, show its node.")]
    count = min(n_explained_rows(len(names)), rows.n_rows)
    sample = rows.take(np.random.default_rng(0).permutation(rows.n_rows)[:count])
    importance = importance_of(model, sample)
    source = "synthetic rows drawn from the model" if data is None else "rows of the data"
    text = (
        "How far each feature moves the log odds of the predicted class: the mean size of its "
        f"Shapley value, over {count:,} {source}. Related features share their credit."
    )
    blocks: list[Block] = [Heading("Which features matter"), Paragraph(text)]
    blocks += _ranking(subject, importance)
    blocks += _effect_blocks(subject, list(importance.index[:_MAX_CHARTS]), rows)
    if rest := len(importance[_MAX_CHARTS:]):
        blocks.append(Paragraph(f"For the effect of one of the other {rest:,}, show its node."))
    return blocks


def leading_effects(subject: Subject, importance: pd.Series) -> list[Block]:
    return _effect_blocks(subject, list(importance.index[:_N_LEADING]), _rows(subject, None))


def feature_blocks(subject: Subject, name: str, data: Any) -> list[Block]:
    if name == subject.network.target:
        raise NetworkError(f"{name!r} is the class, and has no effect curve; name a feature")
    features = subject.model.encoder.features
    if name not in features:
        raise NetworkError(f"the model has no feature {name!r}; {suggestion(name, features)}")
    blocks = _effect_blocks(subject, [name], _rows(subject, data), n_points=50)
    return blocks or [Paragraph(f"{name} is text, or has no values, and so has no effect curve.")]


def _rows(subject: Subject, data: Any) -> EncodedRows:
    if data is None:
        return synthetic_rows(subject.model)
    frame = whole_frame(subject.classifier, data)
    if not len(frame):
        raise DataError("the data have no rows")
    return subject.model.possible_evidence(frame)[0]


def importance_rows(importance: pd.Series) -> list[list[Any]]:
    greatest = importance.max() or 1
    return [[name, Cell(wording.figure(x), bar=x / greatest)] for name, x in importance.items()]


def _ranking(subject: Subject, importance: pd.Series) -> list[Block]:
    nodes = subject.model.encoder.nodes
    rows = importance_rows(importance.rename(lambda n: display_name(nodes[n]) if n in nodes else n))
    headers = ["feature", "importance"]
    rest = rows[_MAX_RANKED:]
    footnote = f"These are the first {_MAX_RANKED} of {len(rows):,}." if rest else ""
    blocks: list[Block] = [Grid("", headers, rows[:_MAX_RANKED], footnote=footnote)]
    return [*blocks, Fold("The other features", [Grid("", headers, rest)])] if rest else blocks


def _effect_blocks(
    subject: Subject, names: Sequence[str], rows: EncodedRows, n_points: int = _POINTS_IN_WORDS
) -> list[Block]:
    model = subject.model
    prior = np.exp(normalised_logs(model.log_prior, 0))
    nodes = [part for name in names for part in model.encoder.features[name]]
    features = set(model.encoder.nodes.features)
    effects = effects_of(model, [name for name in nodes if name in features], rows)
    effects = [_withheld(subject, effect) for effect in effects]
    if not effects:
        return []
    positive = positive_class(model.classes, model.training_shares)
    shown = list(range(len(prior))) if positive is None else [positive]
    labels = {place: as_text(model.classes.tolist()[place]) for place in shown}
    intervals = subject.draws._effect_intervals(effects, subject.level) if subject.draws else {}
    plotted = [*(effect.probabilities for effect in effects), *intervals.values()]
    top = min(1.1 * max(each[..., shown].max() for each in plotted), 1)

    def panel(effect: Effect, is_in_words: bool) -> Chart | Grid:
        interval = intervals.get(effect.node.name)
        in_words = partial(_in_words, effect, labels, interval)
        numbers = in_words(_MAX_NUMBERS)
        if len(shown) > _MAX_CLASSES or (_has_states(effect) and len(effect.values) > _MAX_DOTS):
            return _turned(in_words(n_points)) if len(shown) > _MAX_CLASSES else numbers
        svg = partial(effect_chart, effect, shown, prior, top, interval)
        title = display_name(effect.node)
        if effect.if_missing is not None and len(shown) == 1:
            title += f" (if missing, {wording.percent(effect.if_missing[shown[0]])})"
        brief = in_words(n_points) if is_in_words else None
        return Chart(title, svg, brief, replace(numbers, title=""))

    # On the charts' common scale, a flat one would show nothing.
    flat = [x for x in effects if _reach(x, shown) < _FLAT * top] if len(effects) > 1 else []
    steep = [effect for effect in effects if not any(effect is each for each in flat)]
    outcome = "each class"
    text = "when only one feature is known, and the others are summed out."
    if len(shown) == 1:
        outcome = f"{model.target} = {labels[shown[0]]}"
        text += f" With nothing known it is {wording.percent(prior[shown[0]])}."
    legend = {x: colour(place) for place, x in labels.items() if 1 < len(shown) <= _MAX_CLASSES}
    blocks: list[Block] = [Heading("Effects")]
    blocks.append(Paragraph(f"The model's probability of {outcome} {text}"))
    n_open = _N_IN_WORDS if len(shown) > _MAX_CLASSES else len(steep)  # Tables take more room.
    parts = [panel(effect, place < _N_IN_WORDS) for place, effect in enumerate(steep)]
    blocks.append(Panels(parts[:n_open], legend))
    if parts[n_open:]:
        blocks.append(Fold(f"{len(parts) - n_open} more features", [Panels(parts[n_open:])]))
    if flat:
        title = f"{counted(len(flat), 'feature')} with little effect alone"
        blocks.append(Fold(title, [Panels([panel(effect, False) for effect in flat], legend)]))
    return blocks


def _withheld(subject: Subject, effect: Effect) -> Effect:
    node = subject.withheld(effect.node)
    if node is effect.node:
        return effect
    return replace(effect, node=node, values=pd.Series(node.states))


def _has_states(effect: Effect) -> bool:
    return effect.node.is_discrete and not effect.node.cuts


def _reach(effect: Effect, classes: Sequence[int]) -> float:
    """Return how far it moves the probability of any of the classes."""
    missing = [] if effect.if_missing is None else [effect.if_missing]
    return float(np.ptp(np.vstack([effect.probabilities, *missing])[:, classes], axis=0).max())


def _in_words(
    effect: Effect, classes: dict[int, str], interval: Floats | None, n_points: int
) -> Grid:
    """`classes` have their positions as keys. `interval` is (low or high, point, class).

    Of a number, `n_points` are spread over its range. States are all listed, up to a limit.
    """
    node = effect.node
    values = (with_dates_as_states(node).states or ()) if node.cuts else effect.values.array
    count = len(effect.values)
    points = np.unique(np.linspace(0, count - 1, min(count, n_points)).round().astype(int)).tolist()
    if _has_states(effect):
        points = reading_order(list(values))[:_MAX_NUMBERS]
    rows: list[list[Any]] = []
    for point in points:
        value = values[point]
        row: list[Any] = [wording.number(value) if isinstance(value, float) else value]
        for place in classes:
            ends = () if interval is None else map(wording.percent, interval[:, point, place])
            share = effect.probabilities[point, place]
            row.append(Cell(wording.percent(share), " to ".join(ends), share))
        rows.append(row)
    is_part = node.is_discrete and len(rows) < (node.width or 0)
    if node.cuts and not is_part and tuple(values) == default_bin_names(node.cuts):
        rows = _with_equal_bins_merged(rows, node.cuts)
    footnote = f"These are {len(rows)} of its {node.width:,} states." if is_part else ""
    if effect.if_missing is not None:
        shares = effect.if_missing[list(classes)]
        rows.append(["missing", *(Cell(wording.percent(x), shade=x) for x in shares)])
    return Grid(display_name(node), ["value", *classes.values()], rows, footnote=footnote)


def _with_equal_bins_merged(rows: list[list[Any]], cuts: Sequence[float]) -> list[list[Any]]:
    shown = [[(cell.text, cell.note) for cell in row[1:]] for row in rows]
    changes = [place for place in range(1, len(rows)) if shown[place] != shown[place - 1]]
    names = default_bin_names(tuple(cuts[place - 1] for place in changes))
    return [[name, *rows[place][1:]] for name, place in zip(names, [0, *changes], strict=True)]


def _turned(grid: Grid) -> Grid:
    """Put the classes down the page."""
    (_, *values), *rows = zip(grid.headers, *grid.rows, strict=True)
    return replace(grid, headers=["class", *values], rows=rows)
