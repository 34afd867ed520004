"""What a function of CuPy's means where it is not quite its namesake. Each function here is given that namesake."""

from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.templates import Array
from s2sad.templates.checks import NotDifferentiable

OTHER_STATE = (
    "CuPy's filters keep the latest inputs and outputs in zi, and only SciPy's kind of state is supported:"
    " take lfilter, sosfilt and their _zi functions from scipy.signal, which works here on CuPy arrays too"
)


def lfilter(namesake: Any) -> Any:
    def without_state(b: Array, a: Array, x: Array, axis: int = -1, zi: Array = None) -> Array:
        if zi is not None:
            raise NotDifferentiable(OTHER_STATE)
        return namesake(b, a, x, axis)

    return without_state


def sosfilt(namesake: Any) -> Any:
    from s2sad.templates.scipy_signal_filters import in_series

    def without_state(sos: Array, x: Array, axis: int = -1, zi: Array = None) -> Array:
        """CuPy never reads the leading coefficient of a denominator, where SciPy must wait to see that it is 1."""
        if zi is not None:
            raise NotDifferentiable(OTHER_STATE)
        return in_series(np.where(np.arange(6) == 3, 1, sos), x, axis, None)

    return without_state


def steady_state(namesake: Any) -> Any:
    def refused(*args: Any, **named: Any) -> Array:
        raise NotDifferentiable(OTHER_STATE)

    return refused


def of_column_and_row(namesake: Any) -> Any:
    def flattening(c: Array, r: Array = None) -> Array:
        """SciPy would see a stack of vectors."""
        return namesake(np.ravel(c), None if r is None else np.ravel(r))

    return flattening


def circulant(namesake: Any) -> Any:
    def flattening(c: Array) -> Array:
        return namesake(np.ravel(c))

    return flattening


def minkowski(namesake: Any) -> Any:
    from s2sad.templates.scipy_spatial import between, vector

    def left_on_the_device(u: Array, v: Array, p: Array) -> Array:
        """SciPy may give a Python float."""
        return between("minkowski", vector(u), vector(v), None, p)

    return left_on_the_device


def euclidean(namesake: Any) -> Any:
    from s2sad.templates.scipy_spatial import between, vector

    return lambda u, v: between("euclidean", vector(u), vector(v))


def copyto(namesake: Any) -> Any:
    def everywhere_for_none(dst: Array, src: Array, casting: str = "same_kind", where: Array = None) -> None:
        namesake(dst, src, casting, True if where is None else where)

    return everywhere_for_none


OTHER_MEANINGS: dict[str, Callable[[Any], Any]] = {
    "cupy.copyto": copyto,
    "cupyx.scipy.linalg.circulant": circulant,
    "cupyx.scipy.linalg.hankel": of_column_and_row,
    "cupyx.scipy.linalg.toeplitz": of_column_and_row,
    "cupyx.scipy.signal.lfilter": lfilter,
    "cupyx.scipy.signal.lfilter_zi": steady_state,
    "cupyx.scipy.signal.sosfilt": sosfilt,
    "cupyx.scipy.signal.sosfilt_zi": steady_state,
    "cupyx.scipy.spatial.distance.euclidean": euclidean,
    "cupyx.scipy.spatial.distance.minkowski": minkowski,
}
