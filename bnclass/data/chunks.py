"""A table in parts that never gather in one place: chunks on disk, or a Dask DataFrame's."""

import pickle
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from bnclass.errors import collected_warnings, warn

WEIGHT_COLUMN, LABEL_COLUMN = "(row weight)", "(label)"  # Added to parts, beside the features.
_MAX_WARNINGS = 5
_HEAD_ROWS = 2000


class Parts(ABC):
    """`head` is the first part that has rows. It shows what kind each column is."""

    head: pd.DataFrame

    @abstractmethod
    def results(self, work: Callable[[Any], Any]) -> Iterator[Any]:
        """What `work` returns for each part, in order."""

    @abstractmethod
    def _mapped(self, work: Callable[[Any], Any]) -> "Parts": ...

    def viewed(self, change: Callable[[Any], Any]) -> "Parts":
        """The parts under a cheap change, which is made again in each pass."""
        view = _View(self, change)
        view.head = change(self.head)
        return view

    def transformed(self, work: Callable[[Any], Any]) -> "Parts":
        """New parts, which are kept for many passes. The workers' warnings are passed on."""
        both = self._mapped(partial(_noting_warnings, work))
        messages = dict.fromkeys(text for own in both.results(itemgetter(1)) for text in own)
        for message in list(messages)[:_MAX_WARNINGS]:
            warn(message)
        return _View(both, itemgetter(0))


def _noting_warnings(work: Callable[[Any], Any], part: Any) -> tuple[Any, list[str]]:
    with collected_warnings() as messages:
        return work(part), messages


def _composed(first: Callable[[Any], Any], second: Callable[[Any], Any], part: Any) -> Any:
    return second(first(part))


@dataclass
class _View(Parts):
    base: Parts
    change: Callable[[Any], Any]

    def results(self, work: Callable[[Any], Any]) -> Iterator[Any]:
        return self.base.results(partial(_composed, self.change, work))

    def _mapped(self, work: Callable[[Any], Any]) -> Parts:
        return self.base._mapped(partial(_composed, self.change, work))


def _each_result(work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """In this process, or on joblib's active backend, with few items in flight."""
    return Parallel(return_as="generator", batch_size=1)(delayed(work)(item) for item in items)


def results_and_warnings(work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """Each item's result, with its warnings given here, wherever the work ran."""
    for result, messages in _each_result(partial(_noting_warnings, work), items):
        for message in messages:
            warn(message)
        yield result


class Spool(Parts):
    """Parts in a private temporary folder, so that a stream is parsed once however many passes."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="bnclass-")
        self._paths: list[Path] = []
        for item in items:
            self._paths.append(Path(self._folder.name, str(len(self._paths))))
            self._paths[-1].write_bytes(pickle.dumps(item))

    @classmethod
    def of_frames(cls, head: pd.DataFrame, frames: Iterable[pd.DataFrame]) -> "Spool":
        """Text takes a tenth of the room as categoricals."""
        spool = cls(
            f.astype(dict.fromkeys(f.select_dtypes(["object", "string"]), "category"))
            for f in frames
        )
        spool.head = head
        return spool

    def results(self, work: Callable[[Any], Any]) -> Iterator[Any]:
        return _each_result(work, (pickle.loads(path.read_bytes()) for path in self._paths))

    def _mapped(self, work: Callable[[Any], Any]) -> Parts:
        return Spool(self.results(work))


class DaskParts(Parts):
    """Dask computes again whatever a lost worker held."""

    def __init__(self, pieces: list[Any]) -> None:
        self._pieces = pieces

    @classmethod
    def of_frame(cls, frame: Any) -> "DaskParts":
        parts = cls(list(frame.to_delayed()))
        heads = (piece.head(_HEAD_ROWS).compute() for piece in parts._pieces)
        parts.head = next((head for head in heads if len(head)), frame._meta)
        return parts

    def _applied(self, work: Callable[[Any], Any]) -> list[Any]:
        import dask

        return [dask.delayed(work, pure=False, traverse=False)(piece) for piece in self._pieces]

    def results(self, work: Callable[[Any], Any]) -> Iterator[Any]:
        import dask

        return iter(dask.compute(*self._applied(work)))

    def _mapped(self, work: Callable[[Any], Any]) -> Parts:
        import dask

        return DaskParts(list(dask.persist(*self._applied(work))))
