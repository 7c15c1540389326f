"""The options and the fit that all network classifiers share. Each says only how it learns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from bnclass.advice.columns import warn_of_lost_names
from bnclass.arrays import Floats
from bnclass.data.weighted_rows import weighted_chunks
from bnclass.estimators.adapting import AdaptingMixin
from bnclass.estimators.class_weights import class_weights
from bnclass.estimators.date_features import dates_named, with_date_parts
from bnclass.estimators.explanations import ExplanationMixin
from bnclass.estimators.features import Columns, FeatureOptions
from bnclass.estimators.horizons import with_horizons
from bnclass.estimators.inputs import as_labels, as_table
from bnclass.estimators.predictions import PredictionMixin
from bnclass.estimators.private_values import with_private_values
from bnclass.estimators.scores import ScoreMixin
from bnclass.estimators.training_table import TrainingTable, reopened, training_table
from bnclass.explain.effects import column_importances
from bnclass.features.dates.columns import DateColumns
from bnclass.features.encoder import Encoder
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.weighting import ClassWeights
from bnclass.model.model import Model
from bnclass.network.network import Network, target_of
from bnclass.options import Seed
from bnclass.progress import progress_shown
from bnclass.schema.scan import ScannedTable, open_nodes, scan_table
from bnclass.schema.summarising import with_earlier_rows
from bnclass.tables.expected import expected_by, kinds_named
from bnclass.tables.streams import opened


# A dataclass gives each estimator the explicit constructor that scikit-learn inspects.
@dataclass(repr=False, eq=False, kw_only=True)
class NetworkClassifier(PredictionMixin, ExplanationMixin, ScoreMixin, AdaptingMixin):
    """Label a row with the class of greatest joint probability, with missing values summed out.

    Parameters
    ----------
    text : str, int or list of them
        The columns of free text, by name or position. Each is read as a bag of words.
    gaussian : str, int, list of them, or True
        The numeric columns to model as normally distributed, and not in bins. True takes them all.
    dates : str, int or list of them
        The columns of dates or times. Each gives its trend, month, weekday and hour.
    informative_missing : str, int, list of them, or True
        The columns in which a missing value is itself evidence about the class, and is not just
        summed out. True takes every column that has one in training. With None, only `AutoBayes`
        chooses some itself.
    class_weight : dict, "balanced" or None
        A weight for each label, by which the odds of that class are multiplied. A label that is
        not listed has 1. "balanced" gives all classes the same share.
    random_state : int, numpy Generator or None
        The same seed gives the same result, whatever `n_jobs` is.
    n_jobs : int or None
        How many threads inference uses. -1 is one for each core.
    memory_limit : float
        The bytes that exact inference may take in each thread, or it raises IntractableError.
    strict : bool
        Whether an unknown state, an absent column, a number far outside the training range or a
        row of probability zero is an error, and not a warning.
    progress : bool
        Whether a long fit shows a progress bar, on a terminal or in a notebook.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted and of y's type.
    model_ : Model
        The fitted model as a plain value, which docs/internals.md describes.
    rule_ : dict
        The arguments of `with_rule` that give its decision rule. Empty if it has none.
    feature_importances_ : ndarray
        Each column's share in the mean size of the Shapley values, over synthetic rows.
    networks_ : list of Network
        The fitted networks. `AutoBayes` has further members, which are not among them.
    network_ : Network
        The fitted network, if there is just one.
    weights_ : ndarray
        Each network's share in the model.
    n_parameters_ : int
        How many free numbers the tables hold.
    trace_ : tuple of float
        The objective after each iteration of fitting the first network's tables.
    n_iter_ : int
        The number of those iterations.
    converged_ : bool
        False if a fit stopped at `max_iter` while it was still improving.
    n_features_in_ : int
        The number of X's columns.
    feature_names_in_ : ndarray
        Their names, if X had any.
    """

    text: Columns = None
    gaussian: Columns = None
    informative_missing: Columns = None
    dates: Columns = None
    class_weight: Mapping[Any, float] | str | None = None
    random_state: Seed = FitOptions.random_state
    n_jobs: int | None = FitOptions.n_jobs
    memory_limit: float = FitOptions.memory_limit
    strict: bool = FitOptions.strict
    progress: bool = FitOptions.progress

    # Whether a column with more levels than a node can have keeps its commonest, and is no error.
    _keeps_commonest: ClassVar[bool] = False
    # Whether it chooses a size or a weight by inner validation.
    _holds_rows_out: ClassVar[bool] = False

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share in the mean size of the Shapley values, over synthetic rows."""
        return column_importances(self.model_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the model from labelled rows.

        No row is dropped for a missing value. The result does not depend on how the rows are
        split into chunks or partitions. A size left at "auto" cannot use Dask.

        Parameters
        ----------
        X : table, array, sparse matrix, path, DataFile, iterator of tables or Dask DataFrame
            The features: text, categories, booleans and numbers, with any missing values. A table
            is of pandas, polars or Arrow. A sparse matrix holds word counts. A file is read in
            chunks.
        y : array-like, str or Dask Series
            Each row's label, by position; or the name of the column of X that holds it.
            A row may lack its label.
        sample_weight : array-like, str or Dask Series, optional
            Each row's weight, given as `y` is. A weight of 3 counts as three copies of the row.
            Copies of one case are the evidence of one, but the counts of a cross table are cases.
        groups : array-like, str or Dask Series, optional
            Each row's patient, customer or site, given as `y` is. The rows of one group stay
            together in all inner validation, and count for less if they are alike.

        Returns
        -------
        self
            The fitted classifier.

        Examples
        --------
        >>> import bnclass, pandas as pd
        >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
        >>> y = ["flu", "flu", "well", "well"]
        >>> bnclass.NaiveBayes().fit(X, y).classes_.tolist()
        ['flu', 'well']
        >>> X.assign(diagnosis=y).to_csv("cases.csv", index=False)
        >>> bnclass.NaiveBayes().fit("cases.csv", "diagnosis").network_.features
        ('fever', 'cough')
        """
        return self._fit(X, y, sample_weight, groups)

    def _declared(self) -> Network | None:
        """Return the user's network, with its target set. Without one, every column counts."""
        return None

    def _binned_columns(self, scan: ScannedTable, dates: DateColumns) -> list[str]:
        """Name the columns that must be read as numbers, though they look like categories."""
        return []

    def _learn(self, table: TrainingTable, options: FitOptions) -> Model:
        """Fit a scorer, once the nodes' states are known. Each subclass has its own way."""
        raise NotImplementedError

    def _fit(
        self,
        X: Any,
        y: Any,
        weights: Any,
        groups: Any = None,
        classes: Any = None,
        *,
        is_incremental: bool = False,
    ) -> Self:
        """Fit to a table, a file or a Dask frame; from the start, or after the earlier rows."""
        options = FitOptions.picked_from(vars(self))
        with progress_shown(options.progress):
            table = self._read(X, y, weights, groups, classes, is_incremental=is_incremental)
            if table:
                self._fit_to(table, options)
        return self

    def _class_weights(self, table: TrainingTable) -> ClassWeights:
        states = table.schema.network.states(target_of(table.schema.network))
        return class_weights(self.class_weight, states, may_be_unseen=table.is_incremental)

    def _fit_to(self, table: TrainingTable, options: FitOptions) -> None:
        model = self._learn(table, options)
        earlier = self.model_ if table.earlier else None
        if earlier:
            model = replace(model, encoder=_with_earlier_summaries(model.encoder, earlier.encoder))
        sightings = table.schema.sightings
        model = with_private_values(model, sightings, earlier, is_incremental=table.is_incremental)
        # Its classes may have other positions now. A diagram has given its costs anew.
        if earlier and not (earlier.diagram and earlier.whole_network.is_diagram):
            model = model.with_rule(**earlier.rule.options(earlier.classes))
        self.model_ = with_horizons(model)

    def _read(
        self,
        X: Any,
        y: Any,
        weights: Any,
        groups: Any = None,
        classes: Any = None,
        *,
        is_incremental: bool = False,
        is_resampled: bool = False,
    ) -> TrainingTable | None:
        """Find the classes, states and bins. Return None for a further chunk that has no rows."""
        earlier = self.model_ if is_incremental and hasattr(self, "classes_") else None
        encoder = earlier.encoder if earlier else None
        known = reopened(earlier, self._declared()) if earlier else self._declared()
        has_network = getattr(self, "network", None) is not None
        y_is_column = isinstance(y, str)
        X, is_named = as_table(X, type(self).__name__, known, encoder)
        if known and not (earlier or is_named or weights is None) and len(known.features) > 1:
            warn_of_lost_names(known)
        y = as_labels(y)
        dialect = encoder.dialect if encoder else None
        kinds = kinds_named(
            text=self.text, dates=self.dates, gaussian=self.gaussian, weights=weights, groups=groups
        )
        expected = expected_by(
            known or (), y, kinds=kinds, dialect=dialect, other_columns=not has_network
        )
        X = opened(X, expected)
        chunks = weighted_chunks(X, y, weights, groups)
        dates = dates_named(chunks, self.dates, encoder)
        known = known and with_date_parts(known, dates)
        chunks = dates.in_chunks(chunks, strict=self.strict)
        scan = scan_table(chunks, open_nodes(known or ()) if has_network else None)
        if is_incremental and not scan.n_rows:
            return None
        features = FeatureOptions(
            has_network=has_network,
            target=getattr(self, "target", None),
            text=self.text,
            gaussian=self.gaussian,
            informative_missing=self.informative_missing,
            binned=self._binned_columns(scan, dates),
            y_is_column=y_is_column,
            keeps_commonest=self._keeps_commonest,
            dates=dates,
            columns_were_named=encoder.columns_were_named if encoder else is_named,
            dialect=scan.dialect or dialect,
        )
        return training_table(
            scan.with_rows(),
            known,
            features,
            earlier,
            classes,
            is_incremental=is_incremental,
            needs_groups=is_resampled or self._holds_rows_out,
        )


def _with_earlier_summaries(encoder: Encoder, earlier: Encoder) -> Encoder:
    """Without summaries of the earlier rows, the new ones would describe the last rows alone."""
    if earlier.summaries is None:
        return replace(encoder, summaries=None)
    both = with_earlier_rows(
        encoder.summaries or {}, encoder.nodes, earlier.summaries, earlier.nodes
    )
    return replace(encoder, summaries=both)
