"""Read and write a network in the format that its file's extension names."""

import gzip
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bnclass.errors import FormatError
from bnclass.io.files import PathLike, atomic_write, read_text
from bnclass.io.networks.bif import network_from_bif
from bnclass.io.networks.foreign_readers import (
    network_from_net,
    network_from_xdsl,
    network_from_xmlbif,
)
from bnclass.io.networks.foreign_writers import WRITERS, portable
from bnclass.io.networks.yaml_reader import network_from_yaml
from bnclass.io.networks.yaml_writer import network_to_yaml
from bnclass.network import Network

MAX_FILE_CHARACTERS = 200_000_000

_READERS: dict[str, Callable[[str, object], Network]] = {
    ".yaml": network_from_yaml,
    ".yml": network_from_yaml,
    ".bif": network_from_bif,
    ".xmlbif": network_from_xmlbif,
    ".bifxml": network_from_xmlbif,
    ".xml": network_from_xmlbif,
    ".net": network_from_net,
    ".xdsl": network_from_xdsl,
}


def _extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_network(path: PathLike, target: str | None = None) -> Network:
    """Read YAML, BIF, XMLBIF, Hugin NET or XDSL, also as `.gz`. `target` names the class."""
    path = Path(path)
    reader = _READERS.get(_extension(path))
    if reader is None:
        raise FormatError(
            f"{path}: expected a network file ending in {', '.join(_READERS)}, or those and .gz"
        )
    network = reader(read_text(path, MAX_FILE_CHARACTERS), path)
    return network if target is None else network.replace(target=target)


def write_network(network: Network, path: PathLike) -> None:
    """YAML reads back as an equal network. Another format warns of what it cannot hold."""
    path, extension = Path(path), _extension(Path(path))
    if extension in (".yaml", ".yml"):
        text = network_to_yaml(network)
    elif extension in WRITERS:
        network = portable(network, extension[1:].upper())
        text = WRITERS[extension](network)
        if not _same_tables(network, _READERS[extension](text, path)):
            raise FormatError(f"{path}: the network would not read back the same; use YAML")
    else:
        raise FormatError(f"{path}: expected a file name ending in .yaml, {', '.join(WRITERS)}")
    with atomic_write(path) as file:
        content = text.encode()
        file.write(gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content)


def _same_tables(one: Network, other: Network) -> bool:
    return set(one.names) == set(other.names) and all(
        (node.parents, node.states) == (other[node.name].parents, other[node.name].states)
        and np.allclose(np.asarray(node.table), np.asarray(other[node.name].table), 1e-12, 0)
        for node in one
    )
