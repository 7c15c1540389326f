"""Messages as a page shows them: names without Python's escapes, code as code, and advice once."""

import ast
import re
from collections.abc import Iterable

from markupsafe import Markup, escape

from bnclass.report.wording import quoted
from bnclass.values import printable

_STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_VALUE = rf"(?:{_STRING}|\[(?:{_STRING}|[^\]'\"])*\]|[\w.]*\w)?"
_PARTS = re.compile(
    r"(?P<quoted>\u201c[^\u201d]*\u201d)"
    rf"|(?<![\w'\"])(?P<name>{_STRING})(?!\w)"
    rf"|(?<![\w-])(?P<code>[a-z_]+={_VALUE}|--[a-z][a-z-]*(?: [A-Z]+\b)?|[A-Za-z_.]*\w\(\)"
    r"|missing: informative|bnclass [a-z]+(?=[.,;]|$)|[a-z]+(?:_[a-z]+)+\b(?! =))"
)


def prose(message: str) -> Markup:
    parts = []
    end = 0
    for found in _PARTS.finditer(message):
        parts += [escape(message[end : found.start()]), _marked_up(found)]
        end = found.end()
    return Markup("").join([*parts, message[end:]])


def _marked_up(found: re.Match[str]) -> Markup:
    if found["code"]:
        return Markup("<code>{}</code>").format(found[0])
    return Markup("<bdi>{}</bdi>").format(found["quoted"] or _as_typed(found["name"]))


def _as_typed(literal: str) -> str:
    """Undo `repr`, if that is what wrote it."""
    if not re.fullmatch(r"(?:[^\\]|\\[\\'nrtxuU])*", literal):
        return literal
    try:
        return quoted(printable(ast.literal_eval(literal)))
    except (SyntaxError, ValueError):
        return literal


def with_advice_once(messages: Iterable[str]) -> list[tuple[list[str], str]]:
    """Group the messages that end alike. Return each group's problems, and their common advice."""
    groups: dict[str, list[tuple[str, str]]] = {}
    for message in messages:
        problem, advice = _split(message)
        groups.setdefault(advice or message, []).append((problem, message))
    return [
        ([_sentence(problem) for problem, _ in group], _sentence(advice))
        if len(group) > 1
        else ([_sentence(group[0][1])], "")
        for advice, group in groups.items()
    ]


def _split(message: str) -> tuple[str, str]:
    """The advice follows the first full stop or semicolon that is in no name."""
    masked = _PARTS.sub(lambda found: "x" * len(found[0]), message)
    stop = re.search(r"[;.] ", masked)
    return (message[: stop.start()], message[stop.end() :]) if stop else (message, "")


def _sentence(text: str) -> str:
    start = text[:1] if _PARTS.match(text) else text[:1].upper()
    return f"{start}{text[1:].rstrip('.')}."
