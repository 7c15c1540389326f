"""One thing that a check found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """docs/checking.md lists the kinds. It `matters` if the user may want to act on it."""

    kind: str
    nodes: tuple[str, ...]
    message: str
    matters: bool = True

    def __str__(self) -> str:
        return self.message
