"""Read and write GeNIe's XDSL through pgmpy."""

from typing import Any
from xml.etree import ElementTree

from bnclass.errors import FormatError, listing, warn
from bnclass.io.networks.pgmpy_models import to_pgmpy
from bnclass.io.networks.pgmpy_readers import network_of, parse_xml, reading
from bnclass.network import Network, table_of


def from_text(text: str, source: object) -> Network:
    from pgmpy.readwrite import XDSLReader

    with reading(source, "XDSL"):
        root = parse_xml(text)
        # pgmpy would leave these out in silence.
        others = [f"{n.get('id')} ({n.tag})" for n in root.iterfind("nodes/*") if n.tag != "cpt"]
        if others:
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
        assumption = "parents are read in the order that aGrUM 3.3 writes"
        warn(f"{source}: {assumption}, but this is from {app}; check a table, or use BIF")
    for parents in several:
        parents.text = " ".join(reversed((parents.text or "").split()))


def to_text(network: Network) -> str:
    from pgmpy.readwrite import XDSLWriter

    if any(len(node.parents) > 1 for node in network):
        warn("pyAgrum 3.3 misreads XDSL tables with several parents; give it BIF, XMLBIF or NET")
    root: Any = XDSLWriter(to_pgmpy(network), network.name or "MyNetwork").root
    for cpt in root.iterfind("nodes/cpt"):  # Its own 16 decimals would turn a rare event into none.
        numbers = table_of(network[cpt.get("id")]).ravel().tolist()
        cpt.find("probabilities").text = " ".join(map(repr, numbers))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"
