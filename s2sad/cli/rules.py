"""The library functions that have a rule, under their public names."""

from __future__ import annotations

import importlib.util
import inspect
import itertools
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.general.callbacks import Refusal
from s2sad.places import public_place
from s2sad.registry import ATTRIBUTES, METHODS, RECORDED, TEMPLATES, Style, load_templates, templates_of

ARRAYS = "numpy.ndarray"
WIDTH = 100
INTRODUCTION = """\
# Derivative rules

These library functions have a rule, which serves both modes. A rule may cover only some keywords
or dtypes, and refuses the others. Python's operators are listed under `operator`, and the methods
and attributes of arrays under `numpy.ndarray`. `s2sad rules WORD` searches this list, and
[templates.md](templates.md) shows how to add to it.

`tools/update-rules` generates this page."""


@dataclass(frozen=True, order=True)
class Rule:
    library: str
    constant: bool
    """Its derivative is zero wherever it exists."""
    name: str

    def matches(self, word: str) -> bool:
        wanted = word.lower()
        wanted = wanted.replace("np.", "numpy.", 1) if wanted.startswith("np.") else wanted
        return wanted in f"{self.library}.{self.name}".lower()


def covered() -> list[Rule]:
    load_templates()
    if importlib.util.find_spec("scipy"):
        load_templates("scipy")
    found = [*_library_functions(), *((ARRAYS, name, function) for name, function in (METHODS | ATTRIBUTES).items())]
    rules = set()
    for library, name, function in found:
        styles = {template.style for template in templates_of(function)}
        if styles != {Style.NO_DERIVATIVE}:
            rules.add(Rule(library, styles == {Style.CONSTANT}, name))
    return sorted(rules | {Rule(library, False, name) for library, name in _recorded_functions()})


def _recorded_functions() -> Iterator[tuple[str, str]]:
    """What only the general path follows. The methods of a library's classes are listed together."""
    for function in filter(_is_followed, RECORDED):
        place = public_place(function)
        if place and not place[0].startswith("s2sad") and "._" not in place[0] and "." not in place[1]:
            yield place
            for name, member in inspect.getmembers(function, _is_followed) if isinstance(function, type) else []:
                if not isinstance(member, type) and (name.endswith("__") or not name.startswith("_")):
                    yield f"{place[0]} (methods)", name


def _is_followed(function: Any) -> bool:
    return callable(function) and function in RECORDED and not isinstance(RECORDED[function], Refusal)


def _library_functions() -> Iterator[tuple[str, str, Any]]:
    """Looks through each module that has a function with a template, so that aliases such as np.abs are found."""
    libraries = {place[0] for function in TEMPLATES if (place := public_place(function))}
    for library in libraries:
        if library.partition(".")[0] == "s2sad" or "._" in library:
            continue
        for name, function in vars(sys.modules[library]).items():
            if templates_of(function) and not name.startswith("_") and _is_exported(library, name):
                yield library, name, function
    for function in TEMPLATES:
        owner = getattr(function, "__self__", None)
        if isinstance(owner, np.ufunc) and (place := public_place(owner)):
            yield place[0], f"{place[1]}.{function.__name__}", function


def _is_exported(library: str, name: str) -> bool:
    return name in getattr(sys.modules[library], "__all__", [name])


def sections(rules: list[Rule]) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each library, with its names that carry a derivative and those whose derivative is zero."""
    for library, group in itertools.groupby(rules, key=lambda rule: rule.library):
        own = list(group)
        yield library, [rule.name for rule in own if not rule.constant], [rule.name for rule in own if rule.constant]


def listing(rules: list[Rule]) -> str:
    blocks = []
    for library, differentiable, constant in sections(rules):
        paragraphs = [" ".join(differentiable), "zero derivative: " * bool(constant) + " ".join(constant)]
        lines = [textwrap.fill(text, WIDTH, initial_indent="  ", subsequent_indent="  ") for text in paragraphs if text]
        blocks.append("\n".join([library, *lines, ""]))
    return "\n".join(blocks)


def markdown(rules: list[Rule]) -> str:
    paragraphs = [INTRODUCTION]
    for library, differentiable, constant in sections(rules):
        paragraphs.append(f"## {library}")
        for lead, names in ("", differentiable), ("Zero derivative: ", constant):
            if names:
                paragraphs.append(textwrap.fill(lead + ", ".join(f"`{name}`" for name in names), WIDTH))
    return "\n\n".join(paragraphs) + "\n"
