"""Numbers as they are written with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from itertools import compress

POINT, COMMA = ".", ","

_SPACES = " \u00a0\u202f'\u2019"  # All of these group thousands somewhere.


def _grammar(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}{_SPACES}][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return re.compile(rf"[-+\u2212]?(?:{digits}(?:[eE][-+]?[0-9]+)?|[iI]nf)")


GRAMMARS = {POINT: _grammar(POINT, COMMA), COMMA: _grammar(COMMA, POINT)}
_PLAIN = {
    decimal: str.maketrans({decimal: ".", "\u2212": "-"} | dict.fromkeys(grouping + _SPACES))
    for decimal, grouping in ((POINT, COMMA), (COMMA, POINT))
}
_WITH_UNIT = re.compile(r"[-(]?([$€£¥]?)\s?-?[0-9][0-9.,]*\s?([^\s0-9.,)]{0,8})\)?")


def parse_numbers(texts: Sequence[str], decimal: str) -> list[float | None]:
    """Return the number that each text spells under that decimal mark, or else None."""
    matches = list(map(GRAMMARS[decimal].fullmatch, texts))
    # One call of `translate` for all the numbers is several times as fast as one for each.
    plain = iter("\n".join(compress(texts, matches)).translate(_PLAIN[decimal]).split("\n"))
    return [float(next(plain)) if match else None for match in matches]


def share_a_unit(texts: Sequence[str]) -> bool:
    """Return whether all texts are numbers with the same unit, as in $12 or 41.1 mm."""
    units = {match and match.groups() for match in map(_WITH_UNIT.fullmatch, texts)}
    return len(units) == 1 and units.isdisjoint({None, ("", "")})
