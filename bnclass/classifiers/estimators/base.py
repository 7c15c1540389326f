"""What all network classifiers share. Each only says how it learns its networks."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax, logsumexp
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from bnclass.arrays import Floats
from bnclass.classifiers.estimators.features import (
    Columns,
    checked_target,
    kinds_named,
    naive_network,
    target_name,
    with_kinds,
)
from bnclass.classifiers.estimators.inputs import as_table, is_positional, named_by_position
from bnclass.classifiers.explain import Explanation, explain, value_of_information
from bnclass.classifiers.labels import (
    all_classes,
    as_column,
    class_positions,
    read_labels,
    states_of,
    with_labels,
)
from bnclass.classifiers.model import Costs, Fitted, Learned, Predictor, decide
from bnclass.data import LABEL_COLUMN, WEIGHT_COLUMN, DaskParts, Parts, is_dask
from bnclass.errors import BnclassError, DataError
from bnclass.inference import DEFAULT_MEMORY_LIMIT
from bnclass.learning import FitOptions, penalty, row_weights, weighted_rows
from bnclass.network import MAX_STATES, Network
from bnclass.options import Seed
from bnclass.values import as_text


@dataclass(frozen=True)
class Lesson:
    """Labelled rows, and the network to start from. Of its states, only the target's are sure."""

    network: Network
    frame: pd.DataFrame
    weights: Floats
    classes: np.ndarray
    options: FitOptions


# A dataclass gives each estimator the explicit constructor that scikit-learn inspects.
@dataclass(repr=False, eq=False, kw_only=True)
class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """Labels a row with the class of greatest joint probability, with its gaps summed out.

    `text` and `gaussian` name the columns of those kinds. After fitting: `classes_`, `networks_`
    and their `weights_`, `network_` if there is just one, and `trace_`, `n_iter_` and `converged_`.
    """

    text: Columns = None
    gaussian: Columns = None
    random_state: Seed = 0
    n_jobs: int | None = 1
    memory_limit: float = DEFAULT_MEMORY_LIMIT
    strict: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a DataFrame or an array. A row's `sample_weight` counts as that many copies."""
        if is_dask(X):
            added = {LABEL_COLUMN: y} | (
                {} if sample_weight is None else {WEIGHT_COLUMN: sample_weight}
            )
            return self._fit_parts(DaskParts.of_frame(X.assign(**added)), getattr(y, "name", None))
        lesson, columns, named = self._lesson(X, y, sample_weight)
        return self._adopt(Fitted(self._learn(lesson), lesson.classes, columns, named))

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row. A tie goes to the first of `classes_`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        """P(class | row), with the axes (row, class)."""
        frame = self._frame(X)
        return self._mixture().posterior(frame, strict=self.strict)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """log P(class, row), with the axes (row, class)."""
        frame = self._frame(X)
        return self._mixture().log_joint(frame, strict=self.strict)

    def predict_log_proba(self, X: Any) -> Floats:
        """log P(class | row), which stays finite where the probability itself would round to 0."""
        return log_softmax(self.predict_joint_log_proba(X), axis=1)

    def decide(
        self,
        X: Any,
        costs: Costs = None,
        *,
        prior: Mapping[Any, float] | None = None,
        abstain: float | None = None,
    ) -> pd.DataFrame:
        """Each row's `decision` of least `expected_cost`, and its `p(CLASS)` for each class.

        `costs[truth][decision]` is 1 for an unlisted mistake, and 0 for a right answer. `prior`
        has the classes' shares where the model is used. Where every decision is expected to cost
        more than `abstain`, the decision is NA.
        """
        frame = self._frame(X)
        return decide(self._mixture(), frame, costs, prior, abstain, strict=self.strict)

    def explain(
        self,
        X: Any,
        label: Any = None,
        *,
        method: str = "auto",
        n_permutations: int | None = None,
        random_state: Seed = 0,
    ) -> Explanation:
        """Split each row's log odds of `label`, by default the predicted one, into Shapley values.

        They are exact for a row with up to ten observed features, and otherwise from as many
        permutations as bring their mean standard error under 0.04.
        """
        frame, sampling = self._frame(X), (method, n_permutations, random_state)
        return explain(self._mixture(), frame, label, *sampling, strict=self.strict)

    def value_of_information(self, X: Any) -> pd.DataFrame:
        """The bits about the class that each missing feature is expected to give.

        An observed feature has 0, and a text feature NaN.
        """
        frame = self._frame(X)
        return value_of_information(self._mixture(), frame, strict=self.strict)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label."""
        predicted = self.predict(X)
        weights = row_weights(sample_weight, len(predicted))
        labels = read_labels(as_column(y, len(predicted)), weights > 0)
        places = class_positions(self.classes_, labels.classes.tolist())
        truth = np.array([*places, -1])[labels.codes]
        right = pd.Index(self.classes_).get_indexer(predicted) == truth
        return float(np.average(right, weights=weights * (labels.codes >= 0)))

    def log_likelihood(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The sum of log P(class, row), in nats. A missing label is summed out."""
        frame = self._frame(X)
        labels = read_labels(as_column(y, len(frame)), np.ones(len(frame), bool))
        known = tuple(map(as_text, self.classes_.tolist()))
        places = np.append(states_of(labels.classes.tolist(), known, self._target), -1)[
            labels.codes
        ]
        joint = self._mixture().log_joint(frame, strict=self.strict, or_prior=False)
        own = np.where(places >= 0, joint[np.arange(len(frame)), places], logsumexp(joint, axis=1))
        weights = row_weights(sample_weight, len(frame))
        return float((weights[weights > 0] * own[weights > 0]).sum())

    def aic(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The log-likelihood less the number of parameters. Higher is better."""
        return self._penalised("aic", X, y, sample_weight)

    def bic(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The log-likelihood less log(rows) / 2 for each parameter. Higher is better."""
        return self._penalised("bic", X, y, sample_weight)

    @property
    def network_(self) -> Network:
        if len(self.networks_) > 1:
            raise AttributeError("this classifier has several networks; see networks_")
        return self.networks_[0]

    @property
    def n_parameters_(self) -> int:
        return sum(network.n_parameters for network in self.networks_)

    def _declared(self) -> Network | None:
        """The network that the user gave, with its target set. Without one, all columns count."""
        return None

    def _learn(self, lesson: Lesson) -> Learned:
        raise NotImplementedError

    def _takes_parts(self) -> bool:
        """Whether additive statistics are all that it needs of the rows."""
        return False

    def _fit_parts(self, parts: Parts, y_name: Any) -> Self:
        """The parts have the labels, and perhaps weights, in the columns that `parts.py` names."""
        raise BnclassError(f"{self!r} needs all rows in memory; pass a pandas table")

    def _options(self) -> FitOptions:
        names = [field.name for field in fields(FitOptions) if hasattr(self, field.name)]
        return FitOptions(**{name: getattr(self, name) for name in names})

    def _lesson(
        self, X: Any, y: Any, sample_weight: Any, more_classes: Any = None
    ) -> tuple[Lesson, tuple[str, ...], bool]:
        """Also the names of X's columns, and whether X itself had them."""
        options, table, declared = self._options(), as_table(X), self._declared()
        column = as_column(y, len(table))
        weights = row_weights(sample_weight, len(table))
        labels = read_labels(column, weights > 0).including(more_classes)
        own_names = declared.names if declared else list(map(as_text, table.columns))
        positional = is_positional(X, table, own_names)
        if positional:
            names = declared.features if declared else [f"x{i}" for i in range(table.shape[1])]
            table = named_by_position(table, names, self)
        columns = tuple(map(as_text, table.columns))
        table = table.set_axis(columns, axis=1)
        if declared is None:
            target = target_name(getattr(self, "target", None), column, table)
        else:
            target = checked_target(declared, labels.classes, table)
        kinds = kinds_named(self.text, self.gaussian, table)
        kinds.pop(target, None)

        states = (declared and declared[target].states) or _states_for(labels.classes)
        frame, weights = weighted_rows(with_labels(table, target, labels, states), weights)
        if declared is None:
            network = naive_network(frame.drop(columns=target), target, kinds)
        else:
            network = with_kinds(declared, kinds)
        network = network.replace(network[target].replace(states=states))
        classes = all_classes(labels.classes, states, target)
        return Lesson(network, frame, weights, classes, options), columns, not positional

    def _adopt(self, fitted: Fitted) -> Self:
        self._fitted, learned = fitted, fitted.learned
        self._mixtures: dict[tuple[int | None, float], Predictor] = {}
        self._mixture()
        self.classes_ = fitted.classes
        self.networks_, self.weights_ = list(learned.networks), np.array(learned.weights)
        self.trace_, self.converged_ = learned.trace, learned.converged
        self.n_iter_ = max(len(learned.trace), 1)
        self.n_features_in_ = len(fitted.columns)
        self.__dict__.pop("feature_names_in_", None)
        if fitted.columns_were_named:
            self.feature_names_in_ = np.array(fitted.columns, object)
        return self

    @property
    def _target(self) -> str:
        return str(self.networks_[0].target)

    def _mixture(self) -> Predictor:
        """Kept with its compiled programs, until `set_params` changes how they should run."""
        key = (self.n_jobs, self.memory_limit)
        if key not in self._mixtures:
            self._mixtures[key] = Predictor(self._fitted.learned, self._fitted.classes, *key)
        return self._mixtures[key]

    def _frame(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        table = as_table(X)
        if is_positional(X, table, self._fitted.columns):
            return named_by_position(table, self._fitted.columns, self)
        return table

    def _penalised(self, score: str, X: Any, y: Any, sample_weight: Any) -> float:
        fit = self.log_likelihood(X, y, sample_weight)
        return fit - self.n_parameters_ * penalty(score, row_weights(sample_weight, len(y)).sum())


def _states_for(classes: np.ndarray) -> tuple[str, ...]:
    if len(classes) > MAX_STATES:
        raise DataError(f"y has {len(classes):,} classes, and the limit is {MAX_STATES:,}")
    return tuple(map(as_text, classes.tolist()))
