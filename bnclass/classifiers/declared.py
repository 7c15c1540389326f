"""A classifier from a network that the user declares."""

from collections.abc import Iterable
from typing import Any, Self

from bnclass.classifiers.base import Fitted, NetworkClassifier
from bnclass.classifiers.labels import typed_array
from bnclass.encoding import find_columns
from bnclass.errors import NetworkError
from bnclass.formats.files import PathLike
from bnclass.formats.network_files import read_network
from bnclass.inference import DEFAULT_MEMORY_LIMIT
from bnclass.network import Network, as_text, node_error
from bnclass.options import Seed


class BayesNetClassifier(NetworkClassifier):
    """Classify with any network, given as a `Network` or a file; with none, naive Bayes.

    `target` names the class if the network does not. The other options are those of `fit_network`.
    """

    def __init__(
        self,
        network: Network | PathLike | None = None,
        *,
        target: str | None = None,
        smoothing: float = 1.0,
        restarts: int | None = None,
        max_iter: int = 200,
        tol: float = 1e-6,
        random_state: Seed = 0,
        n_jobs: int | None = 1,
        memory_limit: float = DEFAULT_MEMORY_LIMIT,
        strict: bool = False,
    ) -> None:
        self.network = network
        self.target = target
        self.smoothing = smoothing
        self.restarts = restarts
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit
        self.strict = strict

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
        states = network.states(str(network.target))
        labels = sorted(states if classes is None else classes)
        fitted = Fitted((network,), (1.0,), typed_array(labels), network.features, True)
        return cls(network, **options)._adopt(fitted)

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
    if network.target is None:
        raise NetworkError("the network has no target; name the class with target= or --target")
    if network[network.target].hidden:
        raise node_error(network.target, "hidden", "the class of a classifier cannot be hidden")
    return network
