"""One pass over a table's parts, to find the states and bins that a single fit would find."""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import pandas as pd

from bnclass.data import (
    Parts,
    columns_for,
    factorize,
    find_columns,
    kind_of,
    learn_states,
    vocabulary,
    with_states,
)
from bnclass.errors import DataError
from bnclass.learning.training_data import weighted_rows
from bnclass.network import Network

SAMPLED_ROWS = 100_000  # What bins are learned from.


@dataclass(frozen=True)
class _Survey:
    values: dict[str, dict[object, None]]  # The distinct values or words of each open node.
    present: set[str]
    sample: pd.DataFrame  # The columns that bins need, with weights, indexed by a random key.


def split_weights(part: pd.DataFrame, weight: str | None) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows that count, and their weights. A part may have none."""
    weights = (
        np.ones(len(part)) if weight is None else part[weight].to_numpy(float, na_value=np.nan)
    )
    return weighted_rows(part, weights) if weights.any() else (part[:0], weights[:0])


def surveyed(
    network: Network, parts: Parts, weight: str | None, seed: int
) -> tuple[Network, frozenset[str]]:
    """The network with all its states, and the nodes that have a value in some row."""
    head = columns_for(network, parts.head)
    kinds = {
        n.name: kind_of(n, head.get(n.name), network.target) for n in network if n.width is None
    }
    survey = reduce(_merged, parts.results(partial(_survey, network, kinds, weight, seed)))
    if not survey.present:
        raise DataError("the data has no rows with values")
    filled = []
    for name, values in survey.values.items():
        column = pd.Series(list(values), dtype=object)
        if isinstance(head[name].dtype, pd.CategoricalDtype) and set(
            head[name].cat.categories
        ) == set(values):
            column = head[name]
        filled.append(network[name].replace(states=learn_states(network[name], column)))
    network = network.replace(
        *filled, *(network[n].replace(kind=k) for n, k in kinds.items() if k == "binned")
    )
    columns = {name: survey.sample[name] for name in survey.sample if name}
    return with_states(network, columns, survey.sample[""].to_numpy()), frozenset(survey.present)


def _survey(
    network: Network, kinds: dict[str, str], weight: str | None, seed: int, part: pd.DataFrame
) -> _Survey:
    part, weights = split_weights(part, weight)
    places = find_columns(part.columns, [node.name for node in network if not node.hidden])
    columns = {name: part.iloc[:, place] for name, place in places.items()}
    values = {
        name: dict.fromkeys(vocabulary(own) if kinds[name] == "text" else factorize(own)[1])
        for name, own in columns.items()
        if kinds.get(name, "binned") != "binned"
    }
    binned = [name for name in columns if kinds.get(name) == "binned"]
    wanted = [*binned, *({str(network.target)} & columns.keys())] if binned else []
    sample = pd.DataFrame({"": weights, **{name: columns[name].array for name in wanted}})
    content = int(pd.util.hash_pandas_object(sample).sum()) % 2**63 if binned else 0
    sample.index = np.random.default_rng([seed, content]).random(len(sample))
    present = {name for name, own in columns.items() if own.notna().any()}
    return _Survey(values, present, sample.sort_index().iloc[: SAMPLED_ROWS * bool(binned)])


def _merged(one: _Survey, other: _Survey) -> _Survey:
    sample = pd.concat([one.sample, other.sample]).sort_index().iloc[:SAMPLED_ROWS]
    values = {name: own | other.values[name] for name, own in one.values.items()}
    return _Survey(values, one.present | other.present, sample)
