"""Write CSV in which the user's text stays text when a spreadsheet opens it."""

from typing import IO

import pandas as pd

from bnclass.values import as_number

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _reads_as_formula(text: str) -> bool:
    return len(text) > 1 and text.startswith(_FORMULA_STARTS) and as_number(text) is None


def guarded(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _reads_as_formula(value) else value


def unguarded(text: str) -> str:
    """Undo `guarded`, so that our own output reads back as it was."""
    return text[1:] if text.startswith("'") and _reads_as_formula(text[1:]) else text


def write_csv(frame: pd.DataFrame, stream: IO[bytes], *, header: bool = True) -> None:
    safe = frame.rename(columns=guarded)
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biuf":
            safe.isetitem(place, frame.iloc[:, place].astype("category").map(guarded, "ignore"))
    safe.to_csv(stream, index=False, lineterminator="\n", encoding="utf-8", header=header)
