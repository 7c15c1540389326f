"""Convert between a value, its text and the number that it spells. A state is always text."""

import re
from decimal import Decimal

import numpy as np

NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?"
_NUMBER = re.compile(NUMBER)
_FLOATS = (float, np.floating)


def as_text(value: object) -> str:
    """Return a value's text, without the `.0` of a whole float.

    One missing value makes pandas turn a column of integers into floats.
    """
    if isinstance(value, _FLOATS) and abs(float(value)) < 1e16 and value.is_integer():
        return str(int(value))
    return str(value)


def as_number(text: str) -> Decimal | None:
    """Return the number that `text` spells, or None. It is exact, so long IDs stay distinct."""
    text = text.strip()
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def printable(text: object, width: int | None = None) -> str:
    """Return text of at most `width` characters, without the control characters that break output.

    Long names often differ only at their ends, so it is the middle that is cut out.
    """
    shown = "".join(each if each.isprintable() else " " for each in str(text))
    if width is None or len(shown) <= width:
        return shown
    return f"{shown[: width - 1 - width // 3]}\u2026{shown[len(shown) - width // 3 :]}"
