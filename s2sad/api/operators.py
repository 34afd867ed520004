"""The operators. Each takes has_aux, jit, strict, checkpoint, debug and backend, as `grad` does."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol, overload

from s2sad.api.derivative import Derivative
from s2sad.api.options import recipe_for
from s2sad.backends.base import Backend
from s2sad.points import Point, require_linear
from s2sad.request import Argnums
from s2sad.templates import operators

Function = Callable[..., Any]


class Decorator(Protocol):
    def __call__(self, f: Function, /) -> Derivative: ...


def _derivative(operator: str, f: Function | None, argnums: Argnums, **options: Any) -> Any:
    recipe = recipe_for(operator, argnums, **options)
    return functools.partial(Derivative, recipe=recipe) if f is None else Derivative(f, recipe)


@overload
def grad(f: Function, argnums: Argnums = 0, **options: Any) -> Derivative: ...
@overload
def grad(*, argnums: Argnums = 0, **options: Any) -> Decorator: ...
def grad(
    f: Function | None = None,
    argnums: Argnums = 0,
    *,
    has_aux: bool = False,
    jit: bool = False,
    strict: bool = False,
    checkpoint: bool = False,
    debug: bool = False,
    backend: Backend | None = None,
    **others: Any,
) -> Any:
    """The gradient of a function with a real scalar output. Also a decorator, with or without arguments.

    `argnums` is a position, a name, or a tuple of them, for which the gradients come as a tuple. With `has_aux`,
    f returns (value, aux) and the result is (gradient, aux). `jit` compiles to native code what can be.
    `strict` refuses what the compiler cannot handle, instead of taking the general path. `checkpoint` keeps about
    sqrt(n) states of each outermost loop, and repeats the steps between them. `debug` raises FloatingPointError
    if the gradient holds NaN or inf, and names the operation that made it.
    """
    options = {"has_aux": has_aux, "jit": jit, "strict": strict, "checkpoint": checkpoint, "backend": backend}
    return _derivative("grad", f, argnums, debug=debug, **options, **others)


@overload
def value_and_grad(f: Function, argnums: Argnums = 0, **options: Any) -> Derivative: ...
@overload
def value_and_grad(*, argnums: Argnums = 0, **options: Any) -> Decorator: ...
def value_and_grad(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """Like `grad`, but the result is (value, gradient), or ((value, aux), gradient) with `has_aux`."""
    return _derivative("value_and_grad", f, argnums, **options)


def derivative(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """The derivative with respect to a scalar. It has the structure of the output."""
    return _derivative("derivative", f, argnums, **options)


def value_and_derivative(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """(value, derivative)."""
    return _derivative("value_and_derivative", f, argnums, **options)


def jacobian(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """The Jacobian, of shape `output.shape + argument.shape`. A complex argument needs `holomorphic=True`.

    With `sparsity`, a matrix that is nonzero wherever the Jacobian may be, the result is a scipy.sparse array.
    """
    return _derivative("jacobian", f, argnums, **options)


def value_and_jacobian(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """(value, Jacobian)."""
    return _derivative("value_and_jacobian", f, argnums, **options)


def hessian(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """The Jacobian of the Jacobian, with the same options."""
    return _derivative("hessian", f, argnums, **options)


def value_and_hessian(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """(value, Hessian)."""
    return _derivative("value_and_hessian", f, argnums, **options)


def value_grad_and_hessian(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """(value, gradient, Hessian)."""
    return _derivative("value_grad_and_hessian", f, argnums, **options)


def hvp(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """`hvp(f)(x, v, *rest)` is the Hessian of `f(x, *rest)` times v, as scipy.optimize wants for `hessp`."""
    return _derivative("hvp", f, argnums, **options)


def lazy_derivative(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """`derivative` as a matrix of one column that is never formed."""
    return _derivative("lazy_derivative", f, argnums, **options)


def lazy_gradient(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """The gradient as a matrix of one row that is never formed."""
    return _derivative("lazy_gradient", f, argnums, **options)


def lazy_jacobian(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """The Jacobian as a matrix that is never formed, and that scipy.sparse.linalg accepts."""
    return _derivative("lazy_jacobian", f, argnums, **options)


def lazy_hessian(f: Function | None = None, argnums: Argnums = 0, **options: Any) -> Any:
    """The Hessian as a matrix that is never formed."""
    return _derivative("lazy_hessian", f, argnums, **options)


def _at(operator: str, f: Function, primals: tuple[Any, ...], argnums: Any, options: dict[str, Any]) -> Point:
    chosen = tuple(range(len(primals))) if argnums is None else argnums
    return Point(
        recipe_for(operator, chosen if isinstance(chosen, tuple | list) else (chosen,), **options), f, primals, {}
    )


def vjp(f: Function, *primals: Any, argnums: Argnums | None = None, **options: Any) -> tuple[Any, Function]:
    """(value, pullback). The pullback takes a cotangent like the value, and can be called again and again.

    It gives a tuple with one gradient for each of `argnums`, by default for every argument.
    """
    return operators.pulling(_at("vjp", f, primals, argnums, options))


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any], **options: Any) -> tuple[Any, Any]:
    """(value, tangent), for one tangent for each argument. None marks an argument or a leaf as inactive."""
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError("jvp takes the primals and the tangents as tuples, with one item for each argument")
    if len(primals) != len(tangents):
        raise ValueError(f"jvp got {len(primals)} primals but {len(tangents)} tangents")
    places = tuple([i for i, tangent in enumerate(tangents) if tangent is not None])
    return operators.tangent_of(_at("jvp", f, tuple(primals), places, options), tuple([tangents[i] for i in places]))


def linearize(f: Function, *primals: Any, argnums: Argnums | None = None, **options: Any) -> tuple[Any, Function]:
    """(value, push). `push(*tangents)` takes a tangent for each of `argnums`, and does not run f again."""
    at = _at("linearize", f, primals, argnums, options)
    value, push = operators.pushing(at)
    return value, functools.partial(operators.spread, push, len(at.places))


def linear_transpose(linear: Function, *primals: Any, **options: Any) -> Function:
    """The adjoint of `linear`, as a function from a cotangent to a tuple.

    The primals give only shapes and dtypes. A function that is not linear is refused.
    """
    at = _at("linear_transpose", linear, primals, None, options)
    require_linear(at)
    return operators.pulling(at)[1]  # type: ignore[no-any-return]
