"""Give a column with more levels than a node can have only its commonest ones."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from bnclass.arrays import add_by_key, sums_by
from bnclass.data.matching import cell_text, factorize
from bnclass.data.scan import ScannedTable
from bnclass.data.weighted_rows import WeightedRows
from bnclass.distributions import MAX_STATES, ColumnKind
from bnclass.errors import warn
from bnclass.network import Network, Node, canonical_value


def with_commonest_states(network: Network, table: ScannedTable) -> Network:
    def has_too_many(node: Node) -> bool:
        profile = table.profile(node.name)
        n_levels = max(len(profile.counts or ()), len(profile.categories))
        is_open = node.kind is None and profile.stored_as is not ColumnKind.NUMBERS
        return is_open and n_levels > MAX_STATES

    if not (names := [node.name for node in network if has_too_many(node)]):
        return network
    nodes = []
    for name, weights in table.chunks.reduce(partial(_weights, names), add_by_key).items():
        ranked = sorted(weights, key=lambda text: (-weights[text], text))
        kept = {canonical_value(text): text for text in reversed(ranked[:MAX_STATES])}
        nodes.append(network[name].replace(states=sorted(kept.values())))
        warn(f"column {name!r} has {len(ranked):,} levels; the commonest {len(kept):,} are kept")
    return network.replace(*nodes)


def _weights(names: Sequence[str], rows: WeightedRows) -> dict[str, Counter[str]]:
    found = {name: Counter[str]() for name in names}
    for name in names:
        codes, values = factorize(rows.column(name))
        weights = sums_by(codes[codes >= 0], rows.weights[codes >= 0], len(values))
        for text, weight in zip(map(cell_text, values), weights.tolist(), strict=True):
            if weight and text:
                found[name][text.strip()] += weight
    return found
