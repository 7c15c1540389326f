"""AutoBayes's ensemble: a few recipes, a member of each for each fold, pooled on held-out rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bnclass.arrays import Floats, Ints, sums_by
from bnclass.classifiers.autobayes.feature_basis import FeatureBasis, feature_basis, numeric_cuts
from bnclass.classifiers.autobayes.latent_class import (
    LatentClassTrainer,
    MemberConfig,
    Rows,
    blanked,
)
from bnclass.classifiers.model import Pooling, fit_exponents, support
from bnclass.data import columns_for, is_numeric, numbers_in
from bnclass.inference import Solver
from bnclass.learning import (
    FOLDS,
    FitOptions,
    TrainingSet,
    deal_folds,
    fit_by_counting,
    training_set,
)
from bnclass.network import Network
from bnclass.options import generator
from bnclass.progress import progress_bar

_MIN_HOLDOUT_ROWS = 12
_MAX_HELD_OUT = 20_000  # More rows would not change a few exponents.
_BLANKS = 0.3  # The rate at which held-out cells are blanked, for the second set of exponents.
_NEGLIGIBLE = 0.01
_MAX_CELLS = 4e6  # Of all the tables of one recipe's members.


@dataclass(frozen=True)
class _Group:
    """Members that share an exponent, and their log posteriors on the rows held out from them."""

    networks: list[Network]
    held_out: tuple[Floats, Floats]  # (row, class): for the rows as they are, and blanked


def recipes(n_rows: int, n_classes: int, n_states: int) -> list[MemberConfig]:
    """A sparse one, a smooth one and a sharp one. The pool decides which of them the data wants."""
    most = max(1, int(_MAX_CELLS / (FOLDS * n_classes * n_states)))
    many = int(np.clip(np.sqrt(n_rows / n_classes), 8, 20))
    short = int(np.clip(8 * np.sqrt(n_rows), 100, 400))
    long = min(max(3 * short // 2, n_rows // 10), 1500)
    every = [
        MemberConfig(4, short, blanked_rows=0.5, most_blanks=0.6, ridge=0.1, lasso=0.5),
        MemberConfig(8, short, blanked_rows=1.0, most_blanks=0.6, ridge=1.0),
        MemberConfig(many, long, blanked_rows=0.25, most_blanks=0.3, ridge=0.05),
    ]
    return [replace(recipe, subclasses=min(recipe.subclasses, most)) for recipe in every]


def fit_ensemble(
    naive: Network, frame: pd.DataFrame, weights: Floats, options: FitOptions
) -> tuple[list[Network], Pooling]:
    """Rows without a label say nothing about P(class | features), and so take no part."""
    data, supervised = _finely_binned(naive, frame, weights, options.strict)
    rng = generator(options.random_state)
    data, folds = deal_folds(data.take(data.codes[data.target] >= 0), rng)
    labels = data.codes[data.target].astype(np.intp)
    counts = sums_by(labels, data.weights, len(data.network.states(data.target))) + 0.5
    log_prior = np.log(counts / counts.sum())
    n_members = FOLDS if len(labels) >= _MIN_HOLDOUT_ROWS else 1
    folds = folds if n_members > 1 else np.full(len(labels), -1)
    held_out = rng.permutation(np.flatnonzero(folds >= 0))[:_MAX_HELD_OUT]

    groups: list[_Group] = []
    shares = (0.0, _BLANKS)
    with threadpool_limits(1):  # Threads would change the order of BLAS's sums.
        if (shapes := feature_basis(data, supervised)) is not None:
            rows = Rows(
                shapes.states(data.codes), labels, data.weights, folds, n_members, log_prior
            )
            groups += _subclass_groups(data.network, shapes, rows, held_out, rng)
            natural = float(np.average((rows.states < 0).mean(axis=1), weights=data.weights))
            shares = (natural, natural + _BLANKS * (1 - natural))
        if data.values or not groups:
            groups.append(_naive_group(data, log_prior, folds, held_out, n_members))
        exponents = np.array(
            [
                fit_exponents(
                    np.stack([support(group.held_out[way], log_prior) for group in groups], -1),
                    log_prior,
                    labels[held_out],
                    data.weights[held_out],
                )
                for way in range(2)
            ]
        )
    kept = np.flatnonzero(exponents.max(axis=0) >= min(_NEGLIGIBLE, exponents.max()))
    first, second = np.repeat(exponents[:, kept] / n_members, n_members, axis=1).tolist()
    networks = [network for place in kept for network in groups[place].networks]
    return networks, Pooling(tuple(log_prior.tolist()), shares, (tuple(first), tuple(second)))


def _finely_binned(
    naive: Network, frame: pd.DataFrame, weights: Floats, strict: bool
) -> tuple[TrainingSet, Mapping[str, tuple[float, ...]]]:
    """Also the supervised cuts of each numeric column."""
    columns = columns_for(naive, frame)
    labels = columns[str(naive.target)].cat.codes.to_numpy().astype(np.intp)
    cuts = {
        name: numeric_cuts(numbers_in(columns[name]), labels, weights)
        for name in naive.features
        if naive[name].kind is None and is_numeric(columns[name])
    }
    binned = naive.replace(*(naive[name].replace(cuts=own[0]) for name, own in cuts.items()))
    supervised = {name: own[1] for name, own in cuts.items()}
    return training_set(binned, frame, weights, strict=strict), supervised


def _subclass_groups(
    naive: Network, shapes: FeatureBasis, rows: Rows, held_out: Ints, rng: np.random.Generator
) -> Iterator[_Group]:
    # Every group sees the same blanks, or the pool would mistake different blanks for variety.
    ways = (rows.states[held_out], blanked(rows.states[held_out], _BLANKS, rng))
    chosen = recipes(len(rows.labels), len(rows.log_prior), len(shapes.log_base))
    with progress_bar("Fitting", sum(each.steps * each.subclasses for each in chosen)) as report:
        done = 0
        for recipe in chosen:
            members = LatentClassTrainer(shapes, rows, recipe, rng)
            for _ in members.train():
                report(done := done + recipe.subclasses)
            plain, gappy = (members.log_posteriors(way, rows.folds[held_out]) for way in ways)
            yield _Group(members.networks(naive), (plain, gappy))


def _naive_group(
    data: TrainingSet, log_prior: Floats, folds: Ints, held_out: Ints, n_members: int
) -> _Group:
    """Naive Bayes over the text and Gaussian columns, or over all if there is nothing else."""
    naive, target = data.network, data.target
    prior = naive[target].replace(table=np.exp(log_prior), fixed=True)
    features = [naive[name] for name in data.values or naive.features]
    data = data.for_network(Network([prior, *features], target))
    networks, logs = [], np.empty((len(held_out), len(log_prior)))
    for member in range(n_members):
        network = fit_by_counting(data.take(folds != member), FitOptions(smoothing=0.5)).network
        networks.append(network.replace(network[target].replace(fixed=False)))
        own = folds[held_out] == member
        evidence = replace(data.take(held_out[own]).evidence, codes={})
        logs[own] = Solver(network).log_joint(evidence, (target,))
    return _Group(networks, (logs, logs))
