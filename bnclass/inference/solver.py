"""Exact answers for one network and its tables, as plain arrays."""

import bisect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, Floats
from bnclass.data import MISSING, EncodedRows, RowFactor, rows_text
from bnclass.errors import BnclassError, complain, counted
from bnclass.inference.compiler import Layout, Task
from bnclass.inference.densities import with_density_factors
from bnclass.inference.engine import DEFAULT_MEMORY_LIMIT, Engine, Job
from bnclass.network import Network
from bnclass.options import non_negative, thread_count

NO_EVIDENCE = EncodedRows(1, {})
GETS_THE_PRIOR = "such a row gets the prior"


@dataclass(frozen=True)
class Marginal:
    """A request for the joint posterior of the nodes `scope`, with the axes (row, *scope).

    `take` reduces the posterior of a slab of rows to what the caller wants to keep.
    """

    scope: tuple[str, ...]
    take: Callable[[Floats], np.ndarray]


class Solver:
    """Runs the engine on one network's tables.

    `posterior` and `read` also flag the impossible rows, which get the answer for no evidence.
    """

    def __init__(
        self, network: Network, n_jobs: int | None = 1, memory_limit: float = DEFAULT_MEMORY_LIMIT
    ) -> None:
        if not isinstance(network, Network):
            raise BnclassError(f"expected a Network, got {network!r}; read_network reads a file")
        network.require_tables()
        self.network = network
        self.layout = Layout(network)
        self.tables = self.layout.tables(network)
        limit, threads = non_negative("memory_limit", memory_limit), thread_count(n_jobs)
        self.engine = Engine(self.layout, self.layout.without_zeros(self.tables), limit, threads)

    def job(self, task: Task, names: tuple[str, ...], evidence: EncodedRows) -> Job:
        """Plan a task over the rows. Evidence on nodes that this network lacks is left out."""
        codes = {n: column for n, column in evidence.codes.items() if n in self.layout.number}
        rows = with_density_factors(self.network, replace(evidence, codes=codes))
        return self.engine.job(task, names, rows)

    def posterior(self, evidence: EncodedRows, names: tuple[str, ...]) -> tuple[Floats, Flags]:
        """Return the posterior (row, outcome), in which the last of `names` runs fastest."""
        outcome = self.job(Task.POSTERIOR, names, evidence).run(self.tables)
        answers, impossible = self._as_asked(outcome.answers, names), outcome.impossible
        if impossible.any():
            answers[impossible] = self.posterior(NO_EVIDENCE, names)[0]
        return answers, impossible

    def quick_posterior(self, codes: Mapping[str, int], names: tuple[str, ...]) -> Floats | None:
        """Return one case's posterior without the overhead of a batch.

        Return None if the case underflows or is impossible, and so needs `posterior`.
        """
        number = self.layout.number
        row = [MISSING] * len(number)
        for name, code in codes.items():
            row[number[name]] = code
        answers = self.engine.for_any_case(names).one_posterior(self.tables, row)
        return None if answers is None else self._as_asked(answers, names)[0]

    def log_joint(self, evidence: EncodedRows, names: tuple[str, ...] = ()) -> Floats:
        """Return log P(outcome, evidence) with the axes (row, outcome); -inf if impossible."""
        outcome = self.job(Task.JOINT, names, evidence).run(self.tables)
        return self._as_asked(outcome.answers, names)

    def read(
        self, evidence: EncodedRows, marginals: Sequence[Marginal], *, maximise: bool = False
    ) -> tuple[list[np.ndarray], Flags]:
        """Return what each marginal takes from each row's posterior, in one backward pass.

        With `maximise`, the posterior is 1 at the most probable explanation and 0 elsewhere.
        """
        results = []
        for marginal in marginals:
            shape = [len(self.network.states(name)) for name in marginal.scope]
            example = marginal.take(np.zeros((1, *shape)))
            results.append(np.empty((evidence.n_rows, *example.shape[1:]), example.dtype))

        def collect(rows: slice, flows: list[Floats]) -> None:
            posteriors = flows[len(flows) - len(marginals) :]
            for result, marginal, posterior in zip(results, marginals, posteriors, strict=True):
                result[rows] = marginal.take(posterior)

        # A factor of ones changes nothing, and the flow through it is its scope's posterior.
        factors = (*evidence.factors, *(RowFactor(m.scope, lambda rows: 0.0) for m in marginals))
        task = Task.MAXIMUM if maximise else Task.FLOWS
        job = self.job(task, (), replace(evidence, factors=factors))
        impossible = job.run(self.tables, collect=collect).impossible
        if impossible.any():
            priors = self.read(NO_EVIDENCE, marginals, maximise=maximise)[0]
            for result, prior in zip(results, priors, strict=True):
                result[impossible] = prior
        return results, impossible

    def _as_asked(self, answers: Floats, names: tuple[str, ...]) -> Floats:
        """Reorder the outcomes from the engine's order of variables to that of `names`."""
        asked = [self.layout.number[name] for name in names]
        given = sorted(asked)
        if asked == given:
            return answers
        by_axis = answers.reshape(len(answers), *self.layout.shape(given))
        return by_axis.transpose(0, *(1 + given.index(v) for v in asked)).reshape(answers.shape)

    def contradiction(self, evidence: EncodedRows, row: int) -> str:
        """Describe the first value of an impossible row that the values before it rule out."""
        codes = {name: column[row : row + 1] for name, column in evidence.codes.items()}
        observed = [name for name in self.network.order if name in codes and codes[name][0] >= 0]

        def is_impossible(count: int) -> bool:
            prefix = EncodedRows(1, {name: codes[name] for name in observed[: count + 1]})
            return bool(self.log_joint(prefix)[0, 0] == -np.inf)

        place = bisect.bisect_left(range(len(observed)), True, key=is_impossible)
        if place == len(observed):
            return "the tables rule out all that its numbers, words or likelihoods allow"
        state = self.network.states(observed[place])[codes[observed[place]][0]]
        given = " together with the other values" if place else ""
        return f"the tables rule out {observed[place]!r} = {state!r}{given}"

    def report_impossible(
        self,
        evidence: EncodedRows,
        impossible: Flags,
        index: pd.Index,
        outcome: str,
        *,
        strict: bool,
    ) -> None:
        """Warn of impossible rows, or raise if `strict`. `outcome` says how they are treated."""
        if impossible.any():
            rows = f"{counted(int(impossible.sum()), 'row')} ({rows_text(index, impossible)})"
            cause = self.contradiction(evidence, int(impossible.argmax()))
            complain(f"probability zero in {rows}: in the first, {cause}", outcome, strict=strict)
