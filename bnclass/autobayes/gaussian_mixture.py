"""AutoBayes's members for correlated measurements: each class is a mixture of Gaussians.

They are fitted to the features' normal scores, with full covariances. As networks they are class ->
subclass -> fully connected Gaussian nodes, so the engine integrates missing values out.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bnclass.arrays import Flags, Floats, Ints
from bnclass.autobayes.feature_basis import normal_scores, state_shares
from bnclass.autobayes.folds import Folds, Group, Job, Report
from bnclass.distributions.gaussian import Gaussian
from bnclass.inference.solver import Solver
from bnclass.learning.structure.extensions import informative_features
from bnclass.learning.structure.latent_class import with_subclass
from bnclass.model.scorers.recoding import Recoding
from bnclass.network.network import Network
from bnclass.network.node import Node

_MAX_Z = 4.0
_MIN_UNUSUAL_CASES = 5  # Outside a feature's commonest state.
_MAX_FEATURES = 64
_MAX_SUBCLASSES = 16
_MAX_CELLS = 400_000  # Of one member's tables.
_MAX_ROWS = 16_000
_ITERATIONS = 5  # Of k-means, of EM, and of drawing the missing values.
_FLOOR = 3e-4  # Added to every variance.
_PRIOR_ROWS = 0.15  # For each feature: what the covariance within all subclasses weighs in each.
_DIAGONAL_ROWS = 1.0  # For each feature: what independence weighs in that covariance.


class _Mixture(NamedTuple):
    weights: Floats  # (class, subclass)
    means: Floats  # (class, subclass, feature)
    covariances: Floats  # (class, subclass, feature, feature)


def scores_of(folds: Folds) -> dict[str, Floats]:
    """Return each state's score, for the features that are numbers or have two states.

    A mixture cannot be held to a monotonic constraint, so it does without such a feature. It
    also does without one that is nearly constant. That has a tiny variance, so a single row with
    another value would make that value decisive, and no held-out row could show the mistake.
    """
    scores = {}
    for node in map(folds.nodes.__getitem__, informative_features(folds.nodes)):
        if (node.cuts is not None or node.width == 2) and node.name not in folds.signs:
            shares = state_shares(folds.rows, node.name, node.width or 0, 1e-3)
            weight = folds.rows.weights[folds.rows.codes[node.name] >= 0].sum()
            if weight * (1 - shares.max()) > _MIN_UNUSUAL_CASES - 0.5:
                scores[node.name] = normal_scores(np.array(node.cuts or ()), shares, _MAX_Z)
    return scores


def mixture_jobs(
    folds: Folds, scores: Mapping[str, Floats], effort: float, solver: Callable[[Network], Solver]
) -> list[Job]:
    """Return a job with several subclasses, and one with 1: linear discriminant analysis."""

    def group(size: int, report: Report, rng: np.random.Generator) -> Group:
        # Integration is costly, so the group is one fit to all rows.
        fit = partial(_member, folds, scores, effort, size, rng)
        answers, mixture = folds.cross_fitted(fit, solver, report, Recoding(scores=scores))
        return Group(answers, mixture=mixture)

    n_features = min(len(scores), _MAX_FEATURES)
    size = 1.5 * np.sqrt(folds.rows.n_rows / folds.n_classes / n_features)
    size = min(size, _MAX_SUBCLASSES, 2 * _MAX_CELLS / folds.n_classes / n_features**2)
    return [partial(group, max(int(size), 2)), partial(group, 1)]


def _member(
    folds: Folds,
    scores: Mapping[str, Floats],
    effort: float,
    size: int,
    rng: np.random.Generator,
    training: Flags,
) -> Network:
    count = min(_MAX_FEATURES, int(np.sqrt(2 * _MAX_CELLS / folds.n_classes / size)))
    names = folds.select_features(list(scores), training, max(count, 1))
    # The rows are in the order of their classes, and otherwise shuffled.
    rows = np.flatnonzero(training)
    rank = np.arange(len(rows)) - np.searchsorted(folds.labels[rows], folds.labels[rows])
    rows = rows[rank < max(effort * _MAX_ROWS / folds.n_classes, 4 * len(names))]
    chosen = Recoding(scores={name: scores[name] for name in names})(folds.rows.take(rows))
    z = np.column_stack(list(chosen.values.values()))
    parts = np.searchsorted(folds.labels[rows], np.arange(1, folds.n_classes))
    weights = np.split(folds.rows.weights[rows, np.newaxis], parts)
    by_class = np.split(_completed(z, weights, parts, rng), parts)
    return _network(folds.class_node, list(chosen.values), _fit(by_class, weights, size, rng))


def _fit(
    by_class: list[Floats], weights: list[Floats], size: int, rng: np.random.Generator
) -> _Mixture:
    """Run EM from k-means. Each class has its scores (row, feature), and its weights (row, 1)."""
    if size == 1:
        return _maximised(by_class, weights, np.inf)
    posteriors = [_k_means(z, size, rng) for z in by_class]
    for _ in range(_ITERATIONS - 1):
        mixture = _maximised(by_class, list(map(np.multiply, weights, posteriors)), _PRIOR_ROWS)
        posteriors = list(map(_posterior, by_class, *mixture))
    return _maximised(by_class, list(map(np.multiply, weights, posteriors)), _PRIOR_ROWS)


def _completed(z: Floats, weights: list[Floats], parts: Ints, rng: np.random.Generator) -> Floats:
    """Draw the missing values by Gibbs sampling, under a Gaussian for each class.

    `z` (row, feature) splits at `parts` into the rows of each class.
    """
    missing = np.isnan(z)
    if not missing.any():
        return z
    z = np.where(missing, rng.standard_normal(z.shape), z)
    labels = np.searchsorted(parts, np.arange(len(z)), side="right")
    for _ in range(_ITERATIONS):
        fitted = _maximised(np.split(z, parts), weights, np.inf)
        residuals = z - fitted.means[labels, 0]
        precision = np.linalg.inv(fitted.covariances[0, 0])
        for j in np.flatnonzero(missing.any(axis=0)):
            rows = np.flatnonzero(missing[:, j])
            sd = precision[j, j] ** -0.5
            surprise = residuals[rows] @ precision[j] * sd**2  # Given the other features.
            residuals[rows, j] += sd * rng.standard_normal(len(rows)) - surprise
        z = residuals + fitted.means[labels, 0]
    return z


def _k_means(z: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Return (row, cluster): 1 for the row's own cluster."""
    if not len(z):
        return np.zeros((0, size))
    centres = z[rng.choice(len(z), size, replace=len(z) < size)]
    for _ in range(_ITERATIONS):
        nearest = np.eye(size)[(z @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)]
        centres = (nearest.T @ z + 1e-3 * centres) / (nearest.sum(axis=0)[:, np.newaxis] + 1e-3)
    return nearest


def _maximised(by_class: list[Floats], flows: list[Floats], prior_rows: float) -> _Mixture:
    """Take EM's M-step. For each class, `flows` has the weights (row, subclass)."""
    n_features = by_class[0].shape[1]
    totals = np.array([flow.sum(axis=0) for flow in flows])
    sums = np.array([flow.T @ z for z, flow in zip(by_class, flows, strict=True)])
    means = sums / (totals[..., np.newaxis] + 0.01)
    scatters = np.empty((*means.shape, n_features))
    for label, subclass in np.ndindex(totals.shape):
        flow = flows[label][:, subclass]
        rows = flow > 1e-4 * flow.max(initial=0)
        centred = by_class[label][rows] - means[label, subclass]
        scatters[label, subclass] = (centred * flow[rows, np.newaxis]).T @ centred
    within = scatters.sum(axis=(0, 1))
    independent = _DIAGONAL_ROWS * n_features
    variances = (np.diag(within) + 1) / (totals.sum() + 1)
    within = (within + independent * np.diag(variances)) / (totals.sum() + independent)
    own = 1 / (totals + prior_rows * n_features)[..., np.newaxis, np.newaxis]
    covariances = own * scatters + (1 - own * totals[..., np.newaxis, np.newaxis]) * within
    weights = (totals + 0.1) / (totals + 0.1).sum(axis=1, keepdims=True)
    return _Mixture(weights, means, covariances + _FLOOR * np.eye(n_features))


def _posterior(z: Floats, weights: Floats, means: Floats, covariances: Floats) -> Floats:
    """Return P(subclass | row), for the rows and the components of one class."""
    whitening = np.linalg.inv(np.linalg.cholesky(covariances))
    peaks = np.log(weights) + np.log(np.diagonal(whitening, axis1=1, axis2=2)).sum(axis=1)
    residuals = ((z - mean) @ matrix.T for mean, matrix in zip(means, whitening, strict=True))
    distances = np.column_stack([np.einsum("rf,rf->r", each, each) for each in residuals])
    return softmax(peaks - distances / 2, axis=1) if len(z) else distances


def _network(target: Node, names: list[str], mixture: _Mixture) -> Network:
    """Write each Gaussian as a chain of regressions, which its Cholesky factor gives."""
    factors = np.linalg.cholesky(mixture.covariances)
    sds = np.diagonal(factors, axis1=-2, axis2=-1)
    slopes = -np.linalg.inv(factors) * sds[..., np.newaxis]
    intercepts = -np.einsum("...ij,...j->...i", slopes, mixture.means)
    roots = with_subclass(Network([target], target.name), mixture.weights.shape[1])
    nodes = [node.replace(table=mixture.weights) if node.hidden else node for node in roots]
    for i, name in enumerate(names):
        table = np.concatenate([intercepts[..., [i]], slopes[..., i, :i], sds[..., [i]]], axis=-1)
        table = table.reshape(*mixture.weights.shape[: len(roots)], -1).astype(np.float32)
        nodes.append(Node(name, [*roots.names, *names[:i]], kind=Gaussian.kind, table=table))
    return Network(nodes, target.name)
