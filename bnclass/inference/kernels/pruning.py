"""Drop the terms that a row does not need: barren nodes, and droppable d-separated terms."""

from bnclass.inference.kernels.jit import inlined, routine
from bnclass.inference.kernels.records import NONE, Graph, Tape


@inlined
def is_free(graph: Graph, tape: Tape, variable: int) -> bool:
    """Return whether a variable is unobserved and needs an axis."""
    return tape.variables[variable].code < 0 and graph.sizes[variable] > 1


@inlined
def _root(tape: Tape, variable: int) -> int:
    """Return the root of the variable's group in the union-find forest."""
    variables = tape.variables
    while variables[variable].group != variable:
        variables[variable].group = variables[variables[variable].group].group
        variable = variables[variable].group
    return variable


@inlined
def _is_relevant(graph: Graph, tape: Tape, term: int) -> bool:
    return term >= len(graph.sizes) or tape.variables[term].relevant != 0


@routine
def prune(graph: Graph, tape: Tape) -> None:
    """Mark the relevant variables, and group the free ones that terms connect."""
    variables = tape.variables
    for v in range(len(variables)):
        variables[v].relevant = graph.anchored[v] or variables[v].code >= 0
        variables[v].group = v
        variables[v].needed = graph.kept[v]
    for v in graph.children_first:
        if variables[v].relevant:
            for axis in range(graph.terms[v].start, graph.terms[v].stop):
                variables[graph.term_axes[axis].variable].relevant = True
    for t in range(len(graph.terms)):
        if not _is_relevant(graph, tape, t):
            continue
        term, joined = graph.terms[t], NONE
        for axis in range(term.start, term.stop):
            if is_free(graph, tape, graph.term_axes[axis].variable):
                root = _root(tape, graph.term_axes[axis].variable)
                joined = root if joined == NONE else joined
                variables[root].group = joined
                variables[joined].needed |= variables[root].needed | (term.droppable == 0)


@inlined
def is_needed(graph: Graph, tape: Tape, t: int) -> bool:
    """Return whether term `t` is in the row's plan. `prune` must have run."""
    if not _is_relevant(graph, tape, t):
        return False
    term = graph.terms[t]
    if not term.droppable:
        return True
    for axis in range(term.start, term.stop):
        if is_free(graph, tape, graph.term_axes[axis].variable):
            return tape.variables[_root(tape, graph.term_axes[axis].variable)].needed != 0
    return False
