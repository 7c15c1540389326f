"""Where EM starts."""

from collections.abc import Iterator, Mapping

import numpy as np

from bnclass.arrays import Floats
from bnclass.learning.counts import counts_over, normalised
from bnclass.learning.training import TrainingSet
from bnclass.network import Node

DEFAULT_RESTARTS = 5

# The spread of the log-normal noise that breaks the symmetry between hidden states.
_RANDOM, _FAINT = 1.0, 0.1


def _near_latent(data: TrainingSet) -> list[Node]:
    """The nodes whose family has a member that is never observed."""
    seen = {name for name, codes in data.codes.items() if codes.max() >= 0}
    return [node for node in data.network if not seen.issuperset((node.name, *node.parents))]


def default_restarts(data: TrainingSet) -> int:
    """One where a given table says what the hidden states mean, or where there are none."""
    near = _near_latent(data)
    return DEFAULT_RESTARTS if near and all(node.table is None for node in near) else 1


def starting_tables(
    data: TrainingSet, pseudo: Mapping[str, Floats], rng: np.random.Generator
) -> Iterator[dict[str, Floats]]:
    """The given tables first, filled out from the data; then random starts without end."""
    near = {node.name: node for node in _near_latent(data)}
    plain = {}
    for name, prior in pseudo.items():
        family = (name,) if name in near else (*data.network[name].parents, name)
        # Half a row keeps zeros out, since EM never leaves one.
        plain[name] = normalised(counts_over(data, family) + prior + 0.5 / prior.shape[-1])

    def jittered(name: str, spread: float) -> Floats:
        return normalised(plain[name] * rng.lognormal(0, spread, plain[name].shape))

    given = {node.name: node.table for node in data.network if node.table is not None}
    spread = _FAINT if given.keys() & near.keys() else _RANDOM
    yield {name: jittered(name, spread) if name in near else plain[name] for name in plain} | given
    while True:
        yield given | {name: jittered(name, _RANDOM) for name in plain}
