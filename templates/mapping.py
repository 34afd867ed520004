"""A function of scalars, applied to each element of broadcast arrays."""

from typing import Any

import numpy as np

from s2sad.templates import Array, Shape
from s2sad.templates.broadcast import chain


def flattened(args: tuple[Any, ...]) -> tuple[Shape, list[Any]]:
    """The broadcast shape, and each argument as a vector of that size. A scalar stays a scalar."""
    given = [arg if np.isscalar(arg) else np.asarray(arg) for arg in args]
    spread: Array = False
    for arg in given:
        spread = spread | np.zeros(np.shape(arg), bool) if np.ndim(arg) else spread
    shape = np.shape(spread)
    return shape, [arg if np.isscalar(arg) else np.ravel(np.broadcast_to(arg, shape)) for arg in given]


def count_of(shape: Shape) -> int:
    count = 1
    for length in shape:
        count = count * length
    return count


def elements_at(vectors: list[Any], i: int) -> list[Any]:
    return [vector if np.isscalar(vector) else vector[i] for vector in vectors]


def shaped(items: list[Any], shape: Shape) -> Array:
    return np.reshape(np.array(items), shape) if len(shape) else items[0]


def one_number(value: Any) -> Any:
    if isinstance(value, tuple | list):
        raise TypeError("elementwise needs a function that returns one number")
    return value


def mapped(function: Any, args: tuple[Any, ...]) -> Array:
    shape, vectors = flattened(args)
    return shaped([one_number(function(*elements_at(vectors, i))) for i in range(count_of(shape))], shape)


def mapped_with_tangent(slopes: Any, args: tuple[Any, ...], tangents: tuple[Any, ...]) -> Any:
    """One pass gives the values and all partials. `slopes(*scalars)` gives a value and its pullback."""
    shape, vectors = flattened(args)
    count, values = count_of(shape), []
    of_real_part = [np.zeros(count, np.result_type(d)) for d in tangents]
    of_imaginary_part = [np.zeros(count, np.result_type(d)) for d in tangents]
    for i in range(count):
        value, pull = slopes(*elements_at(vectors, i))
        values.append(one_number(value))
        for gradients, gradient in zip(of_real_part, pull(1.0), strict=True):
            gradients[i] = gradient
        if np.iscomplexobj(value):
            for gradients, gradient in zip(of_imaginary_part, pull(1j), strict=True):
                gradients[i] = gradient
    result, tangent = shaped(values, shape), 0.0
    for real, imaginary, d in zip(of_real_part, of_imaginary_part, tangents, strict=True):
        tangent = tangent + along(real, shape, d)
        if np.iscomplexobj(result):
            tangent = tangent + 1j * along(imaginary, shape, d)
    return result, tangent


def along(gradients: Array, shape: Shape, d: Array) -> Array:
    partial = np.reshape(np.conjugate(gradients) if np.iscomplexobj(gradients) else np.copy(gradients), shape)
    return np.real(chain(partial, d)) if np.iscomplexobj(gradients) else chain(partial, d)
