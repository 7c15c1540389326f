"""From a network to the steps that sum out whatever a row lacks. The engine chooses their order."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from bnclass.deploy.program import (
    Elimination,
    Evidence,
    Findings,
    Product,
    Scope,
    Step,
    Table,
    Words,
)
from bnclass.deploy.regressions import lower_regressions, regression_groups
from bnclass.deploy.source import Source
from bnclass.distributions.gaussian import Gaussian
from bnclass.distributions.text import BagOfWords
from bnclass.errors import IntractableError
from bnclass.inference.compiler.contraction import search
from bnclass.inference.compiler.layout import Layout
from bnclass.inference.compiler.question import Question, Task, build_graph
from bnclass.inference.compiler.variables import Role
from bnclass.inference.densities import DensityPlan
from bnclass.inference.engine.limits import DEFAULT_MEMORY_LIMIT
from bnclass.inference.regressions.groups import RegressionGroup
from bnclass.network.families import linear_parents
from bnclass.network.network import Network, target_of
from bnclass.network.node import Node

_TRIES = 32  # Orders of elimination.


def lower_network(
    network: Network, codes: Mapping[str, int], values: Mapping[str, int], asks_all: bool = False
) -> Elimination:
    """`codes` and `values` have the slots of the nodes that a row can tell.

    With `asks_all`, each node with states gets a step of `Evidence`, whose flow is its posterior.
    """
    layout = Layout(network)
    source = Source(network, layout, codes, values)
    linked = _linked_features(network)
    groups = regression_groups(source, linked, codes if asks_all else ())
    observed = [
        *_of_states(source, groups, asks_all),
        *_of_densities(source, linked),
        *(step for group in groups for step in lower_regressions(source, group)),
    ]
    question = Question(
        Task.JOINT, (layout.number[target_of(network)],), (), tuple(x.scope for x in observed)
    )
    plan = search(layout, build_graph(layout, question, None), (), _TRIES)
    if plan is None:
        raise IntractableError("this network is too dense to export; use the .bnc file")
    packed = layout.tables(network).values
    n_tables = len(layout.sizes)
    steps: list[Step] = [Table((), np.ones(1))]
    for factor in plan.factors[1:]:
        if factor.term >= n_tables:
            steps.append(observed[factor.term - n_tables])
        elif factor.term >= 0:
            family = (*layout.parents[factor.term], factor.term)
            table = source.by_setting(layout.table(packed, factor.term), family)
            if layout.variables[factor.term].role is Role.UNIFORM:
                table = np.ones(table.shape)  # A step of regressions has its whole distribution.
            steps.append(Table(source.scope(family), table))
        else:
            steps.append(Product(source.scope(factor.variables), factor.left, factor.right))
    return Elimination(layout.sizes, tuple(steps))


def _linked_features(network: Network) -> set[str]:
    """Name the Gaussian features that have a Gaussian parent or child."""
    children = (node for node in network if node.distribution.is_linear)
    arcs = ((parent, node.name) for node in children for parent in linear_parents(network, node))
    return {name for arc in arcs for name in arc}.intersection(network.features)


def _of_states(source: Source, groups: Sequence[RegressionGroup], asks_all: bool) -> Iterator[Step]:
    network = source.network
    # A summed parent's arc is the business of its child's step, which leaves only its own table.
    parents = {parent for node in network for parent in node.parents}
    parents.difference_update(*(group.summed for group in groups))
    in_scopes = {name for group in groups for name in group.scope}
    childless: dict[Scope, list[Node]] = {}
    for node in (n for n in network if n.is_discrete and n.name in source.codes):
        if node.distribution.is_regression and node.name not in in_scopes:
            continue  # Its step reads its slot.
        if not (asks_all or node.name in parents or node.distribution.has_causes):
            childless.setdefault(source.scope(source.axes(node)), []).append(node)
        elif node.width != 1:
            yield Evidence((source.layout.number[node.name],), source.codes[node.name])
    for scope, nodes in childless.items():
        tables = [source.rows(node).T for node in nodes]
        starts = np.cumsum([0, *map(len, tables)])[:-1]
        yield Findings(
            scope, np.array([source.codes[n.name] for n in nodes]), starts, np.vstack(tables)
        )


def _of_densities(source: Source, linked: Collection[str]) -> Iterator[Step]:
    network = source.network
    present = [name for name in network.features if not network[name].is_discrete]
    plan = DensityPlan.of(network, present, (), linked, DEFAULT_MEMORY_LIMIT)
    for leaves in plan.leaves.values():
        scope = source.scope(source.axes(leaves[0]))
        normals = []
        for node in leaves:
            match node.distribution:
                case Gaussian():
                    normals.append(node)
                case BagOfWords():
                    yield Words(scope, source.values[node.name], source.rows(node).T)
                case _:
                    raise source.refusal(node)
        if normals:
            yield source.normals(scope, normals)
    for group in plan.groups:
        yield source.linked(source.scope(source.layout.numbers(group.scope)), group.variables)
