"""The classifiers that learn their own structure. docs/methods.md has each one's formula."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from bnclass.classifiers.estimators.declared import BayesNetClassifier
from bnclass.classifiers.estimators.score_option import with_score_option
from bnclass.classifiers.estimators.structured import StructuredClassifier
from bnclass.classifiers.model import Pairs
from bnclass.learning import (
    SCORES,
    Constraints,
    CountTable,
    Fit,
    FitOptions,
    PartitionedSet,
    TrainingSet,
    checked_arcs,
    counts_over,
    fit_by_counting,
    fit_tables,
    hill_climb,
    kdb,
    kdb_ranking,
    one_dependence,
    pair_scopes,
    select,
    tan,
    tan_from_pairs,
    with_hidden_filled,
    with_subclass,
)
from bnclass.network import Network
from bnclass.options import generator, one_of, whole_number

_DEPENDENCES = range(6)
_SUBCLASS_SIZES = (1, 2, 3, 5, 8, 12, 20, 32)


@dataclass(repr=False, eq=False, kw_only=True)
class NaiveBayes(StructuredClassifier):
    """The class is the only parent of every feature."""

    _is_additive = True


@with_score_option
@dataclass(repr=False, eq=False, kw_only=True)
class TAN(StructuredClassifier):
    """Tree-augmented naive Bayes: a feature may have one other feature as a parent.

    `score="aic"` or `"bic"` keeps only the arcs that pay for their parameters, giving a forest.
    Arcs point away from `root`, which is by default the first column of each tree.
    """

    score: str = field(default="loglik", kw_only=False)  # type: ignore[assignment]
    root: str | None = None
    smoothing: float | str = "auto"

    _is_additive = True

    def _structure_of_parts(self, data: PartitionedSet) -> Network:
        network = data.empty.network
        counts = data.counts([(data.empty.target,), *pair_scopes(network)])
        return self._tree(network, counts.__getitem__)

    def _tree(self, network: Network, count: CountTable) -> Network:
        return tan(network, count, one_of("score", self.get_params()["score"], SCORES), self.root)

    def _structures(self, data: TrainingSet, options: FitOptions) -> list[Network]:
        return [self._tree(data.network, partial(counts_over, data))]

    def _pair_scopes(self, network: Network) -> list[tuple[str, ...]]:
        return pair_scopes(network)

    def _from_pairs(self, fit: Fit, pairs: Pairs, data: TrainingSet, options: FitOptions) -> Fit:
        network, memory = tan_from_pairs(fit.network, fit._memory, pairs, self._tree)
        return fit_by_counting(data.for_network(network).take(data.weights < 0), options, memory)


@dataclass(repr=False, eq=False, kw_only=True)
class KDB(StructuredClassifier):
    """Each feature has up to `k` other features as parents. "auto" selects k on held-out rows."""

    k: int | str = field(default="auto", kw_only=False)
    smoothing: float | str = "auto"

    def _structures(self, data: TrainingSet, options: FitOptions) -> list[Network]:
        rankings: dict[int, dict[str, list[str]]] = {}

        def structure(k: int, rows: TrainingSet) -> Network:
            if id(rows) not in rankings:
                rankings[id(rows)] = kdb_ranking(rows.network, partial(counts_over, rows))
            return kdb(rows.network, rankings[id(rows)], k)

        def trial(k: int, rows: TrainingSet) -> Network:
            return fit_by_counting(rows.for_network(structure(k, rows)), options).network

        if self.k != "auto":
            return [structure(whole_number("k", self.k, 0), data)]
        return [structure(select(_DEPENDENCES, trial, data, generator(self.random_state)), data)]


@dataclass(repr=False, eq=False, kw_only=True)
class AODE(StructuredClassifier):
    """The average of one network for each feature, in which it is a parent of all the others."""

    smoothing: float | str = "auto"
    tol: float = 1e-4

    def _structures(self, data: TrainingSet, options: FitOptions) -> list[Network]:
        return one_dependence(data.network, partial(counts_over, data))


@dataclass(repr=False, eq=False, kw_only=True)
class LatentNaiveBayes(StructuredClassifier):
    """Each class is a predictor of `n_states` hidden subclasses. "auto" selects on held-out rows."""

    n_states: int | str = field(default="auto", kw_only=False)
    smoothing: float | str = "auto"
    tol: float = 1e-4

    def _structures(self, data: TrainingSet, options: FitOptions) -> list[Network]:
        quick = replace(options, objective="joint", restarts=1, max_iter=50, tol=1e-3, strict=False)

        def trial(n_states: int, rows: TrainingSet) -> Network:
            network = with_subclass(rows.network, n_states)
            return fit_tables(rows.for_network(network), quick).network

        if self.n_states == "auto":
            size = select(_SUBCLASS_SIZES, trial, data, generator(self.random_state))
        else:
            size = whole_number("n_states", self.n_states, 1)
        return [with_subclass(data.network, size)]


@with_score_option
@dataclass(repr=False, eq=False, kw_only=True)
class LearnedNetwork(BayesNetClassifier):
    """Arcs found by greedy search from naive Bayes, or added to those of a declared `network`.

    `required` and `forbidden` hold (parent, child) pairs. `max_parents` does not count the class.
    """

    score: str = "bic"  # type: ignore[assignment]
    required: Iterable[tuple[str, str]] = ()
    forbidden: Iterable[tuple[str, str]] = ()
    max_parents: int = 3
    smoothing: float | str = "auto"

    _is_additive = False

    def _structures(self, data: TrainingSet, options: FitOptions) -> list[Network]:
        network, score = data.network, one_of("score", self.get_params()["score"], SCORES)
        declared = [(p, n.name) for n in network for p in n.parents if self.network is not None]
        constraints = Constraints(
            required=(*declared, *checked_arcs(network, "required", self.required)),
            forbidden=frozenset(checked_arcs(network, "forbidden", self.forbidden)),
            max_parents=whole_number("max_parents", self.max_parents, 0),
        )
        if any(node.hidden for node in network):
            fitted = fit_tables(data, replace(options, objective="joint")).network
            data = with_hidden_filled(data, fitted)
        return [hill_climb(data, score, constraints)]
