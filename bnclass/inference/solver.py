"""The engine's answers for one network with its tables, as plain arrays."""

import bisect
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bnclass.arrays import Flags, Floats, Ints
from bnclass.encoding import GAP, rows_text
from bnclass.errors import BnclassError, complain, counted
from bnclass.inference.engine import Engine
from bnclass.inference.evidence import Evidence, probe
from bnclass.inference.layout import Layout
from bnclass.inference.limits import DEFAULT_MEMORY_LIMIT
from bnclass.inference.question import Task
from bnclass.network import Network
from bnclass.options import non_negative, thread_count

NO_EVIDENCE = Evidence(1, {})


class Solver:
    """Every method also says which rows are impossible; those get the answer for no evidence."""

    def __init__(
        self, network: Network, n_jobs: int | None = 1, memory_limit: float = DEFAULT_MEMORY_LIMIT
    ) -> None:
        if not isinstance(network, Network):
            raise BnclassError(f"expected a Network, got {network!r}; read_network reads a file")
        network.require_tables()
        self.network = network
        self.layout = Layout(network)
        self.tables = self.layout.tables(network)
        self.engine = Engine(
            self.layout,
            self.layout.without_zeros(self.tables),
            non_negative("memory_limit", memory_limit),
            thread_count(n_jobs),
        )

    def posterior(self, evidence: Evidence, names: tuple[str, ...]) -> tuple[Floats, Flags]:
        """(row, outcome), where the last of `names` runs fastest."""
        outcome = self.engine.job(Task.POSTERIOR, names, evidence).run(self.tables)
        answers, impossible = self._as_asked(outcome.answers, names), outcome.impossible
        if impossible.any():
            answers[impossible] = self.posterior(NO_EVIDENCE, names)[0]
        return answers, impossible

    def quick_posterior(self, codes: Mapping[str, int], names: tuple[str, ...]) -> Floats | None:
        """For one case, without the machinery of batches. None where `posterior` is needed."""
        number = self.layout.number
        row = [GAP] * len(number)
        for name, code in codes.items():
            row[number[name]] = code
        answers = self.engine.for_any_case(names).one_posterior(self.tables, row)
        return None if answers is None else self._as_asked(answers, names)[0]

    def log_joint(self, evidence: Evidence, names: tuple[str, ...] = ()) -> Floats:
        """(row, outcome): log P(outcome, evidence), which is -inf in an impossible row."""
        outcome = self.engine.job(Task.JOINT, names, evidence).run(self.tables)
        return self._as_asked(outcome.answers, names)

    def marginals(self, evidence: Evidence, names: Sequence[str]) -> tuple[list[Floats], Flags]:
        """(row, state) for each of `names`, from one backward pass."""
        results = [np.empty((evidence.n_rows, len(self.network.states(name)))) for name in names]
        return results, self._read_probes(Task.FLOWS, evidence, names, results)

    def best_states(
        self, evidence: Evidence, names: Sequence[str], *, jointly: bool
    ) -> tuple[list[Ints], Flags]:
        """(row) for each of `names`: its likeliest state, or its state in the best completion."""
        results: list[Ints] = [np.empty(evidence.n_rows, np.int16) for _ in names]
        task = Task.MAXIMUM if jointly else Task.FLOWS
        return results, self._read_probes(task, evidence, names, results)

    def _read_probes(
        self, task: Task, evidence: Evidence, names: Sequence[str], results: Sequence[np.ndarray]
    ) -> Flags:
        def collect(rows: slice, flows: list[Floats]) -> None:
            for result, marginal in zip(results, flows[len(evidence.factors) :], strict=True):
                result[rows] = marginal if result.ndim == 2 else marginal.argmax(axis=1)

        probed = Evidence(evidence.n_rows, evidence.codes, (*evidence.factors, *map(probe, names)))
        outcome = self.engine.job(task, (), probed).run(self.tables, collect=collect)
        impossible = outcome.impossible
        if impossible.any():
            priors = [np.empty_like(result[:1]) for result in results]
            self._read_probes(task, NO_EVIDENCE, names, priors)
            for result, prior in zip(results, priors, strict=True):
                result[impossible] = prior
        return impossible

    def _as_asked(self, answers: Floats, names: tuple[str, ...]) -> Floats:
        """The engine orders an answer's axes by variable number."""
        asked = [self.layout.number[name] for name in names]
        given = sorted(asked)
        if asked == given:
            return answers
        by_axis = answers.reshape(len(answers), *self.layout.shape(given))
        return by_axis.transpose(0, *(1 + given.index(v) for v in asked)).reshape(answers.shape)

    def contradiction(self, evidence: Evidence, row: int) -> str:
        """What is ruled out in an impossible row: the first value that the earlier ones exclude."""
        codes = {name: column[row : row + 1] for name, column in evidence.codes.items()}
        observed = [name for name in self.network.order if name in codes and codes[name][0] >= 0]

        def is_impossible(count: int) -> bool:
            prefix = Evidence(1, {name: codes[name] for name in observed[: count + 1]})
            return bool(self.log_joint(prefix)[0, 0] == -np.inf)

        place = bisect.bisect_left(range(len(observed)), True, key=is_impossible)
        if place == len(observed):
            return "the tables rule out all that the likelihoods allow"
        state = self.network.states(observed[place])[codes[observed[place]][0]]
        given = " together with the other values" if place else ""
        return f"the tables rule out {observed[place]!r} = {state!r}{given}"

    def report_impossible(
        self, evidence: Evidence, impossible: Flags, index: pd.Index, outcome: str, *, strict: bool
    ) -> None:
        if impossible.any():
            problem = (
                f"probability zero in {counted(int(impossible.sum()), 'row')} "
                f"({rows_text(index, impossible)}): in the first, "
                f"{self.contradiction(evidence, int(impossible.argmax()))}"
            )
            complain(problem, outcome, strict=strict)
