"""The models that a comparison includes, and the hyperparameter settings that it tries."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from bnclass import baselines
from bnclass.baselines import LogisticUnit, Perceptron, WithLags, prepared
from bnclass.distributions.base import ColumnKind
from bnclass.errors import BnclassError, suggestion
from bnclass.estimators.catalogue import BY_COMMAND_NAME
from bnclass.estimators.declared import BayesNetClassifier, with_class, with_target
from bnclass.estimators.fitted import FittedClassifier
from bnclass.estimators.sequences.classifier import SequenceClassifier
from bnclass.evaluation import neighbours
from bnclass.evaluation.problem import Problem
from bnclass.evaluation.sequences import timeline_of
from bnclass.features.dates.columns import DateColumns
from bnclass.formats.by_extension import read_network
from bnclass.network.network import Network
from bnclass.network.node import Node
from bnclass.options import as_list

CHANCE = "majority"
# From the columns of text, each setting's estimator by its label. A tie goes to the first.
_BASELINES: dict[str, Callable[[Sequence[str]], dict[str, Any]]] = {
    "logistic": lambda text: {
        f"C={C:g}": baselines.logistic_regression(C, text) for C in (0.1, 1, 10, 100)
    },
    "svm": lambda text: {f"C={C:g}": baselines.linear_svm(C, text) for C in (0.01, 0.1, 1)},
    "perceptron": lambda text: {"averaged": prepared(Perceptron(average=True, max_iter=20), text)},
    "logistic-unit": lambda text: {"": prepared(LogisticUnit(), text)},
    "knn": lambda text: {f"k={k}": baselines.knn(k, text) for k in (25, 11, 5, 3)},
    "1-nn": lambda text: {"": baselines.knn(1, text)},
    "tree": lambda text: {f"leaf={n}": baselines.decision_tree(n, text) for n in (20, 5, 1)},
    "forest": lambda text: {"": baselines.random_forest(text)},
    "boosting": lambda text: {"": baselines.gradient_boosting(text)},
    CHANCE: lambda text: {"": baselines.majority_class()},
}
_OF_SEQUENCES: dict[str, Callable[[Sequence[str]], dict[str, Any]]] = {
    "sequence": lambda text: {"": SequenceClassifier()},
    "logistic-lags": lambda text: {
        f"C={C:g}": WithLags(baselines.logistic_regression(C, text)) for C in (0.1, 1, 10)
    },
    "boosting-lags": lambda text: {"": WithLags(baselines.gradient_boosting(text))},
}
NAMES = (*BY_COMMAND_NAME, *_OF_SEQUENCES, *_BASELINES)
_DEFAULT_NETWORKS = ("naive-bayes", "tan", "auto")
_DEFAULT_BASELINES = ("logistic", "svm", "perceptron", "logistic-unit", "knn", "1-nn")


@dataclass(frozen=True)
class Candidate:
    """One model at one hyperparameter setting."""

    name: str
    setting: str
    estimator: Any
    # Standard baselines with equal keys differ only in their last step. The steps before it need
    # no label or seed, so they are run once for all of them.
    preparation_key: float | None = None


def resolve_models(models: Mapping[str, Any] | Iterable[Any] | None, target: str) -> dict[str, Any]:
    """Return the user's models by name, each as an estimator or as a standard model's name."""
    if isinstance(models, str) or not isinstance(models, Iterable | None):
        raise BnclassError("expected models as {name: classifier, network or file}, or as a list")
    if isinstance(models, Mapping):
        pairs = [(str(name), model) for name, model in models.items()]
    else:
        pairs = [(m if isinstance(m, str) else type(m).__name__, m) for m in models or ()]
    if len(dict(pairs)) < len(pairs):
        raise BnclassError("two models have one name; give them as {name: model}")
    if dict(pairs).get(CHANCE, CHANCE) != CHANCE:
        raise BnclassError(f"the name {CHANCE!r} is taken by the measure of chance; choose another")
    return {name: _estimator(name, model, target) for name, model in pairs}


def _estimator(name: str, model: Any, target: str) -> Any:
    if isinstance(model, str) and "." not in model:
        return _standard_name(model)
    if isinstance(model, Network | str | os.PathLike):
        network = with_target(model, target)
        if network.is_dynamic:
            return SequenceClassifier(network)
        return BayesNetClassifier(with_class(network, target))
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise BnclassError(f"model {name!r}: expected a classifier or a network, got {model!r}")
    return model


def _standard_name(name: str) -> str:
    """Return a standard model's name in its usual spelling, and raise if there is none."""
    normalised = name.lower().replace("_", "-")
    if normalised not in NAMES:
        remedy = suggestion(name, NAMES)
        raise BnclassError(f"{name!r} is neither a network file nor a known model; {remedy}")
    return normalised


def named_by(models: Mapping[str, Any], option: str) -> list[str]:
    """Return the columns that the user's models name in one of their options."""
    given = (getattr(model, option, None) for model in models.values())
    names = (name for each in given if isinstance(each, Collection) for name in as_list(each))
    return [name for name in names if isinstance(name, str)]


def declared_columns(models: Mapping[str, Any]) -> set[str]:
    """Return the columns whose kind a user's model declares, except those of free text."""
    named = set(named_by(models, "gaussian"))
    nodes = [node for model in models.values() for node in _declared_nodes(model) if node.kind]
    return named | {n.name for n in nodes if n.distribution.column_kind is not ColumnKind.TEXT}


def _declared_nodes(model: Any) -> Iterator[Node]:
    """Yield the nodes of the networks that a model, or an estimator inside it, was given."""
    parts = model.get_params().values() if hasattr(model, "get_params") else ()
    for part in (model, *parts):
        if isinstance(part, BayesNetClassifier | SequenceClassifier) and part.network is not None:
            network = part.network
            with suppress(BnclassError, OSError, TypeError):  # Its fit fails too, and says why.
                yield from network if isinstance(network, Network) else read_network(network)


def candidates_for(problem: Problem, models: Mapping[str, Any], skip: list[str]) -> list[Candidate]:
    """Return each setting of the user's models, and then of the standard ones.

    A user's model replaces the standard model of the same name.
    """
    left_out = {*map(_standard_name, skip), *models}
    if len(problem.classes) > 2:
        left_out.add("logistic-unit")
    defaults = (
        *(_OF_SEQUENCES if problem.sequences else ()),
        *_DEFAULT_NETWORKS,
        *_DEFAULT_BASELINES,
    )
    standard = {name: name for name in defaults if name not in left_out}
    candidates = []
    for name, model in {**models, **standard, CHANCE: CHANCE}.items():
        if isinstance(model, str) and model in _BASELINES:
            settings = _BASELINES[model](problem.text)
            candidates += [_baseline(name, label, settings[label], problem) for label in settings]
            continue
        if isinstance(model, str) and model in _OF_SEQUENCES:
            settings = _OF_SEQUENCES[model](problem.text)
        else:
            settings = {"": BY_COMMAND_NAME[model]() if isinstance(model, str) else model}
        for label, estimator in settings.items():
            estimator = _with_text_and_dates(_with_timeline(name, estimator, problem), problem)
            candidates.append(Candidate(name, label, estimator))
    return candidates


def _with_timeline(name: str, model: Any, problem: Problem) -> Any:
    if timeline_of(model) is None:
        return model
    if problem.sequences is None:
        remedy = "name their columns with sequence= and time= (--sequence and --time)"
        raise BnclassError(f"the model {name!r} reads sequences; {remedy}")
    timeline = problem.sequences.timeline
    return copy(model).set_params(sequence=timeline.sequence, time=timeline.time)


def _with_text_and_dates(model: Any, problem: Problem) -> Any:
    if not isinstance(model, FittedClassifier):
        return model
    if problem.text and model.text is None:
        model = clone(model).set_params(text=list(problem.text))
    # A declared network would gain nodes that nobody declared.
    if problem.dates.orders and model.dates is None and getattr(model, "network", None) is None:
        model = clone(model).set_params(dates=list(problem.dates.orders))
    return model


def _baseline(name: str, setting: str, baseline: Any, problem: Problem) -> Candidate:
    """Give a standard baseline the parts of the dates, and a sample if it is KNN of many rows."""
    if not isinstance(baseline, Pipeline):
        return Candidate(name, setting, baseline)
    preparation, (last_name, last) = baseline.steps
    if isinstance(last, KNeighborsClassifier) and len(problem.truth) > neighbours.MAX_ROWS:
        last = neighbours.SampledNeighbours(**last.get_params())
    steps = [preparation, (last_name, last)]
    if problem.dates.orders:
        steps.insert(0, ("dates", FunctionTransformer(partial(_date_features, problem.dates))))
    return Candidate(name, setting, Pipeline(steps), preparation_key=baseline[0].sparse_threshold)


def _date_features(dates: DateColumns, frame: pd.DataFrame) -> pd.DataFrame:
    """A linear model can follow a cycle only if its steps are categories."""
    extended = dates.with_parts(frame).drop(columns=list(dates.orders), errors="ignore")
    return extended.astype(dict.fromkeys(dates.cycles, "category"))
