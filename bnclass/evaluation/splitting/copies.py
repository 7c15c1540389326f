"""Tell copies of one record from different cases that agree by chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import poisson

from bnclass.arrays import Ints
from bnclass.evaluation.splitting.agreement import first_rows, joint, with_rows_apart

_NEIGHBOURS = 10
_SAMPLED_PATTERNS = 200  # Of those that recur, and again of the others.
_SIGNIFICANCE = 0.001
_MARGIN = 2  # For dependence between columns that the estimates of chance miss.
_COMMON_SHARE = 0.05
_COMPARED_STEPS = 8
_USUAL_MULTIPLE = 10  # Of the number of times that the median sequence occurs.


def find_copies(columns: Sequence[Ints], suspects: Ints | None = None) -> Ints | None:
    """Return the partition of the rows into cases, or None if chance explains the equal rows.

    `columns` are partitions. Each distinct row is called a pattern. A cross table that was written
    out row by row has no copies, since each of its patterns is bound to recur. `suspects` are
    rows, such as those of a test table, that are examined by themselves too.
    """
    pattern = joint(columns)
    counts = np.bincount(pattern)
    if counts.max() == 1:
        return None
    patterns = _without_redundant_columns(np.column_stack(columns))[first_rows(pattern)]
    tested = [np.arange(len(counts))]
    if suspects is not None and len(suspects):
        tested.append(np.unique(pattern[suspects]))
    recur = (_rare_patterns_recur(patterns, counts, each) for each in tested)
    if not (_too_many_pairs(counts) or any(recur)):
        return None
    # A common pattern that chance explains, such as all zeros, still stands for many cases.
    is_common = np.zeros(len(counts), np.bool_)
    for place in np.flatnonzero(counts > _COMMON_SHARE * len(pattern)).tolist():
        is_common[place] = counts[place] <= _MARGIN * _expected_count(patterns, counts, place)
    return with_rows_apart(pattern, is_common[pattern])


def find_copied_sequences(columns: Sequence[Ints], sequences: Ints, ranks: Ints) -> Ints | None:
    """As `find_copies`, for whole sequences. The partitions, and the result, are of the rows.

    `sequences` is a partition too, and `ranks` order the rows of each. A sequence is taken as one
    wide row, which has each column's value in each of its first steps, and then all the rest.
    """
    steps = pd.Series(ranks).groupby(sequences).rank().to_numpy(np.intp) - 1
    parts = steps.clip(max=_COMPARED_STEPS)
    wide = []
    for column in columns:
        hashes = pd.util.hash_array(column.astype(np.int64) * len(steps) + steps + 1)
        sums = np.zeros((parts.max() + 1, sequences.max() + 1), np.uint64)  # (part, sequence)
        np.add.at(sums, (parts, sequences), hashes)
        wide += [pd.factorize(each)[0] for each in sums]
    if (cases := find_copies(wide)) is None:
        return None
    # Steps depend on each other, so a quiet history is far commoner than `find_copies` expects.
    counts = np.bincount(cases)
    is_usual = counts > max(_COMMON_SHARE * len(cases), _USUAL_MULTIPLE * np.median(counts))
    return with_rows_apart(cases, is_usual[cases])[sequences]


def _without_redundant_columns(codes: Ints) -> Ints:
    """Keep one of the columns that say the same, unless they only do so by rarely repeating.

    `codes` has the axes (row, column).
    """
    distinct = {column.tobytes(): place for place, column in enumerate(codes.T)}
    n_patterns = joint(codes.T).max()
    is_kept = codes.max(axis=0) > 0.9 * n_patterns
    is_kept[list(distinct.values())] = True
    return codes[:, is_kept].astype(np.int32)


def _too_many_pairs(counts: Ints) -> bool:
    """Return whether more rows occur exactly twice than independent cases allow.

    Their counts follow a mixture of Poisson distributions, for which the Cauchy-Schwarz inequality
    gives 2 twice^2 <= 3 once thrice.
    """
    once, twice, thrice = np.bincount(counts, minlength=4)[1:4]
    most_once, most_thrice = (np.sqrt([once, thrice]) + 1) ** 2  # Two standard deviations more.
    return bool(poisson.sf(twice - 1, np.sqrt(1.5 * most_once * most_thrice)) < _SIGNIFICANCE)


def _rare_patterns_recur(patterns: Ints, counts: Ints, tested: Ints) -> bool:
    """Return whether, up to some rarity, more `tested` patterns recur than chance gives."""
    rng = np.random.default_rng(0)
    strata = [tested[counts[tested] > 1], tested[counts[tested] == 1]]
    samples = [rng.permutation(each)[:_SAMPLED_PATTERNS] for each in strata]
    sizes = np.array([len(each) for each in samples])
    weights = np.repeat([len(each) for each in strata] / sizes.clip(1), sizes)
    sample = np.concatenate(samples)
    rates = np.array([_expected_count(patterns, counts, each) for each in sample])
    chances = 1 - np.exp(-_MARGIN * rates)
    order = np.argsort(chances)
    observed = np.cumsum((weights * (counts[sample] > 1))[order])
    expected = np.cumsum((weights * chances)[order])
    return bool((poisson.sf(observed - 1, expected) < _SIGNIFICANCE).any())


def _expected_count(patterns: Ints, counts: Ints, place: int) -> float:
    """Estimate how often a pattern would occur by chance, and err on the high side.

    `patterns` has the axes (pattern, column), and `counts` says how often each one occurs. Columns
    are taken to be independent in the whole table, or only among the pattern's nearest neighbours.
    """
    agrees = patterns == patterns[place]
    n_others = np.einsum("p,pc->c", counts, agrees) - 1  # (column): the other rows with that value
    overall = np.maximum(n_others, 1) / counts.sum()
    n_differences = (~agrees).sum(axis=1, dtype=np.uint16)
    nearest = np.argsort(n_differences, kind="stable")[1 : _NEIGHBOURS + 1]  # After itself.
    sizes = np.arange(1, len(nearest) + 1)[:, None]
    # (neighbourhood, column): the share that has the pattern's value, which is never quite 0.
    local = np.maximum(agrees[nearest].cumsum(axis=0), overall) / sizes
    estimates = counts[nearest].cumsum() * local.prod(axis=1)
    return estimates.max(initial=counts.sum() * overall.prod())
