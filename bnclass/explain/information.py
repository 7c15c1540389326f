"""What each missing feature is expected to give: bits about the class, or a saving in cost."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr, softmax

from bnclass.arrays import Floats, Ints
from bnclass.explain.shapley import in_batches
from bnclass.features.evidence import EncodedRows
from bnclass.inference.solver import Marginal
from bnclass.model.decisions import TIE_TOLERANCE, regrets
from bnclass.model.model import Model
from bnclass.network.node import Node, table_rows

_MAX_POINTS = 1000  # Of a Gaussian's quadrature rule.
_COUNT_REACH = 10  # In sds.
_NEGLIGIBLE = 1e-12  # The weight of a component that needs no points of its own.

Rule = tuple[np.ndarray, Floats]  # The values to try, and their weights.


def value_of_information(model: Model, frame: pd.DataFrame) -> pd.DataFrame:
    """Return (row, feature): bits or, if the rule weighs costs, the saving less the node's cost."""
    model.require_networks("the value of information")
    evidence, _ = model.possible_evidence(frame)
    names = list(model.encoder.features)
    at_once = _from_marginals(model, evidence) if model.scorer.is_sum_of_networks else {}
    values = np.zeros((len(frame), len(names)))
    for place, name in enumerate(names):
        values[:, place] = at_once[name] if name in at_once else _by_trying(model, evidence, name)
        if model.rule.weighs_costs and name in model.encoder.nodes:
            values[evidence.missing(name), place] -= model.encoder.nodes[name].cost
    return pd.DataFrame(values, frame.index, names)


def _by_trying(model: Model, evidence: EncodedRows, name: str) -> Floats:
    """Return each row's value, from trying each value, or each point of a quadrature rule."""
    features = model.encoder.features
    is_missing = evidence.missing(features[name][0])
    if name in model.encoder.dates.orders:
        return np.where(is_missing, math.nan, 0)
    node = model.encoder.nodes[name]
    missing = np.flatnonzero(is_missing)
    values = np.zeros(evidence.n_rows)
    owners = [each for each in model.scorer.components if name in each.network]
    if _is_count(model, name):
        for rows in in_batches(missing, _MAX_POINTS * len(features)):
            values[rows] = _tried(
                model, evidence, rows, node, _count_rules(model, evidence.take(rows), name)
            )
    elif _is_linked(model, name):
        for rows in in_batches(missing, _MAX_POINTS * len(features)):
            rules = _rules(node, _gaussian_posterior(model, evidence.take(rows), name))
            values[rows] = _tried(model, evidence, rows, node, rules)
    elif owners:  # A pool keeps no network for a feature that tells nothing.
        rule = _shared_rule(model, name)
        if rule is None:
            return np.full(evidence.n_rows, math.nan)
        points = owners[0].recoding.middle_of_bins(name, rule[0])
        for rows in in_batches(missing, len(points) * len(features)) if len(points) else ():
            values[rows] = _tried(model, evidence, rows, node, (points, rule[1]))
    return values


def _is_linked(model: Model, name: str) -> bool:
    return any(name in each.solver(model.runtime).linked for each in model.scorer.components)


def _is_count(model: Model, name: str) -> bool:
    node = model.encoder.nodes[name]
    return node.distribution.is_regression and not node.is_discrete


def _count_rules(model: Model, evidence: EncodedRows, name: str) -> Rule:
    """Return (row, point): every low count, and then ever fewer that stand for several."""
    (component,) = model.scorer.components
    means, sds = component.solver(model.runtime).read_count(evidence, name)[0].T
    # A long tail reaches further than its sd shows.
    ends = np.minimum(means + _COUNT_REACH * (sds + sds**2 / np.maximum(means, 1)), 2.0**52)
    starts = np.maximum(means - _COUNT_REACH * sds, 0).astype(np.int64)
    n_points = int(min((ends - starts).max(), _MAX_POINTS - 2)) + 2
    steps = np.arange(n_points + 1)
    extra = np.maximum(ends - starts - n_points, 0)[:, np.newaxis] * (steps / n_points) ** 4
    edges = starts[:, np.newaxis] + steps + np.floor(extra)
    widths = np.diff(edges)
    return edges[:, :-1] + (widths - 1) // 2, widths


def _gaussian_posterior(model: Model, evidence: EncodedRows, name: str) -> Floats:
    """Return a linked Gaussian node's posterior: (row, component, weight or mean or sd)."""
    found = []
    for component in model.scorer.components:
        solver = component.solver(model.runtime)
        if name in solver.linked:
            rows = component.recoding(evidence)
            results, _ = solver.read_gaussians(rows, [name], lambda _, *parts: np.dstack(parts))
            found.append(results[name])
    return np.hstack(found)


def _shared_rule(model: Model, name: str) -> Rule | None:
    """Return a rule that integrates the node's density in every setting, in every network."""
    owners = [network[name] for network in model.networks if name in network]
    if owners[0].is_discrete:
        return np.arange(owners[0].width or 1, dtype=np.int16), np.ones(owners[0].width or 1)
    tables = list(map(table_rows, owners))
    return model.encoder.nodes[name].distribution.quadrature(np.vstack(tables))


def _from_marginals(model: Model, evidence: EncodedRows) -> dict[str, Floats]:
    """Return each row's value for the features that one backward pass for each class can answer."""
    names = [name for name in model.encoder.features if name in model.encoder.nodes]
    names = [name for name in names if evidence.missing(name).any() and not _is_linked(model, name)]
    names = [name for name in names if not _is_count(model, name)]
    rules = {name: _shared_rule(model, name) for name in names}
    usable = {name: rule for name, rule in rules.items() if rule is not None and len(rule[0])}
    found = {name: np.zeros(evidence.n_rows) for name in usable}
    cells = len(model.classes) * sum(len(points) for points, _ in usable.values())
    for rows in in_batches(np.arange(evidence.n_rows), cells) if usable else ():
        part = evidence.take(rows)
        for name, joint in _joints(model, part, usable).items():
            found[name][rows] = np.where(part.missing(name), _worth(model, joint), 0)
    return found


def _joints(model: Model, rows: EncodedRows, rules: Mapping[str, Rule]) -> dict[str, Floats]:
    """Return P(answer, class | row) for each feature, with the axes (row, answer, class)."""
    n_classes = len(model.classes)
    copies = rows.take(np.repeat(np.arange(rows.n_rows), n_classes))
    labels = np.tile(np.arange(n_classes, dtype=np.int16), rows.n_rows)
    copies = replace(copies, codes={**copies.codes, model.target: labels})
    solvers = [each.solver(model.runtime) for each in model.scorer.components]
    logs = np.array([solver.log_joint(rows, (model.target,)) for solver in solvers])
    shares = softmax(logs + np.log(model.weights)[:, np.newaxis, np.newaxis], axis=(0, 2))
    joints: dict[str, Any] = dict.fromkeys(rules, 0.0)
    for solver, share in zip(solvers, shares, strict=True):
        marginals = [_answers(solver.network[name], rule) for name, rule in rules.items()]
        for name, answers in zip(rules, solver.read(copies, marginals)[0], strict=True):
            by_state = answers.reshape(rows.n_rows, n_classes, -1) * share[..., np.newaxis]
            joints[name] = joints[name] + by_state.swapaxes(1, 2)
    by_class = ((name, joint[..., model.state_of_class]) for name, joint in joints.items())
    return {name: joint / joint.sum(axis=(1, 2), keepdims=True) for name, joint in by_class}


def _answers(node: Node, rule: Rule) -> Marginal:
    """Ask for a feature's posterior over its states, or over the points of its rule."""
    if node.is_discrete:
        return Marginal((node.name,), np.asarray)
    masses = np.exp(node.distribution.log_density(table_rows(node), rule[0]).T) * rule[1]
    return Marginal(node.parents, lambda parents: parents.reshape(len(parents), -1) @ masses)


def _rules(node: Node, mixtures: Floats) -> Rule:
    """Return a rule for each row's own posterior, as (row, point). Padding has no weight."""
    likely = (mixture[mixture[:, 0] > _NEGLIGIBLE, 1:] for mixture in mixtures)
    rules = [node.distribution.quadrature(each) or ((), ()) for each in likely]
    points, widths = np.ones((2, len(rules), max(1, *(len(rule[0]) for rule in rules))))
    widths[:, 1:] = 0  # A value that is known exactly has no points, and tells nothing.
    points[:] = node.distribution.mean(
        mixtures[np.arange(len(rules)), mixtures[..., 0].argmax(1), None, 1:]
    )
    for row, (values, weights) in enumerate(rules):
        points[row, : len(values)], widths[row, : len(values)] = values, weights
    return points, widths


def _tried(model: Model, evidence: EncodedRows, rows: Ints, node: Node, rule: Rule) -> Floats:
    points, widths = (np.broadcast_to(each, (len(rows), each.shape[-1])) for each in rule)
    copies = evidence.take(np.repeat(rows, points.shape[1]))
    column: dict[str, np.ndarray] = {node.name: points.ravel()}
    if node.is_discrete:
        copies = replace(copies, codes={**copies.codes, **column})
    else:
        censored = {name: x for name, x in copies.censored.items() if name != node.name}
        copies = replace(copies, values={**copies.values, **column}, censored=censored)
    logs = model.log_joint_of(copies).reshape(*points.shape, -1)
    with np.errstate(divide="ignore", invalid="ignore"):
        joint = softmax(logs + np.log(widths)[..., np.newaxis], axis=(1, 2))
    return _worth(model, np.nan_to_num(joint))


def _worth(model: Model, joint: Floats) -> Floats:
    """Return (row), from probabilities with the axes (row, answer, class)."""
    if not model.rule.weighs_costs or model.rule.costs is None:
        return _mutual_information(joint)
    losses = joint @ regrets(model.rule.costs)  # (row, answer, decision)
    before = losses.sum(axis=1).min(axis=1)
    saving = before - losses.min(axis=2).sum(axis=1)
    return np.where(saving > TIE_TOLERANCE * before, saving, 0)


def _mutual_information(joint: Floats) -> Floats:
    apart = entr(joint.sum(axis=1)).sum(axis=1) + entr(joint.sum(axis=2)).sum(axis=1)
    return np.maximum(apart - entr(joint).sum(axis=(1, 2)), 0) / math.log(2)
