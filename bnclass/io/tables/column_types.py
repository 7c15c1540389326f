"""Decide whether each column of a text file holds numbers or states, and never guess in silence.

The decision is made from a mergeable summary of the cells, so it is the same for a file that is
read whole and for one that is read in chunks.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnclass.distributions import ColumnKind
from bnclass.errors import FormatError, warn
from bnclass.io.files import located
from bnclass.io.tables.csv_writer import unguarded
from bnclass.io.tables.numerals import COMMA, POINT, is_number, parse_numbers, share_a_unit
from bnclass.values import as_number

# In a column of numbers these mark missing values. Among words they may be states, as NA is for
# North America.
_USUAL_MARKS = {"na", "n/a", "#n/a", "nan", "null", "<na>"}
_NUMERIC_MARKS = _USUAL_MARKS | {"none", "-", "--", ".", "\u2013", "\u2014"}
_MANY_NUMBERS = 10
_MAX_EXAMPLES = 3000  # Of each form. No rule below needs to count further.
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,14})(\.0+)?")


class _Form(Enum):
    """How a cell can be read."""

    MISSING = auto()
    MARK = auto()  # Missing if the column holds numbers.
    WORD = auto()
    NUMBER = auto()  # The same number under either decimal mark.
    POINT_ONLY = auto()
    COMMA_ONLY = auto()
    AMBIGUOUS = auto()  # A different number under each, such as 1,250.


_UNREADABLE = {POINT: (_Form.WORD, _Form.COMMA_ONLY), COMMA: (_Form.WORD, _Form.POINT_ONLY)}
_MARKED = (_Form.POINT_ONLY, _Form.COMMA_ONLY, _Form.AMBIGUOUS)


@dataclass(frozen=True)
class Role:
    """What is known of a column beforehand. With no `kind`, its cells decide."""

    kind: ColumnKind | None = None
    states: frozenset[str] = frozenset()
    is_label: bool = False


@dataclass(frozen=True)
class TextColumn:
    """A column's role, and a summary of its cells so far. Cells come as Categorical text."""

    name: str
    role: Role
    missing: Collection[str]
    source: object
    examples: Mapping[_Form, Mapping[str, int]] = field(default_factory=dict)  # With first lines.
    n_rows: Counter[_Form] = field(default_factory=Counter)

    def including(self, cells: pd.Series) -> "TextColumn":
        """Return the summary with one more chunk of cells, which are indexed by line."""
        if self.role.kind is ColumnKind.TEXT:
            return self
        codes, texts = cells.cat.codes.to_numpy(), _texts(cells)
        first_lines = np.zeros(len(texts), np.int64)
        first_lines[codes[::-1]] = cells.index[::-1]
        examples, n_rows = (
            {form: dict(self.examples.get(form, {})) for form in _Form},
            Counter(self.n_rows),
        )
        counts = np.bincount(codes, minlength=len(texts)).tolist()
        for text, line, count in zip(texts, first_lines.tolist(), counts, strict=True):
            n_rows[form := self._form(text)] += count
            if len(examples[form]) < _MAX_EXAMPLES:
                examples[form].setdefault(text, line)
        return replace(self, examples=examples, n_rows=n_rows)

    def proven_decimal(self) -> str | None:
        """Return the decimal mark, if this column reads as numbers under only one."""
        marks = [mark for mark, forms in _UNREADABLE.items() if not self._found(*forms)]
        return marks[0] if len(marks) == 1 and self._may_be_numbers else None

    def decimal_mark(self, given: str | None, proven: str | None, separator: str) -> str | None:
        """Return the mark under which the column holds numbers, or None if it holds text.

        `given` is the user's mark, and `proven` the one that the file's columns show.
        """
        if self._may_be_numbers and (
            self.role.kind or self._found(_Form.WORD, _Form.NUMBER, *_MARKED)
        ):
            mark = given or self._likeliest_mark(proven, separator)
            words = self._found(*_UNREADABLE[mark])
            # Among numbers, a node's own states are names of bins, as `sample` writes them.
            if not words or not self.role.states.isdisjoint(words):
                return mark
            self._refuse_strays(mark, words)
        self._check_states()
        return None

    def ambiguity(self) -> FormatError | None:
        """Return the error for the first cell whose number depends on the decimal mark."""
        problem = "which may have a decimal mark or a thousands separator"
        remedy = "say which with --decimal . or --decimal ,"
        texts = self._found(*_MARKED)
        return self._error(texts[0], f"{problem}; {remedy}") if texts else None

    def typed(self, cells: pd.Series, mark: str | None) -> Any:
        """Convert a chunk of cells to numbers with that decimal mark or, without one, to text."""
        texts = [None if self._is_missing(text) else text for text in _texts(cells)]
        values: Any = pd.Series(texts, dtype=None if any(texts) else object).array
        if mark is not None:
            numbers = parse_numbers([text or "" for text in texts], mark)
            names = set(self._found(*_UNREADABLE[mark]))
            values = [text if text in names else n for text, n in zip(texts, numbers, strict=True)]
            values = np.array(values, object if names else float)
        elif self._holds_whole_labels:
            values = pd.array([text and int(float(text)) for text in texts], dtype="Int64")
        elif self.role.kind is None and self.n_rows[_Form.MISSING] == self.n_rows.total():
            values = np.full(len(texts), np.nan)
        return values.take(cells.cat.codes.to_numpy())

    @property
    def _may_be_numbers(self) -> bool:
        return self.role.kind in (None, ColumnKind.NUMBERS)

    @property
    def _holds_whole_labels(self) -> bool:
        is_open = self.role.is_label and not self.role.states
        return is_open and self.n_rows[_Form.NUMBER] > 0 and not self._found(_Form.WORD, _Form.MARK)

    @cached_property
    def _missing_numbers(self) -> Collection[object]:
        """The mark -999 also stands for -999.0."""
        return set(map(as_number, self.missing)) - {None}

    def _is_missing(self, text: str) -> bool:
        numbers = self._missing_numbers
        is_mark = text in self.missing or (numbers and as_number(text.replace(",", ".")) in numbers)
        return bool(is_mark) and text not in self.role.states

    def _form(self, text: str) -> _Form:
        if self._is_missing(text):
            return _Form.MISSING
        if text.lower() in _NUMERIC_MARKS and text not in self.role.states:
            return _Form.MARK
        if not self._may_be_numbers:
            return _Form.NUMBER if _WHOLE.fullmatch(text) else _Form.WORD
        with_point, with_comma = is_number(text, POINT), is_number(text, COMMA)
        if with_point and with_comma:
            return _Form.AMBIGUOUS if POINT in text or COMMA in text else _Form.NUMBER
        return _Form.POINT_ONLY if with_point else _Form.COMMA_ONLY if with_comma else _Form.WORD

    def _found(self, *forms: _Form) -> list[str]:
        """Return the examples of those forms, in the order of the file."""
        lines = {text: line for form in forms for text, line in self.examples.get(form, {}).items()}
        return sorted(lines, key=lines.__getitem__)

    def _likeliest_mark(self, proven: str | None, separator: str) -> str:
        n_unread = {mark: len(self._found(*forms)) for mark, forms in _UNREADABLE.items()}
        if n_unread[POINT] != n_unread[COMMA] or (error := self.ambiguity()) is None:
            return min(n_unread, key=n_unread.__getitem__)
        usual = COMMA if separator == ";" else POINT
        n_read = len(self._found(_Form.NUMBER, _Form.POINT_ONLY, _Form.AMBIGUOUS))
        if not proven and usual not in self._found(*_MARKED)[0] and n_unread[POINT] < n_read:
            raise error
        return proven or usual

    def _refuse_strays(self, mark: str, words: list[str]) -> None:
        """A few words among numbers are more likely slips than states."""
        n_numbers = len(self._found(_Form.WORD, _Form.NUMBER, *_MARKED)) - len(words)
        n_strays, n_rows = sum(self.n_rows[form] for form in _UNREADABLE[mark]), self.n_rows.total()
        if (
            self.role.kind
            or (n_numbers >= 3 and n_strays <= max(n_rows >= 8, n_rows // 100))
            or n_numbers >= max(_MANY_NUMBERS, 3 * len(words))
            or (n_numbers and all(word.startswith("#") for word in words))
        ):
            remedy = "correct it, or name it with --missing if it marks a missing value"
            other = "" if self.role.kind else "; if the column holds codes, use --categorical"
            raise self._error(words[0], f"where a number is expected; {remedy}{other}")
        if len(words) >= _MANY_NUMBERS and share_a_unit(words):
            remedy = "save plain numbers or, if they are states, use --categorical"
            raise self._error(words[0], f"a number with a unit; {remedy}")

    def _check_states(self) -> None:
        if self.role.states:
            return
        if marks := [text for text in self._found(_Form.MARK) if text.lower() in _USUAL_MARKS]:
            remedy = f"if it marks a missing value, use --missing {marks[0]}"
            warn(str(self._error(marks[0], f"which is read as a state; {remedy}")))
        if self.role.is_label and self._found(_Form.WORD):
            texts = self._found(_Form.MARK, _Form.WORD, _Form.NUMBER)
            if len(texts) > 2 * _MANY_NUMBERS and all(is_number(text, POINT) for text in texts):
                remedy = "choose a column of classes, or cut this one into ranges"
                raise self._error(texts[0], f"and is continuous, so it is no class; {remedy}")

    def _error(self, text: str, problem: str) -> FormatError:
        line = next(lines[text] for lines in self.examples.values() if text in lines)
        return FormatError(
            located(self.source, line, f"column {self.name!r} has {text[:60]!r}, {problem}")
        )


def _texts(cells: pd.Series) -> list[str]:
    return [unguarded(text) for text in cells.cat.categories]
