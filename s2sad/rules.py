"""Decorators that give a derivative to a function which s2sad cannot read. docs/own-rules.md describes them.

They are the decorators of s2sad's own templates. A rule that is given here comes before any that s2sad has.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from s2sad import registry
from s2sad.api.derivative import forget_compiled
from s2sad.templates.broadcast import chain, unbroadcast

__all__ = [
    "chain",
    "composite",
    "constant",
    "elementwise",
    "general",
    "linear",
    "multilinear",
    "real_valued",
    "reduction",
    "unbroadcast",
]


def _register(functions: tuple[Any, ...], register: Callable[[], Any]) -> Any:
    for function in functions:
        if not (callable(function) and registry.is_hashable(function)):
            raise TypeError(f"a rule needs a function that can be hashed, not {function!r}: wrap it in a Python one")
    registry.load_templates()
    result = register()
    for function in functions:
        templates, own = registry.TEMPLATES[function], registry.USER_RULES.setdefault(function, [])
        own.insert(0, templates.pop())
        templates.insert(0, own[0])
    forget_compiled()
    return result


def _public(style: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(style)
    def decorator(*functions: Any, **options: Any) -> Callable[[Any], Any]:
        return lambda formula: _register(functions, lambda: style(*functions, **options)(formula))

    return decorator


composite = _public(registry.composite)
elementwise = _public(registry.elementwise)
general = _public(registry.general)
linear = _public(registry.linear)
multilinear = _public(registry.multilinear)
real_valued = _public(registry.real_valued)
reduction = _public(registry.reduction)


def constant(*functions: Any, **options: Any) -> None:
    """The derivative of these functions is zero wherever it exists."""
    _register(functions, lambda: registry.constant(*functions, **options))
