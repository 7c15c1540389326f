"""The entries of a model file's JSON, in the current format. docs/formats.md describes them.

An entry lists the fields of the value that it stands for. Validating it checks them and builds that
value. The context of the validation is the file's array of numbers.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat, ValidationInfo

from bnclass.arrays import Floats, Ints
from bnclass.data.dialect import Dialect
from bnclass.distributions.tokenisation import Source
from bnclass.features.column_summaries import MIN_SHIFT, Buckets, ColumnSummary
from bnclass.features.dates.columns import DateColumns, Horizon
from bnclass.features.dates.zones import NO_ZONE, OWN_ZONE, zone_named
from bnclass.features.encoder import Encoder
from bnclass.model.decisions import DecisionRule
from bnclass.model.reference import Reference
from bnclass.model.scorers.derived_columns import Contrast, DerivedColumns, Tally
from bnclass.model.scorers.forest import Forest
from bnclass.model.scorers.network import NetworkScorer
from bnclass.model.scorers.pool import Pool, View
from bnclass.model.scorers.pooling import Exponents
from bnclass.model.scorers.recalibrated import Recalibrated
from bnclass.model.scorers.recoding import Recoding
from bnclass.model.scorers.weighted_sum import WeightedSum
from bnclass.model.sequences.class_chain import ClassChain
from bnclass.model.sequences.clock import Numerals
from bnclass.model.sequences.context import Context
from bnclass.model.sequences.declared import DeclaredDynamics
from bnclass.model.sequences.learned import ContextModel, LearnedDynamics
from bnclass.model.sequences.timeline import Timeline
from bnclass.model.trees.trees import Trees
from bnclass.network.network import Network
from bnclass.network.node import Node
from bnclass.schema.bins.value_sketch import ValueSketch
from bnclass.schema.cases.counting import Cases
from bnclass.schema.completion import Provisional


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")


def builds(make: Callable[..., Any]) -> AfterValidator:
    """Replace a valid entry by what `make` returns for its fields."""
    return AfterValidator(lambda entry: make(**{key: x for key, x in entry if key != "kind"}))


class _Array(Entry):
    start: int = Field(ge=0)
    shape: list[int]

    def load(self, info: ValidationInfo) -> Floats:
        numbers: Any = info.context
        return numbers[self.start : self.start + math.prod(self.shape)].reshape(self.shape)


def _whole(array: Any) -> Ints:
    if not (np.abs(array) < 2**53).all() or (array % 1).any():
        raise ValueError("expected whole numbers")
    return array.astype(np.intp)


def _finite(array: Any) -> Floats:
    if not np.isfinite(array).all():
        raise ValueError("expected finite numbers")
    return array


def _counts(array: Any) -> Floats:
    if (array < 0).any():
        raise ValueError("expected counts of rows")
    return array


StoredArray = Annotated[_Array, AfterValidator(_Array.load)]
StoredInts = Annotated[StoredArray, AfterValidator(_whole)]
StoredFinite = Annotated[StoredArray, AfterValidator(_finite)]
StoredCounts = Annotated[StoredFinite, AfterValidator(_counts)]
Positive = Annotated[FiniteFloat, Field(gt=0)]


class _Node(Entry):
    name: str
    parents: list[str] = []
    states: list[str] | None = None
    table: StoredArray | None = None
    kind: str | None = None
    cuts: list[float] | None = None
    detection_limits: list[str] | None = None
    hidden: bool = False
    fixed: bool = False
    prior_weight: float = 0
    transform: str | None = None
    zero_as: float | None = None
    intercept: Any = None
    slopes: dict[str, Any] | None = None
    thresholds: list[float] | None = None
    dispersion: float | None = None
    missing: str | None = None
    label: str | None = None
    unit: str | None = None
    anchor: dict[str, dict[str, str]] | None = None
    static: bool = False
    initial: StoredArray | dict[str, Any] | None = Field(None, union_mode="left_to_right")
    cost: float = 0


class _Network(Entry):
    name: str | None
    target: str | None
    nodes: list[Annotated[_Node, AfterValidator(lambda entry: Node(**dict(entry)))]]


NODE_KEYS = tuple(_Node.model_fields)
StoredNetwork = Annotated[_Network, builds(Network)]


# The encoder.


def _known_zone(zone: str) -> str:
    if zone not in (NO_ZONE, OWN_ZONE):
        try:
            zone_named(zone)
        except (KeyError, OSError):
            raise ValueError(f"there is no time zone {zone!r} on this machine") from None
    return zone


DateOrder = Literal["dmy", "mdy", "ymd", "iso"]
DateOrders = dict[str, DateOrder]
_DecimalMarks = Annotated[str, Field(pattern="^[.,]{1,2}$")]
StoredDialect = Annotated[tuple[str, _DecimalMarks], AfterValidator(lambda pair: Dialect(*pair))]


class _Dates(Entry):
    orders: DateOrders
    zones: dict[str, Annotated[str, AfterValidator(_known_zone)]]
    horizons: dict[str, Horizon]


class _Buckets(Entry):
    keys: StoredInts
    shift: int = Field(ge=MIN_SHIFT, lt=64)
    low: FiniteFloat
    high: FiniteFloat
    is_open_below: bool = False
    is_open_above: bool = False


class _Summary(Entry):
    missing: FiniteFloat = Field(ge=0)
    counts: StoredCounts
    buckets: Annotated[_Buckets, builds(Buckets)] | None = None


StoredSummaries = dict[str, Annotated[_Summary, builds(ColumnSummary)]]


class _Encoder(Entry):
    nodes: StoredNetwork
    columns: tuple[str, ...]
    columns_were_named: bool
    dates: Annotated[_Dates, builds(DateColumns)]
    dialect: StoredDialect | None
    summaries: StoredSummaries | None
    max_gaps: int | None = None


# The scorers. A new kind needs an entry here, and a place in both lists that follow the entries.


class _NetworkScorer(Entry):
    kind: Literal["network"]
    network: StoredNetwork


StoredNetworkScorer = Annotated[_NetworkScorer, builds(NetworkScorer)]


class _WeightedSum(Entry):
    kind: Literal["sum"]
    terms: tuple[StoredNetworkScorer, ...]
    weights: tuple[Positive, ...]


class _Trees(Entry):
    splits: StoredInts
    shares: StoredArray
    leaves: StoredArray


class _Contrast(Entry):
    names: tuple[str, str]
    sign: int


class _Tally(Entry):
    names: tuple[str, str]
    keys: StoredInts
    codes: StoredInts


class _DerivedColumns(Entry):
    ranks: dict[str, StoredInts]
    contrasts: tuple[Annotated[_Contrast, builds(Contrast)], ...]
    tallies: tuple[Annotated[_Tally, builds(Tally)], ...]


def _no_derived_columns() -> Any:
    return DerivedColumns()


class _Forest(Entry):
    kind: Literal["forest"]
    lookups: dict[str, StoredInts]
    trees: Annotated[_Trees, builds(Trees)]
    n_folds: int
    importance: StoredFinite
    training_log_prior: StoredFinite
    log_prior: StoredFinite
    derived: Annotated[_DerivedColumns, builds(DerivedColumns)] = Field(
        default_factory=_no_derived_columns
    )


class _Recoding(Entry):
    bins: dict[str, StoredInts]
    scores: dict[str, StoredFinite]


class _View(Entry):
    recoding: Annotated[_Recoding, builds(Recoding)]
    members: tuple["StoredScorer", ...]


class _Exponents(Entry):
    importance: dict[str, FiniteFloat]
    shares: tuple[FiniteFloat, ...]
    by_share: tuple[tuple[FiniteFloat, ...], ...]
    single: tuple[FiniteFloat, ...]


class _Pool(Entry):
    kind: Literal["pool"]
    views: tuple[Annotated[_View, builds(View)], ...]
    exponents: Annotated[_Exponents, builds(Exponents)]
    log_prior: StoredFinite
    weights: tuple[FiniteFloat, ...]


class _Recalibrated(Entry):
    kind: Literal["recalibrated"]
    scorer: "StoredScorer"
    slope: Positive
    intercepts: StoredFinite


StoredScorer = Annotated[
    StoredNetworkScorer
    | Annotated[_WeightedSum, builds(WeightedSum)]
    | Annotated[_Forest, builds(Forest)]
    | Annotated[_Pool, builds(Pool)]
    | Annotated[_Recalibrated, builds(Recalibrated)],
    Field(discriminator="kind"),
]
SCORER_KINDS = (NetworkScorer.kind, WeightedSum.kind, Forest.kind, Pool.kind, Recalibrated.kind)


# The classes and the rule.

Label = bool | int | float | str
LabelType = Annotated[str, Field(pattern=r"^(bool|object|u?int(8|16|32|64)|float(16|32|64))$")]
# An interval of `pandas.cut`: its left end, its right end and its closed side.
Interval = Annotated[
    tuple[int | float, int | float, Literal["left", "right", "both", "neither"]],
    AfterValidator(lambda ends: pd.Interval(*ends)),
]


class _Classes(Entry):
    labels: list[Label | Interval]
    dtype: LabelType


class _Rule(Entry):
    costs: StoredFinite | None
    positive: int | None
    threshold: FiniteFloat | None
    abstain: FiniteFloat | None
    actions: tuple[str, ...] | None = None


# Sequences.


class _Timeline(Entry):
    sequence: str | None
    time: str | None
    step: Positive | None
    are_days: bool | None
    date_order: DateOrder
    numerals: Numerals | None = None
    stages: tuple[str, ...] = ()


class _DeclaredDynamics(Entry):
    kind: Literal["network"]
    network: StoredNetwork


class _Context(Entry):
    columns: tuple[str, ...]
    usual_gap: Positive
    longest_gap: Positive
    longest_run: FiniteFloat
    is_two_sided: bool


class _ClassChain(Entry):
    initial: StoredCounts
    transitions: StoredCounts


class _ContextModel(Entry):
    context: Annotated[_Context, builds(Context)]
    encoder: Annotated[_Encoder, builds(Encoder)]
    scorer: StoredScorer


class _LearnedDynamics(Entry):
    kind: Literal["learned"]
    one_sided: Annotated[_ContextModel, builds(ContextModel)]
    two_sided: Annotated[_ContextModel, builds(ContextModel)] | None
    chain: Annotated[_ClassChain, builds(ClassChain)]
    log_prior: StoredFinite
    filtering: StoredFinite
    smoothing: StoredFinite
    empty_factors: StoredCounts


class _Sequences(Entry):
    timeline: Annotated[_Timeline, builds(Timeline)]
    dynamics: Annotated[
        Annotated[_DeclaredDynamics, builds(DeclaredDynamics)]
        | Annotated[_LearnedDynamics, builds(LearnedDynamics)],
        Field(discriminator="kind"),
    ]
    lookahead: bool
    class_factors: StoredCounts | None


SEQUENCE_KEYS = tuple(_Sequences.model_fields)


# What the fit left.


class _Cases(Entry):
    units: dict[str, Positive]
    totals: dict[str, Positive]
    are_plain: bool


class _Sketch(Entry):
    values: StoredFinite
    strata: StoredInts
    weights: StoredCounts


class _Provisional(Entry):
    growing: tuple[str, ...]
    undecided: dict[str, str | None]
    cut_evidence: dict[str, float]
    weight_unit: Positive
    cases: Annotated[_Cases, builds(Cases)]
    sketches: dict[str, Annotated[_Sketch, builds(ValueSketch)]]


PairCounts = Annotated[list[tuple[tuple[str, ...], StoredArray]], AfterValidator(lambda x: dict(x))]


class _Statistics(Entry):
    by_network: tuple[dict[str, StoredArray], ...] = Field(min_length=1)
    provisional: Annotated[_Provisional, builds(Provisional)]
    pair_counts: PairCounts
    prior_weights: dict[str, float]


class _Reference(Entry):
    probabilities: StoredCounts
    cases: StoredCounts


class _Training(Entry):
    trace: tuple[float, ...]
    converged: bool
    statistics: _Statistics | None
    row_counts: dict[str, StoredArray]
    standard_errors: dict[str, StoredArray] = {}
    private: dict[str, dict[str, Source]]
    reference: Annotated[_Reference, builds(Reference)] | None = None


class Manifest(Entry):
    format: int
    written_by: str
    classifier: str
    parameters: dict[str, Any]
    network_parameters: dict[str, StoredNetwork]
    classes: Annotated[_Classes, builds(lambda labels, dtype: np.array(labels, dtype))]
    encoder: Annotated[_Encoder, builds(Encoder)]
    scorer: StoredScorer
    rule: Annotated[_Rule, builds(DecisionRule)]
    training: _Training
    sequences: _Sequences | None = None
    diagram: StoredNetwork | None = None
