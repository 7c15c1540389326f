"""Read and write a network in the format that its file's extension names."""

from collections.abc import Callable
from pathlib import Path

from bnclass.errors import FormatError
from bnclass.formats.bif import network_from_bif
from bnclass.formats.files import PathLike, atomic_write, read_text
from bnclass.formats.yaml_reader import network_from_yaml
from bnclass.formats.yaml_writer import network_to_yaml
from bnclass.network import Network

MAX_FILE_CHARACTERS = 200_000_000

_READERS: dict[str, Callable[[str, object], Network]] = {
    ".yaml": network_from_yaml,
    ".yml": network_from_yaml,
    ".bif": network_from_bif,
}
_WRITERS: dict[str, Callable[[Network], str]] = {".yaml": network_to_yaml, ".yml": network_to_yaml}


def read_network(path: PathLike, target: str | None = None) -> Network:
    """Read `.yaml`, `.yml` or `.bif`, also as `.gz`. `target` names the class variable."""
    path = Path(path)
    reader = _READERS.get(Path(path.name.lower().removesuffix(".gz")).suffix)
    if reader is None:
        raise FormatError(
            f"{path}: expected a network file ending in {', '.join(_READERS)}, or those and .gz"
        )
    network = reader(read_text(path, MAX_FILE_CHARACTERS), path)
    return network if target is None else network.replace(target=target)


def write_network(network: Network, path: PathLike) -> None:
    """Write `.yaml` or `.yml`. Reading it back gives an equal network."""
    writer = _WRITERS.get(Path(path).suffix.lower())
    if writer is None:
        raise FormatError(f"{path}: expected a file name ending in {', '.join(_WRITERS)}")
    with atomic_write(path) as file:
        file.write(writer(network).encode())
