"""Callables that s2sad makes from a user's function, and that the compiler and the recorder see through.

Each keeps the arguments of its `__init__` under the same names, so the compiler can make one without running that.
"""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable
from typing import Any

from s2sad.ir.kinds import is_device_class
from s2sad.registry import structural
from s2sad.request import Recipe
from s2sad.sources import adopt_sources, carried_sources
from s2sad.templates import mapping, matrices_of_maps

Function = Callable[..., Any]


class Wrapper:
    recipe: Recipe | None = None

    @structural
    def __init__(self, primal: Function) -> None:
        if not callable(primal):
            raise TypeError(f"only a function can be differentiated, not a value of type {type(primal).__name__}")
        functools.update_wrapper(self, primal, updated=())  # type: ignore[arg-type]
        self.primal = primal

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)  # type: ignore[arg-type]

    def __getstate__(self) -> dict[str, Any]:
        """As a decorator this has taken its function's name, so the function is given the name that reaches it."""
        module, name = sys.modules.get(self.__module__), getattr(self, "__qualname__", "")
        holder = functools.reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module)
        while isinstance(holder, Wrapper):
            holder, name = holder.primal, f"{name}.primal"
            if isinstance(holder, types.FunctionType):
                holder.__qualname__ = name
        return vars(self) | {"_sources": carried_sources(self.primal)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        adopt_sources(state.pop("_sources"))
        vars(self).update(state)


class LinearMap:
    """A pushforward or a pullback. It goes from a tree like `source` to one like `target`."""

    def __init__(self, apply: Function, adjoint: Function | None, source: Any, target: Any) -> None:
        self._apply, self._adjoint, self.source, self.target = apply, adjoint, source, target

    def __call__(self, given: Any) -> Any:
        return self._apply(given)

    @property
    def transposed(self) -> LinearMap:
        adjoint = self._adjoint or functools.partial(matrices_of_maps.transposed, self._apply, self.source, self.target)
        return LinearMap(adjoint, self._apply, self.target, self.source)


class Checkpointed(Wrapper):
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.primal(*args, **kwargs)


class Elementwise(Wrapper):
    def __call__(self, /, *args: Any) -> Any:
        if any(is_device_class(type(arg)) for arg in args):
            from s2sad.dispatch.mapping import mapped_on_device

            return mapped_on_device(self, args)
        return mapping.mapped(self.primal, args)


class Custom(Wrapper):
    @structural
    def __init__(self, primal: Function, nondiff_argnums: tuple[int, ...] = ()) -> None:
        super().__init__(primal)
        self.nondiff_argnums = tuple(nondiff_argnums)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.primal(*args, **kwargs)


class CustomJvp(Custom):
    rule: Function | None = None

    def defjvp(self, rule: Function) -> Function:
        """`rule(*nondiff, primals, tangents)` gives (value, tangent), and is linear in the tangents."""
        self.rule = rule
        return rule


class CustomVjp(Custom):
    forward: Function | None = None
    backward: Function | None = None

    def defvjp(self, forward: Function, backward: Function) -> None:
        """`forward(*args)` gives (value, residuals). `backward(*nondiff, residuals, cotangent)` gives a tuple."""
        self.forward, self.backward = forward, backward
