"""The forward and backward passes over sequences, by the frontier algorithm (Murphy, 2002).

Each step multiplies the last message by its factors, and sums a variable out once no later factor
has it. The variables of the step before are numbered first, and then those of the step itself.
"""

import math
from typing import NamedTuple

from bnclass.arrays import Flags, Floats, Ints
from bnclass.inference.kernels.jit import inlined, kernel, routine
from bnclass.inference.kernels.products import LINEAR, LOGS, MAXIMUM
from bnclass.inference.sequences.products import (
    COUNT,
    COUNT_POSTERIOR,
    DIFFERENTIATE,
    FACTOR,
    MULTIPLY,
    N_INNER,
    NEW,
    SHARED,
    SIZE,
    SOURCE,
    SUMMED,
    TARGET,
    Work,
    at,
    multiply_logs,
    pass_flows,
    visit,
)
from bnclass.inference.sequences.scaling import FLOOR

# The floor changes no answer unless a step makes some state less likely than this, since only such
# a state could catch up. Then the sequence must run in logarithms.
_TRUSTED = 1e-50


class Sweep(NamedTuple):
    """The products of a sequence's first step, and then those of each later one."""

    sizes: Ints  # (variable)
    n_first: int
    in_source: Flags  # (product, variable)
    in_target: Flags  # (product, variable)
    strides: Ints  # (product, variable): in the factor, and 0 if it lacks the variable
    n_transitions: int  # How many of a later step's products it takes to be rid of the step before.
    # (first or later step): after so many products, no variable comes or goes. It is 1 at least.
    n_reshaping: Ints
    asked: int  # A variable of the step itself, or -1.


class Steps(NamedTuple):
    starts: Ints  # (sequence + 1)
    codes: Ints  # (step, variable of the step itself): its state, or -1
    offsets: Ints  # (place among the step's products, step): where the factor is in `values`
    values: Floats  # In the semiring of the pass.


class Results(NamedTuple):
    """An array that is not wanted is empty."""

    log_totals: Floats  # (step): log P(step | earlier steps), up to the factors' scales
    marginals: Floats  # (step, state of the asked variable)
    tape: Floats  # Each step's last message.
    tape_starts: Ints  # (step + 1)
    flows: Floats  # Through `values`.


@routine
def _plan(sweep: Sweep, work: Work, first: int, count: int) -> None:
    """List each product's loops, over the variables that `work.state` lacks."""
    work.lengths[0] = 1
    for place in range(count):
        product = first + place
        loops = work.loops[place]
        loops[:N_INNER] = 0
        loops[:N_INNER, SIZE] = 1
        n_loops = N_INNER
        n_source = n_target = 1
        for v in range(len(sweep.sizes) - 1, -1, -1):
            in_source = sweep.in_source[product, v]
            in_target = sweep.in_target[product, v]
            if work.state[v] >= 0 or not (in_source or sweep.strides[product, v]):
                continue
            loop = (SHARED if in_source else NEW) if in_target else SUMMED
            if loops[loop, SIZE] > 1:
                loop = n_loops
                n_loops += 1
            loops[loop, SIZE] = sweep.sizes[v]
            loops[loop, SOURCE] = n_source * in_source
            loops[loop, FACTOR] = sweep.strides[product, v]
            loops[loop, TARGET] = n_target * in_target
            n_source *= sweep.sizes[v] if in_source else 1
            n_target *= sweep.sizes[v] if in_target else 1
        work.n_loops[place] = n_loops
        work.lengths[place] = n_source
        work.lengths[place + 1] = n_target


@inlined
def _enter(sweep: Sweep, steps: Steps, work: Work, step: int, before: int, must_plan: bool) -> int:
    """Make `step` the one at hand, and return its number of products. `before` is -1 at first."""
    n_chain = steps.codes.shape[1]
    for v in range(n_chain):
        earlier = steps.codes[at(before), v] if before >= 0 else 0
        now = steps.codes[at(step), v]
        must_plan |= (earlier < 0) != (work.state[v] < 0)
        must_plan |= (now < 0) != (work.state[at(n_chain + v)] < 0)
        work.state[v] = earlier
        work.state[at(n_chain + v)] = now
    first = sweep.n_first if before >= 0 else 0
    count = len(sweep.strides) - first if before >= 0 else sweep.n_first
    if must_plan:
        _plan(sweep, work, first, count)
    return count


@inlined
def _factor_start(sweep: Sweep, steps: Steps, work: Work, first: int, place: int, step: int) -> int:
    start = steps.offsets[at(place), at(step)]
    for v in range(len(work.state)):
        start += max(work.state[v], 0) * sweep.strides[at(first + place), v]
    return start


@inlined
def _multiply(work: Work, place: int, values: Floats, f: int) -> float:
    """Return the least entry of the product that is not 0."""
    start = (place + 1) * work.width
    stop = start + work.lengths[at(place + 1)]
    for entry in range(start, stop):
        work.messages[at(entry)] = 0.0
    visit(MULTIPLY, work, place, values, values[:0], f)
    least = 1.0
    for entry in range(start, stop):
        value = work.messages[at(entry)]
        if value < _TRUSTED and value > 0:
            work.messages[at(entry)] = max(value, FLOOR)
            least = min(least, value)
    return least


@inlined
def _run_step(
    semiring: int, sweep: Sweep, steps: Steps, work: Work, step: int, first: int, count: int
) -> bool:
    """Compute a step's messages from the first of them. Return whether they can be trusted."""
    is_trusted = True
    for place in range(count):
        f = _factor_start(sweep, steps, work, first, place, step)
        if semiring != LINEAR:
            multiply_logs(semiring, work, place, steps.values, f)
        elif _multiply(work, place, steps.values, f) < _TRUSTED:
            is_trusted &= first == 0 or place + 1 != sweep.n_transitions
    return is_trusted


@inlined
def _normalise(semiring: int, work: Work, count: int) -> float:
    """Return the log total of the last message. Unless it is impossible, make it the first."""
    start = count * work.width
    length = work.lengths[at(count)]
    messages = work.messages
    total = 0.0
    if semiring == LINEAR:
        for entry in range(length):
            total += messages[at(start + entry)]
        if total < _TRUSTED:
            return math.nan if total else -math.inf
        scale = 1 / total
        for entry in range(length):
            messages[at(entry)] = messages[at(start + entry)] * scale
        return math.log(total)
    greatest = -math.inf
    for entry in range(length):
        greatest = max(greatest, messages[at(start + entry)])
    if greatest == -math.inf:
        return greatest
    for entry in range(length if semiring == LOGS else 0):
        total += math.exp(messages[at(start + entry)] - greatest)
    log_total = greatest + (math.log(total) if semiring == LOGS else 0.0)
    for entry in range(length):
        messages[at(entry)] = messages[at(start + entry)] - log_total
    return log_total


@inlined
def _marginal(
    sweep: Sweep, work: Work, masses: Floats, start: int, length: int, marginal: Floats
) -> None:
    """Sum a table over a step's last message to the asked variable."""
    size = sweep.sizes[at(sweep.asked)]
    if length == size and work.state[at(sweep.asked)] < 0:
        for state in range(size):
            marginal[at(state)] = masses[at(start + state)]
        return
    marginal[:] = 0.0
    if work.state[sweep.asked] >= 0:
        marginal[work.state[sweep.asked]] = 1.0
        return
    stride = 1
    for v in range(sweep.asked + 1, len(sweep.sizes)):
        stride *= sweep.sizes[v] if work.state[v] < 0 and sweep.in_target[-1, v] else 1
    for block in range(start, start + length, stride * size):
        for state in range(size):
            for entry in range(block + state * stride, block + (state + 1) * stride):
                marginal[at(state)] += masses[at(entry)]


@kernel
def forward(
    semiring: int,
    sweep: Sweep,
    steps: Steps,
    work: Work,
    results: Results,
    sequences: Ints,
    spare: int,
) -> None:
    """Filter some sequences. One stops where its log total is -inf, or NaN for an underflow.

    With `spare`, a step that is impossible is replaced by the one so much further on, and the
    sequence goes on.
    """
    for sequence in sequences:
        before = -1
        work.messages[0] = 1.0 if semiring == LINEAR else 0.0
        for step in range(steps.starts[sequence], steps.starts[sequence + 1]):
            used = step
            while True:
                is_early = step <= steps.starts[sequence] + 1
                count = _enter(sweep, steps, work, used, before, is_early)
                first = sweep.n_first if before >= 0 else 0
                is_trusted = _run_step(semiring, sweep, steps, work, used, first, count)
                log_total = _normalise(semiring, work, count) if is_trusted else math.nan
                if used != step:
                    break
                results.log_totals[at(step)] = log_total
                if not (spare and log_total == -math.inf):
                    break
                used += spare
            if not log_total > -math.inf:
                break
            before = used
            length = work.lengths[at(count)]
            if len(results.tape):
                start = results.tape_starts[at(step)]
                for entry in range(length):
                    results.tape[at(start + entry)] = work.messages[at(entry)]
            if len(results.marginals):
                masses = work.messages if semiring == LINEAR else work.back
                for entry in range(0 if semiring == LINEAR else length):
                    masses[entry] = math.exp(work.messages[entry])
                _marginal(sweep, work, masses, 0, length, results.marginals[at(step)])


@inlined
def _enter_backward(
    semiring: int, sweep: Sweep, steps: Steps, work: Work, results: Results, step: int, span: Ints
) -> tuple[int, int]:
    """Make a step of the sequence `span` the one at hand, with its first message from the tape.

    Return its first product, and their number.
    """
    before = step - 1 if step > span[0] else -1
    count = _enter(sweep, steps, work, step, before, before < 0 or step == span[1] - 1)
    work.messages[0] = 1.0 if semiring == LINEAR else 0.0
    for entry in range(work.lengths[0] if before >= 0 else 0):
        work.messages[at(entry)] = results.tape[at(results.tape_starts[at(before)] + entry)]
    return (sweep.n_first if before >= 0 else 0), count


@kernel
def backward(
    sweep: Sweep, steps: Steps, work: Work, results: Results, sequences: Ints, weights: Floats
) -> None:
    """Smooth some sequences in probabilities, by the derivatives of their weighted likelihoods."""
    messages, back, flows = work.messages, work.back, results.flows
    for sequence in sequences:
        span = steps.starts[sequence : sequence + 2]
        for step in range(span[1] - 1, span[0] - 1, -1):
            first, count = _enter_backward(LINEAR, sweep, steps, work, results, step, span)
            n_sources = min(sweep.n_reshaping[int(first > 0)], count) if len(flows) else 0
            _run_step(LINEAR, sweep, steps, work, step, first, n_sources - 1)
            # The posterior takes the place of the last message, and of any that have its axes.
            last, length = count * work.width, work.lengths[at(count)]
            filtered = results.tape_starts[at(step)]
            total = 0.0
            for entry in range(length):
                derivative = back[at(entry)] if step < span[1] - 1 else 1.0
                mass = results.tape[at(filtered + entry)]
                is_felt = mass > 0 and derivative > FLOOR
                back[at(last + entry)] = derivative if is_felt else 0.0
                total += mass * back[at(last + entry)]
            scale = 1 / total  # Only the derivatives' ratios matter, and this keeps them in range.
            for entry in range(length):
                back[at(last + entry)] *= scale
                mass = results.tape[at(filtered + entry)]
                messages[at(last + entry)] = mass * back[at(last + entry)] * weights[sequence]
            if len(results.marginals):
                _marginal(sweep, work, messages, last, length, results.marginals[at(step)])
            scale = weights[sequence] * (
                math.exp(-results.log_totals[at(step)]) if len(flows) else 1
            )
            for place in range(count - 1, -1, -1):
                source = place * work.width
                f = _factor_start(sweep, steps, work, first, place, step)
                if len(flows) and place >= n_sources:
                    visit(COUNT_POSTERIOR, work, place, steps.values, flows, f)
                    for entry in range(source, source + length):
                        messages[at(entry)] = messages[at(entry + work.width)]
                elif len(flows):
                    for entry in range(work.lengths[at(place)]):
                        messages[at(source + entry)] *= scale
                    visit(COUNT, work, place, steps.values, flows, f)
                for entry in range(source, source + work.lengths[at(place)]):
                    back[at(entry)] = 0.0
                visit(DIFFERENTIATE, work, place, steps.values, flows, f)


@kernel
def backward_in_logs(
    semiring: int,
    sweep: Sweep,
    steps: Steps,
    work: Work,
    results: Results,
    sequences: Ints,
    weights: Floats,
) -> None:
    """Pass each sequence's weight back from its end, as flows. With MAXIMUM they take one path."""
    flows = work.back
    for sequence in sequences:
        span = steps.starts[sequence : sequence + 2]
        last = results.tape[results.tape_starts[span[1] - 1] : results.tape_starts[span[1]]]
        weight = weights[sequence]
        for entry in range(len(last)):
            flows[entry] = weight * (
                last[entry] == 0 if semiring == MAXIMUM else math.exp(last[entry])
            )
            weight = 0.0 if semiring == MAXIMUM and flows[entry] else weight
        for step in range(span[1] - 1, span[0] - 1, -1):
            first, count = _enter_backward(semiring, sweep, steps, work, results, step, span)
            length = work.lengths[count]
            if len(results.marginals):
                _marginal(sweep, work, flows, 0, length, results.marginals[step])
            _run_step(semiring, sweep, steps, work, step, first, count)
            for entry in range(length):
                flows[count * work.width + entry] = flows[entry]
            for place in range(count - 1, -1, -1):
                f = _factor_start(sweep, steps, work, first, place, step)
                pass_flows(semiring, work, place, steps.values, results.flows, f)
