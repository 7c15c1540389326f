"""Fit networks class -> subclass -> features to the conditional likelihood, with cells blanked.

Every feature is childless, so a gap drops out of the product, and the forward and backward passes
of a minibatch are two matrix products. That is many times as fast as the general engine, which
then answers with the finished networks. One member for each fold is fitted in the same products.
A *component* is one (member, class, subclass).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, logsumexp, softmax

from bnclass.arrays import Floats, Ints
from bnclass.classifiers.autobayes.feature_basis import FeatureBasis
from bnclass.learning import normalised, with_subclass
from bnclass.network import Network

BATCH = 128
_RATE, _MOMENTUM, _SMOOTHING, _EPSILON = 0.1, 0.9, 0.99, 1e-5  # Adam's
_TOWARD_A_ROW, _NOISE = 0.5, 0.02  # How a subclass starts.
_LOGIT_RANGE = 60.0  # Single precision holds its exponential.


@dataclass(frozen=True)
class MemberConfig:
    subclasses: int
    steps: int
    blanked_rows: float  # The share of rows that get blanks,
    most_blanks: float  # each at a rate drawn from 0 to this.
    ridge: float  # Penalties on the parameters, in nats for the whole table.
    lasso: float = 0.0


@dataclass(frozen=True)
class Rows:
    states: Ints  # (row, feature), as from `FeatureBasis.states`
    labels: Ints
    weights: Floats
    folds: Ints  # (row): the member that must not see it
    n_members: int
    log_prior: Floats  # (class)


class LatentClassTrainer:
    """One recipe's members. The class prior is not fitted, so no evidence gives the prior."""

    def __init__(
        self, shapes: FeatureBasis, rows: Rows, recipe: MemberConfig, rng: np.random.Generator
    ) -> None:
        self._shapes, self._rows, self._recipe, self._rng = shapes, rows, recipe, rng
        self._axes = (rows.n_members, len(rows.log_prior), recipe.subclasses)
        self._feature_of_state, self._transposed = shapes.feature_of_state, shapes.basis.T.tocsr()
        n_states = len(shapes.log_base)
        members = (np.ones(n_states, np.float32), (self._feature_of_state, np.arange(n_states)))
        self._by_feature = sparse.csr_array(members)
        self._log_base = shapes.log_base.astype(np.float32)[:, np.newaxis]
        self._places, self._values = _padded_rows(shapes.basis)
        # (parameter, component), and then one row for the subclasses' own logits.
        self._parameters = self._start()

    def _start(self) -> np.ndarray:
        """Each subclass leans toward a random training row of its class."""
        rows, shapes, size = self._rows, self._shapes, self._axes[-1]
        start = np.zeros((len(shapes.is_location) + 1, *self._axes), np.float32)
        average = np.exp(shapes.log_base) @ shapes.basis
        for member, label in np.ndindex(self._axes[:2] if size > 1 else (0, 0)):
            own = np.flatnonzero((rows.labels == label) & (rows.folds != member))
            if len(own):
                states = rows.states[self._rng.choice(own, size, replace=len(own) < size)]
                away = (
                    self._features(states) - average * (states >= 0)[:, shapes.feature_of_parameter]
                )
                away = _TOWARD_A_ROW * away * shapes.is_location
                start[:-1, member, label] = self._rng.normal(away, _NOISE).T
        return start.reshape(len(start), -1)

    def _features(self, states: Ints) -> np.ndarray:
        """(row, parameter): the basis at each row's states."""
        features = np.zeros((len(states), self._shapes.basis.shape[1] + 1), np.float32)
        rows = np.arange(0, features.size, features.shape[1])[:, np.newaxis, np.newaxis]
        features.ravel()[rows + self._places.take(states, 0)] = self._values.take(states, 0)
        return features[:, :-1]

    def _masses(self) -> tuple[np.ndarray, np.ndarray]:
        """The tables before normalising (state, component), and their sums (feature, component)."""
        logits = self._shapes.basis @ self._parameters[:-1]
        logits += self._log_base
        masses = np.exp(logits.clip(-_LOGIT_RANGE, _LOGIT_RANGE, out=logits), out=logits)
        return masses, self._by_feature @ masses

    def _subclass_shares(self) -> np.ndarray:
        return softmax(self._parameters[-1].reshape(self._axes), axis=-1)

    def _coefficients(self, sums: np.ndarray) -> np.ndarray:
        """What `_inputs` is multiplied by to give log joints, less a constant for each row."""
        priors = np.log(self._subclass_shares()) + self._rows.log_prior[:, np.newaxis]
        return np.vstack([self._parameters[:-1], -np.log(sums), priors.ravel()], dtype=np.float32)

    def _inputs(self, states: Ints) -> np.ndarray:
        ones = np.ones((len(states), 1))
        return np.hstack([self._features(states), states >= 0, ones], dtype=np.float32)

    def gradient(self, states: Ints, labels: Ints, weights: np.ndarray) -> np.ndarray:
        """Of the conditional log-likelihood, under `weights` with the axes (member, row)."""
        (masses, sums), inputs = self._masses(), self._inputs(states)
        joint = (self._coefficients(sums).T @ inputs.T).reshape(len(weights), -1, len(labels))
        joint -= joint.max(axis=1, keepdims=True)
        np.exp(np.maximum(joint, -_LOGIT_RANGE + 10, out=joint), out=joint)
        # The flow through a component: its posterior given the label, less that without it.
        by_class, truth = (
            joint.reshape(*self._axes, -1),
            (slice(None), labels, slice(None), np.arange(len(labels))),
        )
        given = by_class[truth]
        given *= weights.T[..., np.newaxis] / given.sum(axis=-1, keepdims=True)
        joint *= (-weights / joint.sum(axis=1))[:, np.newaxis]
        by_class[truth] += given
        flows, n = inputs.T @ joint.reshape(-1, len(labels)).T, len(self._parameters) - 1
        masses *= (flows[n:-1] / sums)[self._feature_of_state]
        total = flows[-1].reshape(self._axes)
        logits = total - self._subclass_shares() * total.sum(axis=-1, keepdims=True)
        return np.vstack([flows[:n] - self._transposed @ masses, logits.ravel()])

    def train(self) -> Iterator[None]:
        """Adam, at a rate that falls to zero over the second half. Yields after each step."""
        rows, recipe, rng, parameters = self._rows, self._recipe, self._rng, self._parameters
        mean, square = np.zeros_like(parameters), np.zeros_like(parameters)
        members, total = np.arange(rows.n_members)[:, np.newaxis], float(rows.weights.sum())
        for step, batch in enumerate(_batches(rows.weights, recipe.steps, rng), 1):
            rates = (
                recipe.most_blanks * rng.random(BATCH) * (rng.random(BATCH) < recipe.blanked_rows)
            )
            states = blanked(rows.states[batch], rates[:, np.newaxis], rng)
            weights = (rows.folds[batch] != members) / np.float32(BATCH)
            gradient = self.gradient(states, rows.labels[batch], weights)
            gradient[:-1] -= recipe.ridge / total * parameters[:-1]
            if recipe.lasso:
                gradient[:-1] -= recipe.lasso / total * (20 * parameters[:-1]).clip(-1, 1)
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _SMOOTHING) * (gradient * gradient - square)
            rate = _RATE * min(1, 2 * (1 - (step - 1) / recipe.steps))
            rate *= (1 - _SMOOTHING**step) ** 0.5 / (1 - _MOMENTUM**step)
            parameters += rate * mean / (np.sqrt(square) + _EPSILON)
            yield

    def log_posteriors(self, states: Ints, members: Ints) -> Floats:
        """(row, class), each row by the member that `members` names."""
        coefficients = self._coefficients(self._masses()[1]).reshape(
            -1, self._axes[0], np.prod(self._axes[1:])
        )
        result = np.empty((len(states), self._axes[1]))
        for member in range(self._axes[0]):
            own = np.flatnonzero(members == member)
            for rows in np.array_split(own, len(own) // 1024 + 1) if len(own) else []:
                joint = self._inputs(states[rows]) @ coefficients[:, member]
                result[rows] = logsumexp(joint.reshape(-1, *self._axes[1:]), axis=-1)
        return log_softmax(result, axis=1)

    def networks(self, naive: Network) -> list[Network]:
        """The members as networks over the nodes of `naive` that have shapes."""
        target, shapes, size = naive[str(naive.target)], self._shapes, self._axes[-1]
        prior = target.replace(table=np.exp(self._rows.log_prior))
        bare = with_subclass(
            Network([prior, *(naive[n] for n in shapes.names)], naive.target), size
        )
        masses = self._masses()[0].astype(float).T.reshape(*self._axes, -1)
        tables = dict(
            zip(shapes.names, np.split(masses, shapes.starts[1:-1], axis=-1), strict=True)
        )
        tables |= {node.name: self._subclass_shares().astype(float) for node in bare if node.hidden}

        def member(place: int) -> Network:
            rows = {name: normalised(own[place]) for name, own in tables.items()}
            return bare.replace(
                *(
                    bare[n].replace(table=own.reshape(bare.table_shape(n)))
                    for n, own in rows.items()
                )
            )

        return [member(place) for place in range(self._axes[0])]


def _padded_rows(basis: sparse.csr_array) -> tuple[Ints, np.ndarray]:
    """(state, entry): each row's columns and values. Padding points past the last column.

    One more row of padding is what the gap, -1, selects.
    """
    lengths = np.append(np.diff(basis.indptr), 0)
    used = np.arange(lengths.max()) < lengths[:, np.newaxis]
    places, values = np.full(used.shape, basis.shape[1]), np.zeros(used.shape, np.float32)
    places[used], values[used] = basis.indices, basis.data
    return places, values


def blanked(states: Ints, rates: Floats | float, rng: np.random.Generator) -> Ints:
    return np.where(rng.random(states.shape, np.float32) < rates, -1, states)


def _batches(weights: Floats, steps: int, rng: np.random.Generator) -> Ints:
    """(step, row of the batch): shuffled passes, in which a row appears as often as it weighs."""
    needed, cumulative = steps * BATCH, np.cumsum(weights) / weights.sum()
    length = min(needed, max(len(weights), BATCH))
    points = (np.arange(length) + rng.random((-(-needed // length), 1))) / length
    passes = rng.permuted(np.searchsorted(cumulative[:-1], points, side="right"), axis=1)
    return passes.ravel()[:needed].reshape(steps, BATCH)
