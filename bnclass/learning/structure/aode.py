"""Averaged one-dependence estimators (AODE), after Webb, Boughton and Wang (2005)."""

from bnclass.learning.structure import extensions
from bnclass.learning.training_data import TrainingData
from bnclass.network import Network

_MAX_SUPERPARENTS = 100


def learn_aode(data: TrainingData) -> list[Network]:
    """Return one network for each feature, in which it is a parent of all the others."""
    # Features with one state count too, since `partial_fit` may bring them more.
    network = data.network
    features = [name for name in network.features if network[name].is_discrete]
    chosen = set(extensions.by_relevance(data, features)[:_MAX_SUPERPARENTS])

    def with_superparent(parent: str) -> Network:
        scopes = ((data.target, parent, name) for name in features if name != parent)
        children = [
            scope[-1]
            for scope in scopes
            if extensions.n_cells(network, scope) <= extensions.MAX_LEARNED_CELLS
        ]
        return extensions.with_feature_parents(network, dict.fromkeys(children, (parent,)))

    return [with_superparent(name) for name in features if name in chosen] or [network]
