"""scipy.ndimage: linear filters."""

from typing import Any

import numpy as np
from scipy import ndimage, special

from s2sad.registry import Function, composite, constant, general, helper
from s2sad.templates import Array, Shape
from s2sad.templates.scipy_ndimage_windows import along_axis, reach_after, sliding_sum, with_border


def fresh_output(output: Any = None, **others: Any) -> bool:
    return output is None


@helper
def reach_before(shape: Shape, origin: Any, axis: int | None, flipped: bool) -> Shape:
    """How far a kernel reaches towards the start of each axis. With `axis`, the origin is for that one."""
    shifts = (
        origin if np.ndim(origin) else [origin * (axis is None or k == axis % len(shape)) for k in range(len(shape))]
    )
    before = tuple([n // 2 + int(shift) for n, shift in zip(shape, shifts, strict=True)])
    return reach_after(shape, before) if flipped else before


constant(reach_before, example=lambda shape, origin, axis, flipped: shape)


def filter_tangent(factors: Any, tangents: Any, before: Shape, mode: str) -> Array:
    """Both tuples hold an array, a kernel and the value outside the array."""
    (a, kernel, cval), (da, dkernel, dcval) = factors, tangents
    after = reach_after(np.shape(kernel), before)
    tangent = None
    if da is not None or dcval is not None:
        change = np.zeros(np.shape(a)) if da is None else da
        tangent = sliding_sum(with_border(change, before, after, mode, dcval), kernel)
    if dkernel is None:
        return tangent
    by_kernel = sliding_sum(with_border(a, before, after, mode, cval), dkernel)
    return by_kernel if tangent is None else tangent + by_kernel


def example_of_filter(input: Array, weights: Array, *others: Any, **options: Any) -> Array:
    return input + np.complex64(0) if np.iscomplexobj(weights) else input


def register_filters(whole: Function, one_axis: Function, flipped: bool) -> None:
    options: dict[str, Any] = {"wrt": ("input", "weights", "cval"), "when": fresh_output, "example": example_of_filter}

    def kernel_of(weights: Array) -> Array:
        return None if weights is None else np.flip(weights) if flipped else np.conjugate(weights)

    @general(whole, **options)
    def over_all_axes(
        input: Array,
        weights: Array,
        output: None = None,
        mode: str = "reflect",
        cval: Array = None,
        origin: Any = 0,
        *,
        dinput: Array = None,
        dweights: Array = None,
        dcval: Array = None,
    ) -> Array:
        before = reach_before(np.shape(weights), origin, None, flipped)
        return filter_tangent((input, kernel_of(weights), cval), (dinput, kernel_of(dweights), dcval), before, mode)

    @general(one_axis, **options)
    def over_one_axis(
        input: Array,
        weights: Array,
        axis: int = -1,
        output: None = None,
        mode: str = "reflect",
        cval: Array = None,
        origin: int = 0,
        *,
        dinput: Array = None,
        dweights: Array = None,
        dcval: Array = None,
    ) -> Array:
        kernel = along_axis(kernel_of(weights), axis, input)
        dkernel = None if dweights is None else along_axis(kernel_of(dweights), axis, input)
        before = reach_before(np.shape(kernel), origin, axis, flipped)
        return filter_tangent((input, kernel, cval), (dinput, dkernel, dcval), before, mode)


register_filters(ndimage.correlate, ndimage.correlate1d, flipped=False)
register_filters(ndimage.convolve, ndimage.convolve1d, flipped=True)


@general(ndimage.uniform_filter1d, wrt=("input", "cval"), when=fresh_output, example=example_of_filter)
def uniform_filter1d(
    input: Array,
    size: int,
    axis: int = -1,
    output: None = None,
    mode: str = "reflect",
    cval: Array = None,
    origin: int = 0,
    *,
    dinput: Array = None,
    dcval: Array = None,
) -> Array:
    kernel = along_axis(np.ones(size) / size, axis, input)
    before = reach_before(np.shape(kernel), origin, axis, False)
    return filter_tangent((input, kernel, cval), (dinput, None, dcval), before, mode)


def chosen_axes(a: Array, axes: Any) -> Any:
    return tuple(range(np.ndim(a))) if axes is None else (axes,) if np.isscalar(axes) else tuple(axes)


def for_axis(option: Any, position: int, axes: Any) -> Any:
    """An option is given once, or for each axis."""
    if option is None or isinstance(option, str) or not (isinstance(option, list | tuple) or np.ndim(option)):
        return option
    if len(option) != len(axes):
        raise RuntimeError("sequence argument must have length equal to input rank")
    return option[position]


@composite(ndimage.uniform_filter, when=fresh_output)
def uniform_filter(
    input: Array,
    size: Any = 3,
    output: None = None,
    mode: Any = "reflect",
    cval: Array = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    result, axes = np.array(input), chosen_axes(input, axes)
    for i, axis in enumerate(axes):
        if for_axis(size, i, axes) > 1:
            length, boundary = int(for_axis(size, i, axes)), for_axis(mode, i, axes)
            result = ndimage.uniform_filter1d(result, length, axis, None, boundary, cval, for_axis(origin, i, axes))
    return result


@composite(ndimage.gaussian_filter1d, when=fresh_output)
def gaussian_filter1d(
    input: Array,
    sigma: Array,
    axis: int = -1,
    order: int = 0,
    output: None = None,
    mode: str = "reflect",
    cval: Array = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Array:
    if order < 0:
        raise ValueError("order must be non-negative")
    reach = int(truncate * float(sigma) + 0.5) if radius is None else radius
    offsets = np.arange(-reach, reach + 1) / sigma
    bell = np.exp(-0.5 * offsets * offsets)
    weights = bell / np.sum(bell)
    if order > 0:
        weights = weights * special.eval_hermitenorm(order, offsets) / sigma**order
    return ndimage.correlate1d(input, weights, axis, None, mode, cval)


@composite(ndimage.gaussian_filter, when=fresh_output)
def gaussian_filter(
    input: Array,
    sigma: Any,
    order: Any = 0,
    output: None = None,
    mode: Any = "reflect",
    cval: Array = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Array:
    result, axes = np.array(input), chosen_axes(input, axes)
    for i, axis in enumerate(axes):
        width, boundary, reach = for_axis(sigma, i, axes), for_axis(mode, i, axes), for_axis(radius, i, axes)
        if width > 1e-15:
            derivatives = for_axis(order, i, axes)
            result = gaussian_filter1d(result, width, axis, derivatives, None, boundary, cval, truncate, radius=reach)
    return result


def gaussian_derivatives(input: Array, sigma: Any, order: int, mode: Any, cval: Array, truncate: float) -> list[Array]:
    """One for each axis. Each takes the boundary mode of its own axis."""
    axes = chosen_axes(input, None)
    return [
        gaussian_filter(
            input, sigma, [order * (i == axis) for i in axes], None, for_axis(mode, axis, axes), cval, truncate
        )
        for axis in axes
    ]


@composite(ndimage.gaussian_laplace, when=fresh_output)
def gaussian_laplace(
    input: Array, sigma: Any, output: None = None, mode: Any = "reflect", cval: Array = 0.0, *, truncate: float = 4.0
) -> Array:
    return sum(gaussian_derivatives(input, sigma, 2, mode, cval, truncate))


@composite(ndimage.gaussian_gradient_magnitude, when=fresh_output)
def gaussian_gradient_magnitude(
    input: Array, sigma: Any, output: None = None, mode: Any = "reflect", cval: Array = 0.0, *, truncate: float = 4.0
) -> Array:
    squares = sum([slope * slope for slope in gaussian_derivatives(input, sigma, 1, mode, cval, truncate)])
    return np.asarray(np.sqrt(squares), np.result_type(squares))


@composite(ndimage.laplace, when=fresh_output)
def laplace(input: Array, output: None = None, mode: Any = "reflect", cval: Array = 0.0, *, axes: Any = None) -> Array:
    axes = chosen_axes(input, axes)
    return sum(
        [ndimage.correlate1d(input, [1, -2, 1], a, None, for_axis(mode, i, axes), cval) for i, a in enumerate(axes)]
    )


def register_edge_filter(function: Function, centre: int) -> None:
    @composite(function, when=fresh_output)
    def edge_filter(
        input: Array, axis: int = -1, output: None = None, mode: Any = "reflect", cval: Array = 0.0
    ) -> Array:
        axes = chosen_axes(input, None)
        result = ndimage.correlate1d(input, [-1, 0, 1], axis, None, for_axis(mode, axis, axes), cval)
        for other in axes:
            if other != axis % len(axes):
                result = ndimage.correlate1d(result, [1, centre, 1], other, None, for_axis(mode, other, axes), cval)
        return result


register_edge_filter(ndimage.sobel, 2)
register_edge_filter(ndimage.prewitt, 1)


@composite(ndimage.center_of_mass)
def center_of_mass(input: Array) -> Array:
    masses = np.asarray(input)
    grids = [along_axis(np.arange(np.shape(masses)[axis]), axis, masses) for axis in chosen_axes(masses, None)]
    return tuple([np.sum(masses * grid) / np.sum(masses) for grid in grids])
