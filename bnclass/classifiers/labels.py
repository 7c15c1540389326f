"""Class labels of the user's own type, and the target's states that they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from bnclass.arrays import Flags, Ints
from bnclass.data import factorize, is_missing, matcher_for, typed_like, warn_of_case_variants
from bnclass.errors import DataError, listing
from bnclass.values import as_text


@dataclass(frozen=True)
class Labels:
    classes: np.ndarray  # Sorted, and of y's type.
    codes: Ints  # (row): the position in `classes`, or -1 for an unlabelled row

    def including(self, more: Any) -> "Labels":
        """With further classes, which no row need have."""
        if more is None:
            return self
        extra = read_labels(as_column(more, len(more)), np.ones(len(more), bool)).classes
        try:
            merged = sorted({*extra.tolist(), *self.classes.tolist()})
        except TypeError:
            problem = f"the labels {listing(self.classes)} and the classes {listing(extra)}"
            raise DataError(f"{problem} differ in type; give labels of one type") from None
        places = [*map(merged.index, self.classes.tolist()), -1]
        return Labels(typed_array(merged, extra.dtype), np.array(places)[self.codes])


def as_column(y: Any, n_rows: int) -> pd.Series:
    if y is None:
        raise DataError("this classifier requires y to be passed, but the target y is None")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if isinstance(y, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        column = pd.Series(y)
    else:
        if isinstance(y, list | tuple) and any(map(is_missing, y)):
            y = np.array(y, object)  # numpy would turn a NaN beside text into "nan".
        column = pd.Series(column_or_1d(y, warn=True))
    if len(column) != n_rows:
        raise DataError(f"X and y have inconsistent numbers of samples: {n_rows} and {len(column)}")
    return column


def read_labels(column: pd.Series, counted: Flags, *, may_be_empty: bool = False) -> Labels:
    """Only the `counted` rows bring classes."""
    positions, values = factorize(column)
    present = np.bincount(positions[counted].astype(np.intp) + 1, minlength=len(values) + 1)[1:]
    seen = [place for place in np.flatnonzero(present).tolist() if not is_missing(values[place])]
    if not seen and not may_be_empty:
        raise DataError("y has no labels: every one is missing (NaN)")
    if any(isinstance(values[i], float | np.floating) and not values[i].is_integer() for i in seen):
        raise DataError(
            "Unknown label type: continuous. y has fractions or infinities, and a classifier "
            "needs classes; cut y into ranges, or give the labels as text"
        )
    try:
        seen.sort(key=values.__getitem__)
    except TypeError:
        kinds = sorted({type(values[place]).__name__ for place in seen})
        raise DataError(f"y mixes the types {listing(kinds)}; give labels of one type") from None
    warn_of_case_variants(
        column.name or "y", [values[i] for i in seen if isinstance(values[i], str)]
    )
    lookup = np.full(len(values) + 1, -1, np.int32)
    lookup[seen] = np.arange(len(seen))
    return Labels(typed_array([values[place] for place in seen], column.dtype), lookup[positions])


def typed_array(values: Sequence[Any], like: Any = None) -> np.ndarray:
    """Numbers and truth values in numpy's own types, and anything else as objects."""
    dtype = getattr(like, "numpy_dtype", like)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return np.array(values, dtype)
    plain = all(isinstance(value, int | float | np.number | np.bool_) for value in values)
    return np.array(values, None if plain else object)


def states_of(classes: Sequence[Any], states: tuple[str, ...], target: str) -> Ints:
    """(class): the position of its state. Each class must have a state of its own."""
    codes = [matcher_for(states).code(label) for label in classes]
    if unknown := [label for label, code in zip(classes, codes, strict=True) if code < 0]:
        raise DataError(
            f"the class {target!r} has the states {listing(states)}, "
            f"but the labels include {listing(unknown)}; correct them, or declare them"
        )
    if len(set(codes)) < len(codes):
        same = [label for label, code in zip(classes, codes, strict=True) if codes.count(code) > 1]
        raise DataError(
            f"the labels {listing(same)} mean one state of {target!r}; spell them alike"
        )
    return np.array(codes, np.intp)


def class_positions(classes: np.ndarray, labels: Sequence[Any]) -> list[int]:
    """Where each label is among the classes, whatever its type; negative if it is not."""
    return list(map(matcher_for(tuple(map(as_text, classes.tolist()))).code, labels))


def class_position(classes: np.ndarray, label: Any) -> int:
    (position,) = class_positions(classes, [label])
    if position < 0:
        raise DataError(f"there is no class {label!r}; expected {listing(classes.tolist(), 12)}")
    return position


def with_labels(
    table: pd.DataFrame, target: str, labels: Labels, states: tuple[str, ...]
) -> pd.DataFrame:
    """The table with the labels as the target's column, in place of any that it had."""
    codes = np.append(states_of(labels.classes.tolist(), states, target), -1)[labels.codes]
    frame = table.loc[:, [as_text(label) != target for label in table.columns]].copy(deep=False)
    frame[target] = pd.Categorical.from_codes(codes, list(states))
    return frame


def all_classes(seen: np.ndarray, states: tuple[str, ...], target: str) -> np.ndarray:
    """`seen`, and a label of the same type for each declared state that no row has."""
    labels = seen.tolist()
    taken = set(states_of(labels, states, target).tolist())
    unseen = [typed_like(labels[0], s) for code, s in enumerate(states) if code not in taken]
    if wrong := [label for label in unseen if type(label) is not type(labels[0])]:
        raise DataError(
            f"the class {target!r} has the states {listing(map(as_text, wrong))}, which cannot "
            f"be labels of y's type, {type(labels[0]).__name__}; give y as text"
        )
    return typed_array(sorted(labels + unseen), seen.dtype) if unseen else seen
