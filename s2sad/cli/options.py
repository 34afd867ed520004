"""The commands, their options, and their help."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from s2sad.cli import commands
from s2sad.cli.emit import MODES

EXAMPLES = """\
examples:
  s2sad emit model.py:loss -o loss_grad.py
  s2sad build --check
  s2sad check model.py:loss --args "f64[3], f64[20,3]"
  s2sad explain model.py:loss --inputs batch.npz --jit
  s2sad cache info
  s2sad rules linalg

exit status: 0 for success, 1 for a finding (a refusal, a stale module, a mismatch), 2 for bad usage
"""
EMIT = """\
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
BUILD = """\
in pyproject.toml:
  [[tool.s2sad.modules]]
  function = "model:loss"
  wrt = ["w"]
  output = "model_grad.py"      # optional: mode, args, jit

examples:
  s2sad build
  s2sad build --check
  s2sad build --config packages/model/pyproject.toml

exit status: 0 if all modules are up to date or were written, 1 if one is stale or refused, 2 for bad usage
"""
VALUES = """\
values for --args:
  f64  c128  int  f64[3,4]  f32[()]        a random scalar, or a random array of that shape
  10  -0.5  'mean'  None  True             just this value
  (f64, 3)  [f64[2], f64[2]]  {'w': f64}   a tuple, list or dict of these

examples:
  s2sad {command} model.py:loss --args "f64[3], f64[20,3], steps=10"
  s2sad {command} model.py:loss --wrt w,b --inputs batch.npz
  s2sad {command} model.py:loss --inputs batch.npz --jit

exit status: {status}, 2 for bad usage
"""
CACHE = """\
The folder is S2SAD_CACHE_DIR, or else your user's cache folder.

examples:
  s2sad cache info
  echo "key=$(s2sad cache key)" >> "$GITHUB_OUTPUT"
  s2sad cache prune --days 7
  s2sad cache clear
"""
RULES = """\
examples:
  s2sad rules
  s2sad rules linalg
"""


def parser() -> argparse.ArgumentParser:
    summary = "Source-to-source automatic differentiation for Python and NumPy."
    raw = argparse.RawDescriptionHelpFormatter
    whole = argparse.ArgumentParser("s2sad", description=summary, epilog=EXAMPLES, formatter_class=raw)
    choices = whole.add_subparsers(title="commands", required=True)
    for add in (_add_emit, _add_build, _add_check, _add_explain, _add_cache, _add_rules):
        add(choices)
    return whole


def _command(choices: Any, name: str, summary: str, epilog: str, run: Any = None) -> argparse.ArgumentParser:
    raw = argparse.RawDescriptionHelpFormatter
    command: argparse.ArgumentParser = choices.add_parser(
        name, help=summary, description=summary, epilog=epilog, formatter_class=raw
    )
    command.set_defaults(run=run)
    return command


def _add_target(command: argparse.ArgumentParser) -> None:
    command.add_argument("target", metavar="TARGET", help="path/to/file.py:function or package.module:function")
    command.add_argument(
        "--wrt", metavar="NAME[,NAME]", action="append", help="the arguments to differentiate (default: the first)"
    )


def _add_values(command: argparse.ArgumentParser) -> None:
    _add_target(command)
    command.add_argument("--args", metavar="VALUES", default="", help="the arguments, in order or as NAME=VALUE")
    command.add_argument("--inputs", metavar="FILE.npz", type=Path, help="arguments saved by numpy.savez")
    command.add_argument("--jit", action="store_true", help="compile with Numba what can be")
    command.add_argument("--seed", type=_natural, default=0, help="for the random values (default: 0)")


def _add_emit(choices: Any) -> None:
    summary = "write the derivative of a function as a module that runs without s2sad"
    command = _command(choices, "emit", summary, EMIT, commands.emit)
    _add_target(command)
    modes = "; ".join(f"{name} defines {mode.defines}" for name, mode in MODES.items())
    command.add_argument("--mode", choices=MODES, default="reverse", help=f"{modes} (default: reverse)")
    command.add_argument("--args", metavar="KINDS", default="", help="the arguments' kinds, in order or as NAME=KIND")
    command.add_argument(
        "--target",
        dest="platform",
        choices=("numpy", "cuda"),
        default="numpy",
        help="cuda prints a module for CuPy arrays, with fused kernels (default: numpy)",
    )
    command.add_argument("-o", "--output", metavar="FILE", type=Path, help="where to write (default: standard output)")


def _add_build(choices: Any) -> None:
    command = _command(choices, "build", "write the modules that pyproject.toml lists", BUILD, commands.build)
    command.add_argument("--check", action="store_true", help="write nothing, and print a diff for each stale module")
    command.add_argument(
        "--config", metavar="FILE", type=Path, help="the pyproject.toml (default: the nearest, here or above)"
    )


def _add_check(choices: Any) -> None:
    epilog = VALUES.replace("{command}", "check").replace("{status}", "0 if they agree, 1 if not")
    _add_values(_command(choices, "check", "compare a derivative with finite differences", epilog, commands.check))


def _add_explain(choices: Any) -> None:
    summary = "say for each function whether it is native, compiled or on the general path, and why"
    epilog = VALUES.replace("{command}", "explain").replace("{status}", "0, or 1 if the derivative was refused")
    _add_values(_command(choices, "explain", summary, epilog, commands.explain))


def _add_cache(choices: Any) -> None:
    command = _command(choices, "cache", "look after the cache of compiled derivatives", CACHE)
    actions = command.add_subparsers(title="actions", required=True)
    _command(actions, "info", "show where the cache is and what it holds", CACHE, commands.cache_info)
    _command(actions, "key", "print a string to key a CI cache with", CACHE, commands.cache_key)
    prune = _command(actions, "prune", "remove what has not been used lately", CACHE, commands.cache_prune)
    prune.add_argument("--days", type=_natural, default=30, help="keep what was used this recently (default: 30)")
    _command(actions, "clear", "remove all of s2sad's files, and no others", CACHE, commands.cache_clear)


def _add_rules(choices: Any) -> None:
    command = _command(
        choices, "rules", "list the library functions that have a derivative rule", RULES, commands.rules
    )
    command.add_argument("word", metavar="WORD", nargs="?", default="", help="only those with this in their name")
    command.add_argument("--markdown", action="store_true", help="print the list as a Markdown page")


def _natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)
