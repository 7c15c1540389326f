"""The measures of one fitted classifier on labelled rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnclass.classifiers.decisions import Costs, cost_matrix
from bnclass.classifiers.labels import read_labels, typed_array
from bnclass.encoding import as_frame, matcher_for
from bnclass.errors import BnclassError, DataError, counted, listing, warn
from bnclass.evaluation import trials
from bnclass.evaluation.scores import Scores, score
from bnclass.formats.data_files import column_named
from bnclass.network import as_text
from bnclass.options import whole_number

_ROWS_FOR_GAPS = 5 * trials.SAMPLED_ROWS


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    chance: float  # The accuracy of always naming these rows' commonest class.
    missing_inputs: pd.Series  # Accuracy by the share of inputs blanked.


def evaluate(
    model: Any,
    frame: pd.DataFrame,
    target: str | None = None,
    *,
    costs: Costs = None,
    random_state: int = 0,
) -> Evaluation:
    """`target` names the column of labels; by default it is the class of the model's networks."""
    if target is None and not hasattr(model, "networks_"):
        raise BnclassError("name the column that holds the class with target=")
    names = [as_text(label) for label in as_frame(frame).columns]
    place = column_named(as_text(model.networks_[0].target if target is None else target), names)
    labels = read_labels(frame.iloc[:, place], np.ones(len(frame), bool))
    classes, places = _all_classes(model.classes_, labels.classes)
    labelled = labels.codes >= 0
    if not labelled.all():
        warn(f"no label in {counted(int((~labelled).sum()), 'row')}; such a row is not scored")
    features = frame.loc[labelled, np.arange(len(names)) != place]
    matrix = None if costs is None else cost_matrix(costs, classes)
    truth = places[labels.codes[labelled]]
    scores = score(trials.predict(model, features, truth, classes, matrix), classes)
    seed = whole_number("random_state", random_state, 0)
    some = np.sort(np.random.default_rng(seed).permutation(len(truth))[:_ROWS_FOR_GAPS])
    curve = trials.accuracy_with_gaps(model, features.iloc[some], classes[truth[some]], seed)
    rates = pd.Index(trials.MISSING_RATES, name="missing")
    return Evaluation(
        scores, np.bincount(truth).max() / len(truth), pd.Series(curve, rates, name="accuracy")
    )


def _all_classes(known: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The model's classes and then any others; and the place of each of `seen` among them."""
    matcher = matcher_for(tuple(map(as_text, known.tolist())))
    places = np.array([matcher.code(label) for label in seen.tolist()])
    new = seen[places < 0].tolist()
    if len(new) == len(seen):
        raise DataError(f"expected labels such as {listing(known.tolist())}; got {listing(new)}")
    if new:
        warn(f"the model does not know the labels {listing(new)}; their rows count as mistakes")
    places[places < 0] = len(known) + np.arange(len(new))
    return (
        np.array([*known.tolist(), *new], object) if new else typed_array(known.tolist())
    ), places
