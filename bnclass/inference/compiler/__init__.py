"""Compile a question into a contraction order, and that into a flat program."""

from bnclass.inference.compiler.assembly import assemble
from bnclass.inference.compiler.contraction import Contraction, read_factors, search
from bnclass.inference.compiler.layout import Layout, Tables, Zeros
from bnclass.inference.compiler.program import Program
from bnclass.inference.compiler.question import Question, Task, build_graph, with_columns
from bnclass.inference.compiler.variables import Role, Variable
