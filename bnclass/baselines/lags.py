"""A row-wise classifier that also sees the rows before each row."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if

from bnclass.data.frames import as_frame
from bnclass.data.labels import read_labels
from bnclass.model.sequences.timeline import Timeline
from bnclass.options import whole_number
from bnclass.values import as_text


def _has_probabilities(model: "WithLags") -> bool:
    return hasattr(model.estimator, "predict_proba")


class WithLags(ClassifierMixin, BaseEstimator):
    """Give a classifier each row of a long table beside the earlier rows of its sequence.

    Parameters
    ----------
    estimator : classifier
        One that takes a raw table with missing values, as the other baselines do.
    sequence, time : str or None, default None
        The columns that name and order the sequences. They are no features.
    lags : int, default 2
        How many earlier rows it sees, however long ago they were.

    Attributes
    ----------
    estimator_ : classifier
        The fitted copy.

    Examples
    --------
    >>> import pandas as pd
    >>> from bnclass.baselines import WithLags, decision_tree
    >>> X = pd.DataFrame({"x": [0, 1, 1, 0, 0, 1, 0, 1] * 3})
    >>> WithLags(decision_tree(1)).fit(X, X.x.shift()).predict(X[:4])[1:].tolist()
    [0.0, 1.0, 1.0]
    """

    def __init__(
        self, estimator: Any, sequence: str | None = None, time: str | None = None, lags: int = 2
    ) -> None:
        self.estimator = estimator
        self.sequence = sequence
        self.time = time
        self.lags = lags

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the estimator to the rows that have a label. The others still serve as lags.

        Parameters
        ----------
        X : table
            The features, and the columns `sequence` and `time`.
        y : array-like
            Each row's label, or a missing value.

        Returns
        -------
        self
            The fitted classifier.

        Examples
        --------
        >>> import pandas as pd
        >>> from bnclass.baselines import WithLags, decision_tree
        >>> WithLags(decision_tree()).fit(pd.DataFrame({"x": [1, 2, 3]}), ["a", None, "b"]).classes_
        array(['a', 'b'], dtype=object)
        """
        labels = read_labels(pd.Series(y))
        is_labelled = labels.codes >= 0
        rows = self._with_lags(X)[is_labelled]
        self.estimator_ = clone(self.estimator).fit(rows, labels.classes[labels.codes[is_labelled]])
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's class.

        Parameters
        ----------
        X : table
            Whole sequences.

        Returns
        -------
        ndarray
            One label for each row.

        Examples
        --------
        >>> import pandas as pd
        >>> from bnclass.baselines import WithLags, decision_tree
        >>> X = pd.DataFrame({"x": [1, 2]})
        >>> WithLags(decision_tree(1)).fit(X, ["a", "b"]).predict(X).tolist()
        ['a', 'b']
        """
        return self.estimator_.predict(self._with_lags(X))

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's probabilities, if the estimator gives any.

        Parameters
        ----------
        X : table
            Whole sequences.

        Returns
        -------
        ndarray
            With the axes (row, class).

        Examples
        --------
        >>> import pandas as pd
        >>> from bnclass.baselines import WithLags, decision_tree
        >>> X = pd.DataFrame({"x": [1, 2]})
        >>> WithLags(decision_tree(1)).fit(X, ["a", "b"]).predict_proba(X).shape
        (2, 2)
        """
        return self.estimator_.predict_proba(self._with_lags(X))

    def _with_lags(self, X: Any) -> pd.DataFrame:
        frame = as_frame(X).rename(columns=as_text).reset_index(drop=True)
        timeline = Timeline.of(self.sequence, self.time)
        rows, is_first, *_ = timeline.gaps(frame)
        features = frame.drop(columns=timeline.labels_in(frame))
        by_sequence = features.iloc[rows].groupby(np.cumsum(is_first))
        lags = range(1, whole_number("lags", self.lags, 1) + 1)
        earlier = (by_sequence.shift(lag).add_suffix(f" (lag {lag})") for lag in lags)
        return features.join(list(earlier))
