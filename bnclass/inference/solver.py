"""Exact answers for one network and its tables, as plain arrays."""

import bisect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bnclass.advice.queries import warn_of_impossible_rows
from bnclass.arrays import Flags, Floats
from bnclass.errors import BnclassError
from bnclass.features.evidence import NO_EVIDENCE, EncodedRows, RowFactor
from bnclass.inference.case_solver import CaseSolver, WorkspacePool
from bnclass.inference.compiler.layout import Layout
from bnclass.inference.compiler.question import Task
from bnclass.inference.densities import Densities, DensityPlan
from bnclass.inference.engine.dispatch import Engine
from bnclass.inference.engine.job import Job
from bnclass.inference.engine.limits import DEFAULT_MEMORY_LIMIT
from bnclass.inference.regressions.equation import LoneEquation, rules_out_values
from bnclass.inference.regressions.groups import Request, together
from bnclass.inference.regressions.posteriors import count_moments, gaussian_components
from bnclass.inference.repeats import Answers, answer_distinct_rows
from bnclass.network.families import linked_nodes, regression_nodes
from bnclass.network.network import Network
from bnclass.network.unfolding import refuse_dynamic
from bnclass.options import non_negative, thread_count

_MAX_CACHED_DENSITIES = 8


@dataclass(frozen=True)
class Marginal:
    """A request for the joint posterior of the nodes `scope`, with the axes (row, *scope).

    `take` reduces the posterior of a slab of rows to what the caller wants to keep.
    """

    scope: tuple[str, ...]
    take: Callable[[Floats], np.ndarray] = np.asarray


# Reduces the posterior of the named Gaussian node, which is a mixture, to one result for each row.
# It takes the weights (row, setting), and the components (row, setting, mean or sd).
MixtureReader = Callable[[str, Floats, Floats], Floats]


def tilted_components(
    densities: Densities,
    rows: EncodedRows,
    slab: slice,
    flows: Sequence[Floats],
    names: Sequence[str],
) -> dict[str, Floats]:
    """Return (row, setting, mean or sd) for the Gaussians that a regression group bears on."""
    found: dict[str, Floats] = {}
    for factor, flow in zip(densities.regressions, flows, strict=True):
        for place, members in factor.group.gaussians.items():
            asked = [n for n in members if n in names and n in factor.group.uncertain]
            scope = densities.integrators[place].group.scope
            components = (
                gaussian_components(factor, rows, slab, flow, asked, scope) if asked else ()
            )
            found.update(zip(asked, components, strict=True))
    return found


class Solver:
    """Runs the engine on one network's tables.

    `posterior` and `read` also flag the impossible rows, which get the answer for no evidence.
    """

    def __init__(
        self, network: Network, n_jobs: int | None = 1, memory_limit: float = DEFAULT_MEMORY_LIMIT
    ) -> None:
        if not isinstance(network, Network):
            raise BnclassError(f"expected a Network, got {network!r}; read_network reads a file")
        refuse_dynamic(network, "this question")
        network.require_tables()
        self.network = network
        self.layout = Layout(network)
        self.tables = self.layout.tables(network)
        limit = non_negative("memory_limit", memory_limit)
        threads = thread_count(n_jobs)
        self.engine = Engine(self.layout, self.layout.zeros(self.tables), limit, threads)
        self.linked = linked_nodes(network)
        self.has_regressions = bool(regression_nodes(network))
        # The density of a regression's Gaussian parents often cannot change a posterior.
        self._drops_constants = self.has_regressions and not any(map(rules_out_values, network))
        self._densities: dict[tuple[object, ...], Densities] = {}
        self._equations: dict[tuple[str, ...], LoneEquation | None] = {}
        self._cases = WorkspacePool[CaseSolver]()

    def densities(
        self, evidence: EncodedRows, asked: Collection[str] = (), *, needs_flows: bool = False
    ) -> Densities:
        """Return the row factors of the evidence, which allow for questions about `asked`."""
        network = self.network
        known = [name for name in evidence.values if name in network]
        censored = frozenset(name for name in known if np.any(evidence.censored.get(name, 0)))
        needs_quadrature = self.has_regressions or censored
        watched = [*known, *evidence.codes] if needs_quadrature else self.linked.intersection(known)
        n_missing = {n: np.count_nonzero(evidence.missing(n)) for n in watched if n in network}
        empty = {name for name, count in n_missing.items() if count == evidence.n_rows}
        present = tuple(name for name in known if name not in empty)
        complete = frozenset(n for n, count in n_missing.items() if not count) - censored - empty
        wanted = (name for name in asked if network[name].distribution.is_linear)
        request = None
        if needs_quadrature:
            asked = frozenset(asked).union(*(factor.scope for factor in evidence.factors))
            request = Request(frozenset(n_missing) - empty, complete, censored, asked, needs_flows)
        integrated = self.linked.intersection(present).union(wanted)
        key = (present, complete, integrated, self.engine.memory_limit, request)
        if (found := self._densities.get(key)) is None:
            found = DensityPlan.of(network, *key).under({})
            kept = self._densities if len(self._densities) < _MAX_CACHED_DENSITIES else {}
            self._densities = kept | {key: found}  # A new one, since threads may be reading.
        return found

    def job(
        self,
        task: Task,
        names: tuple[str, ...],
        evidence: EncodedRows,
        densities: Densities | None = None,
    ) -> Job:
        """Plan a task over the rows. Evidence on nodes that this network lacks is left out."""
        codes = {n: column for n, column in evidence.codes.items() if n in self.layout.number}
        rows = replace(evidence, codes=codes)
        asked = self.layout.number if task is Task.MAXIMUM else names
        rows = (densities or self.densities(rows, asked)).with_factors(rows)
        if task is Task.POSTERIOR and self._drops_constants:
            rows = replace(rows, factors=tuple(each for each in rows.factors if each.scope))
        return self.engine.job(task, names, rows)

    def posterior(self, evidence: EncodedRows, names: tuple[str, ...]) -> Answers:
        """Return the posterior (row, outcome), in which the last of `names` runs fastest."""
        if self.has_regressions and len(names) == 1:
            if names not in self._equations:
                self._equations = self._equations | {names: LoneEquation.of(self.network, *names)}
            equation = self._equations[names]
            if equation and (found := equation.posterior(evidence)) is not None:
                return found, np.zeros(evidence.n_rows, np.bool_)
        answers, impossible = self._run(Task.POSTERIOR, names, evidence)
        if impossible.any():
            answers[impossible] = self.posterior(NO_EVIDENCE, names)[0]
        return answers, impossible

    def quick_posterior(self, codes: Mapping[str, int], names: tuple[str, ...]) -> Floats | None:
        """Return one case's posterior without the overhead of a batch.

        Return None if the case needs `posterior`: it is impossible, or there are regression nodes.
        """
        if self.has_regressions:
            return None
        row = self.layout.case_codes(codes)

        def answer(case: CaseSolver) -> Floats | None:
            found = case.answer(row)
            return None if found is None else self._as_asked(found[np.newaxis].copy(), names)[0]

        make = partial(CaseSolver, self.engine, self.tables, Task.POSTERIOR, names)
        return self._cases.use(names, make, answer)

    def log_joint(self, evidence: EncodedRows, names: tuple[str, ...] = ()) -> Floats:
        """Return log P(outcome, evidence) with the axes (row, outcome); -inf if impossible."""
        return self._run(Task.JOINT, names, evidence)[0]

    def _run(self, task: Task, names: tuple[str, ...], evidence: EncodedRows) -> Answers:
        def answer(rows: EncodedRows) -> Answers:
            outcome = self.job(task, names, rows).run(self.tables)
            return self._as_asked(outcome.answers, names), outcome.impossible

        return answer_distinct_rows(answer, self.layout, evidence)

    def read(
        self,
        evidence: EncodedRows,
        marginals: Sequence[Marginal],
        task: Task = Task.FLOWS,
        seeds: Floats | None = None,
        densities: Densities | None = None,
    ) -> tuple[list[np.ndarray], Flags]:
        """Return what each marginal takes from each row's posterior, in one backward pass.

        For MAXIMUM, the posterior is 1 at the most probable explanation and 0 elsewhere. For
        SAMPLE it is 1 at a draw, which the row's seed in `seeds` (row, 1) decides.
        """
        if self.has_regressions and task is Task.FLOWS:
            passes = together(self.network, [marginal.scope for marginal in marginals])
            if len(passes) > 1:
                by_place: dict[int, np.ndarray] = {}
                for places in passes:
                    found, impossible = self.read(evidence, [marginals[i] for i in places])
                    by_place.update(zip(places, found, strict=True))
                return [by_place[place] for place in range(len(marginals))], impossible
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
        job = self.job(task, (), replace(evidence, factors=factors), densities)
        impossible = job.run(self.tables, seeds, collect).impossible
        if impossible.any():
            priors = self.read(NO_EVIDENCE, marginals, task)[0]
            for result, prior in zip(results, priors, strict=True):
                result[impossible] = prior
        return results, impossible

    def read_gaussians(
        self,
        evidence: EncodedRows,
        names: Sequence[str],
        take: MixtureReader,
        rng: np.random.Generator | None = None,
    ) -> tuple[dict[str, Floats], Flags]:
        """Return what `take` keeps of each Gaussian node's posterior, on its normal scale.

        With `rng`, each component's mean is a joint draw from it instead, which does not allow for
        regression nodes and censored values. Without, where those make a component other than
        normal, it is the normal one with the same mean and variance in the column's own units.
        """
        densities = self.densities(evidence, names)

        def collect(slab: slice, flows: list[Floats]) -> dict[str, list[Floats]]:
            found: dict[str, list[Floats]] = {name: [] for name in names}
            _, of_groups, of_regressions = densities.split(flows)
            tilted = (
                {} if rng else tilted_components(densities, evidence, slab, of_regressions, names)
            )
            for each, flow in zip(densities.integrators, of_groups, strict=True):
                asked = [n for n in each.group.names if n in found]
                weights = flow.reshape(len(flow), -1)
                for part, results in each.posteriors(evidence, slab, asked, rng) if asked else ():
                    results[:, weights[part] == 0] = 0  # They may have overflowed.
                    for name, components in zip(asked, results, strict=True):
                        components = tilted[name][part] if name in tilted else components
                        found[name].append(take(name, weights[part], components))
            return found

        job = self.job(Task.FLOWS, (), evidence, densities)
        outcome = replace(job, threads=1 if rng else job.threads).run(self.tables, collect=collect)
        parts = {name: [x for slab in outcome.collected for x in slab[name]] for name in names}
        empty = np.ones((0, 1)), np.ones((0, 1, 2))
        results = {name: np.concatenate(parts[name] or [take(name, *empty)]) for name in names}
        if outcome.impossible.any():
            for name, prior in self.read_gaussians(NO_EVIDENCE, names, take, rng)[0].items():
                results[name][outcome.impossible] = prior
        return results, outcome.impossible

    def read_count(self, evidence: EncodedRows, name: str) -> tuple[Floats, Flags]:
        """Return a count's posterior (row, mean or sd), as if no row had it."""
        evidence = replace(evidence, values={n: x for n, x in evidence.values.items() if n != name})
        densities = self.densities(evidence, [name])
        place = next(i for i, x in enumerate(densities.regressions) if name in x.group.names)

        def collect(slab: slice, flows: list[Floats]) -> Floats:
            flow = densities.split(flows)[2][place]
            return count_moments(densities.regressions[place], evidence, slab, flow, name)

        outcome = self.job(Task.FLOWS, (), evidence, densities).run(self.tables, collect=collect)
        results = np.concatenate([np.empty((0, 2)), *outcome.collected])
        if outcome.impossible.any():
            results[outcome.impossible] = self.read_count(NO_EVIDENCE, name)[0]
        return results, outcome.impossible

    def _as_asked(self, answers: Floats, names: tuple[str, ...]) -> Floats:
        """Reorder the outcomes from the engine's order of variables to that of `names`."""
        asked = self.layout.numbers(names)
        given = tuple(sorted(asked))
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
        *,
        strict: bool,
        in_fit: bool = False,
    ) -> None:
        """Warn of impossible rows, or raise if `strict`."""
        if impossible.any():
            cause = self.contradiction(evidence, int(impossible.argmax()))
            warn_of_impossible_rows(index, impossible, cause, strict=strict, in_fit=in_fit)
