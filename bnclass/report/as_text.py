"""Blocks in the terminal. Everything goes in as `Text`, so that no name is read as markup."""

import io
from collections.abc import Iterable

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from bnclass.report.blocks import Block, Cell, Chart, Grid, Heading, Panels, Paragraph, Tables
from bnclass.values import printable

_BAR_WIDTH = 16
_MANY_COLUMNS = 9  # With more, they are set closer.


def print_blocks(blocks: Iterable[Block], console: Console | None = None) -> None:
    console = console or Console(highlight=False)
    for block in blocks:
        match block:
            case Heading(text):
                console.print(Text(printable(text), "bold underline"))
            case Paragraph(text, "command"):  # Unbroken, so that it can be copied.
                console.print(Text(f"  {printable(text)}\n"), soft_wrap=True)
            case Paragraph(text, style):
                console.print(Text(printable(text), "bold" if style == "strong" else ""))
                console.print(end="" if style == "strong" else "\n")
            case (Grid() as grid) | Chart(in_words=Grid() as grid):
                _print_grid(console, grid)
            case Panels(parts):
                print_blocks(parts, console)
            case Tables(short):
                print_blocks(short(), console)


def plain_text(blocks: Iterable[Block]) -> str:
    text = io.StringIO()
    print_blocks(blocks, Console(file=text, width=100, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in text.getvalue().rstrip().splitlines())


def _print_grid(console: Console, grid: Grid) -> None:
    """Print a table at its full width, even past the edge: squeezing it would cut digits off."""
    padding = 0, int(len(grid.headers) <= _MANY_COLUMNS)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=padding)
    for place, header in enumerate(grid.headers):
        side: JustifyMethod = "left" if place < grid.n_labels else "right"
        table.add_column(Text(printable(header)), justify=side, no_wrap=True)
    mark = "#" if console.options.ascii_only else "\u2588"
    for row in grid.cells:
        table.add_row(*(_cell(cell, mark) for cell in row))
    if grid.title:
        subtitle = f" ({printable(grid.subtitle)})" if grid.subtitle else ""
        console.print(Text.assemble((printable(grid.title), "bold"), subtitle), soft_wrap=True)
    table.width = console.measure(table, options=console.options.update_width(10**6)).maximum
    console.print(table, crop=False)
    if grid.footnote:
        console.print(Text(printable(grid.footnote)))
    console.print()


def _cell(cell: Cell, mark: str) -> Text:
    text = Text(printable(cell.text), "yellow" if cell.is_flagged else "")
    if cell.note:
        text.append(f" ({printable(cell.note)})", "dim")
    if cell.bar is not None:
        length = round(cell.bar * _BAR_WIDTH)
        text = Text.assemble((mark * length, "blue"), " ", text)
    return text
