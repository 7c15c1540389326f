"""Exact answers about sequences, for one dynamic network and its tables."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnclass.arrays import Flags, Floats, Ints
from bnclass.features.evidence import EncodedRows, concatenated
from bnclass.inference.engine.limits import DEFAULT_MEMORY_LIMIT
from bnclass.inference.sequences.chain import Chain, Pattern
from bnclass.inference.sequences.rows import Sequences
from bnclass.inference.sequences.trellis import Factor, Pass, Trellis
from bnclass.network.network import Network

_MAX_CACHED_CHAINS = 8
Sweep = Callable[[Trellis], Pass]  # One of the methods of a trellis.


class Answers(NamedTuple):
    marginals: Floats  # (step, state). A step that the earlier ones rule out counts as empty.
    is_impossible: Flags  # (step)


class Belief(NamedTuple):
    """All that the later steps of a sequence need to know of the steps so far."""

    codes: Ints  # (variable of the chain): in the last step
    logs: Floats  # (entry): the posterior of the variables that it lacks


class SequenceSolver:
    def __init__(
        self, network: Network, n_jobs: int | None = 1, memory_limit: float = DEFAULT_MEMORY_LIMIT
    ) -> None:
        network.require_tables()
        self.network = network
        self.memory_limit = memory_limit
        self._n_jobs = n_jobs
        self._chains: dict[Pattern, Chain] = {}

    def answers(self, sequences: Sequences, asked: str, sweep: Sweep) -> Answers:
        """Return what `sweep` finds about the node `asked`."""
        marginals, log_likelihoods = self._passes(sequences, asked, sweep)
        is_impossible = np.zeros(sequences.rows.n_rows, np.bool_)
        failed = np.flatnonzero(log_likelihoods == -np.inf)
        if len(failed):
            steps = sequences.steps_of(failed)
            sequences = sequences.take(failed)
            is_impossible[steps] = self._impossible_steps(sequences)
            emptied = replace(sequences, rows=self.emptied(sequences.rows, is_impossible[steps]))
            marginals[steps] = self._passes(emptied, asked, sweep)[0]
        return Answers(marginals, is_impossible)

    def log_likelihoods(self, sequences: Sequences, asked: str) -> Floats:
        """Return (sequence), with -inf for an impossible one. Any node may be `asked`."""
        return self._passes(sequences, asked, Trellis.filtered)[1]

    def advance(
        self, belief: Belief | None, steps: EncodedRows, asked: str
    ) -> tuple[Floats, Belief] | None:
        """Filter a sequence's next steps, and return the last one's posterior; None if impossible.

        With a `belief`, the first of the `steps` stands for the step that it is about.
        """
        sequences = Sequences(steps, np.array([0, steps.n_rows]))
        chain = self._chain(self._any_rows(sequences, asked))
        trellis = chain.trellis(sequences)
        if belief is not None:
            trellis = _resumed(trellis, belief)
        found, logs = trellis.last_message()
        if found.log_totals[0] == -np.inf:
            return None
        return found.marginals[-1], Belief(trellis.codes[-1].copy(), logs)

    def emptied(self, rows: EncodedRows, chosen: Flags) -> EncodedRows:
        """Forget the chosen steps' evidence, but for the static numbers, which all steps need."""
        names = [*rows.codes, *(name for name in rows.values if not self.network[name].static)]
        return rows.masked(names, np.broadcast_to(~chosen, (len(names), rows.n_rows)))

    def _passes(self, sequences: Sequences, asked: str, sweep: Sweep) -> tuple[Floats, Floats]:
        pattern = Pattern.of(self.network, sequences, asked)
        if sweep is Trellis.best_path:  # What it is the path of must not depend on other sequences.
            pattern = pattern._replace(observed=self._observable, may_follow_more=False)
            pattern = pattern._replace(late=frozenset())
        chain = self._chain(pattern)
        passes = [sweep(chain.trellis(batch)) for batch in chain.batches(sequences)]
        if len(passes) == 1:
            return passes[0].marginals, passes[0].log_totals
        width = len(self.network.states(asked))
        marginals = np.concatenate([np.empty((0, width)), *(each.marginals for each in passes)])
        return marginals, np.concatenate([np.empty(0), *(each.log_totals for each in passes)])

    def _impossible_steps(self, sequences: Sequences) -> Flags:
        chain = self._chain(self._any_rows(sequences, None))
        flags = []
        for batch in chain.batches(sequences):
            twins = self.emptied(batch.rows, np.ones(batch.rows.n_rows, np.bool_))
            starts = np.append(batch.starts, batch.starts[1:] + batch.rows.n_rows)
            both = Sequences(concatenated([batch.rows, twins]), starts)
            flags.append(chain.trellis(both).impossible_steps())
        return np.concatenate(flags)

    def _any_rows(self, sequences: Sequences, asked: str | None) -> Pattern:
        """Return a pattern whose variables are the same, whatever the steps have or lack."""
        rows = sequences.rows
        statics = [node for node in self.network if node.static]
        numbers = (node.name for node in statics if not node.is_discrete)
        return Pattern(
            self._observable,
            frozenset(name for name in numbers if not rows.is_uncertain(name).any()),
            frozenset(rows.censored),
            frozenset(node.name for node in statics if node.is_discrete and not node.hidden),
            asked,
        )

    @property
    def _observable(self) -> frozenset[str]:
        return frozenset(node.name for node in self.network if not node.hidden)

    def _chain(self, pattern: Pattern) -> Chain:
        if (found := self._chains.get(pattern)) is None:
            found = Chain.of(self.network, pattern, self._n_jobs, self.memory_limit)
            kept = self._chains if len(self._chains) < _MAX_CACHED_CHAINS else {}
            self._chains = kept | {pattern: found}  # A new one, since threads may be reading.
        return found


def _resumed(trellis: Trellis, belief: Belief) -> Trellis:
    """Return the trellis with the belief as its first step."""
    frontier = trellis.frontier
    lacking = (v for v in sorted(frontier.carried) if belief.codes[v] < 0)
    scope = tuple(len(frontier.sizes) + v for v in lacking)
    return replace(
        trellis,
        frontier=frontier.starting_with(scope),
        codes=np.vstack([belief.codes, trellis.codes[1:]]),
        first=[Factor(belief.logs[np.newaxis], 0)],
    )
