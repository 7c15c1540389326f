"""States are text. These functions go between a value, its text and the number that it spells."""

import re
from decimal import Decimal

import numpy as np

NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?"
_NUMBER = re.compile(NUMBER)


def as_text(value: object) -> str:
    """A value's text. Whole floats lose their `.0`: a gap turns pandas' integers into floats."""
    if isinstance(value, float | np.floating) and abs(float(value)) < 1e16 and value.is_integer():
        return str(int(value))
    return str(value)


def as_number(text: str) -> Decimal | None:
    """The number that `text` spells, exactly, so that long identifiers do not collide."""
    text = text.strip()
    return Decimal(text) if _NUMBER.fullmatch(text) else None
