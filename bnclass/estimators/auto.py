"""The default classifier, which needs no tuning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bnclass.autobayes.effort import EFFORTS
from bnclass.autobayes.ensemble import Ensemble, fit_ensemble
from bnclass.estimators.base import NetworkClassifier
from bnclass.estimators.documentation import documented
from bnclass.estimators.monotonic import constrained_numerals, with_constraints
from bnclass.estimators.reference import with_reference
from bnclass.estimators.training_table import TrainingTable
from bnclass.features.dates.columns import DateColumns
from bnclass.learning.absences import most_usual_gaps, with_telling_absences
from bnclass.learning.fit_options import FitOptions
from bnclass.model.model import Model, Training
from bnclass.model.reference import Reference
from bnclass.model.runtime import Runtime
from bnclass.network.missingness import indicators
from bnclass.options import one_of
from bnclass.schema.scan import ScannedTable
from bnclass.schema.summarising import summarise_columns


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class AutoBayes(NetworkClassifier):
    """The default classifier, which needs no tuning: a calibrated pool of probability models.

    Its members are latent class networks, Gaussian mixtures and boosted trees. Each network or tree
    sums missing values out. Rows that have no label are passed over. Of a very large table it takes
    a sample, and says so.

    An empty cell is evidence in the columns where the training rows show that it is, unless
    `informative_missing` names others, or is False. A column that is not given is summed out, and
    so are the empty cells of a row that has far more than the training rows had.

    Parameters
    ----------
    effort : "quick", "normal" or "thorough"
        How long it trains, and on how many rows at most.
    monotonic_cst : dict, list or None
        For some columns by name, or for all in order: 1 if the probability of `classes_[1]` must
        never fall as the column rises, -1 if it must never rise, and otherwise 0. That holds
        whatever else is known or missing. It needs two classes, and columns with an order.

    Examples
    --------
    >>> import bnclass, pandas as pd
    >>> X = pd.DataFrame({"a": ["n", "n", "y", "y"] * 10, "b": ["n", "y"] * 20})
    >>> y = X.a == X.b  # Neither feature says anything by itself.
    >>> bnclass.AutoBayes().fit(X, y).score(X, y)
    1.0
    """

    effort: str = "normal"
    monotonic_cst: Mapping[str, int] | Sequence[int] | None = None

    _keeps_commonest = _holds_rows_out = True

    def _binned_columns(self, scan: ScannedTable, dates: DateColumns) -> list[str]:
        columns = [name for name in scan.columns if name not in dates.column_of]
        return constrained_numerals(scan, self.monotonic_cst, columns)

    def _ensemble(self, *arguments: Any) -> Ensemble:
        return fit_ensemble(*arguments)

    def _learn(self, table: TrainingTable, options: FitOptions) -> Model:
        effort = EFFORTS[one_of("effort", self.effort, tuple(EFFORTS))]
        schema, signs = with_constraints(table, self.monotonic_cst)
        max_gaps = None
        if self.informative_missing is None:
            first_nodes = [nodes[0] for nodes in table.encoder.features.values()]
            schema = with_telling_absences(schema, first_nodes)
            if indicators(schema.network):
                max_gaps = most_usual_gaps(schema, table.encoder.gap_nodes)
        ensemble = self._ensemble(schema, effort, options, self._class_weights(table), signs)
        encoder = replace(
            table.encoder,
            nodes=ensemble.inputs,
            summaries=summarise_columns(schema),
            max_gaps=max_gaps,
        )
        runtime = Runtime(options.n_jobs, options.memory_limit, options.strict)
        model = Model(encoder, ensemble.pool, table.classes, runtime=runtime)
        if ensemble.reference is None:
            return with_reference(model, schema)
        probabilities = ensemble.reference[:, model.state_of_class]
        reference = Reference.of(probabilities, ensemble.reference_cases)
        return replace(model, training=Training(reference=reference))
