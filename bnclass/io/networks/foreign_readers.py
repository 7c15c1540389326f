"""Read XMLBIF, Hugin NET and GeNIe XDSL through pgmpy, guarded against what it would misread."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import numpy as np

from bnclass.errors import BnclassError, FormatError, NetworkError, listing, warn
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
        raise FormatError(
            f"{source}: cannot read this as {what} ({error!r:.80}); {remedy}"
        ) from None


def network_of(reader: Any, names: Sequence[str], tables: Any, name: str | None) -> Network:
    """From a pgmpy reader, whose `tables` have the axes (own state, setting of the parents)."""
    if not names:
        raise FormatError(
            "no variable is declared; is the file in the format that it is named for?"
        )
    if lacking := [each for each in names if each not in tables]:
        raise FormatError(f"there is no complete table for {listing(lacking)}")
    if strays := [each for each in tables if each not in names]:
        raise FormatError(f"there are tables for the undeclared {listing(strays)}")

    def node(own: str) -> Node:
        parents, states = reader.variable_parents[own], reader.variable_states[own]
        shape = [len(reader.variable_states.get(parent, "?")) for parent in parents]
        values = np.array(tables[own]).T
        fits = values.size == np.prod(shape) * len(states)
        return Node(
            own, parents, states=states, table=values.reshape(*shape, -1) if fits else values
        )

    return Network(map(node, names), name=None if name in _NAMELESS else name)


def _xml(text: str) -> ElementTree.Element:
    if "<!ENTITY" in text:
        raise FormatError("XML entities are not allowed; write them out")
    root = ElementTree.fromstring(text.strip())
    for element in root.iter():  # pgmpy splits on single spaces, and keeps those around a name.
        element.text = " ".join((element.text or "").split())
    return root


def network_from_xmlbif(text: str, source: object) -> Network:
    from pgmpy.readwrite import XMLBIFReader

    with reading(source, "XMLBIF"):
        root = _xml(text)
        kinds = {each.get("TYPE", "nature").lower() for each in root.iter("VARIABLE")}
        if others := kinds - {"nature", "discrete"}:
            raise FormatError(f"only chance variables can be read, not {listing(others)}")
        reader = XMLBIFReader(string=ElementTree.tostring(root, "unicode"))
        if len(list(root.iter("TABLE"))) > len(reader.variable_CPD):
            raise FormatError("a variable has more than one table")
        return network_of(reader, reader.variables, reader.variable_CPD, reader.network_name)


def network_from_xdsl(text: str, source: object) -> Network:
    from pgmpy.readwrite import XDSLReader

    with reading(source, "XDSL"):
        root = _xml(text)
        # pgmpy would leave these out in silence.
        if others := [
            f"{n.get('id')} ({n.tag})" for n in root.iterfind("nodes/*") if n.tag != "cpt"
        ]:
            raise FormatError(f"only nodes with full tables can be read; convert {listing(others)}")
        if root.find("dynamic") is not None:
            raise FormatError("a dynamic network cannot be read; unroll it")
        for cpt in root.iterfind("nodes/cpt"):
            for empty in (each for each in cpt.findall("parents") if not each.text):
                cpt.remove(empty)
        _undo_agrums_order(root, source)
        reader = XDSLReader(string=ElementTree.tostring(root, "unicode"))
        return network_of(reader, reader.variables, reader.variable_CPD, reader.network_name)


def _undo_agrums_order(root: ElementTree.Element, source: object) -> None:
    """In XDSL the last parent runs fastest, but pyAgrum 3.3 lists that one first."""
    app = next((each.get("app", "") for each in root.iterfind("extensions/genie")), "")
    several = [each for each in root.iterfind("nodes/cpt/parents") if " " in (each.text or "")]
    if not (app.startswith("aGrUM") and several):
        return
    if not app.startswith("aGrUM 3.3."):
        warn(
            f"{source}: parents are read in the order that aGrUM 3.3 writes, but this is from "
            f"{app}; check a table, or use BIF"
        )
    for parents in several:
        parents.text = " ".join(reversed((parents.text or "").split()))


_NET_STRING_OR_COMMENT = re.compile(r'"((?:[^"\\]|\\.)*)"|%[^\n]*')
_NET_BLOCK = re.compile(r"\s*([^{}]*?)\s*\{([^{}]*)\}")


def network_from_net(text: str, source: object) -> Network:
    """pgmpy splits quoted states at spaces, and pairs blocks by position. So it gets each block
    with only what it needs, and with a token in place of each quoted string."""
    from pgmpy.readwrite import NETReader

    class Reader(NETReader):
        def get_states(self) -> dict[str, list[str]]:
            """Its own reads the whole file again for each node."""
            found = [match[0].statenames for match in self.state_expr.scan_string(self.network)]
            states = ([strings.get(token, token) for token in own] for own in found)
            return dict(zip(self.variable_names, states, strict=True))

    strings: dict[str, str] = {}

    def token(match: re.Match[str]) -> str:
        if match[1] is None:
            return " "
        strings[key := f"@{len(strings)}"] = re.sub(r"\\(.)", r"\1", match[1])
        return f" {key} "

    with reading(source, "Hugin NET"):
        plain, blocks, place = " ".join(_NET_STRING_OR_COMMENT.sub(token, text).split()), [], 0
        while block := _NET_BLOCK.match(plain, place):
            blocks.append(_net_block(block[1], block[2]))
            place = block.end()
        if place < len(plain):
            raise FormatError(f"cannot read a block of Hugin NET at {plain[place : place + 40]!r}")
        reader = Reader(string="net {\n}\n" + "".join(blocks))
        if sum(block.startswith("potential") for block in blocks) > len(reader.variable_parents):
            raise FormatError("a node has more than one potential")
        return network_of(reader, reader.variable_names, reader.variable_cpds, None)


def _net_block(head: str, body: str) -> str:
    if head == "net":
        return ""
    node = re.fullmatch(r"(?:discrete )?node ([\w-]+)", head, re.ASCII)
    wanted = "states" if node else "data"
    value = re.search(rf"(?:^|;) ?{wanted} ?=([^;]*);", body)
    if value is None or not (node or re.fullmatch(r"potential ?\([\w |-]*\)", head, re.ASCII)):
        raise FormatError(
            f"cannot read {head!r}; expected a discrete node with states, or a potential with data"
        )
    return f"{f'node {node[1]}' if node else head} {{ {wanted} = {value[1]}; }}\n"
