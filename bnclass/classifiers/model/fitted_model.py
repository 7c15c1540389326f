"""Everything that fitting leaves behind, and so everything that a model file holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bnclass.arrays import Floats
from bnclass.classifiers.model.pooling import Pooling
from bnclass.learning import Memory
from bnclass.network import Network

Pairs = Mapping[tuple[str, ...], Floats]  # Counts, by the names of their axes.


@dataclass(frozen=True)
class Tally:
    """The statistics of the rows seen so far, from which `partial_fit` goes on."""

    memories: tuple[Memory, ...]  # One for each network.
    growing: tuple[str, ...]  # The nodes whose states came from the data, and so may gain more.
    pairs: Pairs = field(default_factory=dict)  # To learn arcs again.


@dataclass(frozen=True)
class Learned:
    """Without `pooling`, the joint probability is the weighted sum of the networks'."""

    networks: tuple[Network, ...]
    weights: tuple[float, ...]
    trace: tuple[float, ...] = ()
    converged: bool = True
    pooling: Pooling | None = None
    tally: Tally | None = None


@dataclass(frozen=True)
class Fitted:
    learned: Learned
    classes: np.ndarray
    columns: tuple[str, ...]  # What an array's columns are, by position.
    columns_were_named: bool
