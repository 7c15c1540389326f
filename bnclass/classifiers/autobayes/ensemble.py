"""AutoBayes's ensemble: members of three configurations for each fold, pooled on held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from threadpoolctl import threadpool_limits

from bnclass.arrays import Floats, Ints, sums_by
from bnclass.classifiers.autobayes.feature_basis import FeatureBasis, feature_basis
from bnclass.classifiers.autobayes.latent_class import (
    Folds,
    LatentClassTrainer,
    MemberConfig,
    blanked,
)
from bnclass.classifiers.model import Pooling, log_evidence_ratio
from bnclass.data import Schema, count_values, quantile_cuts
from bnclass.learning import N_FOLDS, FitOptions, TrainingData, fit_by_counting, stratified_folds
from bnclass.network import Network, indicators, predictors, target_of
from bnclass.options import generator
from bnclass.progress import progress_bar

_MIN_HOLDOUT_ROWS = 12
_MAX_HELD_OUT = 20_000  # More rows would not change a few exponents.
_MAX_POSTERIORS = 1_000_000  # Held-out rows times classes, to bound memory.
_BLANKED_SHARE = 0.3  # Of the held-out cells, for the second set of exponents.
_FINE_BINS = 32
_PULL = 2.0  # Toward equal exponents that sum to 1, so that a few rows cannot make them wild.
_NEGLIGIBLE = 0.01
_MAX_CELLS = 4e6  # Of all the tables of one configuration's members.


@dataclass(frozen=True)
class _Group:
    """Members that share an exponent, and their log posteriors on the rows held out from them."""

    networks: list[Network]
    held_out: tuple[Floats, Floats]  # (row, class): for the rows as they are, and blanked


def member_configs(n_rows: int, n_classes: int, n_states: int) -> list[MemberConfig]:
    """Return a sparse, a smooth and a sharp configuration. The pool decides among them."""
    most = max(1, int(_MAX_CELLS / (N_FOLDS * n_classes * n_states)))
    many = int(np.clip(np.sqrt(n_rows / n_classes), 8, 20))
    short = int(np.clip(8 * np.sqrt(n_rows), 100, 400))
    long = min(max(3 * short // 2, n_rows // 10), 1500)
    every = [
        MemberConfig(4, short, blanked_rows=0.5, max_rate=0.6, ridge=0.1, lasso=0.5),
        MemberConfig(8, short, blanked_rows=1.0, max_rate=0.6, ridge=1.0),
        MemberConfig(many, long, blanked_rows=0.25, max_rate=0.3, ridge=0.05),
    ]
    return [replace(config, subclasses=min(config.subclasses, most)) for config in every]


def fit_ensemble(schema: Schema, options: FitOptions) -> tuple[list[Network], Pooling]:
    """Train the members on a naive Bayes's nodes, and pool them on the rows held out from them."""
    naive = schema.network
    supervised = {name: naive[name].cuts or () for name in schema.binned}
    counts = count_values(naive, schema.table, schema.binned, None)
    cuts = {name: quantile_cuts(values, _FINE_BINS, supervised[name]) for name, values in counts}
    naive = naive.replace(*(naive[name].replace(cuts=cuts[name]) for name in cuts))
    data = TrainingData.of(naive, replace(schema, network=naive).encoded(strict=options.strict))
    folds = _folds(data, rng := generator(options.random_state))
    n_held_out = min(_MAX_HELD_OUT, _MAX_POSTERIORS // len(folds.log_prior))
    held_out = rng.permutation(np.flatnonzero(folds.member >= 0))[:n_held_out]

    groups, shares = list[_Group](), (0.0, _BLANKED_SHARE)
    with threadpool_limits(1):  # Threads would change the order of BLAS's sums.
        if (basis := feature_basis(naive, folds.rows, supervised)) is not None:
            groups += _latent_class_groups(naive, basis, folds, held_out, rng)
            missing = (basis.states(folds.rows.codes) < 0).mean(axis=1)
            natural = float(np.average(missing, weights=folds.rows.weights))
            shares = (natural, natural + _BLANKED_SHARE * (1 - natural))
        if folds.rows.values or not groups:
            groups.append(_naive_group(naive, folds, held_out, options))
        ways = zip(*(group.held_out for group in groups), strict=True)
        exponents = np.array([_fit_exponents(posteriors, folds, held_out) for posteriors in ways])
    kept = np.flatnonzero(exponents.max(axis=0) >= min(_NEGLIGIBLE, exponents.max()))
    by_member = np.repeat(exponents[:, kept] / folds.n_members, folds.n_members, axis=1)
    first, second = map(tuple, by_member.tolist())
    networks = [network for place in kept for network in groups[place].networks]
    networks = _with_sources(networks, data)
    return networks, Pooling(tuple(folds.log_prior.tolist()), shares, (first, second))


def _with_sources(networks: list[Network], data: TrainingData) -> list[Network]:
    """An indicator is read from its node's column, so keep that node even if it tells nothing."""
    used, naive = {name for network in networks for name in network.names}, data.network
    lacking = [
        n for n, indicator in indicators(naive).items() if indicator in used and n not in used
    ]
    if not lacking:
        return networks
    alone = Network(naive[name].replace(parents=()) for name in lacking)
    nodes = fit_by_counting(data.with_network(alone), smoothing=0.5)
    return [network.replace(*nodes) for network in networks]


def _folds(data: TrainingData, rng: np.random.Generator) -> Folds:
    """Rows without a label say nothing about P(class | features), and so take no part."""
    rows = data.gathered("AutoBayes")
    rows, member = stratified_folds(data.network, rows.take(rows.codes[data.target] >= 0), rng)
    labels = rows.codes[data.target].astype(np.intp)
    counts = sums_by(labels, rows.weights, len(data.network.states(data.target))) + 0.5
    n_members = N_FOLDS if rows.n_rows >= _MIN_HOLDOUT_ROWS else 1
    member = member if n_members > 1 else np.full(rows.n_rows, -1)
    return Folds(rows, labels, member, n_members, np.log(counts / counts.sum()))


def _latent_class_groups(
    naive: Network, basis: FeatureBasis, folds: Folds, held_out: Ints, rng: np.random.Generator
) -> Iterator[_Group]:
    # Every group sees the same blanks, or the pool would mistake different blanks for variety.
    states = basis.states(folds.rows.take(held_out).codes)
    ways = (states, blanked(states, _BLANKED_SHARE, rng))
    configs = member_configs(len(folds.labels), len(folds.log_prior), len(basis.log_base))
    with progress_bar("Fitting", sum(each.steps * each.subclasses for each in configs)) as report:
        done = 0
        for config in configs:
            trainer = LatentClassTrainer(basis, folds, config, rng)
            for _ in trainer.train():
                report(done := done + config.subclasses)
            plain, sparse = (trainer.log_posteriors(way, folds.member[held_out]) for way in ways)
            yield _Group(trainer.networks(naive), (plain, sparse))


def _naive_group(naive: Network, folds: Folds, held_out: Ints, options: FitOptions) -> _Group:
    """Fit naive Bayes to the text and Gaussian columns, or to all if there is nothing else."""
    target, rows = target_of(naive), folds.rows
    prior = naive[target].replace(table=np.exp(folds.log_prior), fixed=True)
    structure = Network(
        [prior, *(naive[name] for name in rows.values or predictors(naive))], target
    )
    networks, logs = [], np.empty((len(held_out), len(folds.log_prior)))
    for member in range(folds.n_members):
        data = TrainingData.of(naive, rows.take(folds.member != member)).with_network(structure)
        network = fit_by_counting(data, smoothing=0.5)
        networks.append(network.replace(network[target].replace(fixed=False)))
        unseen = folds.member[held_out] == member
        evidence = replace(rows.take(held_out[unseen]), codes={})
        logs[unseen] = options.solver(network).log_joint(evidence, (target,))
    return _Group(networks, (logs, logs))


def _fit_exponents(posteriors: Sequence[Floats], folds: Folds, held_out: Ints) -> Floats:
    """Return each group's exponent, for the least log loss on the held-out rows."""
    ratios = np.stack([log_evidence_ratio(each, folds.log_prior) for each in posteriors], -1)
    labels, weights = folds.labels[held_out], folds.rows.weights[held_out]
    rows, equal = np.arange(len(labels)), np.full(len(posteriors), 1 / len(posteriors))
    of_truth, total = weights @ ratios[rows, labels], weights.sum() + 1

    def loss(exponents: Floats) -> tuple[float, Floats]:
        logs = log_softmax(ratios @ exponents + folds.log_prior, axis=1)
        expected = np.tensordot(weights[:, np.newaxis] * np.exp(logs), ratios, 2)
        value = _PULL * np.square(exponents - equal).sum() - weights @ logs[rows, labels]
        return value / total, (expected - of_truth + 2 * _PULL * (exponents - equal)) / total

    result = minimize(loss, equal, jac=True, bounds=[(0, 4)] * len(equal), options={"gtol": 1e-7})
    return np.asarray(result.x)
