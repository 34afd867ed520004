"""grad, value_and_grad, jvp and vjp."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any, overload

from s2sad.api.dispatch import Pattern, pattern_for
from s2sad.api.invocation import Invocation, Options
from s2sad.frontend.entry import pattern_of
from s2sad.request import Mode, Request
from s2sad.signatures import Argnums, argument_names, check_argnums, default_of, plain_function, resolve_argnums

Function = Callable[..., Any]


def _pattern(f: Function, argnums: Argnums, count: int, keywords: tuple[str, ...], request: Request) -> Pattern:
    function, leading = plain_function(f)
    code, wrt = function.__code__, resolve_argnums(f, check_argnums(argnums), count, keywords)
    names = argument_names(code, len(leading) + count, keywords)
    names += tuple(name for name in wrt if name not in names)
    return pattern_for(code, code.co_filename, names, len(leading) + count, wrt, request)


def _values(function: types.FunctionType, pattern: Pattern, given: tuple[Any, ...]) -> tuple[Any, ...]:
    """A differentiated argument that the call leaves out is passed its default."""
    missing = pattern.names[len(given) :]
    return (*given, *(default_of(function, name) for name in missing)) if missing else given


class Gradient:
    """What grad and value_and_grad return. `primal` is the function itself."""

    def __init__(self, primal: Function, argnums: Argnums, options: Options, with_value: bool) -> None:
        self._function, self._leading = plain_function(primal)
        check_argnums(argnums)
        functools.update_wrapper(self, primal, updated=())
        self.primal = primal
        self._argnums, self._options, self._with_value = argnums, options, with_value
        self._patterns: dict[Any, Pattern] = {}

    def _invocation(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Invocation:
        key = (id(self._function.__code__), len(args), *kwargs)
        if key not in self._patterns:
            request = Request(Mode.GRADIENT, self._options.has_aux, single=isinstance(self._argnums, int | str))
            self._patterns[key] = _pattern(self.primal, self._argnums, len(args), tuple(kwargs), request)
        pattern = self._patterns[key]
        values = _values(self._function, pattern, (*self._leading, *args, *kwargs.values()))
        return Invocation(self._function, pattern, values, self._options)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        value, gradient = self._invocation(args, kwargs).run()
        if self._with_value:
            return value, gradient
        return (gradient, value[1]) if self._options.has_aux else gradient

    def __get__(self, instance: Any, owner: type | None = None) -> Gradient:
        if instance is None:
            return self
        return Gradient(types.MethodType(self.primal, instance), self._argnums, self._options, self._with_value)

    def source(self, /, *args: Any, **kwargs: Any) -> str:
        """The module that is generated for arguments of these kinds."""
        return self._invocation(args, kwargs).source()

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """For each function: whether it is native, compiled or on the general path, and the line that decided it.

        Under jit=True and on the general path this runs the function.
        """
        return self._invocation(args, kwargs).explain()


@overload
def grad(
    f: Function, argnums: Argnums = 0, *, has_aux: bool = ..., jit: bool = ..., strict: bool = ..., backend: None = ...
) -> Gradient: ...
@overload
def grad(
    *, argnums: Argnums = 0, has_aux: bool = ..., jit: bool = ..., strict: bool = ..., backend: None = ...
) -> Callable[[Function], Gradient]: ...
def grad(
    f: Function | None = None,
    argnums: Argnums = 0,
    *,
    has_aux: bool = False,
    jit: bool = False,
    strict: bool = False,
    backend: None = None,
) -> Any:
    """The gradient of a function with a real scalar output. Also a decorator, with or without arguments.

    `argnums` is a position, a name, or a tuple of them, for which the gradients come as a tuple. With `has_aux`,
    f returns (value, aux) and the result is (gradient, aux). `jit` compiles to native code what can be.
    `strict` refuses what the compiler cannot handle, instead of taking the general path.
    """
    make = functools.partial(
        Gradient, argnums=argnums, options=Options(has_aux, jit, strict, backend), with_value=False
    )
    return make if f is None else make(f)


@overload
def value_and_grad(f: Function, argnums: Argnums = 0, **options: Any) -> Gradient: ...
@overload
def value_and_grad(*, argnums: Argnums = 0, **options: Any) -> Callable[[Function], Gradient]: ...
def value_and_grad(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """Like `grad`, but the result is (value, gradient), or ((value, aux), gradient) with `has_aux`."""
    make = functools.partial(Gradient, argnums=argnums, options=Options(**options), with_value=True)
    return make if f is None else make(f)


def vjp(f: Function, *primals: Any, argnums: Argnums | None = None, **options: Any) -> tuple[Any, Function]:
    """(value, pullback). The pullback takes a cotangent like the value, and can be called again and again.

    It gives a tuple with one gradient for each of `argnums`, by default for every argument.
    """
    settings, (function, leading) = Options(**options), plain_function(f)
    chosen = tuple(range(len(primals))) if argnums is None else argnums
    pattern = _pattern(f, chosen, len(primals), (), Request(Mode.PULLBACK, settings.has_aux))
    return Invocation(function, pattern, _values(function, pattern, (*leading, *primals)), settings).run()


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any], **options: Any) -> tuple[Any, Any]:
    """(value, tangent), for one tangent for each argument. None marks an argument or a leaf as inactive."""
    settings, (function, leading) = Options(**options), plain_function(f)
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError("jvp takes the primals and the tangents as tuples, with one item for each argument")
    if len(primals) != len(tangents):
        raise ValueError(f"jvp got {len(primals)} primals but {len(tangents)} tangents")
    code, values = function.__code__, (*leading, *primals)
    names = argument_names(code, len(values), ())
    given = {name: t for name, t in zip(names[len(leading) :], tangents, strict=True) if t is not None}
    request, structure = Request(Mode.TANGENT, settings.has_aux), pattern_of(tuple(tangents))
    pattern = pattern_for(code, code.co_filename, names, len(values), tuple(given), request, structure)
    return Invocation(function, pattern, values, settings, tuple(given.values())).run()
