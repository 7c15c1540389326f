"""The fitted model of an estimator, and the attributes that scikit-learn expects beside it."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from bnclass.model.model import Model
from bnclass.model.runtime import Runtime
from bnclass.network.network import Network


class FittedClassifier(ClassifierMixin, BaseEstimator):
    n_jobs: int | None
    memory_limit: float
    strict: bool

    @property
    def model_(self) -> Model:
        """The fitted model, which every answer comes from."""
        if "_model" not in self.__dict__:
            check_is_fitted(self)
        if self._options_in_use != self._run_options():  # By `set_params`.
            self.model_ = self._model
        return self._model

    @model_.setter
    def model_(self, model: Model) -> None:
        model = self._as_run(model)
        for component in model.scorer.components:
            component.solver(model.runtime)  # Its tables and the options are checked now.
        self._model: Model = model
        self._options_in_use: tuple[object, ...] = self._run_options()
        self.classes_ = model.classes
        self.networks_ = list(model.networks)
        self.weights_ = np.array(model.weights)
        self.trace_ = model.training.trace
        self.converged_ = model.training.converged
        self.n_iter_ = max(len(model.training.trace), 1)
        self.n_features_in_ = model.encoder.n_counted_words or len(model.encoder.columns)
        self.__dict__.pop("feature_names_in_", None)
        if model.encoder.columns_were_named:
            self.feature_names_in_ = np.array(model.encoder.columns, object)

    def _run_options(self) -> tuple[object, ...]:
        """Return the parameters that take effect without another fit."""
        return self.n_jobs, self.memory_limit, self.strict

    def _as_run(self, model: Model) -> Model:
        """Return the model under those. If they are its own, it keeps what it has compiled."""
        runtime = Runtime(self.n_jobs, self.memory_limit, self.strict)
        return model if model.runtime == runtime else replace(model, runtime=runtime)

    @property
    def network_(self) -> Network:
        """The fitted network, if there is just one."""
        if self.model_.is_ensemble:
            raise AttributeError(f"this classifier {self.model_.composition}; see networks_")
        return self.model_.whole_network

    @property
    def n_parameters_(self) -> int:
        """How many free numbers the model holds."""
        return self.model_.n_parameters

    @property
    def rule_(self) -> dict[str, Any]:
        """The arguments of `with_rule` that give its decision rule."""
        return self.model_.rule.options(self.classes_)
