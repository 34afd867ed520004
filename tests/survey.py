"""Runs both front ends over the functions of installed packages, without calling them.

A method's `self` is an object of which nothing is known, and every other required argument is a vector. The first
vector is differentiated.
"""

import collections
import contextlib
import gc
import importlib
import inspect
import pkgutil
import sys
import traceback
import types
import warnings
from pathlib import Path

import numpy as np

from s2sad import DifferentiationError
from s2sad.frontend.context import Hints
from s2sad.frontend.entry import Argument, Call, lower
from s2sad.frontend.source import source_of
from s2sad.frontend.values import Declared
from s2sad.general.rewriting import rewritten
from s2sad.ir.kinds import UNKNOWN
from s2sad.pipeline import compiling
from s2sad.trees import EVERY_LEAF

NOT_LIBRARY_CODE = {"tests", "conftest", "setup", "__main__", "_pyinstaller", "_precompute"}


def import_all(package):
    """A module that needs something which is not installed is passed over."""
    for module in pkgutil.iter_modules(getattr(package, "__path__", ()), f"{package.__name__}."):
        if NOT_LIBRARY_CODE.isdisjoint(module.name.split(".")):
            with warnings.catch_warnings(action="ignore"), contextlib.suppress(ImportError):
                import_all(importlib.import_module(module.name))


def functions_of(*packages):
    """One function for each piece of code in the imported modules. Local functions go with the one around them."""
    folders = tuple(f"{Path(package.__file__).parent}/" for package in packages)
    found = {
        (each.__code__.co_filename, each.__code__.co_firstlineno, each.__code__.co_qualname): each
        for each in gc.get_objects()
        if type(each) is types.FunctionType and each.__code__.co_filename.startswith(folders)
    }
    return [found[place] for place in sorted(found) if not place[2].endswith("__annotate__")]


def compile_call(function):
    code, arguments, wrt = function.__code__, [], []
    required = code.co_varnames[: code.co_argcount - len(function.__defaults__ or ())]
    keywords = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    if code.co_flags & inspect.CO_VARARGS and not function.__defaults__:
        required += (f"{code.co_varnames[code.co_argcount + code.co_kwonlyargcount]}_0",)
    for name in (*required, *(name for name in keywords if name not in (function.__kwdefaults__ or {}))):
        if name in ("self", "cls"):
            arguments.append(Argument(name, Declared(UNKNOWN, ())))
        else:
            arguments.append(Argument(name, np.ones(3), None if wrt else EVERY_LEAF, name in keywords))
            wrt = wrt or [name]
    lower(Call(function, tuple(arguments), tuple(wrt)), Hints())


def rewrite(function):
    rewritten(source_of(function), function.__code__)


def outcome(front_end, function):
    """Whether it is accepted, refused or a fault, and for a fault the exception."""
    try:
        with compiling(), warnings.catch_warnings(action="ignore"):
            front_end(function)
    except DifferentiationError as refusal:
        # The compiler turns its own exceptions into refusals, so that the general path can take over.
        if refusal.__cause__ or not refusal.position:
            return "faults", refusal.__cause__ or refusal
        return "refused", None
    except Exception as error:
        return "faults", error
    return "accepted", None


def survey(functions):
    """Prints each fault, and counts the outcomes of each front end."""
    counts = {"compiler": collections.Counter(), "general path": collections.Counter()}
    for function in functions:
        for name, front_end in zip(counts, (compile_call, rewrite), strict=True):
            result, fault = outcome(front_end, function)
            counts[name][result] += 1
            if fault:
                code, frame = function.__code__, traceback.extract_tb(fault.__traceback__)[-1]
                print(f"{code.co_filename}:{code.co_firstlineno}: {code.co_qualname}")
                print(f"    {fault!r:.200} at {frame.filename}:{frame.lineno}", flush=True)
    return counts


def main(names):
    packages = [importlib.import_module(name) for name in names]
    for package in packages:
        import_all(package)
    functions = functions_of(*packages)
    counts = survey(functions)
    print(f"{len(functions)} functions of", " and ".join(f"{each.__name__} {each.__version__}" for each in packages))
    for name, count in counts.items():
        print(f"{name}:", ", ".join(f"{count[result]} {result}" for result in ("accepted", "refused", "faults")))
    return any(count["faults"] for count in counts.values())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["numpy", "scipy"]))
