"""From each group of regression nodes to its step. `program.Regressions` says what that means."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.deploy.directions import Directions, directions_of
from bnclass.deploy.limits import MAX_NUMBERS, MAX_TERMS, n_points, require_at_most
from bnclass.deploy.program import NO_LOGIT, Quadrature, Regressions, Scope, SummedParents
from bnclass.deploy.source import Source
from bnclass.distributions.regression.count import Count
from bnclass.distributions.regression.logistic import Logistic
from bnclass.distributions.regression.ordinal import Ordinal
from bnclass.errors import listing
from bnclass.inference.densities import DensityPlan
from bnclass.inference.engine.limits import DEFAULT_MEMORY_LIMIT
from bnclass.inference.regressions import inversion
from bnclass.inference.regressions.groups import RegressionGroup, Request
from bnclass.inference.regressions.quadrature import MAX_SHARPNESS, PER_SIGMOID
from bnclass.network.network import Network, regression_family, target_of
from bnclass.network.node import Node, has_one_state, table_of

_POISSON_DISPERSION = 1e-30  # Rounding hides the difference from 0, for any mean that a count has.
_NEGLIGIBLE_NATS = 17.0  # Below the peak; and one more for each axis.
_NO_OUTCOME = np.iinfo(np.int16).max + 1  # No node has such a state.


class _Softmax(NamedTuple):
    node: Node
    intercepts: Floats  # (logit)
    outcomes: Sequence[int] = ()  # (share). A count has none.
    log_constant: float = 0.0  # Of the first outcome.


def regression_groups(
    source: Source, linked: Collection[str], asked: Collection[str]
) -> list[RegressionGroup]:
    """Plan for rows that may lack anything. The `linked` Gaussians can tell about others."""
    network = source.network
    present = frozenset(network.names) & {*source.codes, *source.values}
    with_states = [name for name in (target_of(network), *asked) if network[name].is_discrete]
    request = Request(present, frozenset(), frozenset(), frozenset(with_states))
    plan = DensityPlan.of(network, (), (), linked, DEFAULT_MEMORY_LIMIT, request)
    return [_summing_only(present, group) for group in plan.regression_groups]


def _summing_only(present: Collection[str], group: RegressionGroup) -> RegressionGroup:
    """A hidden parent has no slot, so it goes into the scope. Nothing here reads the shape."""
    hidden = [name for name in group.summed if name not in present]
    summed = tuple(name for name in group.summed if name in present)
    return replace(group, scope=(*group.scope, *hidden), summed=summed)


def lower_regressions(source: Source, group: RegressionGroup) -> Iterator[Regressions]:
    """Yield the group's step, unless each of its nodes has only one state."""
    network = source.network
    nodes = [network[name] for name in group.names if not has_one_state(network[name])]
    nodes.sort(key=lambda node: (node.name not in group.scope, not node.is_discrete))
    softmaxes = [each for node in nodes for each in _softmaxes(source, node)]
    if not softmaxes:
        return
    scope = source.scope(source.layout.numbers(group.scope))
    n_settings = source.layout.entries(scope)
    width = max(len(each.intercepts) for each in softmaxes)
    what = f"numbers for {listing(group.names)}, in each setting of {listing(group.scope)}"
    require_at_most(MAX_NUMBERS, n_settings * len(softmaxes) * width, what)
    slopes = np.array([_slopes(network, each.node, group.uncertain, width) for each in softmaxes])
    directions = directions_of(source, group, slopes)
    offsets = np.stack([_offsets(source, each, group, scope, width) for each in softmaxes], axis=1)
    summed = None
    if directions:
        offsets += source.by_setting(directions.means, directions.parents.scope, scope)
    if group.summed:
        summed, mean = _summed(source, group, directions)
        offsets += mean
    of_states = [each for each in softmaxes if each.outcomes]
    in_scope = [each.node for each in of_states if each.node.name in group.scope]
    states = np.array([_states(source, node, scope) for node in in_scope], np.intp)
    outcomes = [_padded(each.outcomes, 1 + width, _NO_OUTCOME) for each in of_states]
    log_constants = [_padded([each.log_constant], 1 + width, 0) for each in of_states]
    counts = [node for node in nodes if not node.is_discrete]
    step = Regressions(
        scope,
        offsets,
        states.reshape(len(in_scope), n_settings).T,
        np.array([source.codes[each.node.name] for each in of_states[len(in_scope) :]], np.intp),
        np.array(outcomes, np.intp).reshape(-1, 1 + width),
        np.reshape(log_constants, (-1, 1 + width)),
        source.slots_of_values(node.name for node in counts),
        np.array([1 / _dispersion(node) for node in counts]),
        directions.parents if directions else None,
        _quadrature(directions, softmaxes) if directions else None,
        summed,
    )
    what = f"points to integrate out the Gaussian parents of {listing(group.names)}"
    remedy = "fit with more smoothing or fewer parents, or use the .bnc file"
    require_at_most(MAX_TERMS, n_settings * n_points(step), what, remedy)
    yield step


def _softmaxes(source: Source, node: Node) -> Iterator[_Softmax]:
    table = table_of(node)
    match regression := regression_family(source.network, node.name).regression:
        case Logistic():
            yield _Softmax(node, regression.intercept(table), range(regression.n_states))
        case Ordinal():
            thresholds = regression.cut_points(table)
            of_gaps = np.log(-np.expm1(-np.diff(thresholds, prepend=-np.inf)))
            for state, threshold in enumerate(thresholds):
                yield _Softmax(node, np.array([-threshold]), (state, state + 1), of_gaps[state])
        case Count():
            yield _Softmax(node, regression.intercept(table) + math.log(_dispersion(node)))
        case _:
            raise source.refusal(node)


def _dispersion(node: Node) -> float:
    return max(float(table_of(node)[-1, 0]), _POISSON_DISPERSION)


def _padded(numbers: Sequence[float] | Floats, length: int, filler: float) -> Floats:
    return np.append(numbers, np.full(length - len(numbers), filler))


def _states(source: Source, node: Node, scope: Scope) -> Ints:
    """Return (setting)."""
    states = np.arange(node.width or 1, dtype=np.float64)
    return source.by_setting(states, [source.layout.number[node.name]], scope).astype(np.intp)


def _slopes(network: Network, node: Node, gaussians: Sequence[str], width: int) -> Floats:
    """Return (logit, Gaussian node)."""
    family = regression_family(network, node.name)
    slopes = np.zeros((width, len(gaussians)))
    for place, name in enumerate(gaussians):
        if name in node.parents:
            slopes[:, place] = _padded(family.slopes_of(name)[0], width, 0)
    return slopes


def _offsets(
    source: Source, softmax: _Softmax, group: RegressionGroup, scope: Scope, width: int
) -> Floats:
    """Return (setting, logit): the intercept, and what the parents in the scope add."""
    family = regression_family(source.network, softmax.node.name)
    offsets = np.tile(
        _padded(softmax.intercepts, width, NO_LOGIT), (source.layout.entries(scope), 1)
    )
    for name in (name for name in softmax.node.parents if name in group.scope):
        own = source.by_setting(family.slopes_of(name), [source.layout.number[name]], scope)
        offsets[:, : own.shape[1]] += own
    return offsets


def _quadrature(directions: Directions, softmaxes: Sequence[_Softmax]) -> Quadrature:
    """Bound the steps by the spreads in an empty row, since no posterior is wider than that."""
    n_axes = directions.parents.slopes.shape[-1]
    reach = math.sqrt(2 * (_NEGLIGIBLE_NATS + n_axes))
    squares = directions.spreads**2
    most_exponents = [1 if each.outcomes else MAX_SHARPNESS for each in softmaxes]
    sharpness = PER_SIGMOID * min(squares @ most_exponents, MAX_SHARPNESS * squares.max())
    curvature = math.sqrt(n_axes * squares.max()) * reach / 2
    max_steps = math.ceil(reach * math.sqrt(1 + max(sharpness, curvature)))
    return Quadrature(reach, max_steps, PER_SIGMOID, MAX_SHARPNESS)


def _summed(
    source: Source, group: RegressionGroup, directions: Directions | None
) -> tuple[SummedParents, float]:
    """Also return the mean of the parents' offsets, which their own leave out."""
    family = regression_family(source.network, group.names[0])
    parents = inversion.IndependentParents(
        [family.slopes_of(name)[:, 0] for name in group.summed],
        [table_of(source.network[name]) for name in group.summed],
    )
    offsets = list(map(np.subtract, parents.offsets, parents.means))
    sd = directions.spreads.max() if directions else 0
    saturation = float(parents.reaches.sum() + inversion.NORMAL_REACH * sd + inversion.SATURATED)
    n_frequencies = math.ceil(saturation * inversion.SATURATED / math.pi**2)
    what = f"numbers to sum out the parents of {listing(group.names)}"
    require_at_most(MAX_NUMBERS, n_frequencies * sum(map(len, offsets)), what)
    summed = SummedParents(
        np.array([source.codes[name] for name in group.summed]),
        np.cumsum([0, *map(len, offsets)])[:-1],
        np.concatenate(offsets),
        *parents.spectrum(2 * saturation),
        saturation,
        inversion.LEAST_PROBABILITY,
    )
    return summed, parents.means.sum()
