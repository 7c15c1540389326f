"""Score one fitted classifier on labelled rows, which may come in chunks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, Literal

import pandas as pd

from bnclass.advice.evaluation import (
    warn_of_new_labels,
    warn_of_reversed_old_score,
    warn_of_unlabelled_rows,
)
from bnclass.advice.issuing import distinct, each_warning_once
from bnclass.data.frames import joined
from bnclass.data.labels import class_position
from bnclass.errors import BnclassError, DataError, listing
from bnclass.estimators.fitted import FittedClassifier
from bnclass.evaluation.measures.against import (
    Against,
)
from bnclass.evaluation.measures.metrics import METRICS
from bnclass.evaluation.measures.missing_inputs import missing_value_curves
from bnclass.evaluation.measures.running_scores import RunningScores
from bnclass.evaluation.measures.subgroups import (
    Subgroups,
)
from bnclass.evaluation.reading import (
    ChunkReader,
    PredictedChunk,
    predicted_chunks,
    with_group_keys,
)
from bnclass.evaluation.sequences import blanked_sequences, copy_by_copy, timeline_of
from bnclass.evaluation.single_result import Evaluation, evaluation_of
from bnclass.evaluation.splitting.groups import group_column
from bnclass.model.costs import Costs
from bnclass.model.decisions import checked_threshold
from bnclass.network.network import Network
from bnclass.options import whole_number
from bnclass.progress import tracked
from bnclass.schema.scan import SOURCE
from bnclass.tables.streams import frames_of
from bnclass.values import as_text


def evaluate(
    model: Any,
    frame: Any,
    target: str | None = None,
    *,
    costs: Costs = None,
    positive: Any = None,
    threshold: float | None = None,
    group: str | Literal[False] | None = None,
    by: str | None = None,
    against: Any = None,
    random_state: int = 0,
) -> Evaluation:
    """Score one fitted classifier on labelled rows, as in an external validation.

    A bnclass classifier decides by its own `rule_`, unless `threshold` or `costs` replace that.
    All labelled rows count, except that the areas, the curves, calibration and the comparison
    come from a random sample when rows times classes exceeds 2 million.

    Parameters
    ----------
    model : fitted classifier
        A bnclass classifier, or any scikit-learn classifier that accepts the table's other columns.
    frame : DataFrame, path, DataFile, iterator of DataFrames or Dask DataFrame
        The features and the labels. A file or an iterator is read in chunks, so it need not fit in
        memory. A Dask DataFrame's rows are predicted on its workers. A `SequenceClassifier` holds
        the table in memory, and its sequences are the groups.
    target : str, optional
        The column that holds the labels. By default it is the class of a bnclass classifier; other
        models need it.
    costs : mapping or pandas.DataFrame, optional
        As in `compare`.
    positive : object, optional
        The class of interest, which gets operating points. Of two, it is by default that of the
        model's rule, or else the rarer: in training, if a bnclass classifier's were unbalanced, and
        otherwise in these rows, with copies counted once.
    threshold : float, optional
        Decide for the positive class just where its probability is at least this. It needs
        `positive` where training does not tell that.
    group : str or False, optional
        A column whose rows of equal value belong to one patient or customer, so that every interval
        allows for them. By default the groups are found as in `compare`, from the first 20,000
        rows. False makes every row a case of its own.
    by : str, optional
        A column with up to 50 values, each of which is a subgroup to score. It need not be a
        feature.
    against : fitted classifier or str, optional
        Another model of the same classes, or a column of old scores, to compare with on the same
        rows. A higher score means more risk of the positive class. Scores that are all from 0 to 1
        are probabilities, and are decided by the model's rule. Another model keeps its own rule,
        unless `threshold` or `costs` are given.
    random_state : int, default 0
        Seeds the samples of rows, and the choice of values to remove for `missing_inputs`.

    Returns
    -------
    Evaluation
        The `scores`, the subgroups' table `by`, the comparison `against`, and more.

    Raises
    ------
    DataError
        If a named column is absent, no row has a label that the model knows, `by` has too many
        values, or `against` has other classes or holds no numbers.
    BnclassError
        If `target` is needed and not given.

    Warns
    -----
    DataWarning
        Of rows without a label, which are not scored, and of labels that the model does not know,
        which count as mistakes. Of rows without an old score, which are left out of the comparison.

    See Also
    --------
    compare : Rank several models by cross-validation.
    draw_evaluation : Write the calibration, decision or ROC curve to a file.

    Examples
    --------
    >>> import pandas as pd
    >>> import bnclass
    >>> train = pd.DataFrame({"sky": ["sun", "sun", "rain"], "play": ["yes", "yes", "no"]})
    >>> model = bnclass.NaiveBayes().fit(train[["sky"]], train["play"])
    >>> test = pd.DataFrame({"sky": ["sun", "rain"] * 2, "play": ["yes", "no", "no", "no"]})
    >>> bnclass.evaluate(model, test).scores.accuracy
    0.75
    """
    if not hasattr(model, "classes_"):
        remedy = "open a file with bnclass.load" if isinstance(model, str | PathLike) else "fit it"
        raise BnclassError(f"expected a fitted classifier; got {type(model).__name__}, so {remedy}")
    networks: Sequence[Network] = getattr(model, "networks_", ())
    if target is None and not networks:
        raise BnclassError("name the column that holds the class with target=")
    target = as_text(networks[0].target if target is None else target)
    seed = whole_number("random_state", random_state, 0)
    column = group_column(group)
    is_rule_given = threshold is not None or costs is not None
    place = _known_positive(model, positive)
    if threshold is not None:
        checked_threshold(threshold, place, is_probability=hasattr(model, "predict_proba"))
    if not is_rule_given:
        costs, threshold = _own_rule(model, place)
    reader = ChunkReader.of(model, target, column, by, against)
    if timeline := reader.timeline:
        reader = replace(reader, group=column or (None if group is False else timeline.sequence))
        frame = joined(frames_of(frame, reader.expected()))
    running = RunningScores(model, costs, place, threshold, seed)
    subgroups = None if reader.by is None else Subgroups(reader.by)
    with each_warning_once() as messages:
        chunks = frame
        if group is not False:
            reader, chunks = with_group_keys(reader, frame)
        source = _add_chunks(predicted_chunks(reader, chunks, seed), running, subgroups)
        _check_labels(model, running)
        missing = _missing_inputs(running, reader, frame, seed)
        result = evaluation_of(running, reader, subgroups, missing, is_rule_given=is_rule_given)
        if reader.old_score is not None and result.against is not None:
            _check_direction(result.against, is_positive_known=place is not None)
    return replace(result, source=source, warnings=tuple(map(str, distinct(messages))))


def _missing_inputs(
    running: RunningScores, reader: ChunkReader, frame: Any, seed: int
) -> pd.DataFrame:
    if (timeline := timeline_of(reader.model)) is None:
        return running.missing_inputs()
    rows, truth = reader.leading_sequences(frame, seed)
    copies = blanked_sequences(rows, timeline, seed)
    return missing_value_curves(partial(copy_by_copy, running.answer), copies, truth, METRICS)


def _known_positive(model: Any, label: Any) -> int | None:
    """Return the positive class, if it is named or the model's rule or prior tells it."""
    if isinstance(model, FittedClassifier):
        return model.model_.clear_positive(label)
    return None if label is None else class_position(model.classes_, label)


def _own_rule(model: Any, positive: int | None) -> tuple[Costs, float | None]:
    """Return the costs and the threshold that the model carries."""
    if not isinstance(model, FittedClassifier):
        return None, None
    rule = model.rule_
    if "threshold" in rule and positive != model.model_.rule.positive:
        problem = f"the model's threshold is for {rule['positive']!r}"
        raise DataError(f"{problem}; for another positive class, give a threshold (--threshold)")
    return rule.get("costs"), rule.get("threshold")


def _add_chunks(
    chunks: Iterable[PredictedChunk], running: RunningScores, subgroups: Subgroups | None
) -> str | None:
    """Return the name of the chunks' file, if they have one."""
    n_unlabelled = 0
    source = None
    for chunk in tracked(chunks, "Evaluating"):
        n_unlabelled += int((chunk.labels.codes < 0).sum())
        if chunk.rows is not None:
            numbers = None if subgroups is None else subgroups.numbered(chunk.by)
            rows = replace(chunk.rows, subgroups=numbers)
            running.add(chunk.features, chunk.sampled, chunk.labels.classes, rows)
            source = chunk.features.attrs.get(SOURCE)
    if running.class_counts().any():
        warn_of_unlabelled_rows(n_unlabelled)
    return source


def _check_labels(model: Any, running: RunningScores) -> None:
    known = model.classes_.tolist()
    new = running.classes[len(known) :].tolist()
    if not running.class_counts()[: len(known)].any():
        raise DataError(f"expected labels such as {listing(known)}; got {listing(new) or 'none'}")
    if new:
        warn_of_new_labels(new)


def _check_direction(old: Against, *, is_positive_known: bool) -> None:
    """An old score that ranks the rows backwards may be the risk of the other class."""
    positive = old.scores.positive
    if not is_positive_known and old.scores.roc_auc < 0.5:
        problem = f"a higher {old.name!r} goes with less risk of {positive!r}, the rarer class here"
        raise DataError(f"{problem}; say which class it scores with positive= (--positive)")
    if old.scores.intervals["roc_auc"][1] < 0.5:
        warn_of_reversed_old_score(old.name, positive)
