"""Exact inference: a question becomes a plan, then a flat program, which the kernels run."""

from bnclass.inference.engine import Engine
from bnclass.inference.evidence import Evidence, RowFactor
from bnclass.inference.inference import Inference
from bnclass.inference.job import Job, Outcome
from bnclass.inference.layout import Layout, Tables
from bnclass.inference.limits import DEFAULT_MEMORY_LIMIT
from bnclass.inference.question import Task
from bnclass.inference.solver import Solver

__all__ = [
    "DEFAULT_MEMORY_LIMIT",
    "Engine",
    "Evidence",
    "Inference",
    "Job",
    "Layout",
    "Outcome",
    "RowFactor",
    "Solver",
    "Tables",
    "Task",
]
