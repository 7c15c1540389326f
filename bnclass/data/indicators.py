"""Give a training table a column for each indicator, which says whether a value is missing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bnclass.arrays import Floats
from bnclass.data.columns import find_columns
from bnclass.data.encoding import blanks
from bnclass.data.scan import ScannedTable, scan_table
from bnclass.data.weighted_rows import WeightedRows
from bnclass.errors import DataError, listing
from bnclass.network import INDICATOR_STATES, Network, indicators


def with_indicator_columns(network: Network, table: ScannedTable) -> ScannedTable:
    """The indicators' states are then learned, and their rows encoded, as any other node's are."""
    if not (derived := indicators(network)):
        return table
    if taken := find_columns(table.columns, derived.values()):
        problem = f"the column {listing(taken)} has the name of a node that is derived"
        raise DataError(f"{problem} from another column's missing values; drop or rename it")
    places = find_columns(table.columns, derived)
    sources = {derived[n]: table.columns[places[n]] if n in places else None for n in derived}
    chunks = table.chunks.map(partial(_with_columns, sources))
    profiles = {**table.profiles, **scan_table(chunks, sources).profiles}
    return replace(table, chunks=chunks, columns=(*table.columns, *sources), profiles=profiles)


def _with_columns(sources: Mapping[str, str | None], rows: WeightedRows) -> WeightedRows:
    states = np.array(INDICATOR_STATES, object)
    added = {name: states[blanks(rows.column(sources[name])).view(np.uint8)] for name in sources}
    columns = pd.DataFrame(added, rows.frame.index, dtype=object)
    return replace(rows, frame=pd.concat([rows.frame, columns], axis=1))


def with_blanks(table: ScannedTable, names: Sequence[str]) -> list[str]:
    """Return those of the names whose columns have an empty cell."""
    places = find_columns(table.columns, names)
    found = table.chunks.reduce(partial(_has_blanks, [table.columns[i] for i in places.values()]))
    return [name for name, has_any in zip(places, found, strict=True) if has_any]


def _has_blanks(columns: Sequence[str], rows: WeightedRows) -> Floats:
    return np.array([blanks(rows.column(name)).any() for name in columns], float)
