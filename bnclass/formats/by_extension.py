"""Read and write a network in the format that its file's extension names."""

import gzip
from collections.abc import Callable
from pathlib import Path

from bnclass.disk.files import PathLike, atomic_write, read_bytes
from bnclass.errors import FormatError
from bnclass.formats import bif, hugin, netica, xdsl, xmlbif
from bnclass.formats.portable import portable
from bnclass.formats.yaml_reader import network_from_yaml
from bnclass.formats.yaml_writer import network_to_yaml
from bnclass.network.network import Network

MAX_FILE_BYTES = 200_000_000

_READERS: dict[str, Callable[[bytes, object], Network]] = {
    ".yaml": network_from_yaml,
    ".yml": network_from_yaml,
    ".bif": bif.from_bytes,
    ".xmlbif": xmlbif.from_bytes,
    ".bifxml": xmlbif.from_bytes,
    ".xml": xmlbif.from_bytes,
    ".net": hugin.from_bytes,
    ".xdsl": xdsl.from_bytes,
    ".dne": netica.from_bytes,
    ".dnet": netica.from_bytes,
}
_WRITERS = {".bif": bif, ".xmlbif": xmlbif, ".bifxml": xmlbif, ".net": hugin, ".xdsl": xdsl}


def _extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_network(path: PathLike, target: str | None = None) -> Network:
    """Read a network from a YAML, BIF, XMLBIF, Hugin NET, GeNIe XDSL or Netica file.

    Parameters
    ----------
    path : str or path-like
        A file whose extension names its format: ``.yaml`` or ``.yml``; ``.bif``;
        ``.xmlbif``, ``.bifxml`` or ``.xml``; ``.net``; ``.xdsl``; or ``.dne`` or ``.dnet``.
        ``.gz`` may follow.
    target : str, default None
        The name of the class variable. None keeps the file's, which only YAML can state.

    Returns
    -------
    Network
        The network that the file declares. Another tool's display names become labels.

    Raises
    ------
    FormatError
        If the extension is unknown, the syntax is wrong, or the file uses an unsupported feature
        of its format, such as an equation in place of a table.
    NetworkError
        If the declared network is invalid. Messages name the file and the line.

    Examples
    --------
    >>> from pathlib import Path
    >>> from bnclass import read_network
    >>> text = "nodes: {flu: {states: [no, yes]}, fever: {parents: [flu]}}"
    >>> _ = Path("flu.yaml").write_text(text)
    >>> read_network("flu.yaml", target="flu")
    Network(2 nodes, 1 arcs, target='flu')
    """
    path = Path(path)
    reader = _READERS.get(_extension(path))
    if _extension(path) == ".neta":
        raise FormatError(f"{path}: this is Netica's closed format; have Netica save it as .dne")
    if reader is None:
        endings = ", ".join(_READERS)
        raise FormatError(f"{path}: expected a network file ending in {endings}, or those and .gz")
    network = reader(read_bytes(path, MAX_FILE_BYTES), path)
    return network if target is None else network.replace(target=target)


def write_network(network: Network, path: PathLike) -> None:
    """Write a network to a YAML, BIF, XMLBIF, Hugin NET or GeNIe XDSL file.

    YAML holds everything, and reads back as an equal network. The other formats hold discrete
    nodes with their states and tables, and get the full table of a noisy-OR, logistic or ordinal
    node. NET holds Gaussian nodes too, and all but BIF hold labels, decisions and utilities.
    A failed write leaves an existing file as it was.

    Parameters
    ----------
    network : Network
        The network. Every format but YAML needs all its tables.
    path : str or path-like
        The file, whose extension names its format: ``.yaml`` or ``.yml``; ``.bif``; ``.xmlbif``
        or ``.bifxml``; ``.net``; or ``.xdsl``. ``.gz`` may follow.

    Raises
    ------
    FormatError
        If the extension is unknown, or the format cannot hold a node. Only YAML holds a count or
        text node, a log transform, or a node with states and a Gaussian parent.
    NetworkError
        If the format needs a table that the network lacks, or a full table is too large.

    Warns
    -----
    DataWarning
        If the format loses the target or a node's keys, such as `cuts` or `hidden`, or if names
        have to change. Also for XDSL with several parents to a node, which pyAgrum 3.3 misreads.

    Examples
    --------
    >>> from bnclass import Network, read_network, write_network
    >>> network = Network.from_edges([("flu", "fever")], target="flu")
    >>> write_network(network, "flu.yaml")
    >>> read_network("flu.yaml") == network
    True
    """
    path = Path(path)
    extension = _extension(path)
    if extension in (".yaml", ".yml"):
        text = network_to_yaml(network)
    elif extension in _WRITERS:
        text = _WRITERS[extension].to_text(portable(network, extension[1:].upper()))
    else:
        raise FormatError(f"{path}: expected a file name ending in .yaml, {', '.join(_WRITERS)}")
    with atomic_write(path) as file:
        content = text.encode()
        file.write(gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content)
