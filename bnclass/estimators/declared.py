"""A classifier from a network that the user declares."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from bnclass.advice.queries import warn_of_unweighed_absences
from bnclass.data.columns import find_columns
from bnclass.data.labels import typed_array
from bnclass.disk.files import PathLike
from bnclass.errors import node_error
from bnclass.estimators.documentation import documented
from bnclass.estimators.structured import StructuredClassifier
from bnclass.estimators.training_table import TrainingTable
from bnclass.features.encoder import Encoder
from bnclass.formats.by_extension import read_network
from bnclass.learning.fit_options import FitOptions
from bnclass.model.model import Model
from bnclass.model.scorers.network import NetworkScorer
from bnclass.model.utilities import check_for_classifier
from bnclass.network.diagrams import classifier_network, with_tables_of
from bnclass.network.network import Network, target_of
from bnclass.network.unfolding import refuse_dynamic
from bnclass.values import as_text


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class BayesNetClassifier(StructuredClassifier):
    """A classifier from a network that you declare, which may have hidden nodes.

    Parameters
    ----------
    network : Network, path or None
        The network, or its file. What it leaves open is learned. None is naive Bayes. With a
        decision node, `decide` takes the action of greatest expected utility.
    target : str or None
        The class node, if the network does not name it.

    Examples
    --------
    >>> import bnclass, pandas as pd
    >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
    >>> y = ["flu", "flu", "well", "well"]
    >>> edges = [("flu", "fever"), ("flu", "cough"), ("fever", "cough")]
    >>> network = bnclass.Network.from_edges(edges, target="flu")
    >>> bnclass.BayesNetClassifier(network).fit(X, y).predict(X[:1]).tolist()
    ['flu']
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
        """Make a classifier, with no fitting, from a network that has all its tables.

        Parameters
        ----------
        network : Network or path
            The network, or its file. Its tables become fixed.
        classes : iterable, optional
            The target's states as labels of another type than text.
        target : str, optional
            The class node, if the network does not name it.
        **options : dict
            Further parameters of the classifier.

        Returns
        -------
        BayesNetClassifier
            Ready to predict.

        Examples
        --------
        >>> from bnclass import BayesNetClassifier, Network, Node
        >>> ill = Node("ill", states=2, table=[0.9, 0.1])
        >>> test = Node("test", ["ill"], states=2, table=[[0.95, 0.05], [0.1, 0.9]])
        >>> model = BayesNetClassifier.from_network(Network([ill, test], "ill"), classes=[0, 1])
        >>> model.predict_proba([[1]]).round(2)
        array([[0.33, 0.67]])
        """
        whole = with_class(network, target)
        whole.require_tables()
        network, labels = without_fitting(classifier_network(whole), classes)
        classifier = cls(with_tables_of(whole, network), **options)
        encoder = Encoder(network, network.features)
        model = Model(encoder, NetworkScorer(network), labels)
        classifier.model_ = model.with_diagram(whole) if whole.is_diagram else model
        return classifier

    def _declared(self) -> Network | None:
        if self.network is None:
            return None
        return classifier_network(with_class(self.network, self.target))

    def _learn(self, table: TrainingTable, options: FitOptions) -> Model:
        model = super()._learn(table, options)
        whole = None if self.network is None else with_target(self.network, self.target)
        return model.with_diagram(whole) if whole and whole.is_diagram else model


def without_fitting(network: Network, classes: Iterable[Any] | None) -> tuple[Network, np.ndarray]:
    """Return the network with its tables fixed, and the classifier's labels."""
    warn_of_unweighed_absences(network)
    fixed = network.replace(*(node.replace(fixed=True, prior_weight=0) for node in network))
    labels = network.states(target_of(network)) if classes is None else classes
    return fixed, typed_array(sorted(labels))


def with_class(network: Network | PathLike, target: str | None) -> Network:
    """Return a network of single rows, with a target that can be a class."""
    network = with_target(network, target)
    refuse_dynamic(network, "BayesNetClassifier")
    if network[target_of(network)].hidden:
        raise node_error(target_of(network), "hidden", "the class of a classifier cannot be hidden")
    if network.is_diagram:
        check_for_classifier(network)
    return network


def with_target(network: Network | PathLike, target: str | None) -> Network:
    """Return the network, read from its file if need be, with a target."""
    if not isinstance(network, Network):
        network = read_network(network)
    if target is not None and target != network.target:
        # The class may be named as its column is, in another letter case.
        found = find_columns(network.names, [as_text(target)]).values()
        network = network.replace(target=next((network.names[i] for i in found), target))
    target_of(network)
    return network
