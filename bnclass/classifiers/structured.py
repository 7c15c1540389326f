"""Classifiers for which the structure and the fitting of its tables are independent choices."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from bnclass.classifiers.base import Lesson, NetworkClassifier
from bnclass.classifiers.fitted import Fitted, Learned, Pairs, Tally
from bnclass.classifiers.labels import all_classes, as_column, read_labels, with_labels
from bnclass.errors import BnclassError
from bnclass.learning import (
    Fit,
    FitOptions,
    TrainingSet,
    fit_tables,
    row_weights,
    training_set,
    warn_if_unconverged,
    weighted_rows,
)
from bnclass.learning.counts import counts_over
from bnclass.learning.growth import grown, regrown, resumed, without_tables
from bnclass.network import Network, as_text
from bnclass.progress import progress_bar

_GROWING = ("categorical", "text")


def _ignore(done: int) -> None:
    pass


def _is_generative(classifier: "StructuredClassifier") -> bool:
    return classifier.objective in ("joint", 0)


@dataclass(repr=False, eq=False, kw_only=True)
class StructuredClassifier(NetworkClassifier):
    """A subclass gives the structures. Their tables are fitted as by `fit_network`."""

    smoothing: float | str = 1.0
    objective: float | str = "joint"
    restarts: int | None = None
    max_iter: int = 200
    tol: float = 1e-6

    @available_if(_is_generative)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more chunk of rows. Where counts suffice, the result is that of one fit.

        New states, words and classes may appear in any chunk. Bins stay those of the first.
        """
        if hasattr(self, "classes_"):
            return self._adopt(self._continued(self._frame(X), y, classes, sample_weight))
        lesson, columns, named = self._lesson(X, y, sample_weight, classes)
        learned = self._learn(lesson, keep_pairs=True)
        return self._adopt(Fitted(learned, lesson.classes, columns, named))

    def _structures(self, data: TrainingSet, options: FitOptions) -> list[Network]:
        """From the declared network, or else naive Bayes, with all its states known."""
        return [data.network]

    def _pair_scopes(self, network: Network) -> list[tuple[str, ...]]:
        """The counts from which `_from_pairs` can learn the arcs again, if it can."""
        return []

    def _learn(self, lesson: Lesson, *, keep_pairs: bool = False) -> Learned:
        options = lesson.options
        data = training_set(lesson.network, lesson.frame, lesson.weights, strict=options.strict)
        structures, fits = self._structures(data, options), []
        # A lone network shows the progress of its own iterations.
        bar = (
            progress_bar("Fitting", len(structures))
            if len(structures) > 1
            else nullcontext(_ignore)
        )
        with bar as report:
            for network in structures:
                fits.append(fit_tables(data.for_network(network), options))
                report(len(fits))
        declared = self._declared() or ()
        closed = {node.name for node in declared if node.states is not None}
        growing = [n.name for n in data.network if n.kind in _GROWING and n.name not in closed]
        scopes = self._pair_scopes(data.network) if keep_pairs else []
        tally = Tally((), tuple(growing), {scope: counts_over(data, scope) for scope in scopes})
        return _learned(fits, tally, options)

    def _continued(self, table: Any, y: Any, more_classes: Any, sample_weight: Any) -> Fitted:
        options, learned, target = self._options(), self._fitted.learned, self._target
        if learned.tally is None:
            raise BnclassError("this classifier has no statistics to go on from; fit it first")
        tally, before = learned.tally, learned.networks[0]
        weights = row_weights(sample_weight, len(table))
        labels = read_labels(as_column(y, len(table)), weights > 0, may_be_empty=True)
        labels = labels.including(more_classes).including(self.classes_)
        states = before.states(target)
        states = tuple(map(as_text, labels.classes.tolist())) if target in tally.growing else states
        frame, weights = weighted_rows(with_labels(table, target, labels, states), weights)
        wider = grown(without_tables(before), frame, tally.growing)
        data = training_set(wider, frame, weights, strict=options.strict)

        pairs = {
            scope: regrown(before, wider, scope, counts) + counts_over(data, scope)
            for scope, counts in tally.pairs.items()
        }
        fits = []
        for network, memory in zip(learned.networks, tally.memories, strict=True):
            network, memory = resumed(network, memory, wider)
            fits.append(fit_tables(data.for_network(network), options, memory))
        if pairs:
            fits = [self._from_pairs(fits[0], pairs, data, options)]
        learned = _learned(fits, replace(tally, pairs=pairs), options)
        return replace(
            self._fitted, learned=learned, classes=all_classes(labels.classes, states, target)
        )

    def _from_pairs(self, fit: Fit, pairs: Pairs, data: TrainingSet, options: FitOptions) -> Fit:
        """The fit with its arcs learned again from the counts of all the rows so far."""
        return fit


def _learned(fits: list[Fit], tally: Tally, options: FitOptions) -> Learned:
    warn_if_unconverged(fits, options)
    memories = tuple(fit._memory for fit in fits)
    return Learned(
        networks=tuple(fit.network for fit in fits),
        weights=(1 / len(fits),) * len(fits),
        trace=fits[0].trace,
        converged=all(fit.converged for fit in fits),
        tally=None if options.conditional_share else replace(tally, memories=memories),
    )
