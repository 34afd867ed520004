"""A function, and the arguments at which it is differentiated. Every operator is a formula on one of these."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable
from typing import Any

from s2sad.errors import DifferentiationError
from s2sad.ir.kinds import is_device_class, is_number
from s2sad.registry import structural
from s2sad.request import Argnums, Recipe
from s2sad.signatures import callee_of, places_of, position_in
from s2sad.templates import buffers, operators
from s2sad.trees import arrays_in
from s2sad.wrappers import Wrapper

Function = Callable[..., Any]
Places = tuple[int | str, ...]


class Derived(Wrapper):
    """What an operator gives."""

    recipe: Recipe

    @structural
    def __init__(self, primal: Function, recipe: Recipe) -> None:
        super().__init__(primal)
        self.recipe = recipe

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        recipe = self.recipe
        if recipe.operator == "hvp":
            at = Point(recipe, self.primal, (args[0], *args[2:]), kwargs)
            return formulas_for(at).hvp(at, args[1])
        at = Point(recipe, self.primal, args, kwargs)
        return getattr(formulas_for(at), recipe.operator)(at)


class Point:
    """The last three methods are all that differentiates. The compiler and the recorder each have their own."""

    def __init__(self, recipe: Recipe, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.recipe, self.function = recipe, function
        self.places, self.args, self.kwargs = differentiated(function, recipe.argnums, args, kwargs)
        self.primals = tuple([self.kwargs[at] if isinstance(at, str) else self.args[at] for at in self.places])

    def output(self, result: Any) -> Any:
        """The part of a result that is differentiated."""
        return result[0] if self.recipe.has_aux else result

    def of_derivative(self, operator: str) -> Point:
        """The same arguments, for the function that gives (derivative, (result, derivative))."""
        inner, outer = levels_of(self.recipe, operator)
        return Point(outer, Derived(self.function, inner), self.args, self.kwargs)

    def gradient(self) -> tuple[Any, tuple[Any, ...]]:
        """The result, and a gradient for each primal."""
        return self.recipe.backend._gradient(self)  # type: ignore[no-any-return]

    def pushforward(self, tangents: tuple[Any, ...]) -> tuple[Any, Any]:
        """The result, and the tangent of its output."""
        return self.recipe.backend._pushforward(self, tangents)  # type: ignore[no-any-return]

    def linearise(self, push: bool, pull: bool) -> tuple[Any, Function | None, Function | None]:
        """The result, `push(tangents)` and `pull(cotangent)`. There is at least one, and either may be None."""
        return self.recipe.backend._linearise(self, push, pull)  # type: ignore[no-any-return]


def is_on_device(at: Point) -> bool:
    return "cupy" in sys.modules and any(is_device_class(type(each)) for each in arrays_in((at.args, at.kwargs)))


def for_arrays_of(at: Point, code: Any) -> Any:
    """s2sad's own code, for running uncompiled. The compiler and the recorder find the device by themselves."""
    if not is_on_device(at):
        return code
    from s2sad.cuda.rebinding import rebound

    return rebound(code)


def formulas_for(at: Point) -> Any:
    return for_arrays_of(at, operators)


def require_linear(at: Point) -> None:
    if not formulas_for(at).is_linear(at):
        _refuse_nonlinear(at.function)


@structural
def _refuse_nonlinear(function: Function) -> None:
    position = position_in(callee_of(function).function.__code__)
    raise DifferentiationError("this function is not linear, so it has no transpose", position, "Use vjp or linearize.")


@structural
def levels_of(recipe: Recipe, operator: str) -> tuple[Recipe, Recipe]:
    outer, inner = recipe.backend._levels
    operator = inner._inner_operator(operator)
    return (
        dataclasses.replace(recipe, operator=operator, backend=inner, sparsity=None),
        dataclasses.replace(recipe, operator="jvp", has_aux=True, backend=outer),
    )


@structural
def differentiated(
    function: Function, argnums: Argnums, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Places, tuple[Any, ...], dict[str, Any]]:
    """Where the differentiated arguments are, and the arguments, with integers in those places made floats."""
    places, defaults = places_of(function, argnums, len(args), tuple(kwargs))

    def given(place: int | str, value: Any) -> Any:
        if place in places and (value is None or isinstance(value, str | bool)):
            raise TypeError(f"cannot differentiate with respect to argument {place!r}: it is {_described(value)}")
        return buffers.promoted(value) if place in places and is_number(value) else value

    named = {name: given(name, value) for name, value in (kwargs | defaults).items()}
    return places, tuple(given(i, value) for i, value in enumerate(args)), named


def _described(value: Any) -> str:
    return "a string" if isinstance(value, str) else repr(value)
