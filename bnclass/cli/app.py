"""The `bnclass` program: its commands, and how it reports mistakes."""

import atexit
import gc
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, NoReturn

import typer

import bnclass
from bnclass.cli import (
    evaluation_commands,
    explain_commands,
    file_commands,
    model_commands,
    network_commands,
    show_commands,
)
from bnclass.errors import BnclassError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    evaluation_commands.compare,
    model_commands.fit,
    model_commands.predict,
    evaluation_commands.evaluate,
    show_commands.show,
    show_commands.draw,
    explain_commands.explain,
    explain_commands.value_of_information,
    explain_commands.check,
    model_commands.export,
    network_commands.query,
    network_commands.sensitivity,
    network_commands.sample,
    file_commands.convert,
    file_commands.examples,
):
    app.command()(_command)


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
    shown: set[str] = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            print(f"warning: {message}", file=sys.stderr)

    with warnings.catch_warnings(), _signals_as_exits():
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


@contextmanager
def _signals_as_exits() -> Iterator[None]:
    """Make SIGTERM and SIGHUP unwind the stack, as Ctrl-C does, so that drafts are removed."""
    is_main = threading.current_thread() is threading.main_thread()
    stops = [each for each in signal.Signals if is_main and each.name in ("SIGTERM", "SIGHUP")]
    stops = [each for each in stops if signal.getsignal(each) == signal.SIG_DFL]  # Respect nohup.
    for each in stops:
        signal.signal(each, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for each in stops:
            signal.signal(each, signal.SIG_DFL)


def _fail(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(1)
