"""Keep out of an export whatever would give away a single training row."""

import math
from dataclasses import replace
from decimal import Decimal
from functools import partial

import numpy as np

from bnclass.distributions.tokenisation import MANY_TEXTS, is_plain
from bnclass.errors import BnclassError, listing
from bnclass.features.encoder import Encoder
from bnclass.model.model import UNKNOWN_SOURCE, Model
from bnclass.network.network import Network
from bnclass.network.node import table_of
from bnclass.schema.privacy.sightings import identifying_states

_MIN_STEPS = 5  # In the width of a range.


def without_private_values(model: Model) -> Model:
    """Return a model with the same answers and no private value, or raise if there is none."""
    for name, private in model.training.private.items():
        node = model.encoder.nodes[name]
        if not node.is_discrete:
            kept = tuple(word for word in node.states or () if word not in private)
            scorer = model.scorer.with_networks(partial(_with_words, model, name, kept))
            nodes = model.encoder.nodes.replace(node.replace(states=kept, table=None, fixed=False))
            model = replace(model, scorer=scorer, encoder=replace(model.encoder, nodes=nodes))
        elif found := private_states(model, name):
            remedy = "leave the column out, or empty those cells"
            raise _refusal(model, name, "states", found, remedy)
    return model


def private_states(model: Model, name: str) -> list[str]:
    """Return those of a node that would give away a training row."""
    if name not in model.training.private or not model.encoder.nodes[name].is_discrete:
        return []
    return identifying_states(model.training.private[name], _n_states_seen(model.encoder, name))


def _n_states_seen(encoder: Encoder, name: str) -> int:
    """A Categorical may bring states that no training row has."""
    summary = (encoder.summaries or {}).get(name)
    return int(np.count_nonzero(summary.counts)) if summary else len(encoder.nodes.states(name))


def _with_words(model: Model, name: str, kept: tuple[str, ...], network: Network) -> Network:
    """A word that has one probability in every setting of the parents changes no answer."""
    if name not in network:
        return network
    words = np.array(network.states(name), object)
    table = table_of(network[name])  # (*parents, word)
    is_private = np.array([word in model.training.private[name] for word in words])
    tells = np.ptp(table.reshape(-1, len(words)), axis=0) > 1e-12 * table.max()
    if (tells & is_private).any() or not kept or is_plain(kept) != is_plain(tuple(words)):
        found = words[is_private & tells].tolist() or words[is_private].tolist()
        remedy = f"fit it to {MANY_TEXTS} different texts or more, or declare its words as states"
        raise _refusal(model, name, "words", found, remedy)
    table = network[name].distribution.estimate(table[..., ~is_private])
    return network.replace(network[name].replace(states=kept, table=table))


def _refusal(model: Model, name: str, what: str, values: list[str], remedy: str) -> BnclassError:
    if model.training.private[name][values[0]] == UNKNOWN_SOURCE:
        return BnclassError(
            f"this model is from an earlier release, so {name!r} may have {what} that only one "
            "training row has, and an export would give them away; fit the model again"
        )
    return BnclassError(
        f"{name!r} has {what} that only one training row has, such as {listing(values, 3)}, "
        f"or only one person, and an export would give them away; {remedy}"
    )


def rounded_range(encoder: Encoder, name: str) -> tuple[float, float] | None:
    """Return round numbers around a training range, since each of its ends is one row's value."""
    ends = encoder.range_of(name)
    if ends is None or not 0 < ends[1] - ends[0] < math.inf:
        return None
    low, high = (Decimal(repr(float(end))) for end in ends)
    most = (high - low) / _MIN_STEPS
    steps = (Decimal(digit).scaleb(most.adjusted()) for digit in (5, 2, 1))
    step = next(each for each in steps if each <= most)
    return float(math.floor(low / step) * step), float(math.ceil(high / step) * step)
