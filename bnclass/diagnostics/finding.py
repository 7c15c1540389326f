"""One thing that a check found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One problem or note that `bnclass.check` reports. Its `str` is its message.

    Attributes
    ----------
    kind : str
        What was found:

        - "cost": the work and memory that exact inference takes.
        - "no-influence": nodes that are d-separated from the class, whatever is observed.
        - "outside-blanket": features that count only when others are missing.
        - "no-column", "extra-column", "hidden-column": nodes and columns that do not match.
        - "values": unknown states, and other doubts about a column.
        - "no-data": configurations of a node's observed parents that no row has, or causes
          that no row has.
        - "informative-missing": columns whose absence predicts the class.
        - "adds-nothing": hidden nodes with one state, or with only one observable child.
        - "unidentifiable": hidden nodes whose tables no amount of data can determine, and
          hidden Gaussians whose scale is left open.
        - "unanchored": hidden nodes whose states have names, with nothing to say which is which.
        - "unchecked": hidden nodes whose tables are too large to test for identifiability.
        - "drift": a column of new rows whose values, or share missing, differ from training's.
        - "out-of-range": a column with values far outside the training range.
        - "no-summary": a model that does not know its training columns, so neither is checked.
    nodes : tuple of str
        The nodes concerned, or the columns for "extra-column". Empty for "cost" and "values".
    message : str
        A description, with the remedy if there is one.
    matters : bool
        True for a problem that may need action, and False for a note.
    """

    kind: str
    nodes: tuple[str, ...]
    message: str
    matters: bool = True

    def __str__(self) -> str:
        return self.message
