"""The classifier of sequences."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bnclass.data.weighted_rows import weighted_chunks
from bnclass.disk.files import PathLike
from bnclass.errors import DataError
from bnclass.estimators.adapting import RuleMixin
from bnclass.estimators.class_weights import class_weights
from bnclass.estimators.declared import with_target, without_fitting
from bnclass.estimators.features import Columns
from bnclass.estimators.inputs import as_labels, long_table
from bnclass.estimators.sequences.answers import SequenceAnswers
from bnclass.estimators.sequences.declared import fit_declared, model_of
from bnclass.estimators.sequences.learned import fit_learned
from bnclass.estimators.sequences.tables import (
    LongTable,
    learned_timeline,
    whole_sequences,
    with_given_step,
)
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.weighting import class_factors
from bnclass.model.sequences.model import SequenceModel
from bnclass.model.sequences.timeline import Timeline
from bnclass.network.diagrams import refuse_diagram
from bnclass.network.network import Network
from bnclass.options import Seed
from bnclass.progress import progress_shown
from bnclass.tables.expected import expected_by, kinds_named
from bnclass.tables.streams import opened

_COLUMN_OPTIONS = ("text", "dates")


@dataclass(repr=False, eq=False, kw_only=True)
class SequenceClassifier(SequenceAnswers, RuleMixin):
    """Classify each row of a long table, from that row and the earlier ones of its sequence.

    The rows may come in any order. A step that has no row is like an empty row. The class may
    change at each step, or be one for a whole sequence.

    Parameters
    ----------
    network : Network, path or None, default=None
        A dynamic network, or its file. What it leaves open is learned. With None, `AutoBayes` reads
        each row alone and in its context, and held-out sequences calibrate a chain over that.
    sequence : str or None, default=None
        The column that names each row's sequence. With None, a table is one sequence.
    time : str or None, default=None
        The column of numbers or dates that orders a sequence. With None, its rows are its steps.
    step : float, str, timedelta or None, default=None
        How long a step is, such as 0.5, "day" or "3 months". Each gap is rounded to whole steps,
        and is one at least. With None, `fit` finds it; but a declared transition table is for
        steps of 1, and without `fit` dates count in days.
    lookahead : bool, default=False
        Whether a row's answer draws on later rows too (smoothing), and not only on earlier ones
        (filtering). It may be changed after fitting.
    target : str or None, default=None
        The class node, if the network does not name it.
    text, dates : str or list of them, default=None
        The columns of free text, and those of dates that are features.
    class_weight : dict, "balanced" or None, default=None
        A weight for each label, by which the odds of that class are multiplied in each row.
    effort : "quick", "normal" or "thorough", default="normal"
        As in `AutoBayes`, if there is no network.
    smoothing : float or "auto", default="auto"
        The prior of a network's tables, as in `fit_network`.
    objective : "joint", "conditional" or float, default="joint"
        What a network's tables maximise. "conditional" makes it a linear-chain CRF.
    restarts, max_iter, tol : default=None, 200 and 1e-6
        As in `fit_network`.
    random_state, n_jobs, memory_limit, strict, progress : default=0, 1, 2e9, False and True
        As in `AutoBayes`.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted and of y's type.
    network_ : Network
        The fitted dynamic network, if one was given.
    step_ : float or pandas.Timedelta
        The length of a step.
    rule_ : dict
        The arguments of `with_rule` that give its decision rule.
    trace_, n_iter_, converged_ : as in `BayesNetClassifier`
        How fitting a network's tables went.

    Examples
    --------
    >>> import bnclass, pandas as pd
    >>> visits = pd.DataFrame({"patient": [1] * 4 + [2] * 4, "visit": [1, 2, 3, 4] * 2})
    >>> visits["fever"] = ["no", "no", "yes", None, "no", "yes", "yes", "yes"]
    >>> visits["state"] = ["well", "well", "ill", "ill", "well", "ill", "ill", "ill"]
    >>> edges = [("previous(state)", "state"), ("state", "fever")]
    >>> network = bnclass.Network.from_edges(edges, target="state")
    >>> model = bnclass.SequenceClassifier(network, sequence="patient", time="visit")
    >>> model.fit(visits, "state").predict(visits[:4]).tolist()
    ['well', 'well', 'ill', 'ill']
    """

    network: Network | PathLike | None = field(default=None, kw_only=False)
    sequence: str | None = None
    time: str | None = None
    step: Any = None
    lookahead: bool = False
    target: str | None = None
    text: Columns = None
    dates: Columns = None
    class_weight: Mapping[Any, float] | str | None = None
    effort: str = "normal"
    smoothing: float | str = FitOptions.smoothing
    objective: float | str = FitOptions.objective
    restarts: int | None = FitOptions.restarts
    max_iter: int = FitOptions.max_iter
    tol: float = FitOptions.tol
    random_state: Seed = FitOptions.random_state
    n_jobs: int | None = FitOptions.n_jobs
    memory_limit: float = FitOptions.memory_limit
    strict: bool = FitOptions.strict
    progress: bool = FitOptions.progress

    @classmethod
    def from_network(
        cls, network: Network | PathLike, classes: Iterable[Any] | None = None, **options: Any
    ) -> Self:
        """Make a classifier, with no fitting, from a dynamic network that has all its tables.

        Parameters
        ----------
        network : Network or path
            The network, or its file. Its tables become fixed.
        classes : iterable, optional
            The target's states as labels of another type than text.
        **options : dict
            Further parameters of the classifier, such as `sequence`, `time` and `lookahead`.

        Returns
        -------
        SequenceClassifier
            Ready to predict.

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> stays = [[0.9, 0.1], [0.2, 0.8]]
        >>> ill = bnclass.Node("ill", ["previous(ill)"], states=2, initial=[1, 0], table=stays)
        >>> network = bnclass.Network([ill], "ill")
        >>> model = bnclass.SequenceClassifier.from_network(network, time="day")
        >>> model.predict_proba(pd.DataFrame({"day": [1, 2, 30]}))[:, 1].round(2)
        array([0.  , 0.1 , 0.33])
        """
        network = with_target(network, options.get("target"))
        refuse_diagram(network, "SequenceClassifier")
        network.require_tables()
        network, labels = without_fitting(network, classes)
        classifier = cls(network, **options)
        model = model_of(network, classifier._timeline(), labels)
        classifier.model_ = classifier._with_class_weights(model)
        return classifier

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from a long table, which has one row for each step.

        Parameters
        ----------
        X : table, path, DataFile, iterator of tables or Dask DataFrame
            The features, and the columns `sequence` and `time`. A Dask frame is shuffled by
            sequence, and stays on its workers. Any other table is held in memory.
        y : array-like, str or Dask Series, optional
            Each row's label, by position; or the name of the column of X that holds it. Rows may
            lack theirs. With a network, None means the column of its class, if there is one.
        sample_weight : array-like, str or Dask Series, optional
            Each row's weight, given as `y` is. It is the same all through a sequence, and a weight
            of 3 counts as three copies of the sequence.

        Returns
        -------
        self
            The fitted classifier.

        Raises
        ------
        DataError
            If a sequence has two rows at one time, or two values for a static node.

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> days = pd.DataFrame({"sky": ["sun"] * 5 + ["rain"] * 2 + ["sun"] * 4})
        >>> network = bnclass.Network.from_edges([("previous(sky)", "sky")], target="sky")
        >>> bnclass.SequenceClassifier(network, smoothing=0).fit(days).network_.cpt("sky")
        sky             rain    sun
        previous(sky)
        rain           0.500  0.500
        sun            0.125  0.875
        """
        options = FitOptions.picked_from(vars(self))
        network = None if self.network is None else with_target(self.network, self.target)
        if network:
            refuse_diagram(network, "SequenceClassifier")
        columns = {name: getattr(self, name) for name in _COLUMN_OPTIONS}
        with progress_shown(options.progress):
            table = self._table(network, X, y, sample_weight)
            if network:
                model = fit_declared(network, table, options, columns)
            else:
                model = fit_learned(
                    table, options, self.lookahead, columns | {"effort": self.effort}
                )
        self.model_ = self._with_class_weights(model)
        return self

    def _table(self, network: Network | None, X: Any, y: Any, weights: Any) -> LongTable:
        timeline = self._timeline()
        y = y if network and y is None else as_labels(y)
        kinds = kinds_named(text=self.text, dates=self.dates, weights=weights)
        expected = expected_by(network or (), y, kinds=kinds, other_columns=not network)
        chunks = weighted_chunks(opened(long_table(X), timeline.expecting(expected)), y, weights)
        if not chunks.reduce(lambda rows: len(rows.frame)):
            raise DataError("the data has no rows, or every sample_weight is zero")
        chunks = whole_sequences(chunks, timeline)
        lagged = set(network.lagged if network else ())
        has_tables = any(n.table is not None and lagged & set(n.parents) for n in network or ())
        return LongTable(chunks, learned_timeline(chunks, timeline, has_tables=has_tables))

    def _timeline(self) -> Timeline:
        return with_given_step(Timeline.of(self.sequence, self.time), self.step)

    def _with_class_weights(self, model: SequenceModel) -> SequenceModel:
        if self.class_weight is None:
            return model
        states = model.encoder.nodes.states(model.target)
        weights = class_weights(self.class_weight, states, may_be_unseen=False)
        shares = model.training_shares[np.argsort(model.state_of_class)]
        return replace(model, class_factors=class_factors(weights, states, shares))

    @property
    def step_(self) -> float | pd.Timedelta:
        """The length of a step."""
        timeline = self._sequences.timeline
        step = timeline.step or 1.0
        return pd.Timedelta(days=step).round("us") if timeline.are_days else step
