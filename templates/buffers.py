"""Copies, shadows and casts: what derivative code needs to keep its memory apart from the user's."""

import copy
from typing import Any

import numpy as np

from s2sad.registry import Aliasing, constant, helper, linear, view, write
from s2sad.templates import Array


@helper
def snapshot(value: Any) -> Any:
    """A copy that later writes do not reach."""
    return copy.deepcopy(value)


@helper
def owned(value: Array) -> Array:
    """A writable array that shares no memory."""
    return np.array(value)


@helper
def box(value: Array) -> Array:
    """A scalar on its way into a variable that holds arrays on other paths."""
    return copy.copy(value)


@helper
def private_copy(value: Any) -> Any:
    """A copy of an argument for the function to write, with the same strides."""
    if isinstance(value, list | tuple):
        return type(value)(map(private_copy, value))
    if not isinstance(value, np.ndarray):
        return copy.copy(value)
    result = zeros_for(value, value.dtype)
    result[...] = value
    result.flags.writeable = value.flags.writeable
    return result


@linear(snapshot, owned, box, private_copy, sequence=True, broadcasts=True)
def copied(value: Any, *, dy: Any) -> Any:
    return dy


def frozen(value: Array, level: int) -> Array:
    """Has no derivative at this level."""
    return value


def joined(value: Array, tangent: Array, fixed: Any) -> Array:
    """Has the value of its first argument and the derivative of its second."""
    return value


def joined_partial(value: Array, tangent: Array, fixed: Any) -> Array:
    return 1


def begin_recomputed() -> None:
    """From here to `end_recomputed`, the backward sweep runs the code again instead of keeping its values."""


def end_recomputed() -> None:
    """Closes the nearest `begin_recomputed`."""


@helper
def detached(value: Array) -> Array:
    """A copy that has no derivative."""
    return value.copy(order="K") if isinstance(value, np.ndarray) else distinct(value)


@helper
def sealed(index: Array) -> Array:
    """A copy that nothing writes. On a GPU the runtime keeps with it what the host has waited to learn of it."""
    return copy.copy(index)


constant(sealed)


@helper
def cast(value: Array, dtype: Any) -> Array:
    return value.astype(dtype) if np.ndim(value) else np.dtype(dtype).type(value)


@linear(cast, broadcasts=True)
def cast_adjoint(value: Array, dtype: Any, *, dy: Array) -> Array:
    return dy


@helper
def distinct(value: Any) -> Any:
    """An equal scalar that is a new object. An array stays itself."""
    if isinstance(value, np.generic):
        return np.array(value)[()]
    return complex(value.real, value.imag) if type(value) is complex else value * 1.0 if type(value) is float else value


@helper
def promoted(value: Array) -> Array:
    """Integers become float64, so that they can be differentiated."""
    return (
        value
        if np.result_type(value).kind in "fc"
        else value.astype(float)
        if hasattr(value, "astype")
        else float(value)
    )


@view(promoted, distinct, aliasing=Aliasing.SOMETIMES, broadcasts=True)
def promoted_adjoint(value: Array, *, dy: Array) -> Array:
    return dy


@helper
def zeros_for(value: Any, dtype: Any = None) -> Any:
    """Zeros to collect an adjoint in. An array's have its strides, so that the same views can be taken."""
    if isinstance(value, list | tuple):
        return [0.0 if np.isscalar(part) else zeros_for(part) for part in value]
    value = value if hasattr(value, "dtype") else np.asarray(value)
    dtype = np.dtype(dtype or (value.dtype if value.dtype.kind in "fc" else float))
    zeros = np.zeros_like(value, dtype)
    if zeros.strides == value.strides or dtype != value.dtype or not value.size or 0 in value.strides:
        return zeros
    if not isinstance(value, np.ndarray):  # Code that runs on a GPU as it stands cannot tell the strides.
        return zeros
    reach = [(length - 1) * stride for length, stride in zip(value.shape, value.strides, strict=True)]
    memory = np.zeros(sum(map(abs, reach)) + value.itemsize, np.uint8)
    return np.ndarray(value.shape, dtype, memory, -sum(r for r in reach if r < 0), value.strides)


@helper
def add_to(shadow: Any, d: Any) -> None:
    """shadow += d, also for a list, and for a view whose elements overlap."""
    if isinstance(shadow, list | tuple):
        for i, part in enumerate(d):
            if np.isscalar(shadow[i]):
                shadow[i] = shadow[i] + np.sum(part)  # type: ignore[index]
            else:
                add_to(shadow[i], part)
        return
    d = np.reshape(d if np.iscomplexobj(shadow) else np.real(d), shadow.shape)
    if getattr(shadow.flags, "writeable", True):
        shadow += d
    elif shadow.size:
        memory = shadow
        while getattr(memory, "base", None) is not None:
            memory = memory.base
        steps = np.indices(shadow.shape, sparse=True)
        offsets = sum(map(np.multiply, steps, shadow.strides), shadow.ctypes.data - memory.ctypes.data)
        np.add.at(memory.ravel("K").view(shadow.dtype), offsets // shadow.itemsize, d)


@helper
def reached_by(shadow: Any, d: Any) -> Any:
    """A copy of the items that add_to adds d to, in a list that may have grown since."""
    if not isinstance(shadow, list | tuple):
        return snapshot(shadow)
    return [reached_by(shadow[i], part) for i, part in enumerate(d)]


@linear(reached_by, sequence=True, inert=("d",), example=lambda shadow, d: shadow)
def reached_by_adjoint(shadow: Any, d: Any, *, dy: Any) -> Any:
    return dy


@write(add_to, sequence=True)
def add_to_adjoint(shadow: Any, d: Any, *, dshadow: Any) -> Any:
    if not isinstance(shadow, list):
        return snapshot(dshadow)
    return (
        np.reshape(np.array(reached_by(dshadow, d)), d.shape) if isinstance(d, np.ndarray) else reached_by(dshadow, d)
    )


@helper
def references(shadow: list[Any]) -> list[Any]:
    """The shadows that a list holds now, whatever replaces them later."""
    nested = any(isinstance(part, list | np.ndarray) for part in shadow)
    return [references(part) if isinstance(part, list) else part for part in shadow] if nested else shadow


@view(references, sequence=True)
def references_adjoint(shadow: list[Any], *, dy: Any) -> Any:
    return dy


@helper
def enrol(shadows: list[Any], shadow: Any) -> None:
    """Note new zeros for `clear`, with all that they hold before an item is replaced."""
    shadows.append(shadow)
    for part in shadow if isinstance(shadow, list) else ():
        if not isinstance(part, float):
            enrol(shadows, part)


@helper
def clear(shadows: list[Any]) -> None:
    """Zero what an earlier call of the pullback left."""
    for shadow in shadows:
        if isinstance(shadow, list):
            shadow[:] = [0.0 if np.isscalar(part) else part for part in shadow]
        else:
            shadow[...] = 0


@helper
def derivative_like(d: Any, primal: Any) -> Any:
    """A fresh copy of d, of the same kind as primal. None stands for zeros."""
    if isinstance(primal, list | tuple):
        return type(primal)(derivative_like(None if d is None else d[i], part) for i, part in enumerate(primal))
    if not isinstance(primal, int | float | complex) and getattr(primal, "dtype", np.dtype(str)).kind not in "fc":
        return None
    result = zeros_for(primal)
    if d is not None:
        d = d.item() if np.isscalar(primal) and type(d).__module__ == "cupy" else d
        result[...] = d if np.iscomplexobj(primal) else np.real(d)
    return (result[()] if hasattr(primal, "dtype") else result.item()) if np.isscalar(primal) else result


@linear(derivative_like, sequence=True, inert=("primal",), example=lambda d, primal: primal)
def derivative_like_adjoint(d: Any, primal: Any, *, dy: Any) -> Any:
    return dy


@helper
def direction_like(primal: Any, d: Any, name: str) -> Any:
    """A tangent or cotangent from the caller, checked against the value that it belongs to."""
    if isinstance(primal, list | tuple):
        if d is not None and len(d) != len(primal):
            raise ValueError(f"{name} has {len(d)} items, but its primal has {len(primal)}")
        return [direction_like(part, None if d is None else d[i], f"{name}[{i}]") for i, part in enumerate(primal)]
    if d is None or primal is None:
        return zeros_for(primal)[()]
    d = d if hasattr(d, "dtype") else np.asarray(d)
    if d.dtype.kind not in ("biufc" if np.iscomplexobj(primal) else "biuf"):
        raise TypeError(f"{name} has dtype {d.dtype}, but its primal has {np.result_type(primal)}")
    if d.shape != np.shape(primal):
        raise ValueError(f"{name} has shape {d.shape}, but its primal has shape {np.shape(primal)}")
    return d.astype(np.result_type(primal, 1.0), copy=False)[()]


@linear(direction_like, wrt=("d",), inert=("primal",), sequence=True, example=lambda primal, d, name: primal)
def direction_like_adjoint(primal: Any, d: Any, name: str, *, dy: Any) -> Any:
    return dy


@helper
def instance_of(cls: Any, /, **fields: Any) -> Any:
    """An object with these attributes, made without running its __init__."""
    instance = object.__new__(cls)
    for name, value in fields.items():
        object.__setattr__(instance, name, value)
    return instance


constant(zeros_for, enrol, np.may_share_memory)
constant(detached, broadcasts=True)
