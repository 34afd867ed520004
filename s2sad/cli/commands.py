"""What each command does with its options. One that has a finding gives the exit status 1."""

from __future__ import annotations

import contextlib
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from s2sad.api.derivative import Derivative
from s2sad.api.operators import grad, jacobian
from s2sad.cache import upkeep
from s2sad.cache.storage import cache_folder, policy
from s2sad.checking.differences import Comparison, Example, Incomparable
from s2sad.cli import terminal
from s2sad.cli.build import build_project
from s2sad.cli.config import find_config, read_config
from s2sad.cli.emit import Recipe, module_text
from s2sad.cli.examples import example_call
from s2sad.cli.output import check_destination, write_module
from s2sad.cli.rules import covered, listing, markdown
from s2sad.cli.target import load_target
from s2sad.cli.usage import UsageError
from s2sad.dispatch.native import require_numba
from s2sad.ir.kinds import is_number


def _quietly() -> contextlib.AbstractContextManager[object]:
    """What the user's code prints must not end up in the command's output."""
    return contextlib.redirect_stdout(sys.stderr)


def _wrt(options: Namespace) -> str | None:
    return ",".join(options.wrt) if options.wrt else None


def emit(options: Namespace) -> None:
    destination = None if options.output == Path("-") else options.output
    with _quietly():
        target = load_target(options.target)
        if destination:
            check_destination(destination, target.module, may_be_empty=True)
        text = module_text(target, Recipe(options.mode, _wrt(options), options.args, platform=options.platform))
    if destination:
        write_module(destination, text)
    else:
        terminal.show(text, "python")


def build(options: Namespace) -> bool:
    path = options.config or find_config()
    return not build_project(path.absolute().parent, read_config(path), check=options.check)


def _example(options: Namespace) -> Example:
    try:
        policy()
        if options.jit:
            require_numba()
    except (ValueError, ModuleNotFoundError) as error:
        raise UsageError(str(error)) from None
    return example_call(load_target(options.target), _wrt(options), options.args, options.inputs, options.seed)


def check(options: Namespace) -> bool:
    with _quietly():
        example = _example(options)
        try:
            rows = Comparison(example, {"jit": options.jit}, options.seed).rows()
        except (Incomparable, TypeError) as error:
            raise UsageError(str(error)) from None
    headings = ["argument", "kind", "mode", "largest gap at", "s2sad", "differences", "relative gap", "verdict"]
    terminal.show_table(headings, [row.cells() for row in rows], {"ok": "green", "MISMATCH": "red", "UNSURE": "yellow"})
    if any(row.verdict == "UNSURE" for row in rows):
        terminal.show("UNSURE: the differences do not settle here, as at a kink or a pole. Try other values.\n")
    return any(row.verdict != "ok" for row in rows)


def explain(options: Namespace) -> None:
    with _quietly():
        example = _example(options)
        try:
            text = _derivative(example, options.jit).explain(*example.args)
        except TypeError as error:
            raise UsageError(str(error)) from None
    terminal.show(f"{text}\n")


def _derivative(example: Example, jit: bool) -> Derivative:
    value = example.plainly(example.args)
    scalar = is_number(value) and np.ndim(value) == 0 and not np.iscomplexobj(value)
    made: Derivative = (grad if scalar else jacobian)(example.function, example.wrt, jit=jit)
    return made


def cache_info(_: Namespace) -> None:
    try:
        lines = [f"folder: {cache_folder()}", f"policy: {policy()}"]
    except ValueError as error:
        raise UsageError(str(error)) from None
    lines += [f"{part}: {count} ({terminal.size_text(size)})" for part, (count, size) in upkeep.totals().items()]
    terminal.show("".join(f"{line}\n" for line in lines))


def cache_key(_: Namespace) -> None:
    terminal.show(f"{upkeep.ci_key()}\n")


def cache_prune(options: Namespace) -> None:
    _remove(upkeep.unused_files(options.days))


def cache_clear(_: Namespace) -> None:
    _remove(list(upkeep.own_files()))


def _remove(files: list[Path]) -> None:
    try:
        size = upkeep.remove(files)
    except OSError as error:
        raise UsageError(f"cannot remove {error.filename}: {error.strerror}") from None
    terminal.show(f"Removed {len(files)} files ({terminal.size_text(size)}) from {cache_folder()}\n")


def rules(options: Namespace) -> None:
    found = [rule for rule in covered() if rule.matches(options.word)]
    render = markdown if options.markdown else listing
    terminal.show(render(found) if found else f"No rule has {options.word!r} in its name.\n")
