"""The code that numba compiles. It allocates nothing, and none of it is specific to a network."""

from bnclass.inference.kernels import blockwise, gaussian
from bnclass.inference.kernels.arc_reversal import HEAD, Equations, new_workspace
from bnclass.inference.kernels.batch import Batch, bare_batch
from bnclass.inference.kernels.interpreter import INTERPRETER
from bnclass.inference.kernels.jit import bound, inlined, kernel
from bnclass.inference.kernels.lanes import LANES, aligned
from bnclass.inference.kernels.ordering import BY_CAUSE, MIN_FILL, MIN_SIZE
from bnclass.inference.kernels.planner import make_plan
from bnclass.inference.kernels.products import LINEAR, LOGS, MAXIMUM, SAMPLE, Memory
from bnclass.inference.kernels.records import (
    MAX_ENTRIES,
    NONE,
    ONE,
    TERM,
    TERM_AXIS,
    Graph,
    Records,
    Tape,
    new_tape,
)
from bnclass.inference.kernels.rowwise import run_rows
