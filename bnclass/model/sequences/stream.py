"""Filter sequences whose rows arrive one at a time."""

import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnclass.data.cells import text_hashes
from bnclass.data.columns import find_columns
from bnclass.errors import DataError
from bnclass.model.sequences.model import SequenceModel
from bnclass.values import as_text


class _Last(NamedTuple):
    time: Any  # As the user gave it.
    memory: Any  # The dynamics' own.


class Stream:
    """The result of `SequenceClassifier.stream`. It remembers a few numbers for each sequence.

    Many threads may use it at once. It can be pickled, and ``len`` counts its sequences.
    """

    def __init__(self, model: SequenceModel, last: Mapping[int, _Last] | None = None) -> None:
        self._model = model
        self._last = dict(last or {})
        self._lock = threading.Lock()

    def update(self, record: Mapping[Any, Any]) -> dict[Any, float]:
        """Take a sequence's next row, and return P(class | its rows so far).

        Parameters
        ----------
        record : dict or Series
            The row by column, with its sequence and its time. A feature left out is missing.

        Returns
        -------
        dict
            The probability of each class.

        Raises
        ------
        DataError
            If the row is no later than the sequence's last. After any error, nothing has changed.

        Examples
        --------
        >>> import bnclass
        >>> rain = bnclass.Node(
        ...     "rain", ["previous(rain)"], states=2, initial=[1, 0], table=[[0.8, 0.2], [0.3, 0.7]]
        ... )
        >>> model = bnclass.SequenceClassifier.from_network(bnclass.Network([rain], "rain"))
        >>> stream = model.stream()
        >>> [round(stream.update({})["1"], 2) for day in range(3)]
        [0.0, 0.2, 0.3]
        """
        if not isinstance(record, Mapping | pd.Series):
            raise DataError(f"expected one row as {{column: value}}; got {type(record).__name__}")
        model = self._model
        timeline = model.timeline
        cells = dict(record.items())
        labels = list(cells)
        places = find_columns(labels, timeline.columns)
        own = {name: [cells[labels[place]]] for name, place in places.items()}
        features = find_columns(labels, model.encoder.features).values()
        for place in set(places.values()).difference(features):
            del cells[labels[place]]
        timeline.order(pd.DataFrame(own, [0]))  # It checks the sequence and the time.
        key = _key(own[timeline.sequence][0] if timeline.sequence else None)
        time = own[timeline.time][0] if timeline.time else None
        with self._lock:
            last = self._last.get(key)
            gap = self._gap(own, last.time) if last else 0
            found, memory = model.dynamics.advance(model, last and last.memory, cells, gap)
            self._last[key] = _Last(time, memory)
        (by_class,) = model.by_weighted_class(found[np.newaxis]).tolist()
        return dict(zip(model.classes.tolist(), by_class, strict=True))

    def forget(self, sequence: Any = None) -> None:
        """Drop what is remembered of a sequence, so that its next row is a first one.

        Parameters
        ----------
        sequence : object, optional
            Its value in the column `sequence`, if there is one.

        Examples
        --------
        >>> import bnclass
        >>> coin = bnclass.Node("coin", states=2, table=[0.5, 0.5], static=True)
        >>> network = bnclass.Network([coin], "coin")
        >>> stream = bnclass.SequenceClassifier.from_network(network, sequence="id").stream()
        >>> _ = stream.update({"id": 7})
        >>> stream.forget(7)
        >>> len(stream)
        0
        """
        with self._lock:
            self._last.pop(_key(sequence), None)

    def _gap(self, own: dict[str, list[Any]], last_time: Any) -> int:
        timeline = self._model.timeline
        if timeline.time is None:
            return 1
        (time,) = own[timeline.time]
        pair = {name: cells * 2 for name, cells in own.items()} | {timeline.time: [last_time, time]}
        order = timeline.order(pd.DataFrame(pair, ["before", "now"]))
        if not order.is_unchanged:
            problem = f"the time {as_text(time)} is before the last one, {as_text(last_time)}"
            raise DataError(f"{problem}; feed a sequence's rows in order, or forget it first")
        return int(order.gaps[1])

    def __len__(self) -> int:
        return len(self._last)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Stream, (self._model, self._last)


def _key(sequence: Any) -> int:
    return int(text_hashes(pd.Series([sequence], dtype=object))[0])
