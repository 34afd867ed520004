"""Cosine and sine transforms.

Types 2 and 3 are each other's transposes, and 1 and 4 their own, but for the terms at the ends, which count half
unless the transform is orthogonalised.
"""

from typing import Any

import numpy as np
import scipy.fft

from s2sad.registry import Function, composite, helper, linear
from s2sad.templates import Array
from s2sad.templates.fft import OPPOSITE_NORM, Norm, example_of, restored, transformed_axes
from s2sad.templates.matrices import like_first
from s2sad.templates.overwriting import never_overwrite

SAME_DTYPE = example_of(scipy.fft.dct)
IGNORES_ORTHOGONALIZE_IF_COMPLEX = bool(scipy.fft.dct([1j], orthogonalize=True) == scipy.fft.dct([1j]))


def transposed(type: int) -> int:
    return 5 - type if type == 2 or type == 3 else type


@helper
def scale_ends(x: Array, factor: float, sine: bool, type: int, axes: Any) -> Array:
    """Scale the inputs that a transform of this type weighs half as much as the others."""
    ends = ({3: [-1]} if sine else {1: [0, -1], 3: [0]}).get(type, [])
    result = x.copy()
    for axis in axes:
        for end in ends:
            np.moveaxis(result, axis, 0)[end] *= factor
    return result


@linear(scale_ends, example=like_first)
def scale_ends_adjoint(x: Array, factor: float, sine: bool, type: int, axes: Any, *, dy: Array) -> Array:
    return scale_ends(dy, factor, sine, type, axes)


def adjoint(sine: bool, type: int, axes: Any, norm: Norm, orthogonalize: bool | None, dy: Array) -> Array:
    transform = scipy.fft.dstn if sine else scipy.fft.dctn
    if orthogonalize or (orthogonalize is None and norm == "ortho"):
        return transform(dy, transposed(type), axes=axes, norm=norm, orthogonalize=True)
    dy = scale_ends(dy, 2, sine, transposed(type), axes)
    return scale_ends(transform(dy, transposed(type), axes=axes, norm=norm, orthogonalize=False), 0.5, sine, type, axes)


def heeds_options(orthogonalize: bool | None = None, **others: Any) -> bool:
    return orthogonalize is None or not IGNORES_ORTHOGONALIZE_IF_COMPLEX


def register_on_complex(transform: Function) -> None:
    """The derivative of a complex array may be real, and must be transformed as that array was."""

    @composite(transform)
    def on_complex(x: Array, *args: Any, orthogonalize: bool | None = None, **options: Any) -> Array:
        if np.iscomplexobj(x):
            return transform(x, *args, **options)
        return transform(np.real(x), *args, orthogonalize=orthogonalize, **options)


def register(transform: Function, inverse: Function, transform_nd: Function, inverse_nd: Function, sine: bool) -> None:
    never_overwrite(transform, inverse, transform_nd, inverse_nd)

    @linear(transform, example=SAME_DTYPE, real=True)
    @linear(transform, example=SAME_DTYPE, when=heeds_options)
    def over_one_axis(
        x: Array,
        type: int = 2,
        n: Any = None,
        axis: int = -1,
        norm: Norm = None,
        *,
        workers: Any = None,
        orthogonalize: bool | None = None,
        dy: Array,
    ) -> Array:
        return restored(adjoint(sine, type, (axis,), norm, orthogonalize, dy), x, n)

    @composite(inverse)
    def inverse_over_one_axis(
        x: Array,
        type: int = 2,
        n: Any = None,
        axis: int = -1,
        norm: Norm = None,
        *,
        workers: Any = None,
        orthogonalize: bool | None = None,
    ) -> Array:
        return transform(
            x, transposed(type), n, axis, OPPOSITE_NORM[norm], workers=workers, orthogonalize=orthogonalize
        )

    @linear(transform_nd, example=SAME_DTYPE, real=True)
    @linear(transform_nd, example=SAME_DTYPE, when=heeds_options)
    def over_axes(
        x: Array,
        type: int = 2,
        s: Any = None,
        axes: Any = None,
        norm: Norm = None,
        *,
        workers: Any = None,
        orthogonalize: bool | None = None,
        dy: Array,
    ) -> Array:
        return restored(adjoint(sine, type, transformed_axes(x.ndim, s, axes), norm, orthogonalize, dy), x, s)

    @composite(inverse_nd)
    def inverse_over_axes(
        x: Array,
        type: int = 2,
        s: Any = None,
        axes: Any = None,
        norm: Norm = None,
        *,
        workers: Any = None,
        orthogonalize: bool | None = None,
    ) -> Array:
        return transform_nd(
            x, transposed(type), s, axes, OPPOSITE_NORM[norm], workers=workers, orthogonalize=orthogonalize
        )

    if IGNORES_ORTHOGONALIZE_IF_COMPLEX:
        register_on_complex(transform)
        register_on_complex(transform_nd)


register(scipy.fft.dct, scipy.fft.idct, scipy.fft.dctn, scipy.fft.idctn, sine=False)
register(scipy.fft.dst, scipy.fft.idst, scipy.fft.dstn, scipy.fft.idstn, sine=True)
