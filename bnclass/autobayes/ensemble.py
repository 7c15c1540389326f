"""AutoBayes's ensemble: groups of members of several kinds, pooled on held-out rows."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from bnclass.advice.fitting import warn_of_constant_features, warn_of_training_sample
from bnclass.arrays import Floats, Ints, normalised_logs
from bnclass.autobayes.boosting import boosted_group
from bnclass.autobayes.counted_members import counted_group, naive_bayes, single_inputs
from bnclass.autobayes.effort import EFFORTS, Effort
from bnclass.autobayes.exponents import Pooled, fit_exponents
from bnclass.autobayes.feature_basis import Cuts, has_many_levels
from bnclass.autobayes.folds import Folds, Group, Job, Report, make_folds
from bnclass.autobayes.gaussian_mixture import mixture_jobs, scores_of
from bnclass.autobayes.latent_class import latent_class_jobs
from bnclass.features.evidence import EncodedRows
from bnclass.learning.fit_options import FitOptions
from bnclass.learning.structure.extensions import informative_features
from bnclass.learning.subsample import labelled_sample
from bnclass.learning.weighting import ClassWeights, class_factors, with_class_shares
from bnclass.model.runtime import Runtime
from bnclass.model.scorers.base import Scorer
from bnclass.model.scorers.forest import Forest
from bnclass.model.scorers.pool import Pool, View, views_of
from bnclass.model.scorers.pooling import Exponents, feature_importance
from bnclass.model.scorers.recoding import score_name
from bnclass.network.missingness import predictors
from bnclass.network.network import Network, target_of
from bnclass.options import generator, thread_count
from bnclass.progress import parallel_progress
from bnclass.schema.bins.discretisation import quantile_cuts
from bnclass.schema.bins.value_counts import count_values
from bnclass.schema.cases.counting import Cases
from bnclass.schema.completion import Schema

_COARSE_BINS = 32  # For the latent class members.
_FINE_BINS = 192  # For the others.


class Ensemble(NamedTuple):
    pool: Pool
    inputs: Network  # The nodes that the pool reads, which have the finest bins.
    reference: Floats | None  # (row, state of the class): answers like those for new rows
    reference_cases: Floats  # (row)
    held_out: Ints | None  # With given cases: the positions of those rows,
    held_out_ratios: Floats | None  # and (row, state): their log odds less the prior's, if unseen


def fit_ensemble(
    schema: Schema,
    effort: Effort,
    options: FitOptions,
    class_weights: ClassWeights,
    signs: Mapping[str, int],
    cases: Ints | None = None,
) -> Ensemble:
    """Train members on a naive Bayes's nodes, and pool them on the rows held out from them.

    `signs` is as in `Folds`. Each member obeys it, and no exponent is negative, so the pool does.
    With `cases`, as in `Folds`, all rows are used, and all must have labels.
    """
    rng = generator(options.random_state)
    coarse, fine = _with_bins(schema)
    states = fine.states(target_of(fine))
    max_rows = effort.max_rows(len(predictors(fine)), len(states)) if cases is None else len(cases)
    rows = _sample(replace(schema, network=fine), max_rows, effort, options)
    folds = make_folds(fine, rows, rng, cases)
    folds = replace(folds, signs=signs)
    supervised = {name: schema.network[name].cuts or () for name in schema.binned}
    discrete = informative_features(fine)
    # A lone feature needs no pool, and gets the finest bins for its curve.
    is_lone = len(discrete) == 1 and not folds.rows.values and cases is None
    coarse_folds = folds if is_lone else folds.in_bins_of(coarse)
    inputs = fine.replace(*(node.replace(parents=()) for node in fine))
    n_threads = thread_count(options.n_jobs)
    # BLAS's own threads would change the order of its sums.
    with threadpool_limits(1), ThreadPoolExecutor(n_threads) as threads:
        scores = scores_of(folds)
        single = None
        if names := informative_features(coarse_folds.nodes):
            single = single_inputs(coarse_folds, names, supervised, folds.labels >= 0)
        jobs = _jobs(folds, coarse_folds, supervised, scores, effort, options, threads)
        groups = [] if is_lone else _run(list(jobs), rng, n_threads)
        pooled = fit_exponents(groups, folds)
        pool = _pool(folds, inputs, scores, pooled, single)
    if not discrete and not folds.rows.values:
        warn_of_constant_features(folds.rows.n_rows)
    pool = _with_weighted_classes(pool, states, schema.provisional.cases, class_weights)
    reference = None
    if pooled.log_ratios is not None and len(folds.held_out):
        runtime = Runtime(options.n_jobs, options.memory_limit)
        reference = _as_if_new(pool, folds.ways[0], pooled.log_ratios, runtime)
    weights = folds.rows.weights[folds.held_out]
    places = None if folds.rows.index is None else folds.rows.index[folds.held_out].to_numpy()
    return Ensemble(pool, inputs, reference, weights, places, pooled.log_ratios)


def _as_if_new(pool: Pool, rows: EncodedRows, held_out_ratios: Floats, runtime: Runtime) -> Floats:
    """Return probabilities (row, state) for training rows, spread as those of new rows will be.

    The pool is surer of its own rows than of new ones. The members that they were held out from
    are less sure, having learned from fewer. So take the midpoint of the two log odds.
    """
    fitted = pool.log_scores(rows, runtime)
    held_out = held_out_ratios + pool.log_prior
    return np.exp(normalised_logs((fitted + held_out) / 2, axis=1))


def _with_bins(schema: Schema) -> tuple[Network, Network]:
    """Return the nodes with coarse and with fine bins. Each has all the cuts of the one before."""
    naive = schema.network
    coarse = []
    fine = []
    for name, values in count_values(naive, schema.table, schema.binned, None):
        cuts = quantile_cuts(values, _COARSE_BINS, naive[name].cuts or ())
        coarse.append(naive[name].replace(cuts=cuts))
        fine.append(naive[name].replace(cuts=quantile_cuts(values, _FINE_BINS, cuts)))
    return naive.replace(*coarse), naive.replace(*fine)


def _sample(schema: Schema, max_rows: int, effort: Effort, options: FitOptions) -> EncodedRows:
    """Return the labelled rows, or a sample. The others say nothing of P(class | features)."""
    rows, is_sample = labelled_sample(schema, max_rows, strict=options.strict)
    if is_sample:
        is_most = effort == EFFORTS["thorough"]
        warn_of_training_sample(rows.n_rows, schema.table.n_rows, is_most_effort=is_most)
    return rows


def _jobs(
    folds: Folds,
    coarse_folds: Folds,
    supervised: Cuts,
    scores: Mapping[str, Floats],
    effort: Effort,
    options: FitOptions,
    threads: Executor,
) -> Iterator[Job]:
    """Yield the jobs, with the longest first."""
    discrete = informative_features(folds.nodes)
    can_judge = folds.n_members > 1 and folds.n_classes > 1  # Some rows are held out, and differ.
    if discrete and can_judge:
        yield partial(boosted_group, folds, effort, threads)
    yield from latent_class_jobs(coarse_folds, supervised, effort.steps)
    if len(scores) > 1 and can_judge:
        yield from mixture_jobs(folds, scores, effort.steps, options.solver)
    for name in discrete:
        if has_many_levels(folds.nodes[name]):
            fit = partial(single_inputs, folds, [name], {})
            yield partial(counted_group, folds, fit, options.solver)
    if folds.rows.values or not discrete:
        fit = partial(naive_bayes, folds, list(folds.rows.values or predictors(folds.nodes)))
        yield partial(counted_group, folds, fit, options.solver)


def _run(jobs: Sequence[Job], rng: np.random.Generator, n_threads: int) -> list[Group]:
    """Train the groups. Each has its own random numbers, so threads do not change the result."""
    seeds = np.random.default_rng(rng.integers(2**63)).spawn(len(jobs))

    def run(job: Job, report: Report, seed: np.random.Generator) -> Group | None:
        group = job(report, seed)
        report(1)
        return group

    with parallel_progress("Fitting", len(jobs), n_threads) as (spread, reports):
        return list(filter(None, spread(run, jobs, reports, seeds)))


def _pool(
    folds: Folds,
    inputs: Network,
    scores: Mapping[str, Floats],
    pooled: Pooled,
    single: Network | None,
) -> Pool:
    """Pool the groups that count for anything. `single` answers a row with one feature known."""
    groups, shares, by_group, _ = pooled
    kept = []  # Each group, with its exponent at each share missing, and then for a single feature.
    for group, own in zip(groups, by_group.T, strict=True):
        # Words and Gaussian columns are in no other network, and P(row) needs one over them.
        is_needed = single is None or any(not n.is_discrete for net in group.networks for n in net)
        if own.any() or is_needed:
            kept.append((group, np.append(own, own[0] if is_needed else 0)))
    networks = [network for group, _ in kept for network in group.networks]
    by_network = [own / len(group.networks) for group, own in kept for _ in group.networks]
    if single:
        networks.append(single)
        by_network.append(np.append(np.full(len(shares), 0.0 if groups else 1.0), 1))
    mixtures = [group.mixture for group, _ in kept if group.mixture]
    forest = next((group.forest for group, _ in kept if group.forest), None)
    by_mixture = [own for group, own in kept if group.mixture]
    by_forest = [own for group, own in kept if group.forest]
    by_member = [*by_network, *by_mixture, *by_forest]
    *by_share, for_single = map(tuple, np.transpose(by_member).tolist())
    importance = feature_importance(inputs, forest)
    exponents = Exponents(importance, tuple(shares.tolist()), tuple(by_share), for_single)
    weights = np.zeros(len(by_member))
    weights[: len(networks)] = [own[:-1].mean() + 1e-9 for own in by_network]
    scored = {name for mixture in mixtures for name in mixture.names}
    scores = {name: each for name, each in scores.items() if score_name(name) in scored}
    views = views_of(inputs, networks, mixtures, scores, forest)
    return Pool(views, exponents, folds.log_prior, tuple((weights / weights.sum()).tolist()))


def _with_weighted_classes(
    pool: Pool, states: tuple[str, ...], cases: Cases, weights: ClassWeights
) -> Pool:
    """Return the pool with the weighted classes' prior. Each member keeps its P(row | class)."""
    units = np.array([cases.unit(state) for state in states])
    shares = np.exp(pool.log_prior) * units
    has_rows = np.array([state in cases.totals for state in states])
    factors = class_factors(weights, states, shares * has_rows)
    if not np.ptp(units * factors):
        return pool
    log_prior = normalised_logs(np.log(shares * factors), axis=0)

    def reweighted(member: Scorer) -> Scorer:
        if isinstance(member, Forest):
            return replace(member, log_prior=log_prior)
        return member.with_networks(partial(with_class_shares, factors=units * factors))

    views = (View(view.recoding, tuple(map(reweighted, view.members))) for view in pool.views)
    return replace(pool, views=tuple(views), log_prior=log_prior)
