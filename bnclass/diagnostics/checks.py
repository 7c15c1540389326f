"""Run every check on a network and, if there is any, its data."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bnclass.data import as_frame, find_columns
from bnclass.diagnostics.finding import Finding
from bnclass.diagnostics.graph import cost, influence
from bnclass.diagnostics.identifiability import hidden_nodes
from bnclass.errors import DataWarning, listing
from bnclass.io import PathLike, read_network
from bnclass.learning import TrainingSet, counts_over, training_set
from bnclass.network import Network


def check(
    network: Network | PathLike, frame: pd.DataFrame | None = None, *, target: str | None = None
) -> list[Finding]:
    """What to know before trusting a network. The findings that matter come first."""
    network = (network if isinstance(network, Network) else read_network(network)).replace(
        target=target
    )
    findings: list[Finding] = []
    if frame is not None:
        places = find_columns(as_frame(frame).columns, network.names)
        findings += _columns(network, frame, places)
        if any(not network[name].hidden for name in places):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", DataWarning)
                data = training_set(network, _matched(network, frame, places))
            findings += [Finding("values", (), str(each.message)) for each in caught]
            findings += _settings_without_data(data)
            network = network.replace(*(data.network[n] for n in places))
    assumed = [node for node in network if node.width is None]
    network = network.replace(
        *(node.replace(states=2, kind=None) for node in assumed if node.is_discrete)
    )
    network = network.replace(
        *(node.replace(states=["no", "yes"]) for node in assumed if not node.is_discrete)
    )
    findings += [*influence(network), *hidden_nodes(network), *cost(network, bool(assumed))]
    return sorted(findings, key=lambda finding: not finding.matters)


def _matched(network: Network, frame: pd.DataFrame, places: dict[str, int]) -> pd.DataFrame:
    """Exactly the observable nodes' columns, since what does not match is reported already."""
    named = frame.iloc[:, list(places.values())].set_axis(list(places), axis=1)
    return named.reindex(columns=[node.name for node in network if not node.hidden])


def _columns(network: Network, frame: pd.DataFrame, places: dict[str, int]) -> Iterator[Finding]:
    if absent := tuple(
        node.name for node in network if not node.hidden and node.name not in places
    ):
        remedy = "correct the name or, if it is never observed, mark the node hidden"
        yield Finding(
            "no-column", absent, f"the data has no column for {listing(absent)}; {remedy}"
        )
    if shown := tuple(name for name in places if network[name].hidden):
        yield Finding(
            "hidden-column", shown, f"the columns of the hidden {listing(shown)} are ignored"
        )
    if extra := tuple(map(str, frame.columns.delete(list(places.values())))):
        message = f"no node has the columns {listing(extra)}, so they are ignored"
        yield Finding("extra-column", extra, message, matters=bool(absent))


def _settings_without_data(data: TrainingSet) -> Iterator[Finding]:
    for node in data.network:
        parents = [parent for parent in node.parents if parent in data.observed]
        if node.fixed or node.hidden or not parents or node.name not in data.observed:
            continue
        counts = (
            counts_over(data, [*parents, node.name]).sum(-1)
            if node.is_discrete
            else counts_over(data, parents)
        )
        if len(empty := np.argwhere(counts == 0)):
            first = ", ".join(
                f"{p}={data.network.states(p)[i]}" for p, i in zip(parents, empty[0], strict=True)
            )
            message = (
                f"node {node.name!r} has no data for {len(empty):,} of {counts.size:,} settings of "
                f"its parents, such as {first}; there its table is a guess"
            )
            yield Finding("no-data", (node.name,), message, matters=not node.prior_weight)
