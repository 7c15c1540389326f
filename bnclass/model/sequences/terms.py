"""The terms whose weighted sum is a row's log odds, in a model that learned its own dynamics.

A chain over the rows' evidence counts a slowly changing feature again at every step. So the chain
runs at several temperatures, and held-out sequences decide how much each one counts. Where a
sequence has one class, its evidence is summed, and discounted in several ways by its length.
"""

from typing import NamedTuple

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.model.sequences.class_chain import ClassChain, logs_of
from bnclass.model.sequences.timeline import Order

TEMPERATURES = (1.0, 0.25, 0.0625)  # What a row's log ratio is multiplied by, in a chain.
_DISCOUNTS = (1.0, 0.5, 0.0)  # The powers of the number of rows that a sum is divided by.
MAX_LOG_RATIO = 30.0


class Terms(NamedTuple):
    values: Floats  # (term, place, state)
    memory: Floats  # What the terms of a next row would go on from, if there is one sequence.


def n_terms(chain: ClassChain, *, lookahead: bool) -> int:
    return 2 * len(_DISCOUNTS) if chain.is_static else 2 + len(TEMPERATURES) * (1 + lookahead)


def terms_of(
    chain: ClassChain,
    log_prior: Floats,
    ratios: Floats,
    order: Order,
    leads: Ints,
    *,
    lookahead: bool,
    memory: Floats | None = None,
) -> Terms:
    """The first term is that of the rows by themselves.

    `ratios` (member, place, state) are the log odds less the prior's, of each row alone and then
    in its context. `leads` (sequence) are the steps before its first row, or since the `memory`.
    """
    if chain.is_static:
        return _sums(ratios, order, lookahead, memory)
    shape = (len(TEMPERATURES), len(leads), len(log_prior))
    starts = np.broadcast_to(chain.initial if memory is None else memory[:, np.newaxis], shape)
    values = list(ratios)
    ends = []
    for temperature, start in zip(TEMPERATURES, starts, strict=True):
        evidence = temperature * ratios[0]
        trellis = chain.trellis(evidence, order, chain.moved(np.array(start), leads))
        filtered = trellis.filtered().marginals
        ends.append(filtered[-1])
        values.append(logs_of(filtered) - evidence - log_prior)  # What the earlier rows say,
        if lookahead:
            values.append(logs_of(trellis.smoothed().marginals) - logs_of(filtered))  # and later.
    return Terms(np.stack(values), np.stack(ends))


def _sums(ratios: Floats, order: Order, lookahead: bool, memory: Floats | None) -> Terms:
    """The memory is the two members' sums, and the number of rows, as (3, state)."""
    counted = np.concatenate([ratios, np.ones_like(ratios[:1])])
    totals = np.cumsum(counted, axis=1)
    firsts = order.starts[order.sequence_of]
    earlier = totals[:, firsts] - counted[:, firsts]
    sums = (totals[:, order.starts[order.sequence_of + 1] - 1] if lookahead else totals) - earlier
    if memory is not None:
        sums += memory[:, np.newaxis]
    values = [each / sums[2] ** power for each in sums[:2] for power in _DISCOUNTS]
    return Terms(np.stack(values), sums[:, -1])
