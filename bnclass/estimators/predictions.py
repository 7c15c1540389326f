"""A fitted classifier's labels, probabilities and decisions."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Floats, Ints, normalised_logs
from bnclass.data.chunks import DaskChunks
from bnclass.data.frames import is_dask
from bnclass.errors import DataError
from bnclass.estimators.fitted import FittedClassifier
from bnclass.estimators.inputs import answers_for
from bnclass.model.costs import Costs
from bnclass.model.model import Model


class PredictionMixin(FittedClassifier):
    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable class, or the decision of the rule from `with_rule`.

        Parameters
        ----------
        X : table, array, sparse matrix, path, DataFile, iterator of tables or Dask DataFrame
            The rows. Columns are matched by name, or by position in an array. A missing value or an
            absent column is summed out.

        Returns
        -------
        ndarray
            One label for each row. A tie goes to the first of `classes_`.

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
        >>> y = ["flu", "flu", "well", "well"]
        >>> model = bnclass.NaiveBayes().fit(X, y)
        >>> model.predict(pd.DataFrame({"fever": ["n"], "cough": [None]})).tolist()
        ['well']
        """
        model = self.model_
        return model.classes[np.concatenate(answers_for(self, X, partial(_choices, model)))]

    def predict_proba(self, X: Any) -> Floats:
        """Return P(class | row).

        Parameters
        ----------
        X : table, array, sparse matrix, path, DataFile, iterator of tables or Dask DataFrame
            The rows, as in `predict`.

        Returns
        -------
        ndarray
            Probabilities with the axes (row, class), in the order of `classes_`.

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
        >>> y = ["flu", "flu", "well", "well"]
        >>> model = bnclass.NaiveBayes().fit(X, y)
        >>> model.predict_proba(pd.DataFrame({"fever": ["n"], "cough": [None]})).round(2)
        array([[0.25, 0.75]])
        """
        return np.concatenate(answers_for(self, X, self.model_.posterior))

    def predict_proba_one(self, record: Mapping[Any, Any]) -> dict[Any, float]:
        """Return P(class | record) for one record, far quicker than through a table.

        Values are matched as in a table. Many threads may call this at once.

        Parameters
        ----------
        record : dict
            The features' values, by column. None, or a feature left out, is missing.

        Returns
        -------
        dict
            The probability of each class, in the order of `classes_`.

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
        >>> model = bnclass.NaiveBayes().fit(X, ["flu", "flu", "well", "well"])
        >>> round(model.predict_proba_one({"fever": "n"})["well"], 2)
        0.75
        """
        model = self.model_
        if not isinstance(record, dict):
            record = _as_record(record)
        return model.posterior_of_record(record)

    def predict_one(self, record: Mapping[Any, Any]) -> Any:
        """Return the class of one record, as `predict` would, but far quicker.

        Parameters
        ----------
        record : dict
            The features' values, by column. None, or a feature left out, is missing.

        Returns
        -------
        object
            The label. A tie goes to the first of `classes_`.

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
        >>> bnclass.NaiveBayes().fit(X, ["flu", "flu", "well", "well"]).predict_one({"fever": "n"})
        'well'
        """
        probabilities = self.predict_proba_one(record)
        (choice,) = self.model_.rule.choose(np.array([list(probabilities.values())]))
        return list(probabilities)[choice]

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """Return log P(class, row).

        Parameters
        ----------
        X : table, array, sparse matrix, path, DataFile, iterator of tables or Dask DataFrame
            The rows, as in `predict`.

        Returns
        -------
        ndarray
            Natural logarithms with the axes (row, class).

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
        >>> y = ["flu", "flu", "well", "well"]
        >>> model = bnclass.NaiveBayes().fit(X, y)
        >>> model.predict_joint_log_proba(X[:1]).round(2)
        array([[-1.67, -3.18]])
        """
        return np.concatenate(answers_for(self, X, self.model_.log_joint))

    def predict_log_proba(self, X: Any) -> Floats:
        """Return log P(class | row), which stays finite where the probability would round to 0.

        Parameters
        ----------
        X : table, array, sparse matrix, path, DataFile, iterator of tables or Dask DataFrame
            The rows, as in `predict`.

        Returns
        -------
        ndarray
            Natural logarithms with the axes (row, class).

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
        >>> y = ["flu", "flu", "well", "well"]
        >>> model = bnclass.NaiveBayes().fit(X, y)
        >>> model.predict_log_proba(X[:1]).round(2)
        array([[-0.2, -1.7]])
        """
        return normalised_logs(self.predict_joint_log_proba(X), axis=1)

    def decide(
        self,
        X: Any,
        costs: Costs = None,
        *,
        prior: Mapping[Any, float] | None = None,
        abstain: float | None = None,
        threshold: float | None = None,
        positive: Any = None,
    ) -> pd.DataFrame:
        """Choose each row's decision, by least expected cost or by a threshold.

        Without `costs` or a `threshold`, it follows any rule from `with_rule`.

        Parameters
        ----------
        X : table, array, sparse matrix, path, DataFile, iterator of tables or Dask DataFrame
            The rows, as in `predict`.
        costs : dict or DataFrame, optional
            `costs[truth][decision]`; a DataFrame has the truth in its rows. A mistake that is not
            listed costs 1, and a right answer 0. The decisions may also be actions that are no
            classes, such as "refer", each with a cost for every class.
        prior : dict, optional
            The classes' shares where the model is used, if they differ from those in training.
        abstain : float, optional
            The cost of not deciding. Where every decision costs more, the decision is NA.
        threshold : float, optional
            Decide for the positive class just where its probability is at least this.
        positive : object, optional
            That class. Of two, it is by default the rarer in training, if that has under 45%.

        Returns
        -------
        DataFrame
            The columns `decision`, `expected_cost`, and `p(CLASS)` for each class. For a Dask
            DataFrame it is one too, with the same partitions.

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
        >>> y = ["flu", "flu", "well", "well"]
        >>> model = bnclass.NaiveBayes().fit(X, y)
        >>> model.decide(X[3:], costs={"flu": {"well": 20}}).decision.tolist()
        ['flu']
        >>> costs = {"flu": {"rest": 1, "work": 20}, "well": {"rest": 2, "work": 0}}
        >>> model.decide(X[3:], costs).decision.tolist()
        ['rest']
        """
        model = self.model_.with_rule(costs, threshold, positive, abstain)
        work = partial(model.decide, prior=prior)
        if is_dask(X):
            return DaskChunks.of(X).answered(work).as_dask_frame(X.divisions)
        return pd.concat(answers_for(self, X, work))


def _choices(model: Model, frame: pd.DataFrame) -> Ints:
    """Return the classes' positions in the smallest type, since they may have to travel."""
    return model.predict(frame).astype(np.min_scalar_type(len(model.classes)))


def _as_record(record: Any) -> Mapping[Any, Any]:
    if isinstance(record, pd.Series) and record.index.is_unique:
        return dict(record.items())
    if not isinstance(record, Mapping):
        problem = "expected one record as {column: value}, with each column once"
        raise DataError(f"{problem}; got {type(record).__name__}")
    return record
