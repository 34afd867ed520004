"""grad, value_and_grad, jvp and vjp."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from s2sad.api.dispatch import Shape, Specialisation, specialise
from s2sad.api.signatures import Argnums, argument_names, check_argnums, default_of, plain_function, resolve_argnums
from s2sad.frontend.entry import EVERY_LEAF, pattern_of
from s2sad.modes.entries import Mode
from s2sad.pipeline import Request

Function = Callable[..., Any]


@dataclass(frozen=True)
class _Options:
    has_aux: bool = False
    jit: bool = False
    strict: bool = False
    backend: None = None

    def __post_init__(self) -> None:
        if self.backend is not None:
            raise ValueError("backend must be None: s2sad's own compiler is the only one")


@dataclass(frozen=True)
class _Bound:
    """A call with its derivative program chosen."""

    function: types.FunctionType
    values: tuple[Any, ...]
    specialisation: Specialisation


@functools.lru_cache(maxsize=1024)
def _shape(
    code: types.CodeType, count: int, keywords: tuple[str, ...], wrt: tuple[str, ...], request: Request
) -> Shape:
    names = argument_names(code, count, keywords)
    return Shape(names + tuple(name for name in wrt if name not in names), count, wrt, request)


def _bind(f: Function, args: tuple[Any, ...], kwargs: dict[str, Any], wrt: tuple[str, ...], request: Request) -> _Bound:
    function, leading = plain_function(f)
    shape = _shape(function.__code__, len(leading) + len(args), tuple(kwargs), wrt, request)
    values = (*leading, *args, *kwargs.values())
    values += tuple(default_of(function, name) for name in shape.names[len(values) :])
    return _Bound(function, values, specialise(function, shape, values, dict.fromkeys(wrt, EVERY_LEAF)))


class Gradient:
    """What grad and value_and_grad return. `primal` is the function itself."""

    def __init__(self, primal: Function, argnums: Argnums, options: _Options, with_value: bool) -> None:
        plain_function(primal)
        functools.update_wrapper(self, primal, updated=())
        self.primal = primal
        self._argnums, self._options, self._with_value = argnums, options, with_value
        self._chosen = check_argnums(argnums)
        self._request = Request(Mode.GRADIENT, options.has_aux, single=not isinstance(argnums, tuple | list))

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Bound:
        wrt = resolve_argnums(self.primal, self._chosen, len(args), tuple(kwargs))
        return _bind(self.primal, args, kwargs, wrt, self._request)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        bound = self._bind(args, kwargs)
        value, gradient = bound.specialisation.on_numpy(bound.function, bound.values)
        if self._with_value:
            return value, gradient
        return (gradient, value[1]) if self._options.has_aux else gradient

    def __get__(self, instance: Any, owner: type | None = None) -> Gradient:
        if instance is None:
            return self
        return Gradient(types.MethodType(self.primal, instance), self._argnums, self._options, self._with_value)

    def source(self, /, *args: Any, **kwargs: Any) -> str:
        """The module that is generated for arguments of these kinds."""
        return self._bind(args, kwargs).specialisation.on_numpy.module.text


def grad(f, argnums=0, **options):
    return Gradient(f, argnums, _Options(**options), False)


def value_and_grad(f, argnums=0, **options):
    return Gradient(f, argnums, _Options(**options), True)


def vjp(f: Function, *primals: Any, argnums: Argnums | None = None, **options: Any) -> tuple[Any, Function]:
    settings = _Options(**options)
    chosen = tuple(range(len(primals))) if argnums is None else check_argnums(argnums)
    bound = _bind(
        f, primals, {}, resolve_argnums(f, chosen, len(primals), ()), Request(Mode.PULLBACK, settings.has_aux)
    )
    loaded = bound.specialisation.on_numpy
    value, pullback = loaded(bound.function, bound.values)
    return value, functools.partial(loaded.guarded, pullback)


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any], **options: Any) -> tuple[Any, Any]:
    settings = _Options(**options)
    function, leading = plain_function(f)
    values = (*leading, *primals)
    names = argument_names(function.__code__, len(values), ())
    given = {name: t for name, t in zip(names[len(leading) :], tangents, strict=True) if t is not None}
    shape = Shape(
        names, len(values), tuple(given), Request(Mode.TANGENT, settings.has_aux), pattern_of(tuple(tangents))
    )
    return specialise(function, shape, values, given).on_numpy(function, (*values, *given.values()))
