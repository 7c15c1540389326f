"""Copies of a fitted classifier for one use: with a decision rule, or recalibrated for a site."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

from bnclass.estimators.fitted import FittedClassifier
from bnclass.estimators.inputs import labelled_chunks
from bnclass.estimators.recalibration import recalibrated
from bnclass.model.costs import Costs
from bnclass.model.decisions import DecisionRule
from bnclass.model.model import Model


class RuleMixin(FittedClassifier):
    def with_rule(
        self, *, threshold: float | None = None, positive: Any = None, costs: Costs = None
    ) -> Self:
        """Return a copy that decides by a threshold, or by least expected cost.

        Its `predict`, `decide`, `reasons`, saved file and exports all follow the rule, and so does
        `evaluate`. Its probabilities stay the same. With no arguments, the copy has no rule.
        If the costs are of actions, `decide` gives those, and `predict` the most probable class.
        `partial_fit` and `compare` keep a rule. `fit` starts without one, and so does
        scikit-learn's cross-validation.

        Parameters
        ----------
        threshold, positive, costs : optional
            As in `decide`.

        Returns
        -------
        classifier
            The copy. Its `rule_` has these arguments.

        Raises
        ------
        DataError
            If `positive` or `costs` name a class that the model does not have, or an action lacks
            a cost.

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> X = pd.DataFrame({"fever": ["y"] * 10 + ["n"] * 10})
        >>> model = bnclass.NaiveBayes().fit(X, ["flu"] * 6 + ["well"] * 13 + ["flu"])
        >>> model.predict(X[-1:]), model.with_rule(threshold=0.1).predict(X[-1:])
        (array(['well'], dtype=object), array(['flu'], dtype=object))
        """
        model = self.model_
        if positive is None and (threshold is not None or costs is not None):
            positive = self.rule_.get("positive")
        return self._with(replace(model, rule=DecisionRule()).with_rule(costs, threshold, positive))

    def _with(self, model: Model) -> Self:
        twin = copy(self)
        twin.model_ = model
        return twin


class AdaptingMixin(RuleMixin):
    def recalibrated(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Return a copy whose probabilities fit the rates at another site, or in another period.

        Its log odds are a linear function of this model's, with the intercept and the slope of
        greatest likelihood on these rows. With more than two classes, each has an intercept, and
        all share the slope. Any decision rule stays, and applies to the new probabilities.

        Parameters
        ----------
        X, y, sample_weight : as in `score`
            The labelled rows of the new site. A row without a label is passed over.

        Returns
        -------
        classifier
            The copy. It can be saved and exported, but has no `partial_fit` to go on with.

        Raises
        ------
        DataError
            If some class has no row, or the model does not rank the rows better than chance.

        Warns
        -----
        DataWarning
            If the model ranks the rows without a mistake. The slope then stays 1.

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> X = pd.DataFrame({"fever": ["y"] * 10 + ["n"] * 10})
        >>> model = bnclass.NaiveBayes().fit(X, ["flu"] * 6 + ["well"] * 13 + ["flu"])
        >>> local = model.recalibrated(X, ["flu"] * 8 + ["well"] * 8 + ["flu"] * 4)
        >>> local.predict_proba(X[9:11])[:, 0].round(2)
        array([0.8, 0.4])
        """
        return self._with(recalibrated(self.model_, labelled_chunks(self, X, y, sample_weight)))
