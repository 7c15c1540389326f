"""The commands that convert networks and copy out the examples."""

import sys
from pathlib import Path
from typing import Annotated, Any

import bnclass
from bnclass.cli import shared
from bnclass.cli.shared import argument
from bnclass.errors import BnclassError

_EXAMPLES = ("models", "datasets", "notebooks")


def convert(
    source: shared.NetworkFile,
    output: Annotated[Path, argument("OUTPUT", "A .yaml, .bif, .xmlbif, .net or .xdsl file.")],
    target: shared.Target = None,
) -> None:
    """Write a network in another format."""
    from bnclass.advice.sequences import warn_of_unwritten_step

    shared.check_output(output, source)
    network = shared.network_in(source)
    if network.is_dynamic and shared.is_model_file(source):
        model: Any = shared.model_in(source)
        warn_of_unwritten_step(model.timeline.unusual_step)
    bnclass.write_network(network.replace(target=target), output)


def examples(folder: Annotated[Path, argument("DIR", "Where they go.")]) -> None:
    """Copy out the example networks, data sets and notebook."""
    from bnclass.disk.files import atomic_write

    package = Path(bnclass.__file__).parent
    # A wheel has them inside the package, and a checkout beside it.
    home = package / "examples" if (package / "examples").is_dir() else package.parent
    paths = [path for name in _EXAMPLES for path in sorted((home / name).iterdir())]
    copies = {folder / path.relative_to(home): path for path in paths if path.is_file()}
    for copy, path in copies.items():
        if copy.exists() and copy.read_bytes() not in (path.read_bytes(), b""):
            raise BnclassError(f"{copy} exists and differs from the example; choose another folder")
    for copy, path in copies.items():
        if not copy.exists() or not copy.stat().st_size:
            copy.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(copy) as file:
                file.write(path.read_bytes())
    *first, last = (str(folder / name) for name in _EXAMPLES)
    print(f"The examples are in {', '.join(first)} and {last}", file=sys.stderr)
