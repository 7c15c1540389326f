"""Plan and assemble the programs for one structure, and keep the latest."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from cachetools import LRUCache, cached

from bnclass.inference.compiler.annealing import annealed
from bnclass.inference.compiler.assembly import assemble
from bnclass.inference.compiler.contraction import Contraction, search
from bnclass.inference.compiler.layout import Layout, Zeros
from bnclass.inference.compiler.program import Program
from bnclass.inference.compiler.question import Question, Scope, build_graph, with_columns
from bnclass.inference.kernels import times
from bnclass.inference.kernels.records import Graph

_MAX_GRAPHS = 32
_MAX_FACTORS = 2**18  # In all the plans that are kept.
_MAX_BYTES = 2**29  # Of all the programs that are kept.
_MAX_TRIES = 512
_MAX_MERGED_ENTRIES = 2**18  # In one table.


class Recipe(NamedTuple):
    """Everything that a plan for a batch depends on."""

    question: Question
    indicated: Scope = ()  # The variables that some row lacks, and whose pad cannot sum them out.
    has_gaps: bool = True  # Whether a row may lack any other.
    tries: int = 2  # Of greedy orders.
    annealing: float = 0  # Nanoseconds.
    n_rows: float = 0  # Among which the time to merge tables is shared.

    def with_effort(self, nanoseconds: float, n_rows: float, n_factors: int) -> "Recipe":
        """Spend about so long on planning. Batches of a similar size get the same recipe."""
        nanoseconds = _rounded(nanoseconds)
        tries = min(int(nanoseconds / 2 / (times.TRY_FACTOR * n_factors)), _MAX_TRIES)
        return self._replace(
            tries=max(tries, 2), annealing=nanoseconds / 2, n_rows=_rounded(n_rows)
        )


def _rounded(number: float) -> int:
    """Round down to a power of 4."""
    return 1 << (max(int(number), 1).bit_length() - 1) // 2 * 2


class Programs:
    """Three caches. None refers back to this object, so their memory is freed as soon as it is."""

    def __init__(self, layout: Layout, zeros: Zeros | None, memory_limit: float) -> None:
        self.graph = lru_cache(_MAX_GRAPHS)(partial(build_graph, layout, zeros=zeros))
        self._layout = layout
        self._memory_limit = memory_limit

    # A few rows need neither of these, and making them takes as long as answering one.

    @cached_property
    def plan(self) -> Callable[[Recipe], Contraction | None]:
        plans = LRUCache[object, Contraction | None](_MAX_FACTORS, _n_factors)
        plan = partial(_plan, self._layout, self.graph, self._memory_limit)
        return cached(plans, lock=threading.Lock())(plan)

    @cached_property
    def program(self) -> Callable[[Recipe], Program]:
        limit = min(_MAX_BYTES, self._memory_limit)
        programs = LRUCache[object, Program](limit, lambda x: x.kept_memory)
        return cached(programs, lock=threading.Lock())(partial(_program, self.plan))


def _plan(
    layout: Layout, graph_of: Callable[..., Graph], memory_limit: float, recipe: Recipe
) -> Contraction | None:
    """Return None if every order needs far too much memory."""
    question, indicated = recipe.question, recipe.indicated
    graph = with_columns(graph_of(question, indicated=indicated), question)
    plan = search(layout, graph, indicated, recipe.tries)
    if plan is None or not recipe.annealing:
        return plan
    leaves = set(question.columns) - question.inner_columns(layout)
    plan = replace(plan, padded=frozenset(indicated).union(leaves if recipe.has_gaps else ()))
    affordable = int(memory_limit / 64 / len(plan.factors))
    max_entries = 0 if question.task.backward else min(_MAX_MERGED_ENTRIES, affordable)
    return annealed(plan, recipe.annealing, recipe.n_rows, max_entries)


def _program(plan_of: Callable[[Recipe], Contraction | None], recipe: Recipe) -> Program:
    plan = plan_of(recipe)
    assert plan is not None
    return assemble(plan, backward=recipe.question.task.backward)


def _n_factors(plan: Contraction | None) -> int:
    return len(plan.factors) if plan else 1
