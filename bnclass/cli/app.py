"""The `bnclass` program: its commands, and how it reports mistakes."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NoReturn

import typer

import bnclass
from bnclass.cli import (
    adapting_commands,
    decision_commands,
    effect_command,
    evaluation_commands,
    explain_commands,
    file_commands,
    fit_command,
    model_commands,
    network_commands,
    show_commands,
)
from bnclass.disk.signals import stops_as_exits
from bnclass.errors import BnclassError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
# Each command, with an example that runs in the folder of `bnclass examples`, after those above it.
COMMANDS: dict[Callable[..., None], str] = {
    evaluation_commands.compare: "datasets/votes.csv --target party --out results",
    fit_command.fit: "tan datasets/loans.csv --target outcome --drop id -o loans.bnc",
    model_commands.predict: "loans.bnc datasets/loans.csv --keep id --threshold 0.1 -o flags.csv",
    evaluation_commands.evaluate: "loans.bnc datasets/loans.csv --out validation",
    adapting_commands.rule: "loans.bnc --threshold 0.04 --positive bad -o flagging.bnc",
    adapting_commands.recalibrate: "loans.bnc datasets/loans.csv -o local.bnc",
    show_commands.show: "loans.bnc -o loans.html",
    show_commands.draw: "models/asia.yaml --given xray=yes -o asia.svg",
    explain_commands.explain: "loans.bnc datasets/loans.csv --row 7 --top 4 --keep id",
    explain_commands.value_of_information: "results/model.bnc datasets/votes.csv -o next.csv",
    explain_commands.check: "loans.bnc datasets/loans.csv",
    model_commands.export: "loans.bnc calculator.html",
    network_commands.query: "models/asia.yaml lung --given smoke=yes",
    network_commands.sensitivity: "models/asia.yaml lung=yes --given xray=yes",
    decision_commands.solve: "models/scan.yaml",
    effect_command.effect: "models/votes.yaml datasets/votes.csv party crime --draws 20",
    network_commands.sample: "models/asia.yaml --rows 500 -o synthetic.csv",
    file_commands.convert: "models/asia.yaml asia.bif",
    file_commands.examples: "examples",
}
for _command, _example in COMMANDS.items():
    _line = f"bnclass {_command.__name__.replace('_', '-')} {_example}"
    # A short help that is given is never cut off, and \b keeps a paragraph's lines as they are.
    app.command(short_help=_command.__doc__, epilog=f"\b\nExample:\n  {_line}")(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"bnclass {bnclass.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Exact, fast Bayesian-network classifiers for tables with missing values."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and print each warning or error as one line on standard error."""
    # The libraries make many lasting objects as they load, which each collection would walk again.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # So would the last one.
    for stream in (sys.stdout, sys.stderr):
        _prepare_for_any_text(stream)
    shown: set[str] = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            print(f"warning: {message}", file=sys.stderr)

    with warnings.catch_warnings(), stops_as_exits():
        warnings.simplefilter("always", bnclass.BnclassWarning)
        warnings.showwarning = show_warning
        try:
            app(arguments, prog_name="bnclass")
        except BnclassError as error:
            _fail(str(error))
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        except MemoryError:
            _fail("there is not enough memory for this job; try fewer rows or smaller tables")


def _prepare_for_any_text(stream: object) -> None:
    """Write UTF-8 to a pipe or a file, as tables are written. A terminal escapes what it lacks."""
    if isinstance(stream, io.TextIOWrapper):
        encoding = stream.encoding if stream.isatty() else "utf-8"
        stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _fail(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(1)
