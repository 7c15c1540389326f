"""What every kind of node provides.

A *table* has the axes (*parents, parameter), and a *setting* is one combination of the discrete
parents' states. *Statistics* are sufficient statistics with the axes (*parents, statistic). They
add up over rows, and so over chunks. *Values* are one column as `encode_columns` gives it.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from typing import Any, ClassVar, Self

import numpy as np
import scipy

from bnclass.arrays import Flags, Floats, Ints
from bnclass.errors import BnclassError, node_error

States = tuple[str, ...] | None
Cuts = tuple[float, ...] | None
# Takes flags with the axes (*parents) and a problem, and raises an error if any flag is set.
RowCheck = Callable[[Flags, str], None]


class ColumnKind(Enum):
    """What a column holds. No node can use the last four. Messages quote the values."""

    CATEGORIES = "categories"
    NUMBERS = "numbers"
    TEXT = "free text"
    DATES = "dates or times"
    IDENTIFIER = "an identifier"
    COUNTER = "a row counter"
    NUMERALS = "an identifier, or numbers stored as text"


class Distribution(ABC):
    """The conditional distribution of a node given its parents. Its methods take the table."""

    kind: ClassVar[str]
    column_kind: ClassVar[ColumnKind]
    is_chance: ClassVar[bool] = True  # A decision and a utility are not.
    # A discrete node is a variable of the engine. It can be hidden, and a parent of any node.
    is_discrete: ClassVar[bool] = False
    # A linear node can be hidden, and a parent of other linear nodes. It is integrated out.
    is_linear: ClassVar[bool] = False
    # Whether the table has a row for each cause, and not one for each setting of the parents.
    has_causes: ClassVar[bool] = False
    # Whether the parents act through linear predictors. They may then be linear nodes too.
    is_regression: ClassVar[bool] = False
    keys: ClassVar[tuple[str, ...]] = ()  # The arguments of `Node` that give its table by name.
    # Whether a row that has the whole family shows its statistics. Otherwise fitting needs EM.
    is_countable: ClassVar[bool] = True
    # The table's last axis. If this is empty, that axis holds probabilities of the node's states.
    parameter_names: ClassVar[tuple[str, ...]] = ()
    max_states: ClassVar[int] = 32_767  # A state's code is a 16-bit integer.
    # The peak memory of one sampled value, with the copies that are made on its way into a table.
    bytes_per_draw: ClassVar[int] = 24

    @property
    def n_statistics(self) -> int | None:
        """None stands for one count for each state."""
        return None

    @property
    def expected_number(self) -> str:
        """What a column of numbers must hold, as a phrase for messages."""
        return "a number"

    def out_of_range(self, numbers: Floats) -> Flags:
        return np.isinf(numbers)

    def checked_states(self, name: str, states: States, cuts: Cuts) -> States:
        """Return the node's states, or raise if this kind cannot have such states or cuts."""
        if cuts is not None:
            problem = f"a {self.kind} node has no cuts; remove them, or use kind: binned"
            raise node_error(name, "cuts", problem)
        if self.parameter_names and states is not None:
            problem = f"a {self.kind} node has no states; remove them, or change its kind"
            raise node_error(name, "states", problem)
        return states

    @abstractmethod
    def checked_table(self, table: Floats, refuse: RowCheck) -> Floats:
        """Return the table, with any rounding mended, after passing its bad rows to `refuse`."""

    @abstractmethod
    def log_density(self, table: Floats, values: Any) -> Floats:
        """Return (row, setting) from a table with the axes (setting, parameter); 0 if missing."""

    @abstractmethod
    def sample(
        self, table: Floats, settings: Ints, states: States, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw a value for each of `settings`, from a table with the axes (setting, parameter)."""

    def mean(self, table: Floats) -> Floats:
        """Return the expected value in each setting."""
        raise BnclassError(f"a {self.kind} node has no mean, so its values cannot be estimated")

    def quadrature(self, table: Floats) -> tuple[np.ndarray, Floats] | None:
        """Return values and weights that integrate the density in every setting, if any do."""
        return None

    def statistics(
        self, values: Any, parents: Sequence[Ints], shape: Sequence[int], weights: Floats
    ) -> Floats:
        """Sum the statistics, of the given `shape`, of the rows that have every parent."""
        settings = complete_settings(parents, shape[:-1], len(weights))
        complete = np.flatnonzero(settings >= 0)
        cells = (weights[complete], (settings[complete], complete))
        membership = scipy.sparse.csr_array(cells, shape=(math.prod(shape[:-1]), len(weights)))
        sums = membership @ self.row_statistics(values)
        return (sums.toarray() if scipy.sparse.issparse(sums) else sums).reshape(shape)

    def n_rows(self, statistics: Floats) -> Floats:
        """Return the weight of the rows in each setting, from statistics in either form."""
        return statistics[..., 0] if self.parameter_names else statistics.sum(axis=-1)

    def row_statistics(self, values: Any) -> Any:
        """Return (row, statistic), dense or sparse; zeros for a missing value."""
        return values

    def expected_statistics(self, table: Floats) -> Floats:
        """Return the stored statistics that one row of data has on average, in each setting."""
        return table

    @abstractmethod
    def estimate(self, statistics: Floats) -> Floats:
        """Return the table of greatest likelihood, which is EM's M-step."""

    def improved(self, table: Floats, statistics: Floats, length: float = 1.0) -> Floats:
        """Return a table of greater likelihood, from statistics that were taken under `table`.

        A kind with no exact estimate takes a step, of which `length` is the share to go.
        """
        return self.estimate(statistics)

    @abstractmethod
    def log_likelihood(self, statistics: Floats, table: Floats) -> float:
        """Return the log-likelihood of the rows that gave the statistics."""

    # Optimisers move in unconstrained coordinates, so that a table stays valid. Coordinates,
    # gradients and curvatures all have one shape.

    @abstractmethod
    def to_coordinates(self, table: Floats) -> Floats: ...

    @abstractmethod
    def from_coordinates(self, coordinates: Floats) -> Floats: ...

    @abstractmethod
    def gradient(self, statistics: Floats, table: Floats) -> Floats:
        """Return the gradient of the log-likelihood with respect to the coordinates."""

    @abstractmethod
    def curvature(self, statistics: Floats, table: Floats) -> Floats:
        """Return roughly the Fisher information of each coordinate."""

    def perturbed(self, table: Floats, spread: float, rng: np.random.Generator) -> Floats:
        """Return the table with random noise, which breaks the symmetry between hidden states."""
        return self.from_coordinates(rng.normal(self.to_coordinates(table), spread))

    def without_zeros(self, table: Floats) -> Floats:
        """Return a nearby table that rules out no value. No optimiser ever leaves a zero."""
        return table

    # Statistics are *stored* for `partial_fit` and in model files. Only a kind that measures its
    # values from an origin needs to override these. Its stored form must not depend on that origin.

    def summarise(self, values: Any, weights: Floats) -> list[Floats]:
        """Return the stored statistics of a chunk, over all settings, if `adapted` needs them."""
        return []

    def adapted(self, stored: Sequence[Floats]) -> Self:
        """Return the distribution with which to fit the rows that `stored` describes."""
        return self

    def to_stored(self, statistics: Floats) -> Floats:
        return statistics

    def from_stored(self, stored: Floats) -> Floats:
        return stored

    def reweighted(self, stored: Floats, factor: Floats | float) -> Floats:
        """Return the stored statistics with the weight of every row multiplied by `factor`."""
        return stored * factor

    def merged(self, one: Floats, other: Floats) -> Floats:
        """Return the stored statistics of two sets of rows together."""
        return one + other


def setting_numbers(codes: Iterable[Any], sizes: Iterable[int]) -> Ints:
    """Number the settings of some nodes, with the last running fastest. The codes are broadcast."""
    settings = np.zeros((), np.intp)
    for column, size in zip(codes, sizes, strict=True):
        settings = settings * size + column
    return settings


def complete_settings(parents: Sequence[Ints], sizes: Sequence[int], n_rows: int) -> Ints:
    """Return (row): its setting of the parents, or -1 if it lacks one of them."""
    is_complete = np.ones(n_rows, np.bool_)
    for codes in parents:
        is_complete &= codes >= 0
    return np.where(is_complete, setting_numbers(parents, sizes), -1)
