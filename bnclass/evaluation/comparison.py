"""Rank models by cross-validation on the same folds, and score the chosen ones on test rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd

from bnclass.advice.columns import warn_of_predictive_absences
from bnclass.advice.evaluation import warn_of_models
from bnclass.advice.issuing import repeat_warnings
from bnclass.arrays import Ints
from bnclass.data.weighted_rows import weighted_chunks
from bnclass.errors import BnclassError, BnclassWarning, collected_warnings, listing
from bnclass.estimators.fitted import FittedClassifier
from bnclass.estimators.inputs import whole_frame
from bnclass.evaluation.candidates import CHANCE, candidates_for, resolve_models
from bnclass.evaluation.cross_validation import CrossValidation, Trial
from bnclass.evaluation.decision_regions import plane_for
from bnclass.evaluation.fingerprints import fingerprint, labelled_row_hashes, partial_fingerprints
from bnclass.evaluation.folds import fit, isolated
from bnclass.evaluation.measures.metrics import METRICS
from bnclass.evaluation.measures.operating_points import Goal
from bnclass.evaluation.measures.predictions import Predictions, predict
from bnclass.evaluation.measures.scores import Scores, score
from bnclass.evaluation.measures.uncertainty import paired_differences
from bnclass.evaluation.problem import Problem, build_problem
from bnclass.evaluation.ranking import Ranking, rank
from bnclass.evaluation.results import Comparison, Entry
from bnclass.evaluation.review import advise_on_scores, advise_on_split
from bnclass.evaluation.screening import screened
from bnclass.evaluation.sequences import timeline_of
from bnclass.evaluation.splitting.agreement import first_rows
from bnclass.evaluation.splitting.groups import group_column
from bnclass.evaluation.splitting.splits import Split, Splitter
from bnclass.evaluation.warming import compile_auto_bayes
from bnclass.explain.effects import MAX_RANKED_FEATURES, importance, n_explained_rows
from bnclass.inference.engine.second_process import compile_beside
from bnclass.learning.absences import Absences, predictive_absences
from bnclass.model.costs import ActionCosts, Costs, actions_in, cost_matrix
from bnclass.model.decisions import positive_class, refuse_threshold
from bnclass.options import (
    Seed,
    as_list,
    generator,
    non_negative,
    one_of,
    thread_count,
    whole_number,
)
from bnclass.schema.scan import SOURCE


def compare(
    frame: pd.DataFrame,
    target: str,
    models: Mapping[str, Any] | Iterable[Any] | None = None,
    *,
    skip: Iterable[str] = (),
    rank_by: str | None = None,
    costs: Costs = None,
    positive: Any = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    folds: int = 5,
    cv: Any = None,
    test_size: float = 0.2,
    dev: pd.DataFrame | None = None,
    test: pd.DataFrame | None = None,
    group: str | Literal[False] | None = None,
    time: str | None = None,
    sequence: str | None = None,
    drop: Iterable[str] = (),
    text: Iterable[str] = (),
    dates: Iterable[str] = (),
    random_state: Seed = 0,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Rank classifiers by cross-validation, and score the winner on held-out test rows.

    Test rows are set aside first. Every model is then cross-validated on the same folds of the
    other rows, the development rows. That chooses the winner, and the best network classifier,
    which is the model that can be saved. Only those two are scored on the test rows, once refitted
    on all development rows. Quote a model's test score: its development score is optimistic.

    The standard models are "naive-bayes", "tan", "auto", "logistic", "svm", "perceptron",
    "logistic-unit" (for two classes), "knn", "1-nn" and "majority", which stands for chance.

    Parameters
    ----------
    frame : pandas.DataFrame
        The features and the target. A row without a label is never scored, but network
        classifiers learn from it.
    target : str
        The column that holds the class.
    models : mapping or iterable, optional
        Further models, as ``{name: model}`` or as a list. Each is a scikit-learn classifier, a
        `Network`, the path of a network file, or a name such as "kdb", "aode",
        "latent-naive-bayes", "learned", "tree", "forest" or "boosting". It replaces a standard
        model of the same name. An estimator that fails on the raw table is tried again behind
        `bnclass.baselines.prepared`. A model that still fails is listed in the result's `failures`.
    skip : iterable of str, default ()
        Standard models to leave out. "majority" is always included.
    rank_by : str, optional
        The metric to rank by: "accuracy", "balanced_accuracy", "f1", "macro_f1", "log_loss",
        "brier", "calibration_error", "roc_auc", "average_precision" or "cost". Log loss and then
        accuracy break exact ties. By default it is the cost if there are `costs`, or else accuracy.
        It is ROC AUC if the best accuracy cannot be told from the majority class's, or if a
        threshold is to be chosen.
    costs : mapping or pandas.DataFrame, optional
        ``costs[truth][decision]``, or a DataFrame with the truth in its rows. An unlisted mistake
        costs 1, and an unlisted right answer 0. A model with probabilities then decides by least
        expected cost, and its confusion matrix and accuracy are of those decisions. The
        decisions may also be actions that are no classes, as in `decide`.
    positive : object, optional
        The class of interest, which gets operating points. Of two, it is by default the rarer,
        with copies counted once.
    min_recall, min_precision : float, optional
        One of them gives each model the best threshold that reaches it on the development rows. The
        test rows are decided by that threshold, and the saved model keeps its own.
    folds : int, default 5
        The number of folds, which are stratified by class unless `time` is given. 1 makes a single
        split that holds out a quarter of the development rows.
    cv : scikit-learn splitter, int or iterable, optional
        Makes the folds of the development rows, in place of `folds`. It gets the `group` column,
        and the rows in the order of `time`. Pairs of positions count the rows of `frame`.
    test_size : float, default 0.2
        The share of the labelled rows of `frame` to set aside as test rows.
    dev, test : pandas.DataFrame, optional
        Rows to rank the models on, in place of `folds`; and the test rows, in place of `test_size`.
        Each must have the columns of `frame`.
    group : str or False, optional
        A column whose rows of equal value stay on one side of every split. It is not a feature.
        By default the groups are found: by a column that identifies patients or customers, by
        columns that are constant for each of them, or as copies of one row. The result's
        `grouping` says what was found. False makes every row a case of its own.
    time : str, optional
        A column of numbers or dates, such as 2024-12-31, 31/12/2024, "Dec 31, 2024" or 12.2024.
        The latest rows are the test rows, and each fold is fitted on earlier rows only. It is no
        feature unless `dates` names it too. A group that has rows before and after a split keeps
        those of one side only.
    sequence : str, optional
        A column that names each row's sequence, which `time` then orders. Every split keeps
        sequences whole, whatever their times. The standard models are joined by "sequence", which
        is `SequenceClassifier`, and by "logistic-lags" and "boosting-lags", which see two earlier
        rows. None of them sees a later row. A dynamic network may be among the `models`.
    drop : iterable of str, default ()
        Columns that are no features. They may still show which rows belong together.
    text : iterable of str, default ()
        Columns of free text, beside those that are detected as such.
    dates : iterable of str, default ()
        Columns of dates. Every standard model gets their trend, month, weekday and hour.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default 0
        Seeds the splits, and any model whose `random_state` is None.
    n_jobs : int, optional
        How many folds to run at once; -1 is one for each core. By default joblib's configuration
        decides, or else every core is used on all but small tables. The scores do not depend on it.
    progress : bool, default True
        Whether to show a progress bar, in a terminal or a notebook, when the work takes long.

    Returns
    -------
    Comparison
        The `leaderboard`; the `winner`, its fitted `model` and its `test` scores; the `saved_model`
        and its `saved_test` scores; and more.

    Raises
    ------
    DataError
        If a named column is absent, the target has only one class, no column can be a feature, the
        order of the times is ambiguous, or there are too few rows, groups or times for the split.
    BnclassError
        If an option or a model is invalid.

    Warns
    -----
    BnclassWarning
        Of target leakage, groups that a given `dev` or `test` table shares with `frame`, columns
        left out as identifiers or dates, columns whose absence tells much of the class, unlabelled
        rows, models that failed or gave a `BnclassWarning`, and scores that are no better than
        chance or miss the goal. The result's `warnings` has the same messages.

    See Also
    --------
    evaluate : Score one fitted model.
    write_report : Write the result as an HTML page.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import bnclass
    >>> y = np.repeat([0, 1], 100)
    >>> frame = pd.DataFrame({"x": np.random.default_rng(0).normal(2 * y), "y": y})
    >>> skip = ["auto", "tan", "svm", "perceptron", "logistic-unit", "knn", "1-nn"]
    >>> result = bnclass.compare(frame, "y", skip=skip, folds=2)
    >>> result.leaderboard[["accuracy", "tied"]].round(2)
                 accuracy   tied
    model
    logistic         0.82   True
    naive-bayes      0.81   True
    majority         0.50  False
    >>> result.winner, result.test.accuracy
    ('logistic', 0.825)
    """
    if not 0 < non_negative("test_size", test_size) < 1:
        raise BnclassError(f"test_size must be a share between 0 and 1; got {test_size!r}")
    rank_by = None if rank_by is None else one_of("rank_by", rank_by, tuple(METRICS))
    if isinstance(cv, Integral):
        folds = int(cv)
        cv = None
    folds = whole_number("folds", folds, 1)
    n_jobs = None if n_jobs is None else thread_count(n_jobs)
    rng = generator(random_state)
    seed = random_state if isinstance(random_state, int) else int(rng.integers(2**31))
    dates = as_list(dates)

    tables = {"data": frame, "dev": dev, "test": test}
    problem, dropped = build_problem(
        tables, target, group_column(group), time, dates, as_list(drop), sequence
    )
    if costs is not None or rank_by == "cost":
        problem = replace(problem, costs=cost_matrix(costs, problem.classes))
        problem = replace(problem, actions=actions_in(costs, problem.classes))
    if min_recall is not None or min_precision is not None:
        refuse_threshold(problem.actions)
    user_models = resolve_models(models, str(problem.y.name))
    with isolated():
        compile_beside(partial(compile_auto_bayes, len(problem.classes)))
    with collected_warnings() as notes:
        problem = screened(
            problem, dropped, user_models, as_list(text), dates, finds_groups=group is not False
        )
        splitter = Splitter(
            problem.truth,
            generator(seed),
            problem.groups,
            problem.times,
            cv,
            may_ungroup=sequence is None,
        )
        split = splitter.split(problem.origin, folds, test_size)
        problem = _with_positive(problem, split.development, positive)
        goal = Goal.of(min_recall, min_precision, problem.positive)
        advise_on_split(problem, split, has_own_folds=cv is not None)
        absences = _absences(problem, split.development)
        if absences and absences.is_strong:
            warn_of_predictive_absences(absences.columns, absences.shares, are_nodes=False)

    rank_by, reason = _measure_for(rank_by, goal, costs)
    followed = "roc_auc" if goal and rank_by and METRICS[rank_by].is_of_decisions else rank_by
    curve_metrics = (followed,) if followed else ("accuracy", "roc_auc")
    plane = None if problem.sequences else plane_for(problem, split.development)
    # In time, or among the user's own folds, the first may have few training rows or be one site.
    may_race = problem.times is None and cv is None and followed == rank_by
    validation = CrossValidation(
        problem, split, curve_metrics, plane, seed % 2**31, n_jobs, progress, may_race
    )
    trials, failures = validation.run(candidates_for(problem, user_models, as_list(skip)))
    if goal:
        trials = [trial.with_threshold(goal.threshold(trial.predictions)) for trial in trials]
    ranking = rank(trials, split, rank_by, reason)
    entries = _entries(ranking, validation)
    scores = {name: entry.scores for name, entry in entries.items()}
    best_network = _best_network(entries, goal)
    chosen = list(dict.fromkeys([ranking.winner, best_network or ranking.winner]))
    on_test = {name: _on_test_rows(entries[name], problem, split.test) for name in chosen}
    tests = {
        name: score(on_test[name], problem.classes, [ranking.rank_by, "roc_auc"]) for name in chosen
    }
    entries = {name: replace(entry, test=tests.get(name)) for name, entry in entries.items()}

    with collected_warnings() as later_notes:
        chance = _on_test_rows(
            _refitted(ranking.trials[CHANCE], scores[CHANCE], validation), problem, split.test
        )
        advise_on_scores(scores, tests, METRICS[ranking.rank_by].of(chance), goal, ranking.rank_by)
        all_folds = ((name, fold) for name, trial in ranking.trials.items() for fold in trial.folds)
        said = [(name, x) for name, fold in all_folds for x in fold.warnings]
        warn_of_models(said, failures, told=notes)
    notes = dict.fromkeys(notes | later_notes, BnclassWarning)
    repeat_warnings(notes)

    commonest = problem.class_counts(split.development).argmax()
    hashes = labelled_row_hashes(problem)
    return Comparison(
        leaderboard=ranking.leaderboard(scores),
        winner=ranking.winner,
        test=tests[ranking.winner],
        test_chance=float(np.mean(problem.truth[split.test] == commonest)),
        entries=entries,
        missing_inputs=ranking.missing_inputs(followed or ranking.rank_by),
        best_network=best_network,
        importance=_importance(entries[best_network].model, validation) if best_network else None,
        failures=failures,
        warnings=tuple(notes),
        target=str(problem.y.name),
        features=tuple(problem.features.columns),
        rank_by=ranking.rank_by,
        protocol=_protocol(split, problem, time, cv),
        split=split,
        seed=seed,
        fingerprint=fingerprint(hashes),
        test_fingerprint=fingerprint(hashes[split.test]),
        plane=plane,
        partial_fingerprints=partial_fingerprints(problem, split.test),
        informative_missing=absences.columns if absences else (),
        rank_reason=ranking.reason,
        missing_inputs_by=followed or ranking.rank_by,
        source=getattr(frame, "attrs", {}).get(SOURCE),
        grouping=problem.grouping,
        goal=goal,
        test_differences=_differences(list(on_test.values()), ranking.rank_by),
    )


def _with_positive(problem: Problem, rows: Ints, label: Any) -> Problem:
    """Set the class of interest. Of two, it is by default the rarer, with copies counted once."""
    if problem.copies is not None:
        rows = rows[first_rows(problem.copies[rows])]
    positive = positive_class(problem.classes, problem.class_counts(rows), label)
    return replace(problem, positive=positive)


def _absences(problem: Problem, rows: Ints) -> Absences | None:
    chunks = weighted_chunks(problem.features.iloc[rows], problem.y.iloc[rows])
    return predictive_absences(chunks, list(problem.features.columns))


def _measure_for(rank_by: str | None, goal: Goal | None, costs: Costs) -> tuple[str | None, str]:
    """Return the metric that the options call for, and why; or None, if the scores must decide."""
    if rank_by is None and costs is not None:
        return "cost", "costs were given"
    if rank_by is None and goal:
        return "roc_auc", "the threshold is chosen afterwards"
    return rank_by, ""


def _entries(ranking: Ranking, validation: CrossValidation) -> dict[str, Entry]:
    """Score each model, and refit the winner and the networks on all the development rows."""
    entries = {}
    for name, trial in ranking.trials.items():
        scores = score(
            trial.predictions, validation.problem.classes, [ranking.rank_by], is_test=False
        )
        entries[name] = Entry(scores, None, _regions(trial))
        if name == ranking.winner or isinstance(trial.candidate.estimator, FittedClassifier):
            entries[name] = _refitted(trial, scores, validation)
    return entries


def _refitted(trial: Trial, scores: Scores, validation: CrossValidation) -> Entry:
    """Fit the model on all development rows. A network gets the rule that its folds decided by."""
    rows = validation.split.development
    with isolated():
        model = fit(trial.candidate.estimator, validation.problem, rows, validation.seed)
    if isinstance(model, FittedClassifier) and not (scores.threshold is scores.costs is None):
        known = scores.per_class.index.intersection(model.classes_.tolist(), sort=False)
        costs: Costs = None
        if scores.costs is not None and scores.actions is not None:
            costs = ActionCosts(scores.costs.loc[known].to_dict("index"))
        elif scores.costs is not None:
            costs = scores.costs.loc[known, known]
        positive = scores.positive if scores.positive in known else None
        model = model.with_rule(threshold=scores.threshold, positive=positive, costs=costs)
    return Entry(scores, model, _regions(trial))


def _regions(trial: Trial) -> Ints | None:
    regions = trial.folds[0].regions
    return None if regions is None else regions.decisions


def _best_network(entries: Mapping[str, Entry], goal: Goal | None) -> str | None:
    networks = [name for name in entries if isinstance(entries[name].model, FittedClassifier)]
    able = [name for name in networks if goal and entries[name].scores.threshold is not None]
    return next(iter(able or networks), None)


def _on_test_rows(entry: Entry, problem: Problem, rows: Ints) -> Predictions:
    """Predict with a refitted model, and decide by the threshold from the development rows."""
    with isolated():
        table, seen = problem.table(rows, in_sequences=timeline_of(entry.model) is not None)
        own = predict(entry.model, table, problem.truth[seen], problem.classes)
    return problem.decided(
        replace(own, threshold=entry.scores.threshold, groups=problem.groups_of(rows))
    )


def _differences(predictions: list[Predictions], rank_by: str) -> pd.DataFrame:
    """Return the last model's test scores less the first's, unless there is just one model."""
    winner = predictions[0]
    saved = predictions[-1]
    measures = [rank_by, "accuracy", "roc_auc"]
    measures += [] if saved.positive is None or saved.actions else ["recall", "precision"]
    return paired_differences([] if saved is winner else dict.fromkeys(measures), saved, winner)


def _importance(model: FittedClassifier, validation: CrossValidation) -> pd.Series | None:
    """Return each feature's mean absolute Shapley value; None for too many, or for sequences."""
    features = validation.problem.features
    if features.shape[1] > MAX_RANKED_FEATURES or timeline_of(model):
        return None
    count = n_explained_rows(features.shape[1])
    rows = np.random.default_rng(validation.seed).permutation(validation.split.development)[:count]
    with isolated():
        evidence, _ = model.model_.possible_evidence(whole_frame(model, features.iloc[rows]))
        return importance(model.model_, evidence)


def _protocol(split: Split, problem: Problem, time: str | None, cv: Any) -> str:
    """Describe how the development rows were split, as a phrase for the report."""
    if "dev" in problem.origin:
        return f"the {len(split.folds[0]):,} given development rows"
    ways = [] if problem.times is None else [f"in the order of {time!r}"]
    if grouping := problem.grouping:
        what = "row's copies" if grouping.kind == "copies" else listing(grouping.columns)
        ways.append(f"keeping each {what} together")
    how = ", ".join(ways) or "stratified by class"
    if cv is not None:
        how = f"made by {type(cv).__name__}" if hasattr(cv, "split") else "as given"
    parts = f"{len(split.folds)} folds" if len(split.folds) > 1 else "one split"
    return f"{len(split.development):,} development rows in {parts}, {how}"
