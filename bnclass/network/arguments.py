"""Check each argument of `Node` by itself, and return it in the form that the node keeps."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from numbers import Integral, Real
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnclass.arrays import Floats
from bnclass.distributions.base import Distribution
from bnclass.distributions.binned import Binned
from bnclass.distributions.categorical import MAX_STATES, Categorical
from bnclass.distributions.gaussian import Gaussian
from bnclass.distributions.noisy_max import NoisyMax
from bnclass.distributions.registry import DISTRIBUTIONS, KIND_ALIASES
from bnclass.distributions.regression.count import Count
from bnclass.distributions.regression.logistic import Logistic
from bnclass.distributions.regression.ordinal import Ordinal
from bnclass.errors import listing, node_error, suggestion
from bnclass.precision import all_as_typed
from bnclass.values import as_limit, as_text

Causes = Mapping[str, Mapping[str, tuple[float, ...]]]  # By parent, and then by its state.
Anchor = Mapping[str, Mapping[str, str]]  # By hidden state, and then by node: a finding's value.

_IMPLIED: tuple[tuple[str, type[Distribution]], ...] = (
    ("cuts", Binned),
    ("causes", NoisyMax),
    ("leak", NoisyMax),
    ("thresholds", Ordinal),
    ("dispersion", Count),
    ("intercept", Logistic),
    ("slopes", Logistic),
    ("states", Categorical),
    ("transform", Gaussian),
)


def distinct_texts(name: str, key: str, values: Any) -> tuple[str, ...]:
    # A set has no order for a table's axes to follow.
    if isinstance(values, str | Set | Mapping) or not isinstance(values, Iterable):
        raise node_error(name, key, f"{key} must be a list; got {values!r}")
    texts = tuple(as_text(value) for value in values)
    if len(set(texts)) < len(texts):
        repeated = [text for text, count in Counter(texts).items() if count > 1]
        raise node_error(name, key, f"duplicate {listing(repeated)} in {key}; list each once")
    return texts


def checked_states(name: str, states: Any, limit: int) -> tuple[str, ...]:
    is_count = isinstance(states, Integral) and not isinstance(states, bool)
    texts = () if is_count else distinct_texts(name, "states", states)
    count = int(states) if is_count else len(texts)
    if not 1 <= count <= limit:
        raise node_error(name, "states", f"expected 1 to {limit:,} states, got {count:,}")
    return texts or tuple(map(str, range(count)))


def checked_cuts(name: str, cuts: Any) -> tuple[float, ...]:
    try:
        values = np.array(list(cuts), dtype=float)
    except (TypeError, ValueError):
        raise node_error(name, "cuts", f"cuts must be a list of numbers; got {cuts!r}") from None
    values = all_as_typed(values) if values.ndim == 1 else values
    if values.ndim != 1 or not np.isfinite(values).all() or (np.diff(values) <= 0).any():
        raise node_error(name, "cuts", f"cuts must be finite and rising; got [{listing(values)}]")
    if len(values) >= MAX_STATES:
        raise node_error(name, "cuts", f"expected under {MAX_STATES:,} cuts, got {len(values):,}")
    return tuple(values.tolist())


def read_only_table(name: str, table: ArrayLike) -> Floats:
    try:
        values = np.array(table, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        problem = "the table must hold numbers, in rows of equal length"
        raise node_error(name, "table", problem) from None
    values.flags.writeable = False
    return values


def checked_kind(name: str, kind: str | None, given: Mapping[str, object]) -> str | None:
    """Return the declared kind or, failing that, the one that the `given` keys imply."""
    if kind is None:
        return next((each.kind for key, each in _IMPLIED if given[key] is not None), None)
    kind = KIND_ALIASES.get(kind, kind)
    if kind not in DISTRIBUTIONS:
        # A noisy-AND is one word away from a noisy-OR, but is no slip.
        remedy = suggestion("" if str(kind).endswith(("and", "min")) else kind, DISTRIBUTIONS)
        raise node_error(name, "kind", f"unknown kind {kind!r}; {remedy}")
    return kind


def check_transform(name: str, transform: object, distribution: Distribution) -> None:
    if distribution.kind != Gaussian.kind:
        problem = f"a {distribution.kind} node has no transform; remove it, or use kind: gaussian"
        raise node_error(name, "transform", problem)
    if transform != "log":
        raise node_error(name, "transform", f"the only transform is 'log'; got {transform!r}")


def checked_weight(name: str, weight: Any) -> float:
    if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
        problem = f"prior_weight must be a number of rows, 0 or more; got {weight!r}"
        raise node_error(name, "prior_weight", problem)
    return float(weight)


def checked_cost(name: str, cost: Any) -> float:
    if not isinstance(cost, Real) or not 0 <= float(cost) < math.inf:
        raise node_error(name, "cost", f"cost must be a number, 0 or more; got {cost!r}")
    return float(cost)


def checked_limits(name: str, cells: Any, kind: str | None) -> tuple[str, ...] | None:
    if cells is None:
        return None
    texts = distinct_texts(name, "detection_limits", cells)
    if kind not in (None, Binned.kind):
        problem = "only a binned node needs detection_limits; remove them"
    elif not all(map(as_limit, texts)):
        problem = f'detection_limits must be cells such as "<0.1" or ">90"; got {cells!r}'
    else:
        return texts or None
    raise node_error(name, "detection_limits", problem)


def checked_zero(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise node_error(name, "zero_as", f"zero_as must be a number above 0; got {value!r}")
    return float(value)


def checked_text(name: str, key: str, text: object) -> str | None:
    if text is not None and not isinstance(text, str):
        raise node_error(name, key, f"{key} must be text; got {text!r}")
    return text or None


def checked_row(name: str, row: Any, *where: str) -> tuple[float, ...]:
    """Return the leak, or the effect of one cause. `where` is its key, and the keys within."""
    if not isinstance(row, str | Mapping):
        with suppress(TypeError, ValueError):
            return tuple(map(float, row))
    problem = f"expected a probability for each state, such as [0.2, 0.8]; got {repr(row)[:80]}"
    raise node_error(name, where[0], f"in {', '.join(where)}: {problem}", *where[1:])


def checked_causes(name: str, causes: Any) -> Causes:
    if not isinstance(causes, Mapping) or not all(isinstance(v, Mapping) for v in causes.values()):
        problem = "causes must give an effect for each state, as in {flu: {yes: [0.2, 0.8]}}"
        raise node_error(name, "causes", f"{problem}; got {repr(causes)[:80]}")

    by_parent = {}
    for parent, rows in ((as_text(parent), rows) for parent, rows in causes.items()):
        named = {as_text(state): row for state, row in rows.items()}
        checked = {s: checked_row(name, row, "causes", parent, s) for s, row in named.items()}
        by_parent[parent] = MappingProxyType(checked)
    return MappingProxyType(by_parent)


def checked_numbers(name: str, given: Any, depth: int, *where: str) -> Any:
    """Return a number, a list of numbers, or a mapping of those with up to `depth` levels."""
    if depth and hasattr(given, "items"):
        parts = {as_text(key): part for key, part in given.items()}
        checked = {k: checked_numbers(name, x, depth - 1, *where, k) for k, x in parts.items()}
        return MappingProxyType(checked)
    if isinstance(given, list | tuple | np.ndarray) and np.ndim(np.array(given, object)):
        return tuple(checked_number(name, each, *where) for each in given)
    return checked_number(name, given, *where)


def checked_number(name: str, given: Any, *where: str) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        # A number that is copied from a paper has a true minus sign, or a dash.
        is_text = isinstance(given, str)
        number = float(re.sub("^[\u2212\u2013] ?", "-", given) if is_text else given)
        if math.isfinite(number):
            return number
    problem = f"in {', '.join(where)}: expected a number such as -0.25; got {repr(given)[:80]}"
    raise node_error(name, where[0], problem, *where[1:])


def checked_slopes(name: str, slopes: Any) -> Mapping[str, Any]:
    if not hasattr(slopes, "items"):
        problem = "slopes must name the parents, as in {age: 0.08, sex: {m: 0.5}}"
        raise node_error(name, "slopes", f"{problem}; got {repr(slopes)[:80]}")
    return checked_numbers(name, slopes, 3, "slopes")


def checked_thresholds(name: str, thresholds: Any) -> tuple[float, ...]:
    numbers = checked_numbers(name, thresholds, 0, "thresholds")
    return numbers if isinstance(numbers, tuple) else (numbers,)


def checked_initial(name: str, initial: Any) -> Any:
    if isinstance(initial, Mapping):
        return checked_numbers(name, initial, 4, "initial")
    return read_only_table(name, initial)


def as_plain(value: Any) -> Any:
    """Return read-only views as dictionaries, which can be pickled and copied."""
    is_view = isinstance(value, MappingProxyType)
    return {key: as_plain(each) for key, each in value.items()} if is_view else value


def checked_anchor(name: str, anchor: Any) -> Anchor | None:
    def is_findings(given: Any) -> bool:
        values = given.values() if isinstance(given, Mapping) else ()
        return bool(values) and all(isinstance(each, str | Real | np.bool_) for each in values)

    if not isinstance(anchor, Mapping) or not all(map(is_findings, anchor.values())):
        problem = "anchor must give a state and a finding, as in {present: {ascites: yes}}"
        raise node_error(name, "anchor", f"{problem}; got {repr(anchor)[:80]}")
    texts = {
        as_text(state): MappingProxyType({as_text(n): as_text(v) for n, v in findings.items()})
        for state, findings in anchor.items()
    }
    return MappingProxyType(texts) if texts else None
