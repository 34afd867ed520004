"""Bringing a project's derivative modules up to date, or showing how they are not."""

from __future__ import annotations

import contextlib
import difflib
import re
import sys
from pathlib import Path

from s2sad.cli import terminal
from s2sad.cli.config import Wanted
from s2sad.cli.emit import module_text
from s2sad.cli.output import check_destination, check_imports, write_module
from s2sad.cli.target import load_target
from s2sad.cli.usage import UsageError
from s2sad.cli.vendoring import COPY, runtime_files

PRAGMAS = (
    "# fmt: off\n"
    "# ruff: noqa: B007, B018, B020, C408, E501, E713, E731, E741, F841, FURB136, I001, PLR0124, PLR1730\n"
    "# ruff: noqa: RUF001, RUF002, RUF003, RUF034, RUF059, RUF100, SIM102, SIM108, SIM300, UP032\n"
)
"""A formatter would make the module stale, and its names and comments are the user's. Rules that find bugs stay on."""
OPTIONS_AS_KEYS = {"--args": "args", "--wrt": "wrt", "for -o": "for output"}


def build_project(folder: Path, modules: list[Wanted], *, check: bool) -> bool:
    """Whether all are now up to date. Nothing is written until every module has been generated."""
    texts: dict[Path, str] = {}
    with contextlib.chdir(folder):
        with terminal.progress(len(modules)) as start, contextlib.redirect_stdout(sys.stderr):
            for wanted in modules:
                start(wanted.function)
                texts |= _generate(wanted)
        stale = {path: text for path, text in texts.items() if _present(path) != text}
        for path, text in stale.items():
            if check:
                terminal.show(_diff(path, text), "diff")
            else:
                write_module(path, text, make_folders=True)
                terminal.show(f"Wrote {path.as_posix()}\n")
    if check and stale:
        names = ", ".join(path.as_posix() for path in stale)
        print(f"Stale: {names}. Run `s2sad build`.", file=sys.stderr)
    elif not stale:
        terminal.show(f"{len(modules)} {'module is' if len(modules) == 1 else 'modules are'} up to date.\n")
    return not (check and stale)


def _generate(wanted: Wanted) -> dict[Path, str]:
    try:
        target = load_target(wanted.function)
        check_destination(wanted.output, target.module, may_be_empty=False)
        docstring, _, rest = module_text(target, wanted.recipe).partition("\n")
        check_imports(wanted.output, rest)
        copied = runtime_files() if wanted.recipe.jit and COPY in rest else {}
        for name in copied:
            check_destination(wanted.output.parent / name, target.module, may_be_empty=False)
    except UsageError as error:
        message = re.sub("|".join(OPTIONS_AS_KEYS), lambda found: OPTIONS_AS_KEYS[found[0]], str(error))
        raise UsageError(f"{wanted.function}: {message}") from None
    beside = {wanted.output.parent / name: text for name, text in copied.items()}
    return {**beside, wanted.output: f"{docstring}\n\n{PRAGMAS}{rest}"}


def _present(path: Path) -> str:
    """Line ends do not count, because git may convert them."""
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""


def _diff(path: Path, text: str) -> str:
    name = path.as_posix()
    before = f"a/{name}" if path.exists() else "/dev/null"
    lines = difflib.unified_diff(_present(path).splitlines(True), text.splitlines(True), before, f"b/{name}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
