"""Showing things: in colour on a terminal, and as exact UTF-8 in a pipe."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator

from rich import box, filesize
from rich.console import Console
from rich.progress import Progress
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text


def show(text: str, language: str | None = None) -> None:
    if language and sys.stdout.isatty():
        Console(soft_wrap=True).print(Syntax("", language, theme="ansi_dark").highlight(text), end="")
    else:
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()


def show_table(headings: list[str], rows: list[list[str]], colours: dict[str, str]) -> None:
    """`colours` gives the colour of cells by their text."""
    table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(cell, colours.get(cell, "")) for cell in row))
    # A number that was cut to fit the window would mislead.
    console = Console(width=10_000)
    with console.capture() as captured:
        console.print(table)
    show("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))


@contextlib.contextmanager
def progress(total: int) -> Iterator[Callable[[str], None]]:
    """Gives a function to call as each step starts. The bar shows on a terminal only, and goes when it is done."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=total, completed=-1)
        yield lambda step: bar.update(task, description=step.replace("[", r"\["), advance=1, refresh=True)


def size_text(size: int) -> str:
    return filesize.decimal(size)
