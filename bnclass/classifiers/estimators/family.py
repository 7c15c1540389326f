"""The classifiers that learn their own structure. docs/methods.md has each one's formula."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bnclass.classifiers.estimators.criterion import criterion_of, with_score_option
from bnclass.classifiers.estimators.declared import BayesNetClassifier
from bnclass.classifiers.estimators.structured import StructuredClassifier
from bnclass.learning import FitOptions, TrainingData, structure
from bnclass.network import Network
from bnclass.options import whole_number


@dataclass(repr=False, eq=False, kw_only=True)
class NaiveBayes(StructuredClassifier):
    """The class is the only parent of every feature."""


@with_score_option
@dataclass(repr=False, eq=False, kw_only=True)
class TAN(StructuredClassifier):
    """Tree-augmented naive Bayes: a feature may have one other feature as a parent."""

    score: str = field(default="loglik", kw_only=False)  # type: ignore[assignment]
    criterion: str | None = None
    root: str | None = None
    smoothing: float | str = "auto"

    _learns_from_pairs = True

    def _structures(self, data: TrainingData, options: FitOptions) -> list[Network]:
        return [structure.learn_tan(data, criterion_of(self), self.root)]


@dataclass(repr=False, eq=False, kw_only=True)
class KDB(StructuredClassifier):
    """Each feature has up to `k` other features as parents."""

    k: int | str = field(default="auto", kw_only=False)
    smoothing: float | str = "auto"

    def _structures(self, data: TrainingData, options: FitOptions) -> list[Network]:
        return [structure.learn_kdb(data, self.k, options)]


@dataclass(repr=False, eq=False, kw_only=True)
class AODE(StructuredClassifier):
    """The average of one network for each feature, in which it is a parent of all the others."""

    smoothing: float | str = "auto"
    tol: float = 1e-4

    def _structures(self, data: TrainingData, options: FitOptions) -> list[Network]:
        return structure.learn_aode(data)


@dataclass(repr=False, eq=False, kw_only=True)
class LatentNaiveBayes(StructuredClassifier):
    """Each class is a mixture of `n_states` hidden subclasses."""

    n_states: int | str = field(default="auto", kw_only=False)
    smoothing: float | str = "auto"
    tol: float = 1e-4

    def _structures(self, data: TrainingData, options: FitOptions) -> list[Network]:
        return [structure.learn_latent_classes(data, self.n_states, options)]


@with_score_option
@dataclass(repr=False, eq=False, kw_only=True)
class LearnedNetwork(BayesNetClassifier):
    """Arcs found by hill climbing from naive Bayes, or added to those of a declared network."""

    score: str = "bic"  # type: ignore[assignment]
    criterion: str | None = None
    required: Iterable[tuple[str, str]] = ()
    forbidden: Iterable[tuple[str, str]] = ()
    max_parents: int = 3
    smoothing: float | str = "auto"

    def _structures(self, data: TrainingData, options: FitOptions) -> list[Network]:
        network = data.network
        declared = [(p, n.name) for n in network for p in n.parents if self.network is not None]
        constraints = structure.Constraints(
            required=(*declared, *structure.checked_arcs(network, "required", self.required)),
            forbidden=frozenset(structure.checked_arcs(network, "forbidden", self.forbidden)),
            max_parents=whole_number("max_parents", self.max_parents, 0),
        )
        return [structure.hill_climb(data, criterion_of(self), constraints, options)]
