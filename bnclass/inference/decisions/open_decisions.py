"""Questions about an influence diagram's chance nodes. A decision is *open* unless it is given."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial, wraps
from typing import Any, TypeVar, cast

import pandas as pd

from bnclass.data.cells import map_cells
from bnclass.data.columns import find_columns
from bnclass.data.frames import as_pandas, is_dask
from bnclass.errors import DataError, listing, rows_text
from bnclass.network.diagrams import influenced
from bnclass.network.matching import code_of, is_missing
from bnclass.network.network import Network

Method = TypeVar("Method", bound=Callable[..., Any])


def refuse_influenced(network: Network, names: Collection[str], settled: Collection[str]) -> None:
    for decision in (name for name in network.decisions if name not in settled):
        for name in sorted(influenced(network, [decision]).intersection(names)):
            subject = "" if name == decision else f"{name!r} depends on "
            problem = f"{subject}the decision {decision!r}{', which' * bool(subject)} is open"
            raise DataError(f"{problem}; give its action, or find the best one with solve")


def on_chance_nodes(method: Method) -> Method:
    """Make a method of `Inference` answer from the part of a diagram that is settled."""
    signature = inspect.signature(method)

    @wraps(method)
    def answer(inference: Any, *positional: Any, **named: Any) -> Any:
        if inference.network.is_diagram:
            arguments = signature.bind(inference, *positional, **named).arguments
            if "variables" in signature.parameters and method.__name__ != "marginals":
                arguments["variables"] = arguments.get("variables", inference.network.target)
            inference = inference._given(_settled(inference.network, arguments))
        return method(inference, *positional, **named)

    return cast(Method, answer)


def _settled(network: Network, arguments: Mapping[str, Any]) -> frozenset[str]:
    """Return the decisions that a call's evidence gives, after checking that they are enough."""
    evidence = next((arguments[k] for k in ("evidence", "frame", "given") if k in arguments), None)
    known = _named_in(network, evidence) | set(_listed(arguments.get("observed")))
    asked = _listed(arguments.get("variables", arguments.get("variable")))
    for name in (name for name in asked if name in network.utilities):
        raise DataError(f"{name!r} is a utility; solve gives the expected sum of those")
    refuse_influenced(network, {*asked, *known, *(arguments.get("likelihood") or ())}, known)
    return frozenset(known.intersection(network.decisions))


def _listed(names: Any) -> list[Any]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _named_in(network: Network, evidence: Any) -> set[str]:
    """Name the chance nodes and the decisions that have a value."""
    if isinstance(evidence, Mapping | pd.Series):
        return {network[name].name for name, value in evidence.items() if not is_missing(value)}
    if not hasattr(evidence, "columns"):
        return set()
    places = find_columns(list(evidence.columns), [*network.features, *network.decisions])
    if is_dask(evidence):
        return set(places)
    frame = as_pandas(evidence)
    gaps = {name: map_cells(frame.iloc[:, i], is_missing, bool) for name, i in places.items()}
    for name in (name for name in network.decisions if name in gaps):
        is_open = map_cells(frame.iloc[:, places[name]], partial(code_of, network[name]), int) < 0
        if is_open.any() and not gaps[name].all():
            problem = f"the decision {name!r} is open in {rows_text(frame.index, is_open)}"
            raise DataError(f"{problem}; give each row one of {listing(network.states(name))}")
    return {name for name, each in gaps.items() if not (len(each) and each.all())}
