"""Copies of rows with some features hidden or filled in, for the engine to answer in one batch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from bnclass.arrays import Flags, Ints
from bnclass.inference import Evidence

BATCH_CELLS = 2**22  # Rows times features in one batch of copies.


def observed(evidence: Evidence, names: Sequence[str]) -> Flags:
    """(row, feature). A text with no known word counts as missing."""
    flags = np.zeros((evidence.n_rows, len(names)), np.bool_)
    for place, name in enumerate(names):
        if name in evidence.codes:
            flags[:, place] = evidence.codes[name] >= 0
        elif (values := evidence.values.get(name)) is not None:
            flags[:, place] = (
                np.diff(values.indptr) if sparse.issparse(values) else ~np.isnan(values)
            )
    return flags


def copies(evidence: Evidence, rows: Ints) -> Evidence:
    codes = {name: own[rows] for name, own in evidence.codes.items()}
    return Evidence(len(rows), codes, {name: own[rows] for name, own in evidence.values.items()})


def showing(evidence: Evidence, names: Sequence[str], shown: Flags) -> Evidence:
    """With gaps where `shown`, which has the axes (feature, row), is false."""
    codes, values = dict(evidence.codes), dict(evidence.values)
    for name, flags in zip(names, shown, strict=True):
        if name in codes:
            codes[name] = np.where(flags, codes[name], -1)
        elif sparse.issparse(values.get(name)):
            values[name] = sparse.diags_array(flags.astype(float)).tocsr() @ values[name]
        elif name in values:
            values[name] = np.where(flags, values[name], np.nan)
    return replace(evidence, codes=codes, values=values)


def in_batches(rows: Ints, cells_for_a_row: int) -> list[Ints]:
    step = max(1, BATCH_CELLS // max(cells_for_a_row, 1))
    return [rows[start : start + step] for start in range(0, len(rows), step)]
