"""What all network classifiers share. Each only says how it learns its networks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from bnclass.arrays import Floats
from bnclass.classifiers.estimators.features import Columns, FeatureOptions
from bnclass.classifiers.estimators.inputs import as_labels, as_table
from bnclass.classifiers.estimators.training_table import TrainingTable, reopened, training_table
from bnclass.classifiers.explain import Explanation, explain, value_of_information
from bnclass.classifiers.model import Costs, FittedModel, Predictor, decide
from bnclass.data import Chunks, WeightedRows, open_nodes, scan_table, weighted_chunks
from bnclass.errors import DataError
from bnclass.io import Networks, frames_of, opened
from bnclass.learning import FitOptions, penalty
from bnclass.network import Network
from bnclass.options import Seed
from bnclass.progress import progress_shown


# A dataclass gives each estimator the explicit constructor that scikit-learn inspects.
@dataclass(repr=False, eq=False, kw_only=True)
class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """Labels a row with the class of greatest joint probability, with its gaps summed out.

    `text` and `gaussian` name the columns of those kinds. After fitting: `classes_`, `networks_`
    and their `weights_`, `network_` if there is just one, and `trace_`, `n_iter_` and `converged_`.
    """

    text: Columns = None
    gaussian: Columns = None
    random_state: Seed = FitOptions.random_state
    n_jobs: int | None = FitOptions.n_jobs
    memory_limit: float = FitOptions.memory_limit
    strict: bool = FitOptions.strict
    progress: bool = FitOptions.progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a DataFrame or an array. A row's `sample_weight` counts as that many copies."""
        return self._fit(X, y, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row. A tie goes to the first of `classes_`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        """P(class | row), with the axes (row, class)."""
        return np.concatenate(list(map(self._predictor().posterior, self._frames(X))))

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """log P(class, row), with the axes (row, class)."""
        return np.concatenate(list(map(self._predictor().log_joint, self._frames(X))))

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
        predictor = self._predictor()
        return pd.concat([decide(predictor, f, costs, prior, abstain) for f in self._frames(X)])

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
        sampling = (method, n_permutations, random_state)
        return explain(self._predictor(), self._frame(X), label, *sampling)

    def value_of_information(self, X: Any) -> pd.DataFrame:
        """The bits about the class that each missing feature is expected to give.

        An observed feature has 0, and a text feature NaN.
        """
        return value_of_information(self._predictor(), self._frame(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label."""
        n_right, n_labelled = self._total(self._predictor().n_right, X, y, sample_weight)
        if not n_labelled:
            raise DataError("y has no labels: every one is missing (NaN)")
        return n_right / n_labelled

    def log_likelihood(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The sum of log P(class, row), in nats. A missing label is summed out."""
        return self._penalised("loglik", X, y, sample_weight)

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

    def _learn(self, table: TrainingTable, options: FitOptions) -> FittedModel:
        raise NotImplementedError

    def _fit(
        self, X: Any, y: Any, weights: Any, classes: Any = None, *, is_incremental: bool = False
    ) -> Self:
        """Fit to a table, a file or a Dask frame; from the start, or after the earlier rows."""
        options = FitOptions.picked_from(vars(self))
        earlier = vars(self).get("_model") if is_incremental else None
        known = reopened(earlier) if earlier else self._declared()
        has_network, target = getattr(self, "network", None) is not None, vars(self).get("target")
        features = FeatureOptions(has_network, target, self.text, self.gaussian)
        names = (
            (earlier.columns,) * 2 if earlier else (known.names, known.features) if known else ()
        )
        X, is_named = as_table(X, type(self).__name__, *names)
        with progress_shown(options.progress):
            chunks = _labelled(X, y, weights, known or (), other_columns=not has_network)
            scan = scan_table(chunks, open_nodes(known or ()) if has_network else None)
            if is_incremental and not scan.n_rows:
                return self
            table = training_table(scan.with_rows(), known, features, earlier, classes)
            model = self._learn(replace(table, is_incremental=is_incremental), options)
        is_named = earlier.columns_were_named if earlier else is_named
        return self._wrap(replace(model, columns_were_named=is_named))

    def _wrap(self, model: FittedModel) -> Self:
        """Become the estimator of a fitted model, and show it in scikit-learn's attributes."""
        self._model, self._predictors = model, dict[tuple[Any, ...], Predictor]()
        self.classes_ = model.classes
        self.networks_, self.weights_ = list(model.networks), np.array(model.weights)
        self.trace_, self.converged_ = model.trace, model.converged
        self.n_iter_, self.n_features_in_ = max(len(model.trace), 1), len(model.columns)
        self.__dict__.pop("feature_names_in_", None)
        if model.columns_were_named:
            self.feature_names_in_ = np.array(model.columns, object)
        self._predictor()
        return self

    def _predictor(self) -> Predictor:
        """Keep the compiled programs, until `set_params` changes how they should run."""
        check_is_fitted(self)
        key = (self.n_jobs, self.memory_limit, self.strict)
        if key not in self._predictors:
            self._predictors = {key: Predictor(self._model, *key)}
        return self._predictors[key]

    def _named(self, X: Any) -> Any:
        return as_table(X, type(self).__name__, self._model.columns, self._model.columns)[0]

    def _frames(self, X: Any) -> Iterable[pd.DataFrame]:
        return frames_of(self._named(X), self.networks_)

    def _frame(self, X: Any) -> pd.DataFrame:
        first, *rest = self._frames(X)
        return pd.concat([first, *rest]) if rest else first

    def _total(
        self, sums: Callable[[WeightedRows], Floats], X: Any, y: Any, weights: Any
    ) -> list[float]:
        chunks = _labelled(self._named(X), y, weights, self.networks_, other_columns=False)
        return scan_table(chunks, ()).with_rows().chunks.reduce(sums).tolist()

    def _penalised(self, criterion: str, X: Any, y: Any, sample_weight: Any) -> float:
        value, n_rows = self._total(self._predictor().log_likelihood, X, y, sample_weight)
        return value - self.n_parameters_ * penalty(criterion, n_rows)


def _labelled(
    table: Any, y: Any, weights: Any, network: Networks, *, other_columns: bool
) -> Chunks[WeightedRows]:
    labels, target = as_labels(y), y if isinstance(y, str) else None
    table = opened(table, network, target=target, other_columns=other_columns)
    return weighted_chunks(table, labels, weights)
