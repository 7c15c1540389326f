"""Read and write XMLBIF 0.3."""

import re
from functools import partial

from bnclass.advice.files import warn_of_several_networks
from bnclass.distributions.decisions import NOT_CHANCE, Decision, Utility
from bnclass.formats.declarations import Table, Variable, listed_table, network_from
from bnclass.formats.labels import disguised, undisguised
from bnclass.formats.portable import rows_as_text
from bnclass.formats.xml_tree import Element, escaped, parse_xml
from bnclass.network.network import Network

_HAZARDS = re.compile("=")  # pgmpy refuses a property with a second one.


def from_bytes(content: bytes, source: object) -> Network:
    root = parse_xml(content, source)
    networks = root.all("network")
    if not networks:
        raise root.place.error(f"expected XMLBIF, but <{root.tag}> holds no <network>")
    if len(networks) > 1:
        warn_of_several_networks(source, len(networks))
    variables = [_variable(each) for each in networks[0].all("variable")]
    decisions = {each.name for each in variables if each.kind == Decision.kind}
    tables = [_table(each, decisions) for each in networks[0].all("definition")]
    return network_from(variables, tables, networks[0].text_of("name"), source, len(content))


def _variable(element: Element) -> Variable:
    name = element.one("name").text
    kind = element.attributes.get("type", "nature").lower()
    if kind not in ("nature", "discrete", "chance", *NOT_CHANCE):
        problem = f"{name!r} is a {kind} node; only nature, decision and utility nodes can be read"
        raise element.place.error(problem)
    if element.all("value"):
        raise element.place.error("this is XMLBIF before version 0.3; save it as 0.3, or as BIF")
    # A utility has one outcome, which means nothing.
    states = [] if kind == Utility.kind else [each.text for each in element.all("outcome")]
    role = kind if kind in NOT_CHANCE else None
    return Variable(element.place, name, states, display_name=_display_name(element), kind=role)


def _display_name(variable: Element) -> str:
    """XMLBIF has no element for it, so pyAgrum writes the property `description = ...`."""
    for each in variable.all("property"):
        key, _, value = each.text.partition("=")
        if key.strip() == "description":
            return undisguised(value, _HAZARDS)
    return ""


def _table(element: Element, decisions: set[str]) -> Table:
    name = element.one("for").text
    parents = [each.text for each in element.all("given")]
    if name in decisions:
        return Table(element.place, name, parents, None)
    numbers = element.one("table")
    build = partial(listed_table, numbers.text, numbers.place)
    return Table(element.place, name, parents, build)


def to_text(network: Network) -> str:
    """Write a network whose names are plain words."""
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<BIF VERSION="0.3">', "<NETWORK>"]
    lines.append(f"<NAME>{network.name or 'UNTITLED'}</NAME>")
    for node in network:
        kind = "nature" if node.distribution.is_chance else node.kind
        lines += [f'<VARIABLE TYPE="{kind}">', f"  <NAME>{node.name}</NAME>"]
        if node.label:
            label = escaped(disguised(node.label, _HAZARDS))
            lines.append(f"  <PROPERTY>description = {label}</PROPERTY>")
        lines += [f"  <OUTCOME>{state}</OUTCOME>" for state in node.states or ["0"]]
        lines.append("</VARIABLE>")
    for node in network:
        lines += ["<DEFINITION>", f"  <FOR>{node.name}</FOR>"]
        lines += [f"  <GIVEN>{parent}</GIVEN>" for parent in node.parents]
        if node.table is not None:
            lines.append(f"  <TABLE>{' '.join(rows_as_text(node))}</TABLE>")
        lines.append("</DEFINITION>")
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])
