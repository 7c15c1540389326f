"""What both kernels read and write for a run of rows."""

from typing import NamedTuple

from bnclass.arrays import Floats, Ints


class Batch(NamedTuple):
    """The inputs are padded to whole blocks. `outcome` runs over the kept variables' states."""

    codes: Ints  # (column, row): a state, or -1 for a gap
    row_logs: Floats  # (row, entry): the logarithms of the row factors
    weights: Floats  # (row, outcome): the flows that start the backward pass, if there is one
    answers: Floats  # (row, outcome): the posterior or, if `as_logs`, the log joint probability
    log_totals: Floats  # (row): -inf if the row is impossible, NaN if it must be run again
    row_flows: Floats  # (row, entry): the flows through the row factors
    as_logs: bool
    backward: bool
