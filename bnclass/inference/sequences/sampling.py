"""Draw sequences from a dynamic network, by ancestral sampling."""

from typing import Any

import numpy as np
import pandas as pd

from bnclass.features.imputation import as_column
from bnclass.inference.engine.limits import check_draws_fit
from bnclass.inference.sampling import bytes_per_draw, sample_columns, with_missing_values
from bnclass.network.families import reachable
from bnclass.network.missingness import indicators
from bnclass.network.network import Network, family_of
from bnclass.network.unfolding import first_slice


def sample_sequences(
    network: Network, n_sequences: int, n_steps: int, rng: np.random.Generator, *, hidden: bool
) -> pd.DataFrame:
    """Return the nodes' columns, with each sequence's steps together and in order."""
    network.require_tables()
    check_draws_fit("rows", n_sequences * n_steps, 2 * bytes_per_draw(network))
    first = sample_columns(first_slice(network), n_sequences, rng, {})
    # Only what reaches the next step must be drawn step by step. All arrays are (sequence, step).
    columns = {name: np.repeat(first[name][:, np.newaxis], n_steps, axis=1) for name in first}
    changing = [name for name in network.order if not network[name].static]
    lagged = network.lagged
    chain = reachable(lagged.values(), lambda n: (lagged.get(p, p) for p in network[n].parents))
    in_turn = [family_of(network, network[name]) for name in changing if name in chain]
    at_once = [family_of(network, network[name]) for name in changing if name not in chain]
    stages = [(in_turn, step, step + 1) for step in range(1, n_steps) if in_turn]
    for families, start, stop in [*stages, (at_once, 1, n_steps)]:
        for family in families:
            node = family.node
            parents: dict[str, Any] = {}
            for name in node.parents:
                lag = int(name in lagged)
                source = lagged.get(name, name)
                parents[name] = columns[source][:, start - lag : stop - lag].ravel()
            table, settings = family.given(parents)
            settings = np.broadcast_to(settings, n_sequences * (stop - start))
            drawn = node.distribution.sample(table, settings, node.states, rng)
            columns[node.name][:, start:stop] = drawn.reshape(n_sequences, stop - start)
    flat = with_missing_values(network, {name: x.ravel() for name, x in columns.items()})
    derived = set(indicators(network).values())
    shown = (n for n in network if n.name not in derived and (hidden or not n.hidden))
    return pd.DataFrame({node.name: as_column(node, flat[node.name]) for node in shown})
