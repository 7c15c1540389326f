"""A classifier from a network that the user declares."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from bnclass.classifiers.estimators.structured import StructuredClassifier
from bnclass.classifiers.model import FittedModel
from bnclass.data import find_columns, typed_array
from bnclass.errors import node_error
from bnclass.io import PathLike, read_network
from bnclass.network import Network, target_of
from bnclass.values import as_text


@dataclass(repr=False, eq=False, kw_only=True)
class BayesNetClassifier(StructuredClassifier):
    """Classify with any network, given as a `Network` or a file; with none, naive Bayes.

    `target` names the class if the network does not. The other options are those of `fit_network`.
    """

    network: Network | PathLike | None = field(default=None, kw_only=False)
    target: str | None = None

    @classmethod
    def from_network(
        cls,
        network: Network | PathLike,
        classes: Iterable[Any] | None = None,
        *,
        target: str | None = None,
        **options: Any,
    ) -> Self:
        """Ready to predict from a network that has all its tables, which are now fixed.

        `classes` gives the target's states as labels of another type than text.
        """
        network = with_class(network, target)
        network.require_tables()
        network = network.replace(*(node.replace(fixed=True, prior_weight=0) for node in network))
        states = network.states(target_of(network))
        labels = sorted(states if classes is None else classes)
        fitted = FittedModel((network,), (1.0,), typed_array(labels), network.features)
        return cls(network, **options)._wrap(fitted)

    def _declared(self) -> Network | None:
        return None if self.network is None else with_class(self.network, self.target)


def with_class(network: Network | PathLike, target: str | None) -> Network:
    """The network, read if need be, with a target that can be a class."""
    if not isinstance(network, Network):
        network = read_network(network)
    if target is not None and target != network.target:
        # The class may be named as its column is, in another letter case.
        found = find_columns(network.names, [as_text(target)]).values()
        network = network.replace(target=next((network.names[i] for i in found), target))
    if (node := network[target_of(network)]).hidden:
        raise node_error(node.name, "hidden", "the class of a classifier cannot be hidden")
    return network
