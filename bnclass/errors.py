"""The errors and warnings that bnclass raises, and the wording that they share."""

import difflib
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_PACKAGE = str(Path(__file__).parent)
_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


class BnclassError(ValueError):
    """A mistake in what the user gave. The message says what to change."""


class NetworkError(BnclassError):
    """A network's declaration is wrong.

    `where` is the path to the fault in the YAML form, such as `("nodes", "age", "cuts")`,
    from which a file's reader finds the line.
    """

    def __init__(self, message: str, where: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.where = where


def node_error(name: str, key: str, problem: str, *within: str) -> NetworkError:
    """Return an error about one key of one node. `within` leads further into that key's value."""
    return NetworkError(f"node {name!r}: {problem}", ("nodes", name, key, *within))


class DataError(BnclassError):
    """A table or a piece of evidence cannot be used."""


class FormatError(BnclassError):
    """A file cannot be read or written in its format."""


class IntractableError(BnclassError):
    """Exact inference would need more memory than the limit allows."""


class BnclassWarning(UserWarning):
    """The base of all warnings from bnclass."""


class DataWarning(BnclassWarning):
    """Some of the data was ignored, or was read in a way that deserves a look."""


class ConvergenceWarning(BnclassWarning):
    """An iterative fit stopped at `max_iter` while it was still improving."""


def warn(message: str, category: type[BnclassWarning] = DataWarning) -> None:
    """Warn at the first caller outside this package."""
    if (collected := _collected.get()) is not None:
        collected.append(message)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings in a list, so that a worker can return them to its caller.

    `warnings.catch_warnings` cannot do that, because it is not thread-safe.
    """
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def complain(message: str, outcome: str, *, strict: bool) -> None:
    """Raise if `strict`; otherwise warn, and say what was done instead."""
    if strict:
        raise DataError(message)
    warn(f"{message}; {outcome}")


def listing(items: Iterable[object], most: int = 6) -> str:
    """Return the first `most` items as a phrase, with text in quotes, and count the rest."""
    every = list(items)
    shown = ", ".join(
        repr(str(item)[:60]) if isinstance(item, str) else str(item) for item in every[:most]
    )
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(word: object, choices: Iterable[str]) -> str:
    """Return the remedy for an unknown word: the nearest choice, or else all the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(str(word).casefold(), by_folded, n=1, cutoff=0.7)
    if near:
        return f"did you mean {by_folded[near[0]]!r}?"
    return f"choose from {listing(by_folded.values(), 12)}"
