"""The s2sad command."""

from __future__ import annotations

import argparse
import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

from s2sad.cli.emit import emit
from s2sad.cli.output import check_destination, print_text, write_module
from s2sad.cli.rules import covered, listing, markdown
from s2sad.cli.target import load_target
from s2sad.cli.usage import UsageError
from s2sad.errors import DifferentiationError
from s2sad.request import Mode

MODES = {"reverse": Mode.GRADIENT, "forward": Mode.TANGENT}
EXAMPLES = """\
examples:
  s2sad emit model.py:loss -o loss_grad.py
  s2sad rules linalg
"""
EMIT_HELP = """\
kinds for --args:
  f64 f32 c128 c64 i64 i32 bool int float complex   a scalar
  f64[:]  c128[:,:]  f32[()]  f64[...]              an array with one axis, two, none, or any number
  any                                               any number or array, real or complex
  (f64, int)  [f64[:], f64[:]]  {'w': f64[:]}       a tuple, list or dict with just these items
  'mean'  None  True  False                         just this value

An argument that --args leaves out takes its kind from its annotation and default, or else is `any`.

examples:
  s2sad emit model.py:loss
  s2sad emit model.py:loss --wrt w,b --args "f64[:], f64, f64[:,:]" -o loss_grad.py
  s2sad emit model.py:simulate --mode forward --args "steps=int"
  s2sad emit package.module:energy --args "{'r': f64[:,:], 'q': f64[:]}"

exit status: 0 if the module was written, 1 if the derivative was refused, 2 for bad usage
"""


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    try:
        options.run(options)
    except UsageError as error:
        print(f"s2sad: error: {error}", file=sys.stderr)
        return 2
    except DifferentiationError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def _emit(options: argparse.Namespace) -> None:
    destination = None if options.output == Path("-") else options.output
    # What the user's module prints while it is imported must not end up in the emitted source.
    with contextlib.redirect_stdout(sys.stderr):
        target = load_target(options.target)
        if destination:
            check_destination(destination, target.module)
        text = emit(target, MODES[options.mode], ",".join(options.wrt) if options.wrt else None, options.args)
    if destination:
        write_module(destination, text)
    else:
        print_text(text)


def _rules(options: argparse.Namespace) -> None:
    rules = [rule for rule in covered() if rule.matches(options.word)]
    render = markdown if options.markdown else listing
    print_text(render(rules) if rules else f"No rule has {options.word!r} in its name.\n")


def _parser() -> argparse.ArgumentParser:
    raw = argparse.RawDescriptionHelpFormatter
    summary = "Source-to-source automatic differentiation for Python and NumPy."
    parser = argparse.ArgumentParser("s2sad", description=summary, epilog=EXAMPLES, formatter_class=raw)
    commands = parser.add_subparsers(title="commands", required=True)

    summary = "write the derivative of a function as a module that runs without s2sad"
    command = commands.add_parser("emit", help=summary, description=summary, epilog=EMIT_HELP, formatter_class=raw)
    command.add_argument("target", metavar="TARGET", help="path/to/file.py:function or package.module:function")
    command.add_argument(
        "--wrt", metavar="NAME[,NAME]", action="append", help="the arguments to differentiate (default: the first)"
    )
    command.add_argument(
        "--mode",
        choices=MODES,
        default="reverse",
        help="reverse (the default) defines grad_NAME and value_and_grad_NAME; forward defines jvp_NAME",
    )
    command.add_argument("--args", metavar="KINDS", default="", help="the arguments' kinds, in order or as NAME=KIND")
    command.add_argument("-o", "--output", metavar="FILE", type=Path, help="where to write (default: standard output)")
    command.set_defaults(run=_emit)

    summary = "list the library functions that have a derivative rule"
    command = commands.add_parser("rules", help=summary, description=summary)
    command.add_argument("word", metavar="WORD", nargs="?", default="", help="only those with this in their name")
    command.add_argument("--markdown", action="store_true", help="print the list as a Markdown page")
    command.set_defaults(run=_rules)
    return parser
