"""The options and the file handling that several commands share."""

from __future__ import annotations

import inspect
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import bnclass
from bnclass.errors import BnclassError

if TYPE_CHECKING:
    import pandas as pd

    from bnclass.model.model import Model


def argument(metavar: str, description: str) -> Any:
    return Argument(metavar=metavar, help=description)


def option(metavar: str, description: str) -> Any:
    return Option(metavar=metavar, help=description)


DataFiles = Callable[..., "bnclass.DataFile"]  # Takes a path, and has the options for reading.
Repeated = list[str] | None
Data = Annotated[str, argument("DATA", "A CSV, TSV, Excel, Parquet or ARFF file; - is stdin.")]
ModelFile = Annotated[Path, argument("MODEL", "A .bnc file, or a network with all its tables.")]
NetworkFile = Annotated[Path, argument("NETWORK", "A network file or a .bnc file.")]
Target = Annotated[str | None, option("COLUMN", "The class, if the network does not name it.")]
Given = Annotated[Repeated, option("NAME=VALUE", "Evidence; ? is a missing value. Repeatable.")]
Drop = Annotated[Repeated, option("COLUMN,...", "Columns to leave out. Repeatable.")]
Features = Annotated[Repeated, option("COLUMN,...", "The only features to use. Repeatable.")]
Keep = Annotated[Repeated, option("COLUMN", "A column to copy, such as an id. Repeatable.")]
Positive = Annotated[
    str | None, option("CLASS", "The class of interest.  [default: the rarer of two]")
]
Threshold = Annotated[
    float | None, option("P", "Decide for the positive class from this probability on.")
]
Categorical = Annotated[Repeated, option("COLUMN", "A column whose numbers are codes. Repeatable.")]
Text = Annotated[Repeated, option("COLUMN", "A column of free text. Repeatable.")]
Dates = Annotated[Repeated, option("COLUMN", "A column of dates or times. Repeatable.")]
Gaussian = Annotated[Repeated, option("COLUMN", "A numeric column to fit as Gaussian. Repeatable.")]
Costs = Annotated[Path | None, option("FILE", "Each decision's cost by true class; YAML or CSV.")]
Scheduler = Annotated[str | None, option("ADDRESS", "A Dask scheduler whose workers do the work.")]
Weight = Annotated[str | None, option("COLUMN", "Row weights, such as counts.")]
Group = Annotated[str | None, option("COLUMN", "Each row's patient, customer or site.")]
Strict = Annotated[bool, Option("--strict", help="Stop at an unknown state or an impossible row.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Jobs = Annotated[int, Option(help="How many threads to use; -1 is one for each core.")]
MemoryLimit = Annotated[
    float | None,
    Option(metavar="GB", min=0, help="The memory that inference may take.  [default: 2]"),
]
TableOutput = Annotated[
    Path | None,
    Option("--output", "-o", help="A .csv, .tsv, .parquet or .xlsx file, in place of stdout."),
]


def in_bytes(gigabytes: float | None) -> dict[str, Any]:
    """Return `--memory-limit` as a keyword argument in bytes, or nothing if it was not given."""
    return {} if gigabytes is None else {"memory_limit": gigabytes * 10**9}


def is_model_file(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".bnc"


def classifier_in(path: Path, target: str | None) -> Any:
    """Load a saved classifier, or make one of a network file that has all its tables."""
    if is_model_file(path):
        classifier = bnclass.load(path)
        classifier.model_.require_lone_rows("this command")
        return classifier
    return bnclass.BayesNetClassifier.from_network(path, target=target)


def model_in(path: Path) -> Model:
    """Read a saved classifier's `Model`, which needs no scikit-learn."""
    from bnclass.model.storage.archive import read_model

    return read_model(path).model


def network_in(path: Path) -> bnclass.Network:
    """Read the network of a network file, or of a saved classifier."""
    if not is_model_file(path):
        return bnclass.read_network(path)
    model = model_in(path)
    if model.is_ensemble:
        model.require_lone_rows("this command")
        problem = f"{path} {model.composition}, and this command needs one network"
        raise BnclassError(f"{problem}; use export")
    return model.whole_network


def check_output(output: Path | None, *inputs: str | Path) -> None:
    """Raise before any work is done if the output cannot be written, or would replace an input."""
    if output is None:
        return
    if not output.parent.is_dir():
        raise BnclassError(f"cannot write {output}: there is no folder {output.parent}")
    if output.is_file() and any(Path(each).exists() and output.samefile(each) for each in inputs):
        raise BnclassError(f"{output} is an input of this command; choose another output")
    if output.is_dir():
        raise BnclassError(f"cannot write {output}: it is a folder; name a file")
    if output.is_file() or not output.exists():  # A device or a pipe needs no draft beside it.
        try:
            with tempfile.TemporaryFile(dir=output.resolve().parent) as probe:
                probe.write(b"\n")  # A full disk may still take an empty file.
        except OSError as error:
            problem = f"its folder takes no new file ({error.strerror}); choose another"
            raise BnclassError(f"cannot write {output}: {problem}") from None


def write_tables(frames: Iterable[pd.DataFrame], output: Path | None) -> None:
    from bnclass.tables.writers import write_table

    write_table(frames, output)


def assignments(flag: str, texts: list[str] | None, names: tuple[str, ...]) -> dict[str, str]:
    """Parse the flag's NAME=VALUE texts.

    Either side may hold "=", as in `age=>=8`, so prefer a split whose left side is in `names`.
    """
    values: dict[str, str] = {}
    for text in texts or []:
        splits = [(text[:i].strip(), text[i + 1 :].strip()) for i, c in enumerate(text) if c == "="]
        name, value = next((s for s in splits if s[0] in names), splits[0] if splits else ("", ""))
        if not value:
            raise BnclassError(f"{flag} expects NAME=VALUE; got {text!r}")
        if values.setdefault(name, value) != value:
            raise BnclassError(f"{flag} gives {name!r} twice, as {values[name]!r} and {value!r}")
    return values


def number_or_text(text: str) -> float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def evidence(given: Repeated, network: Any, dates: Any = None) -> dict[str, Any] | None:
    """Parse `--given`. Read "?" as a missing value, unless it is a state, and split any dates."""
    orders = dates.orders if dates else {}
    found = dict[str, Any]()
    for name, text in assignments("--given", given, (*network.names, *orders)).items():
        if name in orders:
            parts = dates.parts_of(name, None if text == "?" else text)
            found |= {part: value for part, value in parts.items() if part in network}
        else:
            found[name] = None if text == "?" and text not in (network[name].states or ()) else text
    return found or None


def selection(features: Repeated, drop: Repeated, *needed: str | None) -> dict[str, Any]:
    """Return `DataFile`'s options for `--features` and `--drop`. The `needed` columns stay."""
    return {"columns": [*features, *filter(None, needed)] if features else (), "drop": drop or ()}


def kept_columns(frame: pd.DataFrame, keep: Repeated) -> pd.DataFrame:
    from bnclass.data.columns import column_named

    return frame.iloc[:, [column_named(name, list(frame.columns)) for name in keep or ()]]


def _data_file(
    missing: Annotated[Repeated, option("MARK", "Another missing-value mark. Repeatable.")] = None,
    decimal: Annotated[str | None, option("MARK", "The decimal mark, . or , if ambiguous.")] = None,
    encoding: Annotated[str, option("NAME", "The data file's encoding.")] = "utf-8",
    sheet: Annotated[str | None, option("NAME", "The sheet, if not the first.")] = None,
    separator: Annotated[str | None, option("CHAR", "What separates cells, or tab.")] = None,
) -> DataFiles:
    options: dict[str, Any] = {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    return partial(bnclass.DataFile, missing=missing or (), separator=separator, **options)


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `_data_file`, and pass it the result as its first argument."""
    options = inspect.signature(_data_file, eval_str=True).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        command(_data_file(**{name: given.pop(name) for name in options}), **given)

    parameters = [*list(inspect.signature(command).parameters.values())[1:], *options.values()]
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send joblib's work to a Dask scheduler, if there is one."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        remedy = 'install it with pip install ".[dask]"'
        raise BnclassError(f"--scheduler needs Dask; {remedy}") from None
    from joblib import parallel_config

    with Client(address, timeout=10), parallel_config("dask", n_jobs=-1):
        yield


def costs_in(path: Path | None) -> Any:
    from bnclass.tables.costs import read_costs

    return path and read_costs(path)
