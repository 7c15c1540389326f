"""Decide whether each column of text holds numbers or states, and never guess in silence."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnclass.errors import FormatError, warn
from bnclass.io.files import located
from bnclass.io.tables.csv_writer import unguarded
from bnclass.io.tables.numerals import COMMA, POINT, parse_numbers, share_a_unit
from bnclass.values import as_number

# In a column of numbers these are gaps. Among words they may be states, such as North America.
_USUAL_GAPS = {"na", "n/a", "#n/a", "nan", "null", "<na>"}
_NUMERIC_GAPS = _USUAL_GAPS | {"none", "-", "--", ".", "\u2013", "\u2014"}
_MANY_NUMBERS = 10
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,14})(\.0+)?")


@dataclass(frozen=True)
class Role:
    """What is known of a column beforehand. With no `kind`, its values decide."""

    kind: str | None = None  # "numbers", "states", "labels", "prose" or "unused"
    states: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class TextColumn:
    cells: pd.Series  # Categorical text, indexed by line.
    role: Role
    gaps: Collection[str]
    source: object
    marks: tuple[str, ...] = (POINT, COMMA)  # The decimal marks that it may have.

    @cached_property
    def _texts(self) -> list[str]:
        return [unguarded(text) for text in self.cells.cat.categories]

    def _is_gap(self, text: str) -> bool:
        if text in self.role.states:
            return False
        return text in self.gaps or (
            bool(self._gap_numbers) and as_number(text.replace(",", ".")) in self._gap_numbers
        )

    @cached_property
    def _gap_numbers(self) -> Collection[object]:
        """The mark -999 also stands for -999.0."""
        return set(map(as_number, self.gaps)) - {None}

    @cached_property
    def _candidates(self) -> list[str]:
        """The texts that would have to be numbers for the column to be numeric."""
        if self.role.kind not in (None, "numbers"):
            return []
        texts = [text for text in self._texts if not self._is_gap(text)]
        return [text for text in texts if text.lower() not in _NUMERIC_GAPS]

    @cached_property
    def _readings(self) -> dict[str, list[float | None]]:
        """The candidates under each decimal mark that reads as many of them as any does."""
        readings = {mark: parse_numbers(self._candidates, mark) for mark in self.marks}
        fewest = min(values.count(None) for values in readings.values())
        return {mark: values for mark, values in readings.items() if values.count(None) == fewest}

    def proven_decimal(self) -> str | None:
        """The decimal mark, if this column reads as numbers under only one."""
        (mark, values), *others = self._readings.items()
        return None if others or None in values else mark

    def typed(self, decimal: str | None, separator: str) -> Any:
        if self._candidates or self.role.kind == "numbers":
            numbers = dict(zip(self._candidates, self._numbers(decimal, separator), strict=True))
            words = [text for text, number in numbers.items() if number is None]
            if not words:
                return self._spread(np.array([numbers.get(text) for text in self._texts], float))
            if self.role.kind == "numbers" and not self.role.states.isdisjoint(words):
                # Names of bins, as `sample` writes them, perhaps among numbers.
                values = [text if text in words else numbers.get(text) for text in self._texts]
                return self._spread(np.array(values, object))
            self._refuse_strays(words, len(numbers) - len(words))
        return self._as_text()

    def _numbers(self, decimal: str | None, separator: str) -> list[float | None]:
        readings = self._readings
        if len(readings) == 1 or readings[POINT] == readings[COMMA]:
            return next(iter(readings.values()))
        pairs = zip(self._candidates, readings[POINT], readings[COMMA], strict=True)
        text = next(text for text, one, other in pairs if one != other)
        usual = COMMA if separator == ";" else POINT
        mark = decimal or (usual if usual in text else None)
        if mark is None and readings[POINT].count(None) < len(self._candidates) / 2:
            problem = "which may have a decimal mark or a thousands separator"
            raise self._error(text, f"{problem}; say which with --decimal . or --decimal ,")
        return readings[mark or usual]

    def _refuse_strays(self, words: list[str], n_numbers: int) -> None:
        """A few words among numbers are more likely slips than states."""
        is_word = self._spread(np.isin(np.array(self._texts, object), np.array(words, object)))
        rare = n_numbers >= 3 and is_word.sum() <= max(len(is_word) >= 8, len(is_word) // 100)
        if (
            self.role.kind == "numbers"
            or rare
            or n_numbers >= max(_MANY_NUMBERS, 3 * len(words))
            or (n_numbers and all(word.startswith("#") for word in words))
        ):
            remedy = "correct it, or name it with --missing if it marks a gap"
            other = "" if self.role.kind else "; if the column holds codes, use --categorical"
            raise self._error(words[0], f"where a number is expected; {remedy}{other}")
        if len(words) >= _MANY_NUMBERS and share_a_unit(words):
            remedy = "save plain numbers or, if they are states, use --categorical"
            raise self._error(words[0], f"a number with a unit; {remedy}")

    def _as_text(self) -> Any:
        values = [None if self._is_gap(text) else text for text in self._texts]
        present = [text for text in values if text is not None]
        if self.role.kind not in ("prose", "unused") and not self.role.states:
            if mark := next((text for text in present if text.lower() in _USUAL_GAPS), None):
                remedy = f"if it marks a gap, use --missing {mark}"
                warn(str(self._error(mark, f"which is read as a state; {remedy}")))
            if self.role.kind == "labels" and present and all(map(_WHOLE.fullmatch, present)):
                whole = [text if text is None else int(float(text)) for text in values]
                return self._spread(pd.array(whole, dtype="Int64"))
            if self.role.kind == "labels" and _are_measurements(present):
                remedy = "choose a column of classes, or cut this one into ranges"
                raise self._error(present[0], f"and is continuous, so it is no class; {remedy}")
        if self.role.kind is None and not present:
            return np.full(len(self.cells), np.nan)
        return self._spread(pd.Series(values, dtype=None if present else object).array)

    def _spread(self, by_text: Any) -> Any:
        return by_text.take(self.cells.cat.codes.to_numpy())

    def _error(self, text: str, problem: str) -> FormatError:
        line = self.cells.index[(self.cells.cat.codes == self._texts.index(text)).argmax()]
        message = f"column {self.cells.name!r} has {text[:60]!r}, {problem}"
        return FormatError(located(self.source, line, message))


def _are_measurements(texts: list[str]) -> bool:
    return len(texts) > 2 * _MANY_NUMBERS and None not in parse_numbers(texts, POINT)
