"""Let `help()` show every parameter of an estimator, though each is described only once."""

import inspect
import re
from typing import TypeVar

C = TypeVar("C", bound=type)

_ENTRY = re.compile(r"^(\w+) : (.*?)(?:, default=.*)?\n((?: {4}.*\n?)+)", re.MULTILINE)


def documented(cls: C) -> C:
    """Add the base classes' Parameters, with this class's defaults, and their Attributes."""
    if not cls.__doc__ or "Examples" not in cls.__doc__:  # `python -OO` has dropped the docstrings.
        return cls
    texts = [inspect.cleandoc(base.__doc__ or "") for base in cls.__mro__[::-1]]
    entries = {name: rest for text in texts for name, *rest in _ENTRY.findall(text)}
    parameters = "".join(
        f"{name} : {entries[name][0]}, default={parameter.default!r}\n{entries[name][1].rstrip()}\n"
        for name, parameter in inspect.signature(cls).parameters.items()
    )
    attributes = "".join(
        f"{n} : {t}\n{d.rstrip()}\n" for n, (t, d) in entries.items() if n.endswith("_")
    )
    summary, *_, example = re.split(
        r"^(?:Parameters|Examples)\n-+\n", texts[-1], flags=re.MULTILINE
    )
    sections = {"Parameters": parameters, "Attributes": attributes, "Examples": example}
    cls.__doc__ = summary + "\n".join(
        f"{k}\n{'-' * len(k)}\n{text}" for k, text in sections.items()
    )
    return cls
