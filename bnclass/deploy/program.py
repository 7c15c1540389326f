"""A fitted model as a declarative program, from which each export is written.

A row is read into *slots*. Slot i of `codes` is the state of reading i, MISSING or UNKNOWN, and the
recodings follow the readings. Slot i of `values` is reading i's number or words, and the scores
follow. A network's steps then make *factors*: logarithms with an axis for each variable of a scope.
A *setting* is one entry of a factor, with the last variable running fastest.

The *operations* then each give a vector of numbers for the row, from the slots or from earlier
operations, which they name by position. A vector of one number stands for a vector of any length.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

import numpy as np

from bnclass.arrays import Floats, Ints
from bnclass.features.dates.columns import Horizon
from bnclass.model.trees.trees import Trees

Scope = tuple[int, ...]  # Variables, in rising order. Each has two states or more.
NO_LOGIT = -1e300  # Its share is 0, and so is its product with an exponent of 0.


class Holds(StrEnum):
    STATE = auto()
    NUMBER = auto()
    WORDS = auto()
    DATE = auto()


@dataclass(frozen=True)
class Input:
    """A column, as the users of an export see it."""

    name: str
    type: Holds
    states: tuple[str, ...] | None = None
    label: str | None = None
    unit: str | None = None
    range: tuple[float, float] | None = None  # Of the training rows, rounded outwards.
    absence_counts: bool = False
    needs_key: bool = False  # Whether that holds only if a record names it, with an empty value.
    is_count: bool = False  # Whether its number must be whole, and 0 or more.
    order: str | None = None  # Of a date's day, month and year,
    zone: str | None = None  # and its zone, as in `DateColumns`.
    horizon: Horizon | None = None


@dataclass(frozen=True)
class Reading:
    """How an input becomes a node's code. A Gaussian or text node has the code 0 if it is there."""

    input: int
    states: tuple[str, ...] | None  # Or the bins' names, or the vocabulary.
    cuts: tuple[float, ...] | None
    is_logged: bool = False
    date_part: int | None = None  # Trend, month, weekday or hour.
    whole_words: bool = False  # Whether text is split by `split_words`, and not into plain words.
    zero_as: float | None = None  # What a 0 is read as, under a logarithm.
    reads_marks: bool = False  # Whether text such as NA and ? is a missing number.
    is_count: bool = False
    # The widest limits below and above that count in their own bins, though they span others.
    widest_below: float | None = None
    widest_above: float | None = None


@dataclass(frozen=True, eq=False)
class SlotLookup:
    """A further code or number, looked up by the code in the slot `source`."""

    source: int
    table: Ints | Floats  # (code): for UNKNOWN, for MISSING, and then for each state
    is_absence: bool = False  # Whether the code tells only if the source is missing.


@dataclass(frozen=True)
class Difference:
    """A further code: the first source's, less the second's times `sign`.

    All three are measured from `middle`, and lie within that of it.
    """

    sources: tuple[int, int]
    sign: int
    middle: int


@dataclass(frozen=True, eq=False)
class PairPlace:
    """A further code: the place of first * radix + second among the keys, from 1; or else 0."""

    sources: tuple[int, int]
    radix: int
    keys: Ints  # (key), rising


@dataclass(frozen=True, eq=False)
class GapLimit:
    """No absence counts if more than `most` of the slots are given, but have no state or number."""

    codes: Ints  # (reading): its slot
    most: int


Recoded = SlotLookup | Difference | PairPlace  # Of a pair, it is missing if either source is.


@dataclass(frozen=True, eq=False)
class Table:
    scope: Scope
    probabilities: Floats  # (setting)


@dataclass(frozen=True)
class Evidence:
    """Rules out all states of a variable but the one in the slot `code`, if that has one."""

    scope: Scope
    code: int


@dataclass(frozen=True, eq=False)
class Findings:
    """The probability of some childless nodes' states. A missing one is summed out, giving 1."""

    scope: Scope
    codes: Ints  # (node): its slot
    starts: Ints  # (node): the row of its first state
    probabilities: Floats  # (state of any node, setting)


@dataclass(frozen=True, eq=False)
class Words:
    scope: Scope
    value: int
    probabilities: Floats  # (word, setting)


@dataclass(frozen=True, eq=False)
class Normals:
    """The density of some independent Gaussian nodes, up to a constant."""

    scope: Scope
    values: Ints  # (node): its slot; or, among `GaussianParents`, -1 if it is hidden
    means: Floats  # (node, setting)
    sds: Floats  # (node, setting)


@dataclass(frozen=True, eq=False)
class LinkedNormals:
    """The density of linked Gaussian nodes, up to a constant, with missing ones integrated out.

    In each setting, W (values - means) is standard normal, for a lower triangular matrix W.
    To integrate a node out, project its column of W out of that vector and of the other missing
    nodes' columns, and divide by the column's length. That is modified Gram-Schmidt.
    """

    scope: Scope
    values: Ints  # (node): its slot, or -1 if it is hidden
    means: Floats  # (setting, node)
    rows: Ints  # (entry of W)
    columns: Ints  # (entry of W)
    entries: Floats  # (setting, entry of W)

    @property
    def whitening(self) -> Floats:
        """W, with the axes (setting, equation, node)."""
        matrix = np.zeros((*self.means.shape, len(self.values)))
        matrix[:, self.rows, self.columns] = self.entries
        return matrix


@dataclass(frozen=True, eq=False)
class GaussianParents:
    """What some Gaussian nodes add to the logits, through as few *directions* as can be.

    A direction is a weighted sum of the nodes' distances from their means. Given a row's numbers,
    the directions are normal. These parts have the same scope, and their densities are not wanted.
    """

    scope: Scope
    slopes: Floats  # (softmax, logit, direction)
    independent: Normals | None
    independent_weights: Floats  # (node, direction)
    linked: LinkedNormals | None
    linked_weights: Floats  # (node, direction)


@dataclass(frozen=True)
class Quadrature:
    """The trapezoidal rule, for the expectation of softmaxes over standard normal *axes*.

    A softmax's *spread* along a step is the change in its greatest logit less that in its least.
    Its curvature changes by at most a factor of exp(spread) (Bach, 2010). So a Newton step climbs
    if it is scaled by log(1 + spread) / spread (Sun and Tran-Dinh, 2019), and needs no line search.

    For the same reason, the integrand falls from its mode at least as fast as a normal density of
    precision I + H / (1 + S reach / 2). H is the softmaxes' curvature at the mode, and S their
    greatest spread for a unit step. The grid covers `reach` sds of that density. In those units,
    1 / step^2 on an axis is the curvature plus the sharpness, as in the engine's quadrature.
    """

    reach: float
    max_steps: int  # On each side of the mode. Only rounding could ask for more.
    per_sigmoid: float
    max_sharpness: float
    max_newton_steps: int = 1000
    near_the_mode: float = 1e-6  # Newton's decrement.
    flat: float = 1e-8  # An axis needs one point if 1 / step^2 is within this of 1.
    jitter: float = 1e-13  # Relative to each variance. It makes a covariance positive definite.


@dataclass(frozen=True, eq=False)
class SummedParents:
    """Independent parents of one node's sigmoids, which stay out of the scope.

    The known ones add their offsets to each logit. If any is missing, then with x the mean logit,
    E sigmoid = 1/2 + the sum over the frequencies t of weight * amplitude * sin(t x + phase).
    The missing parents' log amplitudes add up, with -t^2 / 2 times the logit's variance. So do
    their phases.
    """

    codes: Ints  # (parent): its slot
    starts: Ints  # (parent): the place of its first state
    offsets: Floats  # (state of any parent), about the parent's mean
    frequencies: Floats  # (frequency)
    weights: Floats  # (frequency)
    log_amplitudes: Floats  # (parent, frequency)
    phases: Floats  # (parent, frequency)
    saturation: float  # Each x is clamped to within this of 0, which is half of the period.
    least_probability: float


@dataclass(frozen=True, eq=False)
class Regressions:
    """The probability of some regression nodes' outcomes, given the row's Gaussian values.

    It is a constant, times the shares of some *softmaxes*, each to the power of its *exponent*.
    The first share of a softmax has a logit of 0, which is not listed.

    - A logistic node is one softmax, in which the outcome's share has the exponent 1.
    - An ordinal node has a sigmoid for each threshold. Only those beside the outcome count.
    - A negative binomial count is one sigmoid, with the exponents 1 / dispersion and the count.

    The softmaxes of the scope's nodes come first, then those of other nodes with states, and then
    those of counts. A missing outcome has exponents of 0.
    """

    scope: Scope
    offsets: Floats  # (setting, softmax, logit), with NO_LOGIT to fill a narrower softmax
    states: Ints  # (setting, softmax of the scope): its node's state
    codes: Ints  # (softmax of another node with states): its node's slot
    outcomes: Ints  # (softmax of either sort, share): the state that gives it the exponent 1
    log_constants: Floats  # (softmax of either sort, share): what it then adds
    counts: Ints  # (count): its slot
    sizes: Floats  # (count): 1 / dispersion
    gaussians: GaussianParents | None
    quadrature: Quadrature | None  # If there are Gaussians.
    summed: SummedParents | None


@dataclass(frozen=True)
class Product:
    """Multiplies the factors of earlier steps, and sums out the variables outside `scope`."""

    scope: Scope
    left: int
    right: int


Step = Table | Evidence | Findings | Words | Normals | LinkedNormals | Regressions | Product


@dataclass(frozen=True)
class Elimination:
    """One network. Its last factor is log P(state of the class, row), up to a constant."""

    sizes: tuple[int, ...]  # (variable)
    steps: tuple[Step, ...]
    # Whether the constant may differ by row. That keeps a far outlier from swamping other factors.
    may_rescale: bool = True


@dataclass(frozen=True, eq=False)
class TreeSum:
    """The sum over some trees of log P(state of the class | row) - log P(state of the class)."""

    codes: Ints  # (feature): its slot
    trees: Trees
    log_prior: Floats  # (state of the class): what boosting started from


@dataclass(frozen=True, eq=False)
class Constant:
    values: Floats


@dataclass(frozen=True, eq=False)
class MissingWeight:
    """One number: the sum of the weights of the slots that have no state."""

    codes: Ints  # (feature): its slot
    weights: Floats  # (feature)


@dataclass(frozen=True, eq=False)
class Interpolation:
    """A piecewise linear function of one number, which is constant beyond its knots."""

    operand: int
    knots: Floats  # (knot), rising
    values: Floats  # (knot, entry of the result)


class Function(StrEnum):
    ADD = auto()
    MULTIPLY = auto()
    MAXIMUM = auto()
    LOG_ADD_EXP = auto()


@dataclass(frozen=True)
class Elementwise:
    function: Function
    operands: tuple[int, ...]


@dataclass(frozen=True)
class WeightedTotal:
    """The sum of the operands, each times its entry of `weights`. One of weight 0 need not run."""

    weights: int
    operands: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Normalisation:
    """Makes logarithms those of probabilities that sum to 1. If all are log 0, it is `fallback`."""

    operand: int
    fallback: Floats


Operation = (
    Elimination
    | TreeSum
    | Constant
    | MissingWeight
    | Interpolation
    | Elementwise
    | WeightedTotal
    | Normalisation
)


@dataclass(frozen=True, eq=False)
class Decision:
    """Chooses `positive` just where its probability reaches `cutoff`, and else the greatest gain.

    Of equal gains, the first wins. The numbers already allow for rounding.
    """

    # What the probabilities are multiplied by: (class), or else (class, decision) as a matrix.
    gains: Floats
    positive: int | None = None
    cutoff: float | None = None


@dataclass(frozen=True, eq=False)
class Program:
    """The last operation gives log P(state of the class | row), up to a constant for each row."""

    target: str
    classes: tuple[str, ...]
    state_of_class: Ints  # (class)
    log_prior: Floats  # (state of the class): what an impossible row gets
    inputs: tuple[Input, ...]
    other_names: tuple[str, ...]  # Of nodes and training columns. None is an input's new name.
    readings: tuple[Reading, ...]
    gap_limit: GapLimit | None
    recodings: tuple[Recoded, ...]
    scores: tuple[SlotLookup, ...]
    operations: tuple[Operation, ...]
    networks: tuple[int, ...]  # The operations of the scorer's components, which model the row.
    weights: tuple[float, ...]  # (network)
    joint: int  # The operation that gives every state log 0 in an impossible row.
    decision: Decision  # For a class.
    actions: tuple[str, ...]  # If the rule has any,
    action: Decision | None  # and how one of them is chosen.
    rule: Mapping[str, Any]  # The same, as the users of an export see it.

    @property
    def eliminations(self) -> list[Elimination]:
        return [each for each in self.operations if isinstance(each, Elimination)]
