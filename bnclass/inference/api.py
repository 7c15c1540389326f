"""`Inference`, which takes node names and pandas tables, and returns pandas objects."""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from bnclass.advice.queries import warn_of_unweighed_absences
from bnclass.arrays import Flags
from bnclass.data.frames import as_frame, as_pandas, is_dask
from bnclass.distributions.base import ColumnKind
from bnclass.errors import BnclassError, DataError, listing
from bnclass.features.evidence import EncodedRows
from bnclass.features.imputation import as_column, filled_in
from bnclass.inference.completion import complete, moments
from bnclass.inference.decisions.open_decisions import on_chance_nodes
from bnclass.inference.engine.limits import DEFAULT_MEMORY_LIMIT, check_draws_fit
from bnclass.inference.evidence import (
    Case,
    Likelihoods,
    discrete_name,
    from_case,
    from_frame,
    read_case,
)
from bnclass.inference.likelihood_weighting import LikelihoodWeighting
from bnclass.inference.plan import Plan, build_plan
from bnclass.inference.sampling import (
    bytes_per_draw,
    sample_ancestors,
    sample_columns,
    with_missing_values,
)
from bnclass.inference.sensitivity import Sensitivities
from bnclass.inference.solver import Marginal, Solver
from bnclass.network.diagrams import chance_network
from bnclass.network.matching import code_of, expectation, is_missing
from bnclass.network.missingness import indicators
from bnclass.network.network import Network
from bnclass.network.node import Node, has_moments
from bnclass.options import Seed, as_list, generator, one_of, whole_number

Variables = str | Sequence[str] | None

_METHODS = ("exact", "sampling")


class Inference:
    """Answer probabilistic queries about a network whose tables are all given.

    Answers are exact, by variable elimination, unless sampling is asked for. Hidden nodes and
    missing values are summed out. That assumes that values are missing at random: whether a value
    is missing may depend on the observed values, but not on the unobserved ones. A
    node with ``missing: informative`` is the exception: an empty cell or a None is evidence.

    In a network with decisions, it answers about the nodes that no open decision influences. To
    ask about the others, give the actions as evidence.

    Keep the object between queries, because it caches its compiled programs. Threads may share it.

    Parameters
    ----------
    network : Network
        A network in which every node has a table.
    n_jobs : int or None, default 1
        The number of threads that share a batch in exact inference. -1 means one for each core.
        Results do not depend on it.
    memory_limit : float, default 2e9
        The bytes that exact inference may take in each thread. A row that needs more raises
        `IntractableError` before the memory is taken.
    strict : bool, default False
        Whether an unknown state or an impossible row in a table is an error. Otherwise the state
        counts as missing and the row gets the prior, each with a warning.
    method : {"exact", "sampling"}, default "exact"
        With "sampling", `query` and `posterior` are approximated by likelihood weighting. The
        other methods stay exact.
    n_samples : int, default 10_000
        The number of weighted samples for each case, with ``method="sampling"``.
    random_state : int, numpy Generator or RandomState, default None
        The seed for `sample` and for likelihood weighting. With None, `sample` differs from call
        to call, and likelihood weighting uses the seed 0.

    Raises
    ------
    NetworkError
        If a node has no table.

    Examples
    --------
    >>> from bnclass import Inference, Network, Node
    >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
    >>> fever = Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
    >>> infer = Inference(Network([flu, fever], target="flu"))
    >>> infer.query("flu", {"fever": "yes"}).round(3).to_dict()
    {'no': 0.667, 'yes': 0.333}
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
        self._by_settled: dict[frozenset[str], Inference] = {}  # For a diagram.
        self._n_plans = 1  # The ways to make the decisions that have become roots of the network.
        self._strict = strict
        self._method = one_of("method", method, _METHODS)
        self._n_samples = whole_number("n_samples", n_samples, 1)
        self._random_state = random_state
        warn_of_unweighed_absences(network)

    @property
    def network(self) -> Network:
        """The network that the queries are about."""
        return self._solver.network

    @on_chance_nodes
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
        """Return the posterior P(variables | evidence) for one case.

        Parameters
        ----------
        variables : str or sequence of str, default None
            The discrete nodes to ask about. None means the network's target.
        evidence : mapping or pandas.Series, default None
            The observed value of each node, by name. None and NaN are missing values. A hidden
            node may be given too.
        likelihood : mapping, default None
            Soft evidence: for each named node, a likelihood for each state, as a list in the
            order of the states or as a mapping by state.
        method, n_samples, random_state : optional
            As in the constructor. None keeps the choice made there.

        Returns
        -------
        pandas.Series
            The probability of each state, or of each joint state over a MultiIndex. After
            sampling, its ``attrs`` hold "method" and "effective_sample_size".

        Raises
        ------
        DataError
            If a state is unknown, a variable is also given as evidence, or the evidence has
            probability zero or agrees with no sample.
        IntractableError
            If exact inference would exceed `memory_limit`.

        Warns
        -----
        DataWarning
            If the effective sample size is below 50.

        Examples
        --------
        >>> from bnclass import Inference, Network, Node
        >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
        >>> fever = Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
        >>> infer = Inference(Network([flu, fever], target="flu"))
        >>> infer.query("flu", {"fever": "yes"}).round(3).to_dict()
        {'no': 0.667, 'yes': 0.333}
        >>> infer.query("flu", likelihood={"fever": [0.2, 0.8]}).round(3).to_dict()
        {'no': 0.796, 'yes': 0.204}
        """
        names = self._names(variables)
        given = self._case_about(names, evidence)
        if self._is_exact(method):
            only_states = likelihood is None and not given.others.values
            answer = self._solver.quick_posterior(given.codes, names) if only_states else None
            if answer is None:
                case = from_case(self.network, given, likelihood)
                (answer,), impossible = self._solver.posterior(case, names)
                self._check_possible(case, impossible)
            return pd.Series(answer, self._outcomes(names), name="probability", copy=False)
        case = from_case(self.network, given, likelihood)
        sampler = self._sampler(n_samples, random_state)
        answers, sizes = sampler.posterior(case, names, index=None, strict=True)
        result = pd.Series(answers[0], self._outcomes(names), name="approximate probability")
        result.attrs.update(method="sampling", effective_sample_size=float(sizes[0]))
        return result

    @on_chance_nodes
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
        """Return the posterior P(variables | row) for each row of a table.

        The columns of `variables` themselves are never used as evidence.

        Parameters
        ----------
        frame : pandas.DataFrame or dask.dataframe.DataFrame
            One case in each row. Columns are matched to nodes by name. A Dask DataFrame gives a
            lazy result, and takes only soft evidence that is the same for all rows.
        variables : str or sequence of str, default None
            The discrete nodes to ask about. None means the network's target.
        likelihood : mapping, default None
            Soft evidence by node: a likelihood for each state as in `query`, or an array or
            DataFrame with the axes (row, state), in which a row of NaN carries no evidence.
        strict, method, n_samples, random_state : optional
            As in the constructor. None keeps the choice made there.

        Returns
        -------
        pandas.DataFrame
            The frame's index, and a column for each state or joint state. After sampling, its
            ``attrs`` hold "method" and each row's "effective_sample_size".

        Raises
        ------
        IntractableError
            If exact inference on a row would exceed `memory_limit`.

        Warns
        -----
        DataWarning
            If a column is absent, a state is unknown (it counts as missing), or a row has
            probability zero (its unknown nodes get the answer for no evidence).

        Examples
        --------
        >>> import pandas as pd
        >>> from bnclass import Inference, Network, Node
        >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
        >>> fever = Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
        >>> infer = Inference(Network([flu, fever], target="flu"))
        >>> infer.posterior(pd.DataFrame({"fever": ["yes", "no", None]})).round(3)
        flu     no    yes
        0    0.667  0.333
        1    0.986  0.014
        2    0.900  0.100
        """
        names = self._names(variables)
        strict = self._is_strict(strict)
        if is_dask(frame):
            if any(np.ndim(numbers) > 1 for numbers in (likelihood or {}).values()):
                raise DataError("with a Dask DataFrame, a likelihood must be one for all rows")
            work = partial(self.posterior, variables=names, likelihood=likelihood, strict=strict)
            work = partial(work, method=method, n_samples=n_samples, random_state=random_state)
            return frame.map_partitions(work, meta=work(frame._meta))
        frame = as_frame(frame)
        evidence = from_frame(self.network, frame, names, likelihood, strict=strict)
        if self._is_exact(method):
            answers, impossible = self._solver.posterior(evidence, names)
            self._check_possible(evidence, impossible, frame.index, strict)
            return pd.DataFrame(answers, frame.index, self._outcomes(names), copy=False)
        sampler = self._sampler(n_samples, random_state)
        answers, sizes = sampler.posterior(evidence, names, frame.index, strict=strict)
        result = pd.DataFrame(answers, frame.index, self._outcomes(names), copy=False)
        result.attrs.update(method="sampling", effective_sample_size=tuple(sizes.tolist()))
        return result

    @on_chance_nodes
    def marginals(
        self,
        evidence: pd.DataFrame | Mapping[str, Any] | None = None,
        variables: Variables = None,
        *,
        likelihood: Likelihoods = None,
        strict: bool | None = None,
    ) -> dict[str, Any]:
        """Return the marginal posterior of each discrete node, from one backward pass.

        Unlike in `posterior`, a node's value is evidence for itself: an observed node is certain.

        Parameters
        ----------
        evidence : pandas.DataFrame or mapping, default None
            A table as in `posterior`, or one case as in `query`.
        variables : str or sequence of str, default None
            The discrete nodes to report. None means all of them.
        likelihood, strict : optional
            As in `posterior`. One case is always read strictly.

        Returns
        -------
        dict
            Each node's posterior, by name: a DataFrame for a table, or a Series for one case.

        Examples
        --------
        >>> from bnclass import Inference, Network, Node
        >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
        >>> fever = Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
        >>> Inference(Network([flu, fever])).marginals({"fever": "yes"})["fever"].to_dict()
        {'no': 0.0, 'yes': 1.0}
        """
        discrete = [node.name for node in self._shown_nodes() if node.is_discrete]
        names = self._names(discrete if variables is None else variables)
        marginals = [Marginal((name,)) for name in names]
        rows, index = self._evidence(evidence, likelihood, strict)
        results, impossible = self._solver.read(rows, marginals)
        self._check_possible(rows, impossible, index, strict)
        return {
            name: pd.Series(result[0], self._outcomes((name,)), name="probability")
            if index is None
            else pd.DataFrame(result, index, self._outcomes((name,)), copy=False)
            for name, result in zip(names, results, strict=True)
        }

    @on_chance_nodes
    def moments(
        self,
        variable: str,
        evidence: pd.DataFrame | Mapping[str, Any] | None = None,
        *,
        likelihood: Likelihoods = None,
        strict: bool | None = None,
    ) -> pd.Series | pd.DataFrame:
        """Return the exact posterior mean and standard deviation of a Gaussian or count node.

        The posterior is in general a mixture of normal distributions, and not itself normal. The
        moments are in the column's own units, also under ``transform: log``.

        Parameters
        ----------
        variable : str
            The node, which may be hidden. Where it is observed, its sd is 0.
        evidence : pandas.DataFrame or mapping, default None
            A table as in `posterior`, or one case as in `query`.
        likelihood, strict : optional
            As in `posterior`. One case is always read strictly.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            "mean" and "sd": as a Series for one case, or as the columns of a table.

        Examples
        --------
        >>> from bnclass import Inference, Network, Node
        >>> father = Node("father", kind="gaussian", table=[175, 7])
        >>> son = Node("son", ["father"], kind="gaussian", table=[88, 0.5, 6])
        >>> Inference(Network([father, son])).moments("father", {"son": 190}).round(1).to_dict()
        {'mean': 182.4, 'sd': 6.0}
        """
        node = self.network[variable]
        if not has_moments(node):
            problem = (
                f"node {node.name!r} is {node.kind}, and only Gaussians and counts have moments"
            )
            raise DataError(f"{problem}; use query" if node.is_discrete else problem)
        rows, index = self._evidence(evidence, likelihood, strict)
        results, impossible = moments(self._solver, rows, [node.name])
        self._check_possible(rows, impossible, index, strict)
        if index is None:
            return pd.Series(results[node.name][0], ["mean", "sd"], name=node.name)
        return pd.DataFrame(results[node.name], index, ["mean", "sd"], copy=False)

    @on_chance_nodes
    def log_likelihood(
        self, frame: pd.DataFrame, *, likelihood: Likelihoods = None, strict: bool | None = None
    ) -> pd.Series:
        """Return the natural logarithm of each row's probability, with missing values summed out.

        The target's column counts like any other. A Gaussian node contributes its density, and
        soft evidence its likelihoods as they are given.

        Parameters
        ----------
        frame : pandas.DataFrame
            One case in each row. Columns are matched to nodes by name.
        likelihood, strict : optional
            As in `posterior`.

        Returns
        -------
        pandas.Series
            The log-likelihoods, with the frame's index. An impossible row has ``-inf``.

        Examples
        --------
        >>> import pandas as pd
        >>> from bnclass import Inference, Network, Node
        >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
        >>> frame = pd.DataFrame({"flu": ["yes", "no"]})
        >>> Inference(Network([flu])).log_likelihood(frame).round(3).tolist()
        [-2.303, -0.105]
        """
        rows, index = self._evidence(as_frame(frame), likelihood, strict)
        logs = self._solver.log_joint(rows)[:, 0] + math.log(self._n_plans)
        return pd.Series(logs, index, name="log_likelihood")

    @on_chance_nodes
    def most_probable(
        self, frame: pd.DataFrame, *, likelihood: Likelihoods = None, strict: bool | None = None
    ) -> pd.DataFrame:
        """Return the most probable explanation of each row.

        This maximises over all missing values and hidden nodes together. Classification sums over
        all but the class instead, and may disagree, so use `posterior` to classify.

        Parameters
        ----------
        frame : pandas.DataFrame
            One case in each row. Columns are matched to nodes by name.
        likelihood, strict : optional
            As in `posterior`, whose warnings apply here too.

        Returns
        -------
        pandas.DataFrame
            The frame's index, and a column for each node but the text nodes. States are
            categoricals. A missing Gaussian value is summed out, and then gets its mean given the
            states in the explanation and the observed numbers.

        Examples
        --------
        >>> import pandas as pd
        >>> from bnclass import Inference, Network, Node
        >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
        >>> fever = Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
        >>> infer = Inference(Network([flu, fever], target="flu"))
        >>> infer.most_probable(pd.DataFrame({"flu": ["yes", None], "fever": [None, "yes"]}))
           flu fever
        0  yes   yes
        1   no   yes
        """
        frame = as_frame(frame)
        return self._as_frame(self._fill(frame, likelihood, strict, jointly=True)[1], frame.index)

    @on_chance_nodes
    def impute(
        self, frame: pd.DataFrame, *, likelihood: Likelihoods = None, strict: bool | None = None
    ) -> pd.DataFrame:
        """Return a copy of a table in which each missing value has its most probable state.

        Each value is chosen by itself, with the others summed out, so the values need not be
        likely together; see `most_probable` for that. A Gaussian or count node gets its posterior
        mean, and so does a censored value. A binned column of numbers gets the median of its values
        in the chosen bin, or else a round number in that bin. Text is never filled in.

        Parameters
        ----------
        frame : pandas.DataFrame
            One case in each row. Columns are matched to nodes by name.
        likelihood, strict : optional
            As in `posterior`, whose warnings apply here too.

        Returns
        -------
        pandas.DataFrame
            The filled copy. A node that had no column gets one, unless it is hidden or text.

        Examples
        --------
        >>> import pandas as pd
        >>> from bnclass import Inference, Network, Node
        >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
        >>> fever = Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
        >>> infer = Inference(Network([flu, fever], target="flu"))
        >>> infer.impute(pd.DataFrame({"flu": ["yes", None], "fever": [None, "no"]}))
           flu fever
        0  yes   yes
        1   no    no
        """
        frame = as_frame(frame)
        evidence, full = self._fill(frame, likelihood, strict, jointly=False)
        return filled_in(self.network, frame, {n: evidence.is_uncertain(n) for n in full}, full)

    @on_chance_nodes
    def sample(
        self,
        n: int,
        random_state: Seed = None,
        *,
        hidden: bool = True,
        given: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """Draw synthetic rows from the network's joint distribution, or from a posterior.

        Parameters
        ----------
        n : int
            The number of rows.
        random_state : int, numpy Generator or RandomState, default None
            The seed. None keeps the constructor's.
        hidden : bool, default True
            Whether the hidden nodes get columns too.
        given : mapping or pandas.Series, default None
            Evidence, as in `query`. The rows are then exact, independent draws given it.

        Returns
        -------
        pandas.DataFrame
            A column for each node. States are categoricals, and a text node has ten words. A node
            with ``missing: informative`` is left empty as often as the network says.

        Raises
        ------
        DataError
            If a given state is unknown, or the evidence has probability zero.
        IntractableError
            If the rows, or exact inference on the evidence, would exceed `memory_limit`.

        Examples
        --------
        >>> from bnclass import Inference, Network, Node
        >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
        >>> fever = Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
        >>> rows = Inference(Network([flu, fever])).sample(10_000, 1, given={"fever": "yes"})
        >>> float((rows.flu == "yes").mean().round(1))
        0.3
        """
        n_rows = whole_number("n", n, 0)
        rng = generator(self._seed(random_state))
        self._check_draws_fit("n", n_rows)
        network = self.network
        known = {}
        if given is not None:
            case = from_case(network, read_case(network, given), None)
            self._check_possible(case, self._solver.log_joint(case)[:, 0] == -np.inf)
            known = sample_ancestors(self._solver, case, n_rows, rng)
            texts = [n for n in case.values if n not in known and not is_missing(given[n])]
            known |= {name: np.full(n_rows, given[name], object) for name in texts}
        columns = with_missing_values(network, sample_columns(network, n_rows, rng, known))
        shown = {n.name: columns[n.name] for n in self._shown_nodes() if hidden or not n.hidden}
        return self._as_frame(shown, pd.RangeIndex(n))

    @on_chance_nodes
    def sensitivity(
        self,
        variable: str,
        state: Any,
        evidence: Mapping[str, Any] | None = None,
        *,
        likelihood: Likelihoods = None,
    ) -> pd.DataFrame:
        """Return the derivative of P(variable = state | evidence) by every table entry.

        As an entry changes, the rest of its row changes in proportion, so that the row still sums
        to 1. If the rest are all 0, they change equally. Nodes of other kinds, such as Gaussian and
        logistic ones, may be evidence, but their tables are not listed.

        Parameters
        ----------
        variable : str
            The discrete node to ask about.
        state : object
            Its state.
        evidence, likelihood : optional
            One case, as in `query`.

        Returns
        -------
        pandas.DataFrame
            A row for each entry, with the steepest first. `entry` describes it, and so do `node`,
            `parents` (a tuple of their states) and `state`. `probability` is its value, and
            `derivative` the slope. `odds_halved` and `odds_doubled` are the exact posterior if the
            entry's odds were so changed. ``attrs`` hold the "question" and its "posterior".

        Raises
        ------
        DataError
            If a state is unknown, the variable is given as evidence, or that is impossible.

        Examples
        --------
        >>> from bnclass import Inference, Network, Node
        >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
        >>> fever = Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
        >>> table = Inference(Network([flu, fever])).sensitivity("flu", "yes", {"fever": "yes"})
        >>> table[table.state == "yes"].set_index("entry").derivative.round(2).to_dict()
        {'P(flu = yes)': 2.47, 'P(fever = yes | flu = no)': -1.11,
         'P(fever = yes | flu = yes)': 0.25}
        """
        node = self.network[discrete_name(self.network, variable)]
        if (code := code_of(node, state)) < 0:
            problem = f"node {node.name!r} has no state {state!r}"
            raise DataError(f"{problem}; expected {expectation(node)}")
        case = from_case(self.network, self._case_about((node.name,), evidence), likelihood)
        (joint,) = self._solver.log_joint(case, (node.name,))
        self._check_possible(case, np.array([joint.max() == -np.inf]))
        table = self._sensitivities.of(node.name, code, case, joint)
        items = () if evidence is None else evidence.items()
        given = [f"{name} = {value}" for name, value in items if not is_missing(value)]
        given += [f"soft evidence on {name}" for name in likelihood or ()]
        asked = f"{node.name} = {self.network.states(node.name)[code]}"
        table.attrs["question"] = f"P({asked} | {', '.join(given)})" if given else f"P({asked})"
        return table

    @on_chance_nodes
    def plan(self, variables: Variables = None, observed: Iterable[str] | None = None) -> Plan:
        """Return the steps and cost of variable elimination for one case, without running it.

        Parameters
        ----------
        variables : str or sequence of str, default None
            The discrete nodes to ask about. None means the network's target.
        observed : str or iterable of str, default None
            The nodes that have values. None means every other node that is not hidden.

        Returns
        -------
        Plan
            Its `steps`, `multiply_adds` and `memory`. It prints as a table.

        Raises
        ------
        IntractableError
            If the plan would exceed `memory_limit`.

        Examples
        --------
        >>> from bnclass import Inference, Network, Node
        >>> flu = Node("flu", states=["no", "yes"], table=[0.9, 0.1])
        >>> fever = Node("fever", ["flu"], states=["no", "yes"], table=[[0.8, 0.2], [0.1, 0.9]])
        >>> Inference(Network([flu, fever])).plan("fever", observed=[])
        P(fever)
        multiply-adds  step
                    4  t1(fever) = sum over flu of P(fever | flu) * P(flu)
        4 multiply-adds for each row, in 64 bytes of memory
        """
        names = self._names(variables)
        if observed is None:
            observed = [node.name for node in self.network if not node.hidden]
        given = (self.network[name].name for name in as_list(observed) if name not in names)
        return build_plan(self._solver, names, tuple(dict.fromkeys(given)))

    def _given(self, decisions: frozenset[str]) -> "Inference":
        """Return inference on the part of a diagram that these decisions settle."""
        if decisions not in self._by_settled:
            engine = self._solver.engine
            part = copy(self)
            network = chance_network(self.network, decisions)
            part._solver = Solver(network, engine.threads, engine.memory_limit)
            part._n_plans = math.prod(len(network.states(name)) for name in decisions)
            self._by_settled[decisions] = part
        return self._by_settled[decisions]

    @cached_property
    def _sensitivities(self) -> Sensitivities:
        return Sensitivities(self._solver)

    def _case_about(self, names: tuple[str, ...], evidence: Mapping[str, Any] | None) -> Case:
        case = read_case(self.network, evidence)
        if both := [name for name in names if name in case.codes]:
            raise DataError(f"{listing(both)} is both asked about and given; choose one")
        return case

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
        index = _index_of(tuple(map(self.network.states, names))).view()
        index.names = names
        return index

    def _as_frame(self, columns: Mapping[str, np.ndarray], index: pd.Index) -> pd.DataFrame:
        shown = {name: as_column(self.network[name], codes) for name, codes in columns.items()}
        return pd.DataFrame(shown, index)

    def _shown_nodes(self) -> list[Node]:
        """Leave out the indicators of missing values, which have no columns."""
        derived = set(indicators(self.network).values())
        return [node for node in self.network if node.name not in derived]

    def _evidence(
        self, given: Any, likelihood: Likelihoods, strict: bool | None
    ) -> tuple[EncodedRows, pd.Index | None]:
        """Encode a table, and return its index too; or one case, which has none."""
        given = as_pandas(given)
        if isinstance(given, pd.DataFrame):
            strict = self._is_strict(strict)
            return from_frame(self.network, given, (), likelihood, strict=strict), given.index
        return from_case(self.network, read_case(self.network, given), likelihood), None

    def _seed(self, random_state: Seed) -> Seed:
        return self._random_state if random_state is None else random_state

    def _is_strict(self, strict: bool | None) -> bool:
        return self._strict if strict is None else strict

    def _is_exact(self, method: str | None) -> bool:
        return (self._method if method is None else one_of("method", method, _METHODS)) == "exact"

    def _check_possible(
        self,
        rows: EncodedRows,
        impossible: Flags,
        index: pd.Index | None = None,
        strict: bool | None = None,
    ) -> None:
        """Report a table's impossible rows. For one case, which has no index, raise an error."""
        if index is not None:
            strict = self._is_strict(strict)
            self._solver.report_impossible(rows, impossible, index, strict=strict)
        elif impossible[0]:
            cause = self._solver.contradiction(rows, 0)
            raise DataError(f"the evidence is impossible (it has probability zero): {cause}")

    def _fill(
        self, frame: pd.DataFrame, likelihood: Likelihoods, strict: bool | None, *, jointly: bool
    ) -> tuple[EncodedRows, dict[str, np.ndarray]]:
        """Return the encoded evidence, and its columns with every missing value filled in."""
        evidence, index = self._evidence(frame, likelihood, strict)
        nodes = [node for node in self._shown_nodes() if jointly or not node.hidden]
        nodes = [node for node in nodes if node.distribution.column_kind is not ColumnKind.TEXT]
        full, impossible = complete(self._solver, evidence, nodes, jointly=jointly)
        self._check_possible(evidence, impossible, index, strict)
        return evidence, full

    def _sampler(self, n_samples: int | None, random_state: Seed) -> LikelihoodWeighting:
        count = self._n_samples if n_samples is None else whole_number("n_samples", n_samples, 1)
        self._check_draws_fit("n_samples", count)
        seed = int(generator(self._seed(random_state) or 0).integers(2**63))
        return LikelihoodWeighting(self.network, count, seed)

    def _check_draws_fit(self, option: str, count: int) -> None:
        limit = self._solver.engine.memory_limit
        check_draws_fit(option, count, bytes_per_draw(self.network), limit)


@lru_cache(256)
def _index_of(states: tuple[tuple[str, ...], ...]) -> pd.Index:
    return pd.Index(states[0]) if len(states) == 1 else pd.MultiIndex.from_product(states)
