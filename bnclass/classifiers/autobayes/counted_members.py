"""AutoBayes's members that are counted: naive Bayes over columns that the others cannot take."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from bnclass.arrays import Flags
from bnclass.classifiers.autobayes.folds import Folds, Group, HeldOut
from bnclass.inference import Solver
from bnclass.learning import TrainingData, fit_by_counting
from bnclass.network import Network, Node

_STRENGTHS = 2.0 ** np.arange(-1, 11)  # In rows for each level.
Fitter = Callable[[Folds, Node, Flags], Network]  # Takes the class node, and the rows to fit to.


def counted_group(
    folds: Folds, fit: Fitter, solver: Callable[[Network], Solver], held_out: HeldOut
) -> Group:
    """Score a fit to each fold. Counts are so steady that one fit to all rows is kept."""
    target = folds.class_node
    members = (fit(folds, target, folds.member != fold) for fold in range(folds.n_scored))
    answerers = [partial(solver(member).log_joint, names=(target.name,)) for member in members]
    answers = held_out.answered_by(answerers, len(folds.log_prior))
    return Group(answers, [fit(folds, target, folds.labels >= 0)])


def naive_bayes(names: Sequence[str], folds: Folds, target: Node, rows: Flags) -> Network:
    structure = Network(
        [target.replace(fixed=True), *map(folds.nodes.__getitem__, names)], target.name
    )
    data = TrainingData.of(folds.nodes, folds.rows.take(rows)).with_network(structure)
    return fit_by_counting(data, smoothing=0.5).replace(target)


def shrunken_levels(name: str, folds: Folds, target: Node, rows: Flags) -> Network:
    """Shrink each level's classes toward the prior, by as much as best predicts a left-out row."""
    node, prior = folds.nodes[name], np.exp(folds.log_prior)
    columns = [folds.labels[rows], folds.rows.codes[name][rows]]
    shape, weights = (len(prior), len(folds.nodes.states(name))), folds.rows.weights[rows]
    counts = node.distribution.statistics(columns[1], columns[:1], shape, weights)
    (labels, levels), totals = np.nonzero(counts), counts.sum(axis=0)
    cells, one = counts[labels, levels], np.minimum(counts[labels, levels], 1)

    def score(strength: float) -> float:
        chances = (cells - one + strength * prior[labels]) / (totals[levels] - one + strength)
        return float(cells @ np.log(chances))

    strength = max(_STRENGTHS, key=score)
    joint = (counts + strength * prior[:, np.newaxis]) / (totals + strength) * (totals + 0.5)
    return Network([target, node.replace(table=node.distribution.estimate(joint))], target.name)
