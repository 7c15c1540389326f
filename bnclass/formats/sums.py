"""Linear expressions, as other tools write them."""

import re

from bnclass.disk.files import Place
from bnclass.errors import suggestion
from bnclass.values import NUMBER

_NUMBER = NUMBER.removeprefix("[+-]?")
_WORD = r"[^\W\d]\w*+"
# A signed number, a parent, or their product.
_TERM = re.compile(
    rf"([+\-\s]*+)(?:({_NUMBER})(?:\s*+\*\s*+({_WORD}))?|({_WORD})(?:\s*+\*\s*+({_NUMBER}))?)\s*+"
)


def coefficients_in(text: str, names: list[str], node: str, place: Place) -> list[float]:
    """Return the coefficient of each name in a sum. That of "" is the constant."""
    found = dict.fromkeys(names, 0.0)
    position = 0
    while position < len(text) or not position:
        term = _TERM.match(text, position)
        if not term or (position and not term[1]):
            problem = f"expected a sum such as 2 + 0.5 * X; got {text.strip()[:40]!r}"
            raise place.error(f"node {node!r}: {problem}")
        name = term[3] or term[4] or ""
        position = term.end()
        if name not in found:
            remedy = suggestion(name, names[1:]) if names[1:] else "expected a number"
            raise place.error(f"node {node!r}: {name!r} is not a continuous parent; {remedy}")
        found[name] += (-1) ** term[1].count("-") * float(term[2] or term[5] or 1)
    return list(found.values())
