"""A user's template is spliced in as s2sad's own are, with all that it names taken for a constant."""

from __future__ import annotations

import types
from typing import Any

from s2sad.frontend.context import Context
from s2sad.frontend.externals import FIXED_LIBRARIES, check, check_identity, has_template, library_of, root
from s2sad.frontend.source import is_library
from s2sad.registry import USER_RULES, Template, is_template_code
from s2sad.sources import codes_in, names_read


def is_users(function: Any, template: Template) -> bool:
    return template in USER_RULES.get(function, ())


def assume_unchanged(ctx: Context, template: Template) -> None:
    seen: set[int] = set()
    for formula in filter(None, (template.formula, template.adjoint)):
        _assume_names(ctx, formula, root(ctx, formula, "rule"), seen)


def _assume_names(ctx: Context, function: Any, text: str, seen: set[int]) -> None:
    code = function.__code__
    seen.add(id(function))
    attributes = {name for each in codes_in(code) for name in each.co_names}
    for name, value in names_read(function).items():
        cell = f"__closure__[{code.co_freevars.index(name)}].cell_contents" if name in code.co_freevars else ""
        _assume(ctx, value, f"{text}.{cell or f'__globals__[{name!r}]'}", attributes, seen)


def _assume(ctx: Context, value: Any, text: str, attributes: set[str], seen: set[int]) -> None:
    if library_of(value) in {*FIXED_LIBRARIES - {"builtins"}, "s2sad"} and not hasattr(value, "dtype"):
        return
    if type(value) in (bool, int, float, complex, str):
        return check(ctx, f"repr({text}) == {repr(value)!r}")
    check_identity(ctx, text, value)
    if id(value) in seen or has_template(value):
        return
    if isinstance(value, types.FunctionType):
        if not (is_library(value) or is_template_code(value)):
            _assume_names(ctx, value, text, seen)
        return
    seen.add(id(value))
    if isinstance(value, list | dict):
        check(ctx, f"repr({text}) == {repr(value)!r}")
    for name in sorted(attributes.intersection(() if library_of(type(value)) == "numpy" else dir(value))):
        _assume(ctx, getattr(value, name), f"{text}.{name}", attributes, seen)
