"""`Inference`, which takes node names and pandas tables, and returns pandas objects."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Flags
from bnclass.data import EncodedRows, as_column, filled_in, is_dask
from bnclass.distributions import ColumnKind
from bnclass.errors import BnclassError, DataError, listing
from bnclass.inference.completion import complete
from bnclass.inference.engine import DEFAULT_MEMORY_LIMIT
from bnclass.inference.evidence import Likelihoods, discrete_name, from_case, from_frame, read_case
from bnclass.inference.plan import Plan, build_plan
from bnclass.inference.sampling import LikelihoodWeighting, sample_columns
from bnclass.inference.solver import GETS_THE_PRIOR, Marginal, Solver
from bnclass.network import Network
from bnclass.options import Seed, as_list, generator, one_of, whole_number

Variables = str | Sequence[str] | None

_METHODS = ("exact", "sampling")


class Inference:
    """Answers questions about a network whose tables are all given, and keeps its programs.

    `memory_limit` is the bytes that exact inference may take in each of `n_jobs` threads.
    `strict` turns the warnings about unknown states and impossible rows into errors.
    `method="sampling"` makes `query` and `posterior` approximate, from `n_samples` weighted
    samples for each row. A call can override `strict` and the three sampling options.
    """

    def __init__(
        self,
        network: Network,
        n_jobs: int | None = 1,
        *,
        memory_limit: float = DEFAULT_MEMORY_LIMIT,
        strict: bool = False,
        method: str = "exact",
        n_samples: int = 10_000,
        random_state: Seed = None,
    ) -> None:
        self._solver = Solver(network, n_jobs, memory_limit)
        self._strict, self._method = strict, one_of("method", method, _METHODS)
        self._n_samples, self._random_state = whole_number("n_samples", n_samples, 1), random_state

    @property
    def network(self) -> Network:
        return self._solver.network

    def query(
        self,
        variables: Variables = None,
        evidence: Mapping[str, Any] | None = None,
        *,
        likelihood: Likelihoods = None,
        method: str | None = None,
        n_samples: int | None = None,
        random_state: Seed = None,
    ) -> pd.Series:
        """P(variables | evidence) for one case; by default, of the network's target."""
        names, (codes, values) = self._names(variables), read_case(self.network, evidence)
        if both := [name for name in names if name in codes]:
            raise DataError(f"{listing(both)} is both asked about and given; choose one")
        if self._is_exact(method):
            only_states = likelihood is None and not values
            answer = self._solver.quick_posterior(codes, names) if only_states else None
            if answer is None:
                case = from_case(self.network, codes, values, likelihood)
                (answer,), impossible = self._solver.posterior(case, names)
                self._require_possible(case, impossible)
            return pd.Series(answer, self._outcomes(names), name="probability", copy=False)
        case = from_case(self.network, codes, values, likelihood)
        sampler = self._sampler(n_samples, random_state)
        answers, sizes = sampler.posterior(case, names, index=None, strict=True)
        result = pd.Series(answers[0], self._outcomes(names), name="approximate probability")
        result.attrs.update(method="sampling", effective_sample_size=float(sizes[0]))
        return result

    def posterior(
        self,
        frame: pd.DataFrame,
        variables: Variables = None,
        *,
        likelihood: Likelihoods = None,
        strict: bool | None = None,
        method: str | None = None,
        n_samples: int | None = None,
        random_state: Seed = None,
    ) -> pd.DataFrame:
        """P(variables | row) for each row. The variables' own columns are not evidence."""
        names, strict = self._names(variables), self._is_strict(strict)
        if is_dask(frame):
            if any(np.ndim(numbers) > 1 for numbers in (likelihood or {}).values()):
                raise DataError("with a Dask DataFrame, a likelihood must be one for all rows")
            work = partial(self.posterior, variables=names, likelihood=likelihood, strict=strict)
            work = partial(work, method=method, n_samples=n_samples, random_state=random_state)
            return frame.map_partitions(work, meta=work(frame._meta))
        evidence = from_frame(self.network, frame, names, likelihood, strict=strict)
        if self._is_exact(method):
            answers, impossible = self._solver.posterior(evidence, names)
            self._report(evidence, impossible, frame.index, strict)
            return pd.DataFrame(answers, frame.index, self._outcomes(names), copy=False)
        sampler = self._sampler(n_samples, random_state)
        answers, sizes = sampler.posterior(evidence, names, frame.index, strict=strict)
        result = pd.DataFrame(answers, frame.index, self._outcomes(names), copy=False)
        result.attrs.update(method="sampling", effective_sample_size=tuple(sizes.tolist()))
        return result

    def marginals(
        self,
        evidence: pd.DataFrame | Mapping[str, Any] | None = None,
        variables: Variables = None,
        *,
        likelihood: Likelihoods = None,
        strict: bool | None = None,
    ) -> dict[str, Any]:
        """The posterior of each discrete node, from one backward pass. An observed node is certain.

        For a table each is a DataFrame, as from `posterior`; for one case, a Series.
        """
        discrete = [node.name for node in self.network if node.is_discrete]
        names = self._names(discrete if variables is None else variables)
        marginals = [Marginal((name,), np.asarray) for name in names]
        if isinstance(evidence, pd.DataFrame):
            strict = self._is_strict(strict)
            rows = from_frame(self.network, evidence, (), likelihood, strict=strict)
            results, impossible = self._solver.read(rows, marginals)
            self._report(rows, impossible, evidence.index, strict)
            return {
                name: pd.DataFrame(result, evidence.index, self._outcomes((name,)), copy=False)
                for name, result in zip(names, results, strict=True)
            }
        case = from_case(self.network, *read_case(self.network, evidence), likelihood)
        results, impossible = self._solver.read(case, marginals)
        self._require_possible(case, impossible)
        return {
            name: pd.Series(result[0], self._outcomes((name,)), name="probability")
            for name, result in zip(names, results, strict=True)
        }

    def log_likelihood(
        self, frame: pd.DataFrame, *, likelihood: Likelihoods = None, strict: bool | None = None
    ) -> pd.Series:
        """The natural logarithm of P(row) for each row; -inf for an impossible one."""
        evidence = from_frame(self.network, frame, (), likelihood, strict=self._is_strict(strict))
        return pd.Series(self._solver.log_joint(evidence)[:, 0], frame.index, name="log_likelihood")

    def most_probable(
        self, frame: pd.DataFrame, *, likelihood: Likelihoods = None, strict: bool | None = None
    ) -> pd.DataFrame:
        """The most probable completion of each row, over all its gaps and hidden nodes at once.

        This maximises over the other unknowns. Classification sums them out, and may disagree.
        """
        return self._as_frame(self._fill(frame, likelihood, strict, jointly=True)[1], frame.index)

    def impute(
        self, frame: pd.DataFrame, *, likelihood: Likelihoods = None, strict: bool | None = None
    ) -> pd.DataFrame:
        """A copy in which each gap has its own most probable state, with the others summed out."""
        evidence, full = self._fill(frame, likelihood, strict, jointly=False)
        return filled_in(self.network, frame, {name: evidence.missing(name) for name in full}, full)

    def sample(self, n: int, random_state: Seed = None, *, hidden: bool = True) -> pd.DataFrame:
        """`n` synthetic rows, with states as categoricals; with hidden nodes unless told not to."""
        n_rows, rng = whole_number("n", n, 0), generator(self._seed(random_state))
        codes = sample_columns(self.network, n_rows, rng)
        shown = {node.name: codes[node.name] for node in self.network if hidden or not node.hidden}
        return self._as_frame(shown, pd.RangeIndex(n))

    def plan(self, variables: Variables = None, observed: Iterable[str] | None = None) -> Plan:
        """The steps and cost of a posterior; by default with all other observable nodes given."""
        names = self._names(variables)
        if observed is None:
            observed = [node.name for node in self.network if not node.hidden]
        given = (self.network[name].name for name in as_list(observed) if name not in names)
        return build_plan(self._solver, names, tuple(dict.fromkeys(given)))

    def _names(self, variables: Variables) -> tuple[str, ...]:
        """Return the names of the query variables, which default to the target."""
        variables = self.network.target if variables is None else variables
        if variables is None:
            raise BnclassError("the network has no target, so name the variable to ask about")
        many = isinstance(variables, Iterable) and not isinstance(variables, str)
        asked: Any = variables if many else [variables]
        names = tuple(discrete_name(self.network, name) for name in asked)
        if not names or len(set(names)) < len(names):
            raise BnclassError(f"expected one or more different variables, got {variables!r}")
        return names

    def _outcomes(self, names: tuple[str, ...]) -> pd.Index:
        """Return the index of the variables' joint states."""
        # A view, because an index's name can be changed in place.
        return _index_of(names, tuple(map(self.network.states, names))).view()

    def _as_frame(self, columns: Mapping[str, np.ndarray], index: pd.Index) -> pd.DataFrame:
        shown = {name: as_column(self.network[name], codes) for name, codes in columns.items()}
        return pd.DataFrame(shown, index)

    def _seed(self, random_state: Seed) -> Seed:
        return self._random_state if random_state is None else random_state

    def _is_strict(self, strict: bool | None) -> bool:
        return self._strict if strict is None else strict

    def _is_exact(self, method: str | None) -> bool:
        return (self._method if method is None else one_of("method", method, _METHODS)) == "exact"

    def _require_possible(self, case: EncodedRows, impossible: Flags) -> None:
        if impossible[0]:
            cause = self._solver.contradiction(case, 0)
            raise DataError(f"the evidence is impossible (it has probability zero): {cause}")

    def _report(self, rows: EncodedRows, impossible: Flags, index: pd.Index, strict: bool) -> None:
        self._solver.report_impossible(rows, impossible, index, GETS_THE_PRIOR, strict=strict)

    def _fill(
        self, frame: pd.DataFrame, likelihood: Likelihoods, strict: bool | None, *, jointly: bool
    ) -> tuple[EncodedRows, dict[str, np.ndarray]]:
        """Return the encoded evidence, and its columns with every missing value filled in."""
        strict = self._is_strict(strict)
        evidence = from_frame(self.network, frame, (), likelihood, strict=strict)
        fillable = (n for n in self.network if n.distribution.column_kind is not ColumnKind.TEXT)
        nodes = [node for node in fillable if jointly or not node.hidden]
        full, impossible = complete(self._solver, evidence, nodes, jointly=jointly)
        self._report(evidence, impossible, frame.index, strict)
        return evidence, full

    def _sampler(self, n_samples: int | None, random_state: Seed) -> LikelihoodWeighting:
        count = self._n_samples if n_samples is None else whole_number("n_samples", n_samples, 1)
        seed = int(generator(self._seed(random_state) or 0).integers(2**63))
        return LikelihoodWeighting(self.network, count, seed)


@lru_cache(256)
def _index_of(names: tuple[str, ...], states: tuple[tuple[str, ...], ...]) -> pd.Index:
    if len(names) == 1:
        return pd.Index(states[0], name=names[0])
    return pd.MultiIndex.from_product(states, names=names)
