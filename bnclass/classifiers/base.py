"""What all network classifiers share. Each only says how to build its networks."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from bnclass.arrays import Floats
from bnclass.classifiers.inputs import as_table, is_positional, named_by_position
from bnclass.classifiers.labels import all_classes, as_column, read_labels, states_of
from bnclass.classifiers.mixture import Mixture
from bnclass.errors import DataError
from bnclass.learning import Fit, FitOptions, TrainingSet, fit_tables, row_weights, training_set
from bnclass.network import MAX_STATES, Network, Node, as_text


@dataclass(frozen=True)
class Fitted:
    """Everything that fitting leaves behind, and so everything that a model file holds."""

    networks: tuple[Network, ...]
    weights: tuple[float, ...]
    classes: np.ndarray
    columns: tuple[str, ...]  # What an array's columns are, by position.
    columns_were_named: bool
    trace: tuple[float, ...] = ()
    converged: bool = True


class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """Labels a row with the class of greatest joint probability, with its gaps summed out.

    After fitting: `classes_`, `networks_` and their `weights_`, `network_` if there is just one,
    and `trace_`, `n_iter_` and `converged_` from the fit of the tables.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a DataFrame or an array. Rows whose label is a gap still inform the features."""
        options, table = self._options(), as_table(X)
        column = as_column(y, len(table))
        weights = row_weights(sample_weight, len(table))
        labels = read_labels(column, weights > 0)

        declared = self._declared()
        positional = is_positional(X, table, declared.names if declared else ())
        if positional:
            names = declared.features if declared else [f"x{i}" for i in range(table.shape[1])]
            table = named_by_position(table, names, self)
        columns = tuple(map(as_text, table.columns))
        target = str(declared.target) if declared else _target_name(column, columns)
        features = table.loc[:, [name != target for name in columns]].copy(deep=False)

        network = _with_classes(declared or _naive(features, target), labels.classes)
        states = network.states(target)
        codes = np.append(states_of(labels.classes.tolist(), states, target), -1)[labels.codes]
        features[target] = pd.Categorical.from_codes(codes, list(states))
        fits = self._learn(training_set(network, features, weights, strict=options.strict), options)
        return self._adopt(
            Fitted(
                networks=tuple(fit.network for fit, _ in fits),
                weights=tuple(weight for _, weight in fits),
                classes=all_classes(labels.classes, states, target),
                columns=columns,
                columns_were_named=not positional,
                trace=fits[0][0].trace,
                converged=all(fit.converged for fit, _ in fits),
            )
        )

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row. A tie goes to the first of `classes_`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        """P(class | row), with the axes (row, class)."""
        frame = self._frame(X)
        return self._mixture().posterior(frame, strict=self._options().strict)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """log P(class, row), with the axes (row, class)."""
        frame = self._frame(X)
        return self._mixture().log_joint(frame, strict=self._options().strict)

    def predict_log_proba(self, X: Any) -> Floats:
        """log P(class | row), which stays finite where the probability itself would round to 0."""
        return log_softmax(self.predict_joint_log_proba(X), axis=1)

    @property
    def network_(self) -> Network:
        if len(self.networks_) > 1:
            raise AttributeError("this classifier has several networks; see networks_")
        return self.networks_[0]

    def _declared(self) -> Network | None:
        """The network that the user gave, with its target set. Without one, all columns count."""
        return None

    def _learn(self, data: TrainingSet, options: FitOptions) -> list[tuple[Fit, float]]:
        """Fitted networks and their weights. `data` has the declared network, or naive Bayes."""
        return [(fit_tables(data, options), 1.0)]

    def _options(self) -> FitOptions:
        names = [field.name for field in fields(FitOptions) if hasattr(self, field.name)]
        return FitOptions(**{name: getattr(self, name) for name in names})

    def _adopt(self, fitted: Fitted) -> Self:
        self._fitted = fitted
        self._mixtures: dict[tuple[int | None, float], Mixture] = {}
        self._mixture()
        self.classes_ = fitted.classes
        self.networks_, self.weights_ = list(fitted.networks), np.array(fitted.weights)
        self.trace_, self.converged_ = fitted.trace, fitted.converged
        self.n_iter_ = max(len(fitted.trace), 1)
        self.n_features_in_ = len(fitted.columns)
        self.__dict__.pop("feature_names_in_", None)
        if fitted.columns_were_named:
            self.feature_names_in_ = np.array(fitted.columns, object)
        return self

    def _mixture(self) -> Mixture:
        """Kept with its compiled programs, until `set_params` changes how they should run."""
        options, fitted = self._options(), self._fitted
        key = (options.n_jobs, options.memory_limit)
        if key not in self._mixtures:
            self._mixtures[key] = Mixture(fitted.networks, fitted.weights, fitted.classes, *key)
        return self._mixtures[key]

    def _frame(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        table = as_table(X)
        if is_positional(X, table, self.networks_[0].names):
            return named_by_position(table, self._fitted.columns, self)
        return table


def _target_name(y: pd.Series, columns: Sequence[str]) -> str:
    """y's own name, so that its column in X is no feature; otherwise one that no column has."""
    if isinstance(y.name, str) and y.name:
        return y.name
    name = "class"
    while name in columns:
        name += "_"
    return name


def _naive(features: pd.DataFrame, target: str) -> Network:
    if not features.shape[1]:
        raise DataError("X has no column other than the class")
    names = dict.fromkeys(map(as_text, features.columns))
    return Network([Node(target), *(Node(name, [target]) for name in names)], target)


def _with_classes(network: Network, classes: np.ndarray) -> Network:
    node = network[str(network.target)]
    if node.states is not None:
        return network
    if len(classes) > MAX_STATES:
        raise DataError(f"y has {len(classes):,} classes, and the limit is {MAX_STATES:,}")
    return network.replace(node.replace(states=classes.tolist()))
