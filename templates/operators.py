"""Each operator, in terms of the pushforward and the pullback at a point.

These run as they stand, and are also compiled, which is how operators nest.
"""

import functools
from typing import Any

import numpy as np

from s2sad.templates import matrices_of_maps as maps
from s2sad.templates.checks import check_real_scalar
from s2sad.templates.lazy import LazyMatrix
from s2sad.trees import leaves_of, replacing_leaves

Point = Any
NOT_HOLOMORPHIC = (
    "an argument is complex, and a function of a complex number has one complex derivative only if it is holomorphic. "
    "Pass holomorphic=True if it is. Otherwise use jvp or vjp, which are right for every function."
)


def pushing(at: Point) -> tuple[Any, Any]:
    """The result, and its pushforward."""
    backend = at.recipe.backend
    result, push, pull = at.linearise(backend._pushes, not backend._pushes)
    return result, functools.partial(maps.transposed, pull, at.output(result), at.primals) if push is None else push


def pulling(at: Point) -> tuple[Any, Any]:
    backend = at.recipe.backend
    result, push, pull = at.linearise(not backend._pulls, backend._pulls)
    return result, functools.partial(maps.transposed, push, at.primals, at.output(result)) if pull is None else pull


def tangent_of(at: Point, tangents: tuple[Any, ...]) -> tuple[Any, Any]:
    if at.recipe.backend._pushes:
        return at.pushforward(tangents)  # type: ignore[no-any-return]
    result, push = pushing(at)
    return result, push(tangents)


def chosen(at: Point, derivatives: tuple[Any, ...]) -> Any:
    return derivatives[0] if at.recipe.single else derivatives


def without_value(at: Point, result: Any, derivative: Any) -> Any:
    return (derivative, result[1]) if at.recipe.has_aux else derivative


def value_and_grad(at: Point) -> tuple[Any, Any]:
    if at.recipe.backend._pulls:
        result, gradients = at.gradient()
    else:
        result, pull = pulling(at)
        check_real_scalar(at.output(result))
        gradients = pull(1.0)
    return result, chosen(at, gradients)


def grad(at: Point) -> Any:
    return without_value(at, *value_and_grad(at))


def grad_with_result(at: Point) -> Any:
    result, gradient = value_and_grad(at)
    return gradient, (result, gradient)


def linearised(at: Point, push: bool, pull: bool) -> tuple[Any, Any, Any]:
    """As `at.linearise`, where the derivative is a matrix."""
    if maps.any_complex(at.primals) and not at.recipe.holomorphic:
        raise TypeError(NOT_HOLOMORPHIC)
    result, forward, backward = at.linearise(push, pull)
    if maps.any_complex(at.primals):
        maps.require_holomorphic(forward, backward, at.primals, at.output(result))
    return result, forward, backward


def value_and_jacobian(at: Point, square: bool = False) -> tuple[Any, Any]:
    backend = at.recipe.backend
    result, push, pull = linearised(at, backend._pushes, backend._pulls and not (square and backend._pushes))
    output = at.output(result)
    if at.recipe.sparsity is not None:
        return result, at.recipe.sparsity.jacobian(maps, push, pull, at.primals, output)
    if pull is not None and np.isscalar(output) and not np.iscomplexobj(output):
        return result, chosen(at, pull(1.0))
    if push is not None and at.recipe.single and np.isscalar(at.primals[0]):
        return result, push((1.0,))
    if push is None or (pull is not None and maps.pulls_needed(output) < maps.size_of(at.primals)):
        matrix = maps.by_rows(pull, at.primals, output, not at.recipe.jit)
    else:
        matrix = maps.by_columns(push, at.primals, output, not at.recipe.jit)
    return result, maps.blocks_of(matrix, output, chosen(at, at.primals))


def jacobian(at: Point) -> Any:
    return without_value(at, *value_and_jacobian(at))


def jacobian_with_result(at: Point) -> Any:
    result, first = value_and_jacobian(at)
    return first, (result, first)


def require_scalars(primals: tuple[Any, ...]) -> None:
    for leaf in leaves_of(primals):
        if np.ndim(leaf) != 0:
            raise TypeError("derivative needs a scalar argument: use jacobian or grad for an array")


def value_and_derivative(at: Point) -> tuple[Any, Any]:
    require_scalars(at.primals)
    return value_and_jacobian(at)


def derivative(at: Point) -> Any:
    return without_value(at, *value_and_derivative(at))


def value_grad_and_hessian(at: Point) -> tuple[Any, Any, Any]:
    (_, (result, first)), second = value_and_jacobian(at.of_derivative("jacobian_with_result"), square=True)
    return result, first, second


def value_and_hessian(at: Point) -> tuple[Any, Any]:
    result, _, second = value_grad_and_hessian(at)
    return result, second


def hessian(at: Point) -> Any:
    return without_value(at, *value_and_hessian(at))


def hvp(at: Point, direction: Any) -> Any:
    """A Hessian is symmetric, so a backend with only a pullback needs just one call too."""
    outer = at.of_derivative("grad_with_result")
    if outer.recipe.backend._pushes:
        (_, (result, _)), product = outer.pushforward((direction,) if at.recipe.single else tuple(direction))
        return without_value(at, result, product)
    (_, (result, _)), pull = pulling(outer)
    return without_value(at, result, chosen(at, pull(direction)))


def lazily(at: Point) -> tuple[Any, LazyMatrix]:
    result, push, pull = linearised(at, at.recipe.backend._pushes, at.recipe.backend._pulls)
    source, target = at.primals, at.output(result)
    push = push or functools.partial(maps.transposed, pull, target, source)
    return result, LazyMatrix(push, pull or functools.partial(maps.transposed, push, source, target), source, target)


def lazy_jacobian(at: Point) -> Any:
    return without_value(at, *lazily(at))


def lazy_derivative(at: Point) -> Any:
    require_scalars(at.primals)
    return lazy_jacobian(at)


def lazy_gradient(at: Point) -> Any:
    result, matrix = lazily(at)
    check_real_scalar(at.output(result))
    return without_value(at, result, matrix)


def lazy_hessian(at: Point) -> Any:
    (_, (result, _)), matrix = lazily(at.of_derivative("jacobian_with_result"))
    return without_value(at, result, matrix)


def is_linear(at: Point) -> bool:
    """Tests a sum across zero, and a tiny and a huge multiple. Those are powers of two, which round nothing."""
    precision = min([np.finfo(np.result_type(leaf)).nmant for leaf in leaves_of(at.primals)], default=52)
    steps = np.arange(maps.size_of(at.primals))
    first = np.cos(1 + 2.3 * steps) + 1j * np.sin(2 + 1.7 * steps)
    second, huge = -first * (2 + np.sin(steps)), 2.0 ** (precision * 4 // 3)

    def image(vector: Any) -> Any:
        args = replacing_leaves(at.primals, leaves_of(maps.unraveled(vector, at.primals)))
        return maps.raveled(at.output(at.recipe.backend._call(at, args)))

    try:
        with np.errstate(all="ignore"):
            a, b = image(first), image(second)
            gaps = [image(first + second) - a - b, image(huge * first) / huge - a, image(second / huge) * huge - b]
    except (ArithmeticError, ValueError):
        return False
    bound = 2.0 ** (-precision / 2) * np.max(np.abs(a) + np.abs(b), initial=0)
    return all([bool(np.all(np.abs(gap) <= bound)) for gap in gaps])


def spread(push: Any, count: int, /, *tangents: Any) -> Any:
    if len(tangents) != count:
        raise TypeError(f"push takes a tangent for each of {count} arguments, but got {len(tangents)}")
    return push(tangents)
