"""The forward and backward passes over sequences, by the frontier algorithm (Murphy, 2002).

A *message* is a table over the chain's variables, and has an axis for each that the step lacks.
Each *product* multiplies it by one factor, and sums out the variables that no later factor has.
The variables of the step before are numbered first, and then those of the step itself.
"""

import math
from typing import NamedTuple

import numpy as np

from bnclass.arrays import Flags, Floats, Ints
from bnclass.inference.kernels.jit import inlined, kernel, routine
from bnclass.inference.kernels.products import LINEAR, LOGS, MAXIMUM

# In probabilities, whatever is possible stays above the floor, so that 0 means impossible. That
# changes no answer unless a step makes some state less likely than `_TRUSTED`, since only such a
# state could catch up. Then the sequence must run in logarithms.
_FLOOR = 1e-150
_LOG_FLOOR = math.log(_FLOOR)
_TRUSTED = 1e-50
_LEAST_FLOW = 1e-100  # Less would only make slow, subnormal numbers.

_SIZE, _SOURCE, _FACTOR, _TARGET = range(4)  # A loop's length, and its strides.
_ADD_PRODUCTS, _TAKE_LARGEST, _ADD_EXPONENTIALS, _FLOW = range(4)  # _FLOW + a semiring
_at = np.uint64  # An index that cannot be negative needs no test for that.


class Sweep(NamedTuple):
    """The products of a sequence's first step, and then those of each later one."""

    sizes: Ints  # (variable)
    n_first: int
    in_source: Flags  # (product, variable)
    in_target: Flags  # (product, variable)
    strides: Ints  # (product, variable): in the factor, and 0 if it lacks the variable
    n_transitions: int  # How many of a later step's products it takes to be rid of the step before.
    asked: int  # A variable of the step itself, or -1.


class Steps(NamedTuple):
    starts: Ints  # (sequence + 1)
    codes: Ints  # (step, variable of the step itself): its state, or -1
    offsets: Ints  # (place among the step's products, step): where the factor is in `values`
    values: Floats  # In the semiring of the pass.


class Work(NamedTuple):
    state: Ints  # (variable): the codes of the step at hand, and of the one before
    loops: Ints  # (place, loop, size or stride). The first is a sum, and the second is not.
    n_loops: Ints  # (place)
    lengths: Ints  # (place + 1): of each message
    counters: Ints  # (loop)
    messages: Floats  # (place + 1) * width
    flows: Floats  # Likewise.
    width: int


class Results(NamedTuple):
    """An array that is not wanted is empty."""

    log_totals: Floats  # (step): log P(step | earlier steps), up to the factors' scales
    marginals: Floats  # (step, state of the asked variable)
    tape: Floats  # Each step's last message.
    tape_starts: Ints  # (step + 1)
    flows: Floats  # Through `values`.


@kernel
def to_probabilities(logs: Floats, values: Floats, scales: Floats) -> None:
    """Divide each row of `logs` (setting, entry) by its greatest, and leave the logarithms."""
    n_settings, n_entries = logs.shape
    for setting in range(n_settings):
        greatest = -math.inf
        for entry in range(n_entries):
            greatest = max(greatest, logs[setting, entry])
        scales[setting] = greatest
        for entry in range(n_entries):
            log = logs[setting, entry]
            value = math.exp(max(log - greatest, _LOG_FLOOR)) if log > -math.inf else 0.0
            values[_at(setting * n_entries + entry)] = value


@routine
def _plan(sweep: Sweep, work: Work, first: int, count: int) -> None:
    """List each product's loops, over the variables that `work.state` lacks."""
    work.lengths[0] = 1
    for place in range(count):
        product = first + place
        loops = work.loops[place]
        loops[:2] = 0
        loops[:2, _SIZE] = 1
        n_loops = 2
        n_source = n_target = 1
        for v in range(len(sweep.sizes) - 1, -1, -1):
            in_source = sweep.in_source[product, v]
            in_target = sweep.in_target[product, v]
            if work.state[v] >= 0 or not (in_source or sweep.strides[product, v]):
                continue
            loop = int(in_target)
            if loops[loop, _SIZE] > 1:
                loop = n_loops
                n_loops += 1
            loops[loop, _SIZE] = sweep.sizes[v]
            loops[loop, _SOURCE] = n_source * in_source
            loops[loop, _FACTOR] = sweep.strides[product, v]
            loops[loop, _TARGET] = n_target * in_target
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
        earlier = steps.codes[_at(before), v] if before >= 0 else 0
        now = steps.codes[_at(step), v]
        must_plan |= (earlier < 0) != (work.state[v] < 0)
        must_plan |= (now < 0) != (work.state[_at(n_chain + v)] < 0)
        work.state[v] = earlier
        work.state[_at(n_chain + v)] = now
    first = sweep.n_first if before >= 0 else 0
    count = len(sweep.strides) - first if before >= 0 else sweep.n_first
    if must_plan:
        _plan(sweep, work, first, count)
    return count


@inlined
def _factor_start(sweep: Sweep, steps: Steps, work: Work, first: int, place: int, step: int) -> int:
    start = steps.offsets[_at(place), _at(step)]
    for v in range(len(work.state)):
        start += max(work.state[v], 0) * sweep.strides[_at(first + place), v]
    return start


@inlined
def _visit(task: int, work: Work, place: int, values: Floats, value_flows: Floats, f: int) -> None:
    """Do a task at every term of a product, whose factor starts at `f`."""
    messages, flows, loops = work.messages, work.flows, work.loops
    p = _at(place)
    n_sum, s_sum, f_sum = loops[p, 0, _SIZE], loops[p, 0, _SOURCE], loops[p, 0, _FACTOR]
    n_kept, s_kept = loops[p, 1, _SIZE], loops[p, 1, _SOURCE]
    f_kept, t_kept = loops[p, 1, _FACTOR], loops[p, 1, _TARGET]
    s = place * work.width
    t = s + work.width
    has_flows = len(value_flows) > 0
    while True:
        if task == _ADD_PRODUCTS:
            for j in range(n_kept):
                total = 0.0
                for i in range(n_sum):
                    source = messages[_at(s + j * s_kept + i * s_sum)]
                    total += source * values[_at(f + j * f_kept + i * f_sum)]
                messages[_at(t + j * t_kept)] += total
        elif task == _FLOW + LINEAR:  # The target's flows have been divided by its values.
            for j in range(n_kept):
                ratio = flows[_at(t + j * t_kept)]
                for i in range(n_sum if ratio else 0):
                    source_at = _at(s + j * s_kept + i * s_sum)
                    value_at = _at(f + j * f_kept + i * f_sum)
                    flow = messages[source_at] * values[value_at] * ratio
                    flows[source_at] += flow
                    if has_flows:
                        value_flows[value_at] += flow
        else:
            for j in range(n_kept):
                for i in range(n_sum):
                    source_at = _at(s + j * s_kept + i * s_sum)
                    value_at = _at(f + j * f_kept + i * f_sum)
                    term = messages[source_at] + values[value_at]
                    flow = _in_logs(task, work, term, _at(t + j * t_kept))
                    if flow:
                        flows[source_at] += flow
                        if has_flows:
                            value_flows[value_at] += flow
        loop = _at(2)
        while loop < work.n_loops[p]:
            work.counters[loop] += 1
            move = 1 if work.counters[loop] < loops[p, loop, _SIZE] else 1 - loops[p, loop, _SIZE]
            s += move * loops[p, loop, _SOURCE]
            f += move * loops[p, loop, _FACTOR]
            t += move * loops[p, loop, _TARGET]
            if move == 1:
                break
            work.counters[loop] = 0
            loop += _at(1)
        if loop >= work.n_loops[p]:
            return


@inlined
def _in_logs(task: int, work: Work, term: float, target_at: np.uint64) -> float:
    """Do a task at one term, and return the flow through it. Forward, `flows` holds the sums."""
    flow = 0.0
    if term == -math.inf:
        return flow
    if task == _TAKE_LARGEST:
        work.messages[target_at] = max(work.messages[target_at], term)
    elif task == _ADD_EXPONENTIALS:
        work.flows[target_at] += math.exp(term - work.messages[target_at])
    elif task == _FLOW + LOGS and work.flows[target_at]:
        flow = work.flows[target_at] * math.exp(term - work.messages[target_at])
    elif task == _FLOW + MAXIMUM and term == work.messages[target_at]:
        flow = work.flows[target_at]
        work.flows[target_at] = 0.0  # So a tie goes to the first.
    return flow


@routine
def _multiply_logs(semiring: int, work: Work, place: int, values: Floats, f: int) -> None:
    start = (place + 1) * work.width
    targets = work.messages[start : start + work.lengths[place + 1]]
    sums = work.flows[start : start + len(targets)]
    targets[:] = -math.inf
    sums[:] = 0.0
    is_sum = semiring == LOGS and (work.loops[place, 0, _SIZE] > 1)
    for task in range(_TAKE_LARGEST, _TAKE_LARGEST + 1 + is_sum):
        _visit(task, work, place, values, values[:0], f)
    for entry in range(len(targets) if is_sum else 0):
        targets[entry] += math.log(sums[entry]) if sums[entry] else 0.0


@inlined
def _multiply(work: Work, place: int, values: Floats, f: int) -> float:
    """Return the least entry of the product that is not 0."""
    start = (place + 1) * work.width
    stop = start + work.lengths[_at(place + 1)]
    for entry in range(start, stop):
        work.messages[_at(entry)] = 0.0
    _visit(_ADD_PRODUCTS, work, place, values, values[:0], f)
    least = 1.0
    for entry in range(start, stop):
        value = work.messages[_at(entry)]
        if value < _TRUSTED and value > 0:
            work.messages[_at(entry)] = max(value, _FLOOR)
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
            _multiply_logs(semiring, work, place, steps.values, f)
        elif _multiply(work, place, steps.values, f) < _TRUSTED:
            is_trusted &= first == 0 or place + 1 != sweep.n_transitions
    return is_trusted


@inlined
def _normalise(semiring: int, work: Work, count: int) -> float:
    """Return the log total of the last message. Unless it is impossible, make it the first."""
    start = count * work.width
    length = work.lengths[_at(count)]
    messages = work.messages
    total = 0.0
    if semiring == LINEAR:
        for entry in range(length):
            total += messages[_at(start + entry)]
        if total < _TRUSTED:
            return math.nan if total else -math.inf
        scale = 1 / total
        for entry in range(length):
            messages[_at(entry)] = messages[_at(start + entry)] * scale
        return math.log(total)
    greatest = -math.inf
    for entry in range(length):
        greatest = max(greatest, messages[_at(start + entry)])
    if greatest == -math.inf:
        return greatest
    for entry in range(length if semiring == LOGS else 0):
        total += math.exp(messages[_at(start + entry)] - greatest)
    log_total = greatest + (math.log(total) if semiring == LOGS else 0.0)
    for entry in range(length):
        messages[_at(entry)] = messages[_at(start + entry)] - log_total
    return log_total


@inlined
def _marginal(
    sweep: Sweep, work: Work, masses: Floats, start: int, length: int, marginal: Floats
) -> None:
    """Sum a table over a step's last message to the asked variable."""
    size = sweep.sizes[_at(sweep.asked)]
    if length == size and work.state[_at(sweep.asked)] < 0:
        for state in range(size):
            marginal[_at(state)] = masses[_at(start + state)]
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
                marginal[_at(state)] += masses[_at(entry)]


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
                results.log_totals[_at(step)] = log_total
                if not (spare and log_total == -math.inf):
                    break
                used += spare
            if not log_total > -math.inf:
                break
            before = used
            length = work.lengths[_at(count)]
            if len(results.tape):
                start = results.tape_starts[_at(step)]
                for entry in range(length):
                    results.tape[_at(start + entry)] = work.messages[_at(entry)]
            if len(results.marginals):
                masses = work.messages if semiring == LINEAR else work.flows
                for entry in range(0 if semiring == LINEAR else length):
                    masses[entry] = math.exp(work.messages[entry])
                _marginal(sweep, work, masses, 0, length, results.marginals[_at(step)])


@routine
def _start_flows(semiring: int, work: Work, last: Floats, weight: float) -> None:
    """Put the posterior of a sequence's last message where the next step's flows would be."""
    has_best = False
    for entry in range(len(last)):
        if semiring == MAXIMUM:
            work.flows[entry] = last[entry] == 0 and not has_best
            has_best |= last[entry] == 0
        else:
            work.flows[entry] = last[entry] if semiring == LINEAR else math.exp(last[entry])
        work.flows[entry] *= weight


@routine
def _pass_back_logs(
    semiring: int, work: Work, place: int, values: Floats, value_flows: Floats, f: int
) -> None:
    _visit(_FLOW + max(semiring, LOGS), work, place, values, value_flows, f)


@kernel
def backward(
    semiring: int,
    sweep: Sweep,
    steps: Steps,
    work: Work,
    results: Results,
    sequences: Ints,
    weights: Floats,
    carried: Floats,
) -> None:
    """Pass each sequence's weight back from its end. A step's messages are computed again.

    `carried` has room for one message.
    """
    tape, tape_starts = results.tape, results.tape_starts
    messages, flows = work.messages, work.flows
    for sequence in sequences:
        start, stop = steps.starts[sequence], steps.starts[sequence + 1]
        last = tape[tape_starts[stop - 1] : tape_starts[stop]]
        _start_flows(semiring, work, last, weights[sequence])
        for step in range(stop - 1, start - 1, -1):
            before = step - 1 if step > start else -1
            count = _enter(sweep, steps, work, step, before, before < 0 or step == stop - 1)
            first = sweep.n_first if before >= 0 else 0
            length = work.lengths[_at(count)]
            for entry in range(length):
                carried[_at(entry)] = flows[_at(entry)]
            if len(results.marginals):
                _marginal(sweep, work, carried, 0, length, results.marginals[_at(step)])
            messages[0] = 1.0 if semiring == LINEAR else 0.0
            for entry in range(work.lengths[0] if before >= 0 else 0):
                messages[_at(entry)] = tape[_at(tape_starts[_at(before)] + entry)]
            _run_step(semiring, sweep, steps, work, step, first, count)
            for entry in range(length):
                flows[_at(count * work.width + entry)] = carried[_at(entry)]
            for place in range(count - 1, -1, -1):
                source = place * work.width
                for entry in range(source, source + work.lengths[_at(place)]):
                    flows[_at(entry)] = 0.0
                f = _factor_start(sweep, steps, work, first, place, step)
                if semiring != LINEAR:
                    _pass_back_logs(semiring, work, place, steps.values, results.flows, f)
                    continue
                target = source + work.width
                for entry in range(target, target + work.lengths[_at(place + 1)]):
                    flow = flows[_at(entry)]
                    flows[_at(entry)] = flow / messages[_at(entry)] if flow > _LEAST_FLOW else 0.0
                _visit(_FLOW + LINEAR, work, place, steps.values, results.flows, f)
