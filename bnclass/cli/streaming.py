"""Fit and predict a chunk of a file at a time, so that memory does not grow with its rows."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any

import pandas as pd

from bnclass.cli import shared
from bnclass.data import LABEL_COLUMN, WEIGHT_COLUMN, Spool, results_and_warnings
from bnclass.errors import BnclassError
from bnclass.io import Reader, column_named
from bnclass.progress import progress_bar
from bnclass.values import as_text


def fit_to_file(
    classifier: Any, source: Reader, data: str, weight: str | None, scheduler: str | None
) -> tuple[pd.DataFrame, int]:
    """Returns the first chunk and the number of rows. Only some classifiers can take parts."""
    if scheduler and not classifier._takes_parts():
        raise BnclassError(f"{classifier!r} needs all rows in memory, so cannot use --scheduler")
    with progress_bar("Reading", None) as report:
        streams = classifier._takes_parts()
        chunks = shared.in_chunks(source, data, report) if streams else source.chunks(data, None)
        first, sizes = list(islice(chunks, 2)), list[int]()
        names = list(first[0].columns)
        target = names[column_named(str(source.target), names, data)]
        weight = weight and names[column_named(weight, names, data)]

        def marked(frame: pd.DataFrame) -> pd.DataFrame:
            sizes.append(len(frame))
            return _with_roles(frame, target, weight)

        X, parts = _with_roles(first[0], target, weight), None
        if len(first) > 1 or scheduler:
            parts = Spool.of_frames(X, map(marked, chain(first, chunks)))
    if parts is None:
        y, weights = X.pop(LABEL_COLUMN).rename(target), X.pop(WEIGHT_COLUMN) if weight else None
        classifier.fit(X, y, weights)
        return first[0], len(X)
    with shared.on_cluster(scheduler):
        classifier._fit_parts(parts, target)
    return first[0], sum(sizes)


def _with_roles(frame: pd.DataFrame, target: str, weight: str | None) -> pd.DataFrame:
    frame = frame.rename(columns={target: LABEL_COLUMN})
    if weight:
        frame[WEIGHT_COLUMN] = weights = pd.to_numeric(frame.pop(weight), errors="coerce")
        if weights.isna().any():
            where = f"{frame.index.name} {weights.isna().idxmax()}"
            raise BnclassError(f"column {weight!r} has no weight on {where}")
    return frame


def predictions(
    classifier: Any, chunks: Iterable[pd.DataFrame], keep: list[str], options: Mapping[str, Any]
) -> Iterator[pd.DataFrame]:
    """`options` are those of `decide`."""
    return results_and_warnings(partial(_predicted, classifier, keep, options), chunks)


def _predicted(
    classifier: Any, keep: list[str], options: Mapping[str, Any], frame: pd.DataFrame
) -> pd.DataFrame:
    kept = frame.iloc[:, [column_named(name, list(frame.columns)) for name in keep]]
    table = classifier.decide(frame, **options)
    decided, table = table.iloc[:, :2], table.iloc[:, 2:]
    names = [as_text(label) for label in classifier.classes_]
    table.insert(0, "prediction", pd.Categorical.from_codes(table.to_numpy().argmax(axis=1), names))
    wanted = options["costs"] is not None or options["abstain"] is not None
    return pd.concat([kept, table, *[decided] * wanted], axis=1)
