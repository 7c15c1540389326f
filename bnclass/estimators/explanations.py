"""Why a fitted classifier answers as it does, and what to ask next."""

from typing import Any

import pandas as pd

from bnclass.errors import BnclassError
from bnclass.estimators.fitted import FittedClassifier
from bnclass.estimators.inputs import whole_frame
from bnclass.explain.explanation import Explanation, explain
from bnclass.explain.information import value_of_information
from bnclass.explain.reasons import adverse_class, adverse_reasons, reasons
from bnclass.model.costs import Costs
from bnclass.model.model import Model
from bnclass.options import Seed


class ExplanationMixin(FittedClassifier):
    def explain(
        self,
        X: Any,
        label: Any = None,
        *,
        method: str = "auto",
        n_permutations: int | None = None,
        random_state: Seed = 0,
        costs: Costs = None,
        threshold: float | None = None,
        positive: Any = None,
    ) -> Explanation:
        """Split each row's log odds into one Shapley value for each feature.

        Parameters
        ----------
        X : table, array, sparse matrix, path, DataFile, iterator of tables or Dask DataFrame
            The rows, as in `predict`.
        label : object, optional
            The class to explain against the others. By default, the predicted one.
        method : "auto", "exact" or "permutation", default="auto"
            "exact" takes up to 20 observed features. "auto" is exact up to 10, and then samples.
        n_permutations : int, optional
            How many to sample. By default, enough for a mean standard error under 0.04.
        random_state : int, numpy Generator or None, default=0
            The seed of the permutations.
        costs, threshold, positive : optional
            A decision rule, as in `decide`. Each row's decision is then the class to explain.

        Returns
        -------
        Explanation
            The `contributions`, with the `baseline` and the `log_odds` that they lead to.

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
        >>> y = ["flu", "flu", "well", "well"]
        >>> model = bnclass.NaiveBayes().fit(X, y)
        >>> model.explain(X[:1]).contributions.round(2)
           fever  cough
        0    1.1   0.41
        """
        model = _ruled(self.model_, label, costs, threshold, positive)
        return explain(model, whole_frame(self, X), label, method, n_permutations, random_state)

    def reasons(
        self,
        X: Any,
        top: int = 4,
        label: Any = None,
        *,
        adverse: bool = False,
        costs: Costs = None,
        threshold: float | None = None,
        positive: Any = None,
    ) -> pd.DataFrame:
        """Give each row's main reasons in words: its largest contributions, as in `explain`.

        They depend on no seed, and not on the other rows.

        Parameters
        ----------
        X : table, array, sparse matrix, path, DataFile, iterator of tables or Dask DataFrame
            The rows, as in `explain`.
        top : int, default=4
            How many reasons to give. A row with fewer has empty cells.
        label : object, optional
            The class to explain against the others. By default, the predicted one.
        adverse : bool, default=False
            Whether to give only what speaks for the positive class, as a notice of refusal must.
            If your rule's positive class is the favourable one, name the other in `label`.
        costs, threshold, positive : optional
            A decision rule, as in `decide`. Each row's decision is then the class to explain.

        Returns
        -------
        DataFrame
            The `label`, its `probability`, and `reason_1` onward, with the strongest first. With
            `adverse`, also the `decision`, and `code_1` onward. A reason's code is its column's
            name, or `missing(NAME)` for an empty cell.

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
        >>> model = bnclass.NaiveBayes().fit(X, ["flu", "flu", "well", "well"])
        >>> model.reasons(X[:1], top=1).reason_1.tolist()
        ['fever = y raises the odds 3.0 times']
        """
        if adverse:
            against = adverse_class(self.model_, positive if label is None else label)
            flagged = against if positive is None and "positive" not in self.rule_ else positive
            model = self.model_.with_rule(costs, threshold, None if threshold is None else flagged)
            return adverse_reasons(model, whole_frame(self, X), top, against)
        model = _ruled(self.model_, label, costs, threshold, positive)
        return reasons(model, whole_frame(self, X), top, label)

    def value_of_information(self, X: Any, costs: Costs = None) -> pd.DataFrame:
        """Return how much each missing feature is expected to tell, or to save.

        Parameters
        ----------
        X : table, array, sparse matrix, path, DataFile, iterator of tables or Dask DataFrame
            The rows, as in `predict`.
        costs : dict or DataFrame, optional
            As in `decide`. By default they are those of the model's rule, or of its utilities.

        Returns
        -------
        DataFrame
            By row and feature. With costs, it is the expected saving less the node's own `cost`, so
            where a row has nothing above 0, no further test is worth its price. Without, it is the
            mutual information with the class, in bits. An observed feature has 0, and a text
            feature or a missing date NaN.

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
        >>> y = ["flu", "flu", "well", "well"]
        >>> model = bnclass.NaiveBayes().fit(X, y)
        >>> model.value_of_information(pd.DataFrame({"fever": [None], "cough": [None]})).round(2)
           fever  cough
        0   0.19   0.02
        """
        return value_of_information(self.model_.with_rule(costs), whole_frame(self, X))


def _ruled(model: Model, label: Any, costs: Costs, threshold: float | None, positive: Any) -> Model:
    if label is not None and not (costs is None and threshold is None):
        raise BnclassError(
            "give a label to explain, or a threshold or costs to decide by, not both"
        )
    return model.with_rule(costs, threshold, positive)
