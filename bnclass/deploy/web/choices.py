"""How a page offers a node's states: in what order, as a list or as buttons, and how wide."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

from markupsafe import Markup

from bnclass.deploy.program import Holds, Program
from bnclass.distributions.binned import are_codes

_MAX_OPTIONS = 100  # With more states, one types and gets suggestions.
# These are in letters.
_FITS_A_COLUMN = 14
_FITS_A_LIST = 30
_MAX_STACKED = 6  # Buttons.
_NUMBER = re.compile(r"((?:(?<![\w)])-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?)\s*([a-z]*)")
_FACTORS = {"k": 1e3, "m": 1e6, "bn": 1e9}
_DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "year": 365.25}
_YES_FIRST = (("yes", "no"), ("y", "n"), ("true", "false"), ("present", "absent"))
_SCALES = (
    "none no absent trace slight mild moderate marked severe extreme",
    "none verylow vlow low med medium mid moderate normal high veryhigh vhigh",
    "ltnorm belownormal norm normal gtnorm abovenormal",
    "stronglydisagree disagree neutral agree stronglyagree",
    "tiny small med medium big large huge",
    "xxs xs s m l xl xxl xxxl",
    "0 i ia ib ii iia iib iii iiia iiib iiic iv v vi vii viii ix x xi xii",
    "never rarely seldom sometimes often usually always",
    "verybad bad poor fair average good verygood vgood excellent",
    "mon monday tue tuesday wed wednesday thu thursday fri friday sat saturday sun sunday",
    "jan january feb february mar march apr april may jun june jul july aug august sep september "
    "oct october nov november dec december",
)


class Choices(NamedTuple):
    states: list[tuple[int, str]]  # Each with its code.
    are_buttons: bool  # Those take one touch, and wrap where a list would cut a choice off.


def reading_order(states: Sequence[str]) -> list[int]:
    """Return the codes as people expect them. An order that is not the alphabet's was meant."""
    codes = list(range(len(states)))
    if len(states) < 2 or list(states) != sorted(states):
        return codes
    parts = [re.findall(r"[^\W_]+", state.casefold()) for state in states]
    common = set.intersection(*map(set, parts))  # Such as risk, in "high risk" and "low risk".
    for left_out, scale in product((set(), common), map(str.split, _SCALES)):
        words = ["".join(word for word in each if word not in left_out) for each in parts]
        if set(words) <= set(scale):
            return sorted(codes, key=lambda code: scale.index(words[code]))
    stems = {"".join(re.findall(r"[^\W\d_]{3,}", x)) for x in states if _NUMBER.search(x)}
    stems = {stem for stem in stems if stem.casefold().removesuffix("s") not in _DAYS}
    has_signs = any(re.search("[<>\u2264\u2265]", state) for state in states)
    if len(stems) > 2 and not has_signs:  # Names that merely have numbers in them.
        return codes
    return sorted(codes, key=lambda code: _place_on_a_line(states[code]))


def _place_on_a_line(state: str) -> tuple[bool, list[float], int]:
    """Put <100 before 100<=X<500, that before >=500, and what has no number last."""
    numbers = [-math.inf] if state.casefold() in ("none", "never") else _numbers_in(state)
    is_open_below = re.match(r"\D*(<|\u2264|-inf|under|below|less)", state.casefold())
    is_open_above = re.search(r">|\u2265|\+|over|above|more", state.casefold())
    return not numbers, numbers, -1 if is_open_below else int(bool(is_open_above))


def _numbers_in(state: str) -> list[float]:
    """In 1-2 years and in 50-100k, the last unit is that of both numbers."""
    found = _NUMBER.findall(state.casefold())
    units = (unit or found[-1][1] for _, unit in found)
    factors = (_FACTORS.get(unit) or _DAYS.get(unit.removesuffix("s"), 1) for unit in units)
    return [
        float(x.replace(",", "")) * factor for (x, _), factor in zip(found, factors, strict=True)
    ]


def choices_of(program: Program) -> dict[str, Choices]:
    """Return those of each input that has any, as numeric codes do too."""
    found = {}
    for reading in program.readings:
        column = program.inputs[reading.input]
        states = reading.states
        has_codes = column.type is Holds.NUMBER and are_codes(states)
        if states and len(states) <= _MAX_OPTIONS and (has_codes or column.type is Holds.STATE):
            are_long = len(states) <= _MAX_STACKED and max(map(len, states)) > _FITS_A_LIST
            in_order = [(code, states[code]) for code in reading_order(states)]
            if tuple(state.casefold() for state in states) in _YES_FIRST:
                in_order.reverse()  # If it changed from field to field, people would click wrongly.
            found[column.name] = Choices(in_order, len(states) == 2 or are_long)
    return found


def broad_inputs(program: Program, choices: Mapping[str, Choices]) -> list[int]:
    """Return the places of the inputs that need two columns, for a word or for their choices."""
    found = []
    for place, column in enumerate(program.inputs):
        lengths = list(map(len, re.split(r"[\s_/-]", column.label or column.name)))
        if own := choices.get(column.name):
            each = [len(state) for _, state in own.states]
            lengths += [sum(each) + 7] if own.are_buttons else [max(each) + 2]
        if max(lengths) > _FITS_A_COLUMN:
            found.append(place)
    return found


def breakable(name: object) -> Markup:
    """Escape a name, and let it break after an underscore or a slash, and not within a word."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/])(?=.)", str(name)))
