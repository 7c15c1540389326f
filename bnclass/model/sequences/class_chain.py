"""A Markov chain of the classes, and what it makes of each row's evidence."""

from dataclasses import dataclass

import numpy as np

from bnclass.arrays import Flags, Floats, Ints
from bnclass.inference.sequences.trellis import Factor, Frontier, Trellis
from bnclass.model.sequences.timeline import Order

_TINY = 1e-300
_MAX_SCALINGS = 200
_SCALED = 1e-4


@dataclass(frozen=True, eq=False)
class ClassChain:
    """Arrays by place follow an `Order`."""

    initial: Floats  # (state)
    transitions: Floats  # (state, next state), for one step

    @property
    def is_static(self) -> bool:
        return bool((np.diag(self.transitions) == 1).all())

    def moved(self, shares: Floats, n_steps: Ints, *, backward: bool = False) -> Floats:
        """Multiply each row of `shares` (place, state) by the transitions, so many times."""
        powers, which = self._powers(n_steps)
        return _products(shares, powers.swapaxes(1, 2) if backward else powers, which)

    def trellis(self, logs: Floats, order: Order, at_start: Floats) -> Trellis:
        """`logs` (place, state) are the evidence, and `at_start` (sequence, state) the prior."""
        powers, which = self._powers(order.gaps)
        scopes = ((1,),), ((0, 1), (1,))
        frontier = Frontier(("the class",), self.initial.shape, frozenset([0]), *scopes, asked=0)
        first = Factor(logs_of(at_start) + logs[order.starts[:-1]])
        moves = Factor(logs_of(powers).reshape(len(powers), -1), which)
        unknown = np.full((len(logs), 1), -1, np.int16)
        return Trellis(frontier, order.starts, unknown, [first], [moves, Factor(logs)], np.inf)

    def with_empty_rows(
        self, known: Floats, order: Order, has_data: Flags, lookahead: bool
    ) -> Floats:
        """Return (place, state), from the `known` marginals of the rows that have data."""
        found = np.empty((len(has_data), len(self.initial)))
        found[has_data] = known
        empty = np.flatnonzero(~has_data)
        filled = np.flatnonzero(has_data)
        # Beside a sequence's own rows with data, these can be of another, or none.
        before, after = (
            np.append(filled, empty[:1])[np.searchsorted(filled, empty) + x] for x in (-1, 0)
        )
        is_own = (
            has_data[x] & (order.sequence_of[x] == order.sequence_of[empty])
            for x in (before, after)
        )
        has_before, has_after = is_own
        last = np.where(has_before[:, np.newaxis], found[before], self.initial)
        found[empty] = self.moved(last, order.steps[empty] - has_before * order.steps[before])
        if lookahead:  # As in the backward pass of smoothing.
            empty, after = empty[has_after], after[has_after]
            n_steps = order.steps[after] - order.steps[empty]
            surprise = found[after] / np.maximum(self.moved(found[empty], n_steps), _TINY)
            found[empty] *= self.moved(surprise, n_steps, backward=True)
            found[empty] /= found[empty].sum(axis=1, keepdims=True)
        return found

    def best_path(self, marginals: Floats, order: Order) -> Ints:
        """Return the mode of the chain with these marginals, and the transitions' odds ratios.

        Iterative proportional fitting finds each pair's joint distribution. It scales the
        transitions' rows and columns, and the columns' scales then give the conditionals.
        """
        powers, which = self._powers(order.gaps)
        backward = powers.swapaxes(1, 2)
        before = np.roll(marginals, 1, axis=0)
        columns = np.ones_like(marginals)
        pending = np.flatnonzero(order.gaps)
        for _ in range(_MAX_SCALINGS):
            rows = before[pending] / _products(columns[pending], backward, which[pending])
            sums = _products(rows, powers, which[pending])
            error = np.abs(sums * columns[pending] - marginals[pending]).max(axis=1, initial=0)
            columns[pending] = np.maximum(marginals[pending] / sums, 1e-100)
            pending = pending[error > _SCALED]
        totals = np.where(order.gaps[:, np.newaxis] > 0, _products(columns, backward, which), 1)
        logs = logs_of(columns) - np.roll(logs_of(totals), -1, axis=0)
        trellis = self.trellis(logs, order, marginals[order.starts[:-1]])
        return trellis.best_path().marginals.argmax(axis=1)

    def _powers(self, n_steps: Ints) -> tuple[Floats, Ints]:
        """Return the distinct powers of the transitions, and which one each of `n_steps` is."""
        distinct, which = np.unique(n_steps, return_inverse=True)
        powers = np.empty((len(distinct), *self.transitions.shape))
        for power, count in zip(powers, distinct.tolist(), strict=True):
            power[:] = np.linalg.matrix_power(self.transitions, count)
        return powers / powers.sum(axis=2, keepdims=True), which


def logs_of(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, _TINY))


def _products(vectors: Floats, matrices: Floats, which: Ints) -> Floats:
    found = np.empty_like(vectors)
    by_matrix = np.argsort(which, kind="stable")
    bounds = np.searchsorted(which[by_matrix], np.arange(1, len(matrices)))
    for matrix, places in zip(matrices, np.split(by_matrix, bounds), strict=False):
        found[places] = vectors[places] @ matrix
    return found
