"""Read and write a network in the format that its file's extension names."""

import gzip
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bnclass.errors import FormatError
from bnclass.io.files import PathLike, atomic_write, read_text
from bnclass.io.networks import bif, hugin, xdsl, xmlbif
from bnclass.io.networks.portable import portable
from bnclass.io.networks.yaml_reader import network_from_yaml
from bnclass.io.networks.yaml_writer import network_to_yaml
from bnclass.network import Network, table_of

MAX_FILE_CHARACTERS = 200_000_000

_READERS: dict[str, Callable[[str, object], Network]] = {
    ".yaml": network_from_yaml,
    ".yml": network_from_yaml,
    ".bif": bif.from_text,
    ".xmlbif": xmlbif.from_text,
    ".bifxml": xmlbif.from_text,
    ".xml": xmlbif.from_text,
    ".net": hugin.from_text,
    ".xdsl": xdsl.from_text,
}
_WRITERS = {".bif": bif, ".xmlbif": xmlbif, ".bifxml": xmlbif, ".net": hugin, ".xdsl": xdsl}


def _extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_network(path: PathLike, target: str | None = None) -> Network:
    """Read YAML, BIF, XMLBIF, Hugin NET or XDSL, also as `.gz`. `target` names the class."""
    path = Path(path)
    reader = _READERS.get(_extension(path))
    if reader is None:
        endings = ", ".join(_READERS)
        raise FormatError(f"{path}: expected a network file ending in {endings}, or those and .gz")
    network = reader(read_text(path, MAX_FILE_CHARACTERS), path)
    return network if target is None else network.replace(target=target)


def write_network(network: Network, path: PathLike) -> None:
    """YAML reads back as an equal network. Another format warns of what it cannot hold."""
    path, extension = Path(path), _extension(Path(path))
    if extension in (".yaml", ".yml"):
        text = network_to_yaml(network)
    elif extension in _WRITERS:
        network = portable(network, extension[1:].upper())
        text = _WRITERS[extension].to_text(network)
        if not _same_tables(network, _READERS[extension](text, path)):
            raise FormatError(f"{path}: the network would not read back the same; use YAML")
    else:
        raise FormatError(f"{path}: expected a file name ending in .yaml, {', '.join(_WRITERS)}")
    with atomic_write(path) as file:
        content = text.encode()
        file.write(gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content)


def _same_tables(one: Network, other: Network) -> bool:
    return set(one.names) == set(other.names) and all(
        (node.parents, node.states) == (other[node.name].parents, other[node.name].states)
        and np.allclose(table_of(node), table_of(other[node.name]), rtol=1e-12, atol=0)
        for node in one
    )
