"""What a fitted classifier of sequences answers."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from bnclass.arrays import Floats
from bnclass.data.weighted_rows import WeightedRows, weighted_chunks
from bnclass.errors import BnclassError, DataError
from bnclass.estimators.fitted import FittedClassifier
from bnclass.estimators.inputs import as_labels, long_table
from bnclass.inference.evidence import discrete_name
from bnclass.inference.sequences.sampling import sample_sequences
from bnclass.model.costs import Costs
from bnclass.model.model import Model
from bnclass.model.sequences.declared import DeclaredDynamics
from bnclass.model.sequences.model import SequenceModel
from bnclass.model.sequences.stream import Stream
from bnclass.network.network import Network
from bnclass.options import Seed, generator, whole_number
from bnclass.tables.streams import frames_of

_MODEL = """
        >>> import bnclass, pandas as pd
        >>> stays, shows = [[0.9, 0.1], [0.2, 0.8]], [[0.8, 0.2], [0.1, 0.9]]
        >>> ill = bnclass.Node("ill", ["previous(ill)"], states=2, initial=[0.9, 0.1], table=stays)
        >>> hot = bnclass.Node("hot", ["ill"], states=["no", "yes"], table=shows)
        >>> model = bnclass.SequenceClassifier.from_network(bnclass.Network([ill, hot], "ill"))
        >>> days = pd.DataFrame({"hot": ["yes", "yes", "yes"]})"""


def _with_example_model(method: Any) -> Any:
    """The examples all start from one model."""
    heading = "Examples\n        --------"
    method.__doc__ = method.__doc__ and _indented(method.__doc__).replace(heading, heading + _MODEL)
    return method


def _indented(doc: str) -> str:
    """Python 3.13 strips a docstring's margin."""
    return doc if "\n        Examples" in doc else doc.replace("\n", "\n        ")


class SequenceAnswers(FittedClassifier):
    lookahead: bool

    def _run_options(self) -> tuple[object, ...]:
        return (*super()._run_options(), self.lookahead)

    def _as_run(self, model: Model) -> Model:
        if not isinstance(self.lookahead, bool | np.bool_):
            raise BnclassError(f"lookahead must be True or False; got {self.lookahead!r}")
        return replace(cast(SequenceModel, super()._as_run(model)), lookahead=bool(self.lookahead))

    @property
    def _sequences(self) -> SequenceModel:
        return cast(SequenceModel, self.model_)

    @property
    def network_(self) -> Network:
        """The fitted dynamic network, if one was given."""
        if not isinstance(dynamics := self._sequences.dynamics, DeclaredDynamics):
            raise AttributeError("this classifier was given no network, and pools several models")
        return dynamics.network

    @_with_example_model
    def predict_proba(self, X: Any) -> Floats:
        """Return P(class | this row and the earlier ones); with `lookahead`, given all the rows.

        Parameters
        ----------
        X : table, path, DataFile, iterator of tables or Dask DataFrame
            Whole sequences, which are held in memory. A column of the class is no evidence.

        Returns
        -------
        ndarray
            Probabilities with the axes (row, class), in the order of X and of `classes_`.

        Examples
        --------
        >>> model.predict_proba(days)[:, 1].round(2)
        array([0.33, 0.69, 0.86])
        >>> model.set_params(lookahead=True).predict_proba(days)[:, 1].round(2)
        array([0.7 , 0.86, 0.86])
        """
        return self._sequences.posterior(self._frame(X))

    @_with_example_model
    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable class, or the decision of the rule from `with_rule`.

        Parameters
        ----------
        X : table, path, DataFile, iterator of tables or Dask DataFrame
            The rows, as in `predict_proba`.

        Returns
        -------
        ndarray
            One label for each row.

        Examples
        --------
        >>> model.predict(days).tolist()
        ['0', '1', '1']
        """
        return self.classes_[self.model_.predict(self._frame(X))]

    @_with_example_model
    def predict_path(self, X: Any) -> np.ndarray:
        """Return the labels that are jointly most probable, given the whole of each sequence.

        If other unknown nodes reach the next step too, this is the class's part in the most
        probable path of them all (Viterbi's). A static class has all else summed out.

        Parameters
        ----------
        X : table, path, DataFile, iterator of tables or Dask DataFrame
            The rows, as in `predict_proba`.

        Returns
        -------
        ndarray
            One label for each row. No rule or class weight applies.

        Examples
        --------
        >>> model.predict_path(days).tolist()
        ['1', '1', '1']
        """
        return self.classes_[self._sequences.path(self._frame(X))]

    @_with_example_model
    def decide(
        self,
        X: Any,
        costs: Costs = None,
        *,
        abstain: float | None = None,
        threshold: float | None = None,
        positive: Any = None,
    ) -> pd.DataFrame:
        """Choose each row's decision, by least expected cost or by a threshold.

        Parameters
        ----------
        X : table, path, DataFile, iterator of tables or Dask DataFrame
            The rows, as in `predict_proba`.
        costs, abstain, threshold, positive : optional
            As in `AutoBayes.decide`.

        Returns
        -------
        DataFrame
            The columns `decision`, `expected_cost`, and `p(CLASS)` for each class.

        Examples
        --------
        >>> model.decide(days, threshold=0.8, positive="1").decision.tolist()
        ['0', '0', '1']
        """
        return self.model_.with_rule(costs, threshold, positive, abstain).decide(self._frame(X))

    @_with_example_model
    def forecast(self, X: Any, steps: int = 1) -> pd.DataFrame:
        """Return P(class) in each of the steps that follow a sequence's last row.

        Parameters
        ----------
        X : table, path, DataFile, iterator of tables or Dask DataFrame
            The rows so far, as in `predict_proba`.
        steps : int, default 1
            How far to look. `step_` says how long a step is.

        Returns
        -------
        DataFrame
            A column for each class. Its index has the sequence, in order of first appearance, and
            the steps `ahead`.

        Examples
        --------
        >>> model.forecast(days, steps=2)["1"].round(2).tolist()
        [0.7, 0.59]
        """
        return self._sequences.forecast(self._frame(X), whole_number("steps", steps, 1))

    @_with_example_model
    def query(self, X: Any, node: str) -> pd.DataFrame:
        """Return the posterior of any node with states, such as a hidden one, in each row.

        Parameters
        ----------
        X : table, path, DataFile, iterator of tables or Dask DataFrame
            The rows, as in `predict_proba`. It follows `lookahead` too.
        node : str
            A node of the declared network.

        Returns
        -------
        DataFrame
            A column for each state, with the index of X.

        Examples
        --------
        >>> model.query(days.assign(hot=["yes", "yes", None]), "hot")["yes"].round(2).tolist()
        [1.0, 1.0, 0.61]
        """
        dynamics = self._declared("query")
        model = self._sequences
        name = discrete_name(dynamics.network, node)
        frame = self._frame(X)
        order = model.timeline.order(frame)
        found = dynamics.of_node(model, frame, order, model.lookahead, name)
        states = pd.Index(dynamics.network.states(name), name=name)
        return pd.DataFrame(order.in_table_order(found), frame.index, states)

    @_with_example_model
    def log_likelihood(self, X: Any, y: Any = None) -> pd.Series:
        """Return the log probability of each sequence, under the declared network.

        Parameters
        ----------
        X : table, path, DataFile, iterator of tables or Dask DataFrame
            The rows, as in `predict_proba`.
        y : array-like or str, optional
            Labels, as in `fit`. With them it is that of the features and the labels together.

        Returns
        -------
        Series
            In nats, by sequence in order of first appearance. An impossible one has -inf.

        Examples
        --------
        >>> model.log_likelihood(days).round(2).tolist()
        [-2.64]
        """
        dynamics = self._declared("log_likelihood")
        model = self._sequences
        rows = self._labelled(X, y, None)
        labels = (
            None if y is None else np.append(model.state_of_class, -1)[model.truth_of(rows.labels)]
        )
        order = model.timeline.order(rows.frame)
        found = dynamics.log_likelihoods(model, rows.frame, order, labels)
        return pd.Series(found, model.timeline.names(rows.frame, order), name="log_likelihood")

    @_with_example_model
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the rows that have a label.

        Parameters
        ----------
        X, y, sample_weight : as in `fit`
            Rows without a label are still evidence for the others.

        Returns
        -------
        float
            The weighted share of the labelled rows that are classified rightly.

        Examples
        --------
        >>> model.score(days, [None, "1", "0"])
        0.5
        """
        frame = self._frame(X, y := as_labels(y), sample_weight)
        # A row of weight zero is not scored, but is still evidence for the others.
        (rows,) = weighted_chunks(frame.reset_index(drop=True), y, sample_weight)
        truth = self.model_.truth_of(rows.labels)
        if not (is_labelled := truth >= 0).any():
            raise DataError("y has no labels: every one is missing (NaN)")
        is_right = self.model_.predict(frame)[rows.frame.index] == truth
        return float(np.average(is_right[is_labelled], weights=rows.weights[is_labelled]))

    @_with_example_model
    def sample(
        self, n: int = 1, steps: int = 10, random_state: Seed = 0, *, hidden: bool = False
    ) -> pd.DataFrame:
        """Draw synthetic sequences from the declared network.

        Parameters
        ----------
        n : int, default 1
            How many sequences to draw.
        steps : int, default 10
            The length of each.
        random_state : int, numpy Generator or None, default 0
            The same seed gives the same rows.
        hidden : bool, default False
            Whether to include the hidden nodes.

        Returns
        -------
        DataFrame
            A long table. Its first columns number the sequences, and give the times.

        Examples
        --------
        >>> model.sample(2, steps=3).columns.tolist()
        ['sequence', 'time', 'ill', 'hot']
        """
        network = self._declared("sample").network
        sizes = whole_number("n", n, 0), whole_number("steps", steps, 1)
        drawn = sample_sequences(network, *sizes, generator(random_state), hidden=hidden)
        return self._sequences.timeline.numbered(drawn, *sizes)

    @_with_example_model
    def stream(self) -> Stream:
        """Return an object that filters rows as they arrive, whatever `lookahead` is.

        A row costs the same however many came before it.

        Returns
        -------
        Stream
            Give each row to its `update`. The rows of different sequences may be mixed.

        Examples
        --------
        >>> stream = model.stream()
        >>> [round(stream.update({"hot": "yes"})["1"], 2) for day in range(3)]
        [0.33, 0.69, 0.86]
        """
        return Stream(self._sequences)

    def _declared(self, purpose: str) -> DeclaredDynamics:
        if not isinstance(dynamics := self._sequences.dynamics, DeclaredDynamics):
            problem = (
                f"{purpose} needs a model of the features, and the default is of the class only"
            )
            raise BnclassError(f"{problem}; give SequenceClassifier a network")
        return dynamics

    def _frame(self, X: Any, y: Any = None, weights: Any = None) -> pd.DataFrame:
        model = self.model_
        (frame,) = model.whole(frames_of(long_table(X), model.expected(y, weights)))
        return frame

    def _labelled(self, X: Any, y: Any, weights: Any) -> WeightedRows:
        y = None if y is None else as_labels(y)
        (rows,) = weighted_chunks(self._frame(X, y, weights), y, weights)
        return rows
