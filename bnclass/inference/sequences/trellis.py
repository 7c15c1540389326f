"""Sequences of factors over a few discrete variables, and the answers that a sweep gives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bnclass.arrays import Flags, Floats, Ints
from bnclass.errors import IntractableError, counted, listing
from bnclass.inference.compiler.layout import contiguous_strides
from bnclass.inference.engine.limits import DEFAULT_MEMORY_LIMIT, size_text
from bnclass.inference.kernels.lanes import LANES
from bnclass.inference.kernels.products import LINEAR, LOGS, MAXIMUM
from bnclass.inference.sequences import kernel
from bnclass.inference.sequences.products import N_INNER, Work
from bnclass.inference.sequences.scaling import exponentiate, subtract_greatest

Scope = tuple[int, ...]  # Rising. Of n variables, v is in the step before, and n + v in this one.


class Factor(NamedTuple):
    """A table for each step. A first step's factor counts sequences in place of steps."""

    logs: Floats  # (setting, entry), with the scope's last variable running fastest
    settings: Ints | int | None = None  # (step), or one for all. With None, each has its own.


@dataclass(frozen=True, eq=False)
class Frontier:
    """The order in which a step's factors are multiplied, whatever their numbers are."""

    names: tuple[str, ...]
    sizes: tuple[int, ...]
    carried: frozenset[int]  # The variables that the next step needs, and the asked one.
    first: tuple[Scope, ...]  # The scopes of the first step's factors,
    later: tuple[Scope, ...]  # and of the other steps'.
    asked: int = -1

    @cached_property
    def orders(self) -> tuple[list[int], list[int]]:
        return self._order(self.first, set()), self._order(self.later, set(self.carried))

    @cached_property
    def sweep(self) -> kernel.Sweep:
        n = len(self.sizes)
        sizes = np.array(self.sizes * 2, np.int64)
        shape = (len(self.first) + len(self.later), 2 * n)
        in_source = np.zeros(shape, np.bool_)
        in_target = np.zeros(shape, np.bool_)
        strides = np.zeros(shape, np.int64)
        product = 0
        starts = set[int](), set(self.carried)
        for scopes, order, held in zip((self.first, self.later), self.orders, starts, strict=True):
            for place, factor in enumerate(order):
                scope = list(scopes[factor])
                in_source[product, list(held)] = True
                held = self._still_needed({*held, *scope}, [scopes[i] for i in order[place + 1 :]])
                in_target[product, list(held)] = True
                strides[product, scope] = contiguous_strides(sizes[scope].tolist())
                product += 1
        n_transitions = int(in_source[len(self.first) :, :n].any(axis=1).sum())
        asked = n + self.asked if self.asked >= 0 else -1
        n_first = len(self.first)
        reshapes = ((in_source | (strides > 0)) != (in_source & in_target)).any(axis=1)
        stages = np.split(reshapes, [n_first])
        n_reshaping = np.array([np.flatnonzero(x).max(initial=0) + 1 for x in stages], np.int64)
        return kernel.Sweep(
            sizes, n_first, in_source, in_target, strides, n_transitions, n_reshaping, asked
        )

    def starting_with(self, scope: Scope) -> "Frontier":
        """Return the frontier whose first step has one factor."""
        if scope not in self._resumed:
            self._resumed[scope] = replace(self, first=(scope,))
        return self._resumed[scope]

    @cached_property
    def _resumed(self) -> dict[Scope, "Frontier"]:
        return {}

    def _still_needed(self, variables: set[int], scopes: Sequence[Scope]) -> set[int]:
        return variables & {len(self.sizes) + v for v in self.carried}.union(*scopes)

    def _order(self, scopes: Sequence[Scope], held: set[int]) -> list[int]:
        """Take the factor that leaves the least message, but transitions before the rest."""
        n = len(self.sizes)
        left = list(range(len(scopes)))
        order = []

        def after(factor: int) -> set[int]:
            others = [scopes[each] for each in left if each != factor]
            return self._still_needed({*held, *scopes[factor]}, others)

        def cost(factor: int) -> tuple[bool, int]:
            is_emission = min(scopes[factor], default=n) >= n
            return is_emission, math.prod(self.sizes[v % n] for v in after(factor))

        while left:
            order.append(min(left, key=cost))
            held = after(order[-1])
            left.remove(order[-1])
        return order


class Pass(NamedTuple):
    """The answers for a sequence that is impossible are undefined, and it has no flows."""

    log_totals: Floats  # (sequence): -inf if it is impossible
    marginals: Floats  # (step, state of the asked variable)
    flows: list[Floats]  # For each factor, first steps' first, in the shape of its logarithms.


@dataclass(frozen=True, eq=False)
class Trellis:
    frontier: Frontier
    starts: Ints  # (sequence + 1): each one's first step
    codes: Ints  # (step, variable): its state, or -1
    first: Sequence[Factor]  # For the frontier's scopes.
    later: Sequence[Factor]
    memory_limit: float = DEFAULT_MEMORY_LIMIT

    def filtered(self) -> Pass:
        return self._run(has_tape=False)

    def smoothed(self) -> Pass:
        return self._run(has_tape=True)

    def with_flows(self, weights: Floats) -> Pass:
        """Also return the expected use of each entry, under `weights` (sequence)."""
        return self._run(has_tape=True, weights=weights)

    def best_path(self) -> Pass:
        """The marginals are 1 along the most probable path of all the variables (Viterbi's)."""
        return self._run(has_tape=True, semirings=(MAXIMUM,))

    def last_message(self) -> tuple[Pass, Floats]:
        """Filter one sequence. Also return the log posterior of what its last step lacks."""
        results = self._results(has_tape=False, has_flows=False)
        work = self._work()
        sweep = self.frontier.sweep
        kernel.forward(LOGS, sweep, self._steps(LOGS)[0], work, results, np.arange(1), 0)
        totals = np.add.reduceat(results.log_totals, self.starts[:-1])
        length = int(self._lengths(sweep.in_target[-1], self.codes[-1:], self.codes[-1:])[0])
        return Pass(totals, results.marginals, []), work.messages[:length].copy()

    def impossible_steps(self) -> Flags:
        """Flag the steps that the earlier ones rule out, in the first half of the sequences.

        The second half must be their twins with no evidence, whose steps then take their place.
        """
        results = self._results(has_tape=False, has_flows=False)
        half = len(self.codes) // 2
        steps = self._steps(LOGS)[0]
        sequences = np.arange(len(self.starts) // 2)
        kernel.forward(LOGS, self.frontier.sweep, steps, self._work(), results, sequences, half)
        return results.log_totals[:half] == -np.inf

    def _run(
        self,
        *,
        has_tape: bool,
        weights: Floats | None = None,
        semirings: tuple[int, ...] = (LINEAR, LOGS),
    ) -> Pass:
        """Run each sequence in probabilities, and those that may have underflowed in logarithms."""
        sweep = self.frontier.sweep
        work = self._work()
        results = self._results(has_tape=has_tape, has_flows=weights is not None)
        forward = results._replace(marginals=results.marginals[:0]) if has_tape else results
        pending = np.arange(len(self.starts) - 1)
        log_totals = np.empty(len(pending))
        weights = np.ones(len(pending)) if weights is None else np.array(weights)
        for semiring in semirings:
            steps, scales = self._steps(semiring)
            kernel.forward(semiring, sweep, steps, work, forward, pending, 0)
            totals = np.add.reduceat(results.log_totals + scales, self.starts[:-1])
            log_totals[pending] = totals[pending]
            if has_tape:
                done = pending[totals[pending] > -np.inf]
                in_logs = partial(kernel.backward_in_logs, semiring)
                backward = kernel.backward if semiring == LINEAR else in_logs
                backward(sweep, steps, work, results, done, weights)
            pending = pending[np.isnan(totals[pending])]
            if not len(pending):
                break
        parts = np.split(results.flows, self._bounds[1:-1]) if len(results.flows) else ()
        flows = [x.reshape(y.logs.shape) for x, y in zip(parts, self._factors, strict=False)]
        return Pass(log_totals, results.marginals, flows)

    @property
    def _factors(self) -> list[Factor]:
        return [*self.first, *self.later]

    @cached_property
    def _bounds(self) -> Ints:
        """(factor + 1): where each one's numbers start."""
        return np.cumsum([0, *(factor.logs.size for factor in self._factors)])

    def _steps(self, semiring: int) -> tuple[kernel.Steps, Floats]:
        """Also return (step): the logarithm of what its factors were divided by."""
        values = np.empty(-(-self._bounds[-1] // LANES) * LANES)
        values[self._bounds[-1] :] = 0
        scales = np.zeros(len(self.codes))
        firsts = self.starts[:-1]
        offsets = np.empty((max(len(self.first), len(self.later)), len(self.codes)), np.int64)
        # The first steps come last, since they overwrite what the later ones' factors gave them.
        stages = (
            (self.frontier.orders[1], len(self.first), slice(None)),
            (self.frontier.orders[0], 0, firsts),
        )
        for order, base, steps in stages:
            scales[steps] = 0
            for place, number in enumerate(order):
                logs, settings = self._factors[base + number]
                start, stop = self._bounds[base + number : base + number + 2]
                if settings is None:
                    offsets[place, steps] = np.arange(start, stop, logs.shape[1])
                else:
                    offsets[place, steps] = start + settings * logs.shape[1]
                if semiring != LINEAR:
                    values[start:stop] = logs.ravel()
                    continue
                greatest = np.empty(len(logs))
                logs = np.require(logs, np.float64, ["C", "W"])
                subtract_greatest(logs, values[start:stop], greatest)
                scales[steps] += greatest if settings is None else greatest[settings]
        if semiring == LINEAR:
            exponentiate(values)
        starts = np.require(self.starts, np.int64, ["C", "W"])
        codes = np.require(self.codes, np.int16, ["C", "W"])
        return kernel.Steps(starts, codes, offsets, values), scales

    def _lengths(self, has_variable: Flags, before: Ints, codes: Ints) -> Floats:
        """Return (step): the entries of a message over these variables."""
        lengths = np.ones(len(codes))
        for v in np.flatnonzero(has_variable):
            step, own = divmod(v, codes.shape[1])
            is_lacked = (codes if step else before)[:, own] < 0
            np.multiply(lengths, self.frontier.sizes[own], out=lengths, where=is_lacked)
        return lengths

    def _work(self) -> Work:
        sweep = self.frontier.sweep
        n_places = max(len(self.first), len(self.later))
        widest = (self.codes.min(axis=0, initial=0))[np.newaxis]
        width = max(self._lengths(each, widest, widest)[0] for each in sweep.in_target)
        if width > len(self.codes):  # Then it pays to see what each step really lacks.
            before = np.roll(self.codes, 1, axis=0)
            before[self.starts[:-1]] = 0
            width = max(self._lengths(each, before, self.codes).max() for each in sweep.in_target)
        self._check_memory(16 * width * (n_places + 1))
        n_loops = len(sweep.sizes) + N_INNER
        return Work(
            state=np.zeros(len(sweep.sizes), np.int64),
            loops=np.zeros((n_places, n_loops, 4), np.int64),
            n_loops=np.zeros(n_places, np.int64),
            lengths=np.zeros(n_places + 1, np.int64),
            counters=np.zeros(n_loops, np.int64),
            messages=np.zeros((n_places + 1) * int(width)),
            back=np.zeros((n_places + 1) * int(width)),
            width=int(width),
        )

    def _results(self, *, has_tape: bool, has_flows: bool) -> kernel.Results:
        n_steps = len(self.codes)
        tape_starts = np.zeros(n_steps * has_tape + 1, np.int64)
        if has_tape:
            lengths = self._lengths(self.frontier.sweep.in_target[-1], self.codes, self.codes)
            self._check_memory(8 * lengths.sum())
            np.cumsum(lengths.astype(np.int64), out=tape_starts[1:])
        asked = self.frontier.asked
        shape = (n_steps, self.frontier.sizes[asked]) if asked >= 0 else (0, 0)
        flows = np.zeros(self._bounds[-1] * has_flows)
        tape = np.empty(tape_starts[-1])
        return kernel.Results(np.zeros(n_steps), np.zeros(shape), tape, tape_starts, flows)

    def _check_memory(self, n_bytes: float) -> None:
        if n_bytes > self.memory_limit:
            lacked = np.flatnonzero(self.codes.min(axis=0) < 0)
            names = [self.frontier.names[v] for v in lacked]
            task = f"following {listing(names, 12)} through {counted(len(self.codes), 'step')}"
            raise IntractableError(
                f"{task} would need {size_text(n_bytes)} of memory, and the limit is "
                f"{size_text(self.memory_limit)}. Give fewer nodes an arc to the next step, give "
                "them fewer states, or raise memory_limit (--memory-limit)"
            )
