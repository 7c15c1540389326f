"""Advice about a fit: convergence, priors, causes, hidden states, and models that say nothing."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import numpy as np

from bnclass.advice.issuing import warn
from bnclass.arrays import Floats
from bnclass.distributions.binned import PLACEHOLDER_STATE
from bnclass.errors import ConvergenceWarning, counted, listing
from bnclass.network.absent_states import absent_states, noisy_or_families
from bnclass.network.anchors import Claim, anchored_states, free_places
from bnclass.network.families import connected, telling_tables, with_children
from bnclass.network.missingness import predictors
from bnclass.network.network import Network, target_of
from bnclass.network.node import Node, has_one_state

_FEW_ROWS = 20  # With fewer, no fit is expected to be good.
_MOST = 0.75  # A share of the numeric columns,
_SEVERAL = 5  # and a number of them.
_ENOUGH_ROWS = 100  # To show that a feature tells nothing.
_SAME = "every row gets the same probabilities"
# How much probability a prior may move among the states of the class, and of another node.
_MAX_CLASS_SHIFT = 0.1
_MAX_SHIFT = 0.15
# The prior's share in a table.
_OUTWEIGHS = 0.5
_SWAMPS = 0.8
_CLEAR = 5  # Standard errors.
_WEAK_EFFECT = 0.05  # In standard deviations of the finding.


def warn_of_no_convergence(max_iter: int) -> None:
    problem = f"fitting did not converge in max_iter={max_iter} iterations"
    warn(f"{problem}; raise max_iter or tol", ConvergenceWarning)


def warn_of_falling_objective(fall: float) -> None:
    problem = f"an iteration of EM lowered its objective by {fall:.3g}"
    warn(f"{problem}, so the fit may be poor; smooth more", ConvergenceWarning)


def warn_of_training_sample(n_sampled: int, n_rows: int, *, is_most_effort: bool) -> None:
    remedy = "" if is_most_effort else "; a greater effort= takes more"
    sample = f"a sample of {n_sampled:,} of the {n_rows:,} rows"
    warn(f"AutoBayes trains on {sample}, weighted to stand for all{remedy}")


def warn_of_different_refit() -> None:
    warn(
        "a fit to the --bootstrap rows differs from the saved model, so these are not its "
        "training rows, weights or groups; the new fit is shown"
    )


def warn_if_oversmoothed(
    fits: Iterable[tuple[Network, Mapping[str, Floats]]], smoothing: float | str, n_rows: float
) -> None:
    """Warn if a fixed pseudo-count decides the tables. With a handful of rows, it is meant to."""
    if isinstance(smoothing, str) or not smoothing or n_rows < _FEW_ROWS:
        return
    names = (name for network, counts in fits for name in _outweighed(network, counts, smoothing))
    if found := list(dict.fromkeys(names)):
        warn(
            f"with smoothing={smoothing:g}, the prior outweighs the data in the table of "
            f'{listing(found)}; use smoothing="auto" (--smoothing auto), or fewer parents or states'
        )


def _outweighed(network: Network, counts: Mapping[str, Floats], smoothing: float) -> list[str]:
    """Name the discrete nodes whose prior distorts their states' shares, or swamps most tables."""
    tables = {n: x for n, x in counts.items() if network[n].is_discrete and x.shape[-1] > 1}
    tables = {n: x for n, x in tables.items() if not network[n].distribution.is_regression}
    pulls = {name: _prior_influence(x, smoothing) for name, x in tables.items() if x.any()}
    swamped = [name for name, (share, _) in pulls.items() if share > _SWAMPS]
    if swamped and 2 * len(swamped) >= len(pulls):
        return swamped
    return [
        name
        for name, (share, shift) in pulls.items()
        if (share > _OUTWEIGHS and shift > _MAX_SHIFT)
        or (name == network.target and shift > _MAX_CLASS_SHIFT)
    ]


def _prior_influence(counts: Floats, smoothing: float) -> tuple[float, float]:
    """Return the prior's share in a table, and how far it moves the node's marginal distribution.

    Each setting of the parents weighs as its rows do. The distance is the total variation.
    """
    counts = counts.reshape(-1, counts.shape[-1])
    totals = counts.sum(axis=1)
    strength = smoothing * counts.shape[1]
    scale = totals / (totals + strength) / totals.sum()
    shift = scale @ (counts + smoothing) - counts.sum(axis=0) / totals.sum()
    return float(strength * scale.sum()), float(np.abs(shift).sum() / 2)


def warn_of_empty_parents(names: Collection[str]) -> None:
    if names:
        warn(
            f"no row has a value for {listing(sorted(names))}, so its children get slopes of 0; "
            "if it is a factor that is never observed, mark it hidden"
        )


def warn_of_protective_causes(counts_by_arc: Mapping[tuple[str, str], Floats]) -> None:
    if arcs := [" -> ".join(arc) for arc in counts_by_arc if _is_protective(counts_by_arc[arc])]:
        warn(
            f"noisy-or cannot fit a cause that makes its effect rarer, as {listing(arcs)} does; "
            'declare the states of both with "absent" first, or use a full table'
        )


def _is_protective(counts: Floats) -> bool:
    """Judge counts (cause, effect) by the log odds ratio of their being present."""
    cells = 0.5 + np.array([[x[:, 0].sum(), x[:, 1:].sum()] for x in (counts[:1], counts[1:])])
    (a, b), (c, d) = cells
    return bool(np.log(b * c / (a * d)) > max(_CLEAR * np.sqrt((1 / cells).sum()), 1))


def warn_of_first_states(network: Network, learned: Collection[str]) -> None:
    """Warn where a noisy-OR node will be fitted with a first state that may not mean "absent".

    That is the lowest number of a `learned` node, or a cause that is declared as [yes, no], as one
    is whose lack does the harm.
    """
    unsure = []
    for name in noisy_or_families(network):
        states = network[name].states or ()
        absent = absent_states(states)
        if len(states) > 1 and states[0] not in absent and (absent or name in learned):
            unsure.append(f"{name} = {states[0]}")
    if unsure:
        warn(
            f'noisy-or takes a first state to mean "absent", which here is {listing(unsure)}; '
            'if that is wrong, declare the states in rising order, with "absent" first'
        )


def warn_if_unanchored(network: Network, node: Node) -> None:
    """Warn if the node is hidden, and its states have names that nothing decides."""
    if not (node.hidden and node.states) or all(state.isdigit() for state in node.states):
        return
    free = [node.states[place] for place in free_places(node)]
    if len(free) > 1 and not telling_tables(network, node):
        child = next((n for n in with_children(network, node.name)[1:] if not n.hidden), None)
        finding = f"{child.name}: {(child.states or ['VALUE'])[-1]}" if child else "NODE: VALUE"
        problem = f"nothing says which of {listing(free)} is which in the hidden {node.name!r}"
        remedy = f"name a finding that one makes more likely, as in anchor: {{{free[-1]}: "
        warn(f"{problem}, so the names may be swapped; {remedy}{{{finding}}}}}")


def warn_of_unapplied_anchor(name: str, error: Exception) -> None:
    warn(f"the anchor of {name!r} cannot be applied: {error}")


def warn_if_weak_anchor(node: Node, claim: Claim, effect: float) -> None:
    if effect < _WEAK_EFFECT:
        state = anchored_states(node)[claim.place]
        warn(
            f"in the fit, {node.name} = {state} does not make {claim.node} = {claim.value} "
            "clearly more likely, so the states' names may mislead; change the anchor"
        )


def warn_of_constant_features(n_rows: int) -> None:
    if n_rows >= _FEW_ROWS:
        warn(f"no feature has two different values, so {_SAME}")


def warn_of_poor_fit(
    networks: Sequence[Network],
    unconvincing: Sequence[Node],
    tables_tell: Callable[[], bool],
    *,
    n_numeric: int,
    n_rows: int,
    weight: float,
    is_incremental: bool,
) -> None:
    """Judge a fit, or the first chunk of `partial_fit`.

    The `unconvincing` nodes got no cut by themselves, so any that they have is for an interaction.
    """
    if max(n_rows, weight) < (_ENOUGH_ROWS if is_incremental else _FEW_ROWS):
        return
    joint = [node.name for node in unconvincing if node.cuts]
    if joint and not tables_tell():
        warn(
            f"{listing(joint)} tell about the class together, but the fitted network does not link "
            "them, so it is little better than chance; try AutoBayes, or declare their arcs"
        )
        return
    if networks[0][target_of(networks[0])].width == 1:
        return
    uncut = [node.name for node in unconvincing if not node.cuts]
    is_blind = not any(map(_has_evidence, networks))
    if is_blind and uncut:
        _warn_of_lost_columns(uncut, n_numeric, _SAME)
    elif is_blind:
        _warn_of_lost_links(networks[0])
    elif len(uncut) >= max(_MOST * n_numeric, _SEVERAL):
        _warn_of_lost_columns(uncut, n_numeric, "they go unused")
    elif uncut and weight >= _ENOUGH_ROWS and not tables_tell():
        _warn_of_lost_columns(uncut, n_numeric, "the model is little better than chance")


def _warn_of_lost_columns(uncut: Sequence[str], n_numeric: int, outcome: str) -> None:
    warn(
        f"one bin is all that {len(uncut)} of {counted(n_numeric, 'numeric column')} got, since no "
        f"cut tells clearly about the class, so {outcome}: {listing(uncut)}. To use weak or joint "
        "effects, try AutoBayes or gaussian=True, or declare cuts"
    )


def _warn_of_lost_links(network: Network) -> None:
    features = list(map(network.__getitem__, network.features))
    texts = [n.name for n in features if not n.is_discrete and n.states == (PLACEHOLDER_STATE,)]
    if texts:
        warn(f"no word was found in {listing(texts)}, so {_SAME}; make such a column categorical")
    elif not all(map(has_one_state, features)):
        warn(f"no arc links the class to a feature, so {_SAME}; add arcs, or try AutoBayes")


def _has_evidence(network: Network) -> bool:
    """Return whether any path leads from the class to a feature that can differ between rows."""
    arcs = ((parent, node.name) for node in network for parent in node.parents)
    linked = connected([target_of(network)], arcs)
    return not all(has_one_state(network[name]) for name in predictors(network) if name in linked)


def warn_of_separated_site() -> None:
    problem = "the model ranks these rows without a mistake, so they cannot show its slope"
    warn(f"{problem}; only the intercept is recalibrated")
