"""Read BIF through pgmpy, and check what its reader lets through."""

import re
from collections import Counter
from typing import Any

import numpy as np

from bnclass.errors import FormatError, NetworkError, listing
from bnclass.network import Network, Node

_COMMENT = re.compile(r'("[^"\n]*")|/\*.*?(?:\*/|\Z)|//[^\n]*', re.DOTALL)
_PROPERTY = re.compile(r'(?<=[;{])\s*property\s(?:"[^"\n]*"|[^;"])*;')
_BLOCK = re.compile(r"(?:^|\})\s*(variable|probability)\b")
_DEFAULT_ROW = re.compile(r"[;{]\s*default\s")


def network_from_bif(text: str, source: object) -> Network:
    from pgmpy.readwrite import BIFReader

    text = _one_block_to_a_line(text)
    if _DEFAULT_ROW.search(text):
        raise FormatError(f"{source}: 'default' rows are not supported; list every row of a table")
    name = re.match(r'\s*network\s+"?([^{"]*?)"?\s*\{[^}]*\}', text)
    try:
        # pgmpy would take "variable" or "probability" in the network's name for a block.
        reader = BIFReader(string=text[name.end() if name else 0 :] + "\n")
    except Exception as error:  # It has no error of its own for bad input.
        problem = (
            "check the syntax, that names hold no spaces, and that each row names declared "
            "states and has a number for each of the node's own"
        )
        raise FormatError(f"{source}: cannot read this as BIF ({error!r:.80}); {problem}") from None
    blocks = Counter(_BLOCK.findall(text))
    if not reader.variable_names:
        raise FormatError(f"{source}: no variable is declared; is this a BIF file?")
    if lacking := [each for each in reader.variable_names if each not in reader.variable_cpds]:
        raise FormatError(f"{source}: there is no complete table for {listing(lacking)}")
    if not blocks["variable"] == blocks["probability"] == len(reader.variable_cpds):
        raise FormatError(f"{source}: expected one variable block and one table for each node")
    _check_counts(text, reader.variable_states, source)
    try:
        nodes = [_node(reader, each) for each in reader.variable_names]
        return Network(nodes, name=name[1] if name and name[1] not in ("", "unknown") else None)
    except NetworkError as error:
        raise NetworkError(f"{source}: {error}", error.where) from None


def _check_counts(text: str, states: dict[str, list[str]], source: object) -> None:
    """pgmpy ignores the declared number of states, and lets a repeated row replace the first."""
    for name, declared in zip(states, re.findall(r"discrete ?\[ ?(\d+)", text), strict=False):
        if declared != str(len(states[name])):
            raise FormatError(
                f"{source}: {name!r} declares {declared} states, but lists {len(states[name])}"
            )
    for head, body in re.findall(r"probability ?(\([^{]*)\{([^}]*)", text):
        rows = Counter(row.replace(" ", "") for row in re.findall(r"\([^)]*\)", body))
        if repeated := [row for row, count in rows.items() if count > 1]:
            raise FormatError(
                f"{source}: the table for {head.strip()} has the row {repeated[0]} twice"
            )


def _one_block_to_a_line(text: str) -> str:
    """pgmpy ends a block at a brace and a newline, and misses it if anything is between them."""
    text = _PROPERTY.sub("", _COMMENT.sub(lambda match: match[1] or " ", text))
    return re.sub(r"\}(?! ?;) ?", "}\n", " ".join(text.split()))


def _node(reader: Any, name: str) -> Node:
    parents, states = reader.variable_parents[name], reader.variable_states[name]
    shape = [len(reader.variable_states.get(parent, "?")) for parent in parents]
    values = reader.variable_cpds[name].T  # (setting of the parents, own state)
    fits = values.size == np.prod(shape) * len(states)
    return Node(name, parents, states=states, table=values.reshape(*shape, -1) if fits else values)
