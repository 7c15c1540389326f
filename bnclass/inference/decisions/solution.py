"""`solve`, the public way to make decisions."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnclass.arrays import Floats
from bnclass.display import Displayed
from bnclass.distributions.decisions import is_forbidden
from bnclass.errors import BnclassError, DataError, NetworkError, listing, suggestion
from bnclass.features.evidence import NO_EVIDENCE, EncodedRows
from bnclass.inference.decisions.induction import Policy, optimise
from bnclass.inference.decisions.knowledge import Knowledge, known_by_each, stages
from bnclass.inference.decisions.open_decisions import refuse_influenced
from bnclass.inference.engine.limits import DEFAULT_MEMORY_LIMIT
from bnclass.inference.evidence import from_case, read_case
from bnclass.inference.solver import Solver
from bnclass.network.diagrams import influenced
from bnclass.network.network import Network

_ROUNDING = 1e-10  # Expected utilities that differ by less than this share are the same.


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Displayed):
    """The result of `solve`. It prints its policies, and displays them in a notebook.

    Attributes
    ----------
    expected_utility : float
        The mean sum of the utilities, if every decision follows its policy.
    decisions : tuple of str
        The decisions that were open, in the order in which they are made.
    """

    expected_utility: float
    decisions: tuple[str, ...]
    _policies: Mapping[str, Policy]
    _solver: Solver
    _case: EncodedRows
    _known: Knowledge

    def policy(self, decision: str | None = None) -> pd.DataFrame:
        """Return the best action for each thing that may be known by then.

        Parameters
        ----------
        decision : str, default None
            The decision node. It may be left out if only one is open.

        Returns
        -------
        pandas.DataFrame
            The index has the states of only the nodes that matter, and only what can happen. The
            columns are the best `decision`, and `utility(ACTION)` for each action: the expected sum
            of the utilities that this decision can still change. A tie goes to the first action.

        Examples
        --------
        >>> from bnclass import Network, Node, solve
        >>> rain = Node("rain", states=["no", "yes"], table=[0.7, 0.3])
        >>> go = Node("go", ["rain"], kind="decision", states=["walk", "drive"])
        >>> joy = Node("joy", ["rain", "go"], kind="utility", table=[[10, 4], [-20, 2]])
        >>> solve(Network([rain, go, joy])).policy("go").decision.to_dict()
        {'no': 'walk', 'yes': 'drive'}
        """
        if decision is None and len(self.decisions) == 1:
            (decision,) = self.decisions
        if decision is None or decision not in self._policies:
            remedy = suggestion(decision, self.decisions) if self.decisions else "there is none"
            raise BnclassError(f"expected an open decision, got {decision!r}; {remedy}")
        return _as_frame(self._solver.network, self._policies[decision])

    def value_of_information(self, nodes: str | Collection[str] | None = None) -> pd.Series:
        """Return what it is worth to know each node, less its `cost`.

        That is the expected utility if it is known, less that if it never is. A node that some
        decision knows is known from then on, and any other from the first one that can know it.
        All else stays known, so of two parents that tell the same, each is worth little.

        Parameters
        ----------
        nodes : str or collection of str, default None
            The nodes to ask about. None means all that have states, can be known before a decision,
            and are neither hidden nor given.

        Returns
        -------
        pandas.Series
            The net value of each node. One with 0 or less is not worth its price.

        Examples
        --------
        >>> from bnclass import Network, Node, solve
        >>> rain = Node("rain", states=["no", "yes"], table=[0.7, 0.3], cost=1)
        >>> go = Node("go", kind="decision", states=["walk", "drive"])
        >>> joy = Node("joy", ["rain", "go"], kind="utility", table=[[10, 4], [-20, 2]])
        >>> solve(Network([rain, go, joy])).value_of_information().round(2).to_dict()
        {'rain': 3.2}
        """
        network = self._solver.network
        nodes = self._observable() if nodes is None else nodes
        asked = [network[name] for name in ([nodes] if isinstance(nodes, str) else nodes)]
        values = {node.name: self._worth_of_knowing(node.name) - node.cost for node in asked}
        return pd.Series(values, dtype=float, name="value of information").rename_axis("node")

    def _values_alone(self, tests: Collection[str]) -> pd.Series:
        """Return each test's net value, if none of the others is made."""
        unaided = (_without(self._known, set(tests) - {name}) for name in tests)
        solutions = (_solved(self._solver, self._case, known) for known in unaided)
        return pd.concat(map(Solution.value_of_information, solutions, tests))

    def _observable(self) -> list[str]:
        network = self._solver.network
        later = influenced(network, self.decisions[-1:]).union(_given(self._case))
        return [
            name for name in network.features if network[name].is_discrete and name not in later
        ]

    def _worth_of_knowing(self, name: str) -> float:
        network = self._solver.network
        if not network[name].distribution.is_chance or name in _given(self._case):
            raise DataError(f"only a chance node that is not given can be observed; got {name!r}")
        known = self._known
        if any(name in each for each in known.values()):
            changed = _without(known, [name])
        else:
            suffixes = (self.decisions[place:] for place in range(len(self.decisions)))
            after = next((each for each in suffixes if name not in influenced(network, each)), ())
            changed = {d: (*each, name) if d in after else each for d, each in known.items()}
        other = _solved(self._solver, self._case, changed).expected_utility
        gain = abs(other - self.expected_utility)  # Knowledge never hurts.
        return gain if gain > _ROUNDING * abs(other) else 0.0

    def __repr__(self) -> str:
        policies = (
            f"{name}:\n{self.policy(name).to_string(max_rows=60)}" for name in self.decisions
        )
        return "\n\n".join([f"expected utility {self.expected_utility:.6g}", *policies])


def solve(
    network: Network,
    given: Mapping[str, Any] | None = None,
    *,
    memory_limit: float = DEFAULT_MEMORY_LIMIT,
) -> Solution:
    """Find the policies with the greatest expected utility, exactly.

    The utilities add up. A decision knows its parents, and all that the earlier decisions knew and
    did. That knowledge is taken as paid for: a `cost` counts only in the value of information.

    Parameters
    ----------
    network : Network
        A network with utility nodes, and with every table.
    given : mapping or pandas.Series, default None
        What is known already: values as in `Inference.query`, and decisions that have been made.
    memory_limit : float, default 2e9
        The bytes that it may take.

    Returns
    -------
    Solution
        Its `expected_utility`, each decision's `policy`, and the `value_of_information`.

    Raises
    ------
    DataError
        If the evidence is impossible, or is about a node that an open decision influences.
    IntractableError
        If a policy, or exact inference, would exceed `memory_limit`. That is known before any work.

    Examples
    --------
    >>> from bnclass import Network, Node, solve
    >>> rain = Node("rain", states=["no", "yes"], table=[0.7, 0.3])
    >>> go = Node("go", ["rain"], kind="decision", states=["walk", "drive"])
    >>> joy = Node("joy", ["rain", "go"], kind="utility", table=[[10, 4], [-20, 2]])
    >>> round(solve(Network([rain, go, joy])).expected_utility, 2)
    7.6
    """
    if isinstance(network, Network) and not network.utilities:
        raise NetworkError(
            "the network has no utility node, so nothing is better than anything else"
        )
    solver = Solver(network, 1, memory_limit)
    case = NO_EVIDENCE
    if given is not None:
        case = from_case(network, read_case(network, given), None)
        known = _given(case)
        if worths := known.intersection(network.utilities):
            raise DataError(f"{listing(sorted(worths))} is a utility, and cannot be given")
        refuse_influenced(network, known, known)
    return _solved(solver, case, known_by_each(network))


def _solved(solver: Solver, case: EncodedRows, known: Knowledge) -> Solution:
    utility, policies = optimise(solver, case, stages(solver.network, known, _given(case)))
    by_name = {policy.stage.decision: policy for policy in policies}
    return Solution(utility, tuple(by_name), by_name, solver, case, known)


def _without(known: Knowledge, names: Collection[str]) -> Knowledge:
    return {key: tuple(x for x in each if x not in names) for key, each in known.items()}


def _given(case: EncodedRows) -> set[str]:
    return {name for name in (*case.codes, *case.values) if not case.missing(name)[0]}


def _as_frame(network: Network, policy: Policy) -> pd.DataFrame:
    with np.errstate(invalid="ignore"):
        means = policy.worths / policy.chances  # (*known, action), and NaN for what cannot happen
    is_dead_end = is_forbidden(means).all(axis=-1)
    if (~is_dead_end & ~np.isnan(means[..., 0])).any():
        means[is_dead_end] = np.nan  # Only a forbidden action leads there.
    best = np.where(np.isnan(means[..., 0]), np.nan, policy.best)
    table = np.concatenate([best[..., np.newaxis], means], axis=-1)
    names = list(policy.stage.requisite)
    for name in policy.stage.requisite:
        if (merged := _without_axis(table, names.index(name))) is not None:
            table = merged
            names.remove(name)
    index = pd.Index([""])
    if names:
        index = pd.MultiIndex.from_product(list(map(network.states, names)), names=names)
    actions = network.states(policy.stage.decision)
    columns = ["decision", *(f"utility({action})" for action in actions)]
    index = index.get_level_values(0) if len(names) == 1 else index
    frame = pd.DataFrame(table.reshape(len(index), -1), index, columns).dropna()
    return frame.assign(decision=np.array(actions, object)[frame.decision.astype(int)])


def _without_axis(table: Floats, axis: int) -> Floats | None:
    """Return the table without an axis along which it is the same wherever it is not NaN."""
    highest = np.fmax.reduce(table, axis)
    spread = highest - np.fmin.reduce(table, axis)
    return None if (spread > _ROUNDING * np.abs(highest)).any() else highest
