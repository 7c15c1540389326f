"""What the formats that are read through pgmpy share: errors, XML, and building the network."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import numpy as np

from bnclass.errors import BnclassError, FormatError, NetworkError, listing
from bnclass.network import Network, Node

_NAMELESS = ("", "unknown", "UNTITLED", "MyNetwork")


@contextmanager
def reading(source: object, what: str, remedy: str = "check its syntax") -> Iterator[None]:
    """pgmpy has no error of its own for bad input."""
    try:
        yield
    except NetworkError as error:
        raise NetworkError(f"{source}: {error}", error.where) from None
    except BnclassError as error:
        raise FormatError(f"{source}: {error}") from None
    except Exception as error:
        problem = f"cannot read this as {what} ({error!r:.80})"
        raise FormatError(f"{source}: {problem}; {remedy}") from None


def network_of(reader: Any, names: Sequence[str], tables: Any, name: str | None) -> Network:
    """From a pgmpy reader, whose `tables` have the axes (own state, setting of the parents)."""
    if not names:
        question = "is the file in the format that it is named for?"
        raise FormatError(f"no variable is declared; {question}")
    if lacking := [each for each in names if each not in tables]:
        raise FormatError(f"there is no complete table for {listing(lacking)}")
    if strays := [each for each in tables if each not in names]:
        raise FormatError(f"there are tables for the undeclared {listing(strays)}")

    def node(own: str) -> Node:
        parents, states = reader.variable_parents[own], reader.variable_states[own]
        shape = [len(reader.variable_states.get(parent, "?")) for parent in parents]
        table = np.array(tables[own]).T
        if table.size == np.prod(shape) * len(states):
            table = table.reshape(*shape, -1)
        return Node(own, parents, states=states, table=table)

    return Network(map(node, names), name=None if name in _NAMELESS else name)


def parse_xml(text: str) -> ElementTree.Element:
    if "<!ENTITY" in text:
        raise FormatError("XML entities are not allowed; write them out")
    root = ElementTree.fromstring(text.strip())
    for element in root.iter():  # pgmpy splits on single spaces, and keeps those around a name.
        element.text = " ".join((element.text or "").split())
    return root
