"""Moving numbers between the host and the device."""

import functools
import weakref
from typing import Any

import cupy
import numpy

HOST_SCALARS = (bool, int, float, complex, numpy.number, numpy.bool_)
SCALARS_ON_DEVICE: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
"""By their identities, the arrays without axes that the general path treats as scalars."""
FETCHED_INTEGERS: dict[int, Any] = {}
"""Nothing writes such a scalar, so an integer that Python needs many times is waited for once."""
ANSWERS: dict[int, dict[Any, Any]] = {}
"""By the identity of a sealed array, which nothing writes either: what each question about it gave."""
LARGEST_KEPT = 4096


class NotDifferentiable(TypeError):
    """These values take the function where its derivative code cannot follow."""


def holds_any(value: Any, cls: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(holds_any(part, cls) for part in value)
    return isinstance(value, cls)


def is_device_scalar(value: Any) -> bool:
    return isinstance(value, cupy.ndarray) and not value.ndim


def on_device(value: Any, dtype: Any = None) -> Any:
    """A device array for a number, an array, or nested lists of any of them."""
    if dtype is not None and numpy.dtype(dtype).kind not in "biufc":
        raise NotDifferentiable(f"CuPy has no arrays of dtype {numpy.dtype(dtype)}")
    if isinstance(value, cupy.ndarray):
        return value if dtype is None else value.astype(dtype, copy=False)
    if holds_any(value, cupy.ndarray):
        return cupy.stack([on_device(part, dtype) for part in value])
    array = numpy.asarray(value, dtype)
    if array.dtype.kind not in "biufc" or array.dtype.char in "gG":
        raise NotDifferentiable(f"CuPy has no arrays of dtype {array.dtype}")
    if array.size == 1:
        return cupy.full(array.shape, array.flat[0], array.dtype)
    if array.nbytes > LARGEST_KEPT or not array.flags.c_contiguous:
        return cupy.asarray(array)
    place = cupy.cuda.runtime.getDevice(), cupy.cuda.get_current_stream()
    return _kept_on_device(array.tobytes(), array.dtype, array.shape, place).copy()


@functools.lru_cache(256)
def _kept_on_device(data: bytes, dtype: Any, shape: tuple[int, ...], place: Any) -> Any:
    """A list in the code is uploaded once, and not by each use in each call."""
    return cupy.asarray(numpy.frombuffer(data, dtype).reshape(shape))


def example_of(value: Any) -> Any:
    """For asking the host about the dtype of a result."""
    return numpy.ones((1,) * value.ndim, value.dtype) if isinstance(value, cupy.ndarray) else value


def joint_type(*values: Any) -> Any:
    return numpy.result_type(*(value.dtype if isinstance(value, cupy.ndarray) else value for value in values))


def as_operand(value: Any) -> Any:
    return on_device(value) if isinstance(value, list | tuple | range | numpy.ndarray) else value


def with_each_array(change: Any, value: Any) -> Any:
    """Also inside lists and tuples. One in which nothing changes stays the same object."""
    if isinstance(value, cupy.ndarray):
        return change(value)
    if not (holds_any(value, cupy.ndarray) and (type(value) in (list, tuple) or hasattr(value, "_fields"))):
        return value
    parts = [with_each_array(change, part) for part in value]
    if all(part is old for part, old in zip(parts, value, strict=True)):
        return value
    return parts if isinstance(value, list) else tuple.__new__(type(value), parts)


def _fetched_if_scalar(array: Any) -> Any:
    if array.ndim:
        return array
    if array.dtype.kind not in "iu" or id(array) not in SCALARS_ON_DEVICE:
        return array.get()[()]
    if id(array) not in FETCHED_INTEGERS:
        FETCHED_INTEGERS[id(array)] = array.get()[()]
        weakref.finalize(array, FETCHED_INTEGERS.pop, id(array))
    return FETCHED_INTEGERS[id(array)]


def on_host(value: Any) -> Any:
    """A NumPy scalar for a device scalar, which waits for the device. Arrays stay where they are."""
    return with_each_array(_fetched_if_scalar, value)


def asked_once(question: Any, array: Any, *others: Any) -> Any:
    """For a question that makes the host wait. Only a sealed array keeps the answer."""
    answers, key = ANSWERS.get(id(array), {}), (question, *others)
    if key not in answers:
        answers[key] = question(array, *others)
    return answers[key]


def plain_integers(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(plain_integers, value))
    if isinstance(value, cupy.ndarray | numpy.ndarray):
        return tuple(value.tolist()) if value.ndim else value.item()
    return value


def _marked_if_scalar(array: Any) -> Any:
    if array.ndim:
        return array
    scalar = array.copy()
    SCALARS_ON_DEVICE[id(scalar)] = scalar
    return scalar


def as_scalar(value: Any) -> Any:
    """What the general path hands the function for a device scalar."""
    return with_each_array(_marked_if_scalar, value)


def own_scalar(value: Any) -> Any:
    """In CuPy `a[i]` is a view of one element, where NumPy gives a number that later writes do not change."""
    return value.copy() if is_device_scalar(value) else value


def apart_from(value: Any, *written: Any) -> Any:
    """A value that can be written into an array. CuPy does not define a copy between overlapping memory."""
    shared = isinstance(value, cupy.ndarray) and any(
        isinstance(each, cupy.ndarray) and cupy.may_share_memory(value, each) for each in written
    )
    return value.copy() if shared else value


def require_device(name: str, value: Any) -> None:
    if isinstance(value, list | tuple):
        for i, part in enumerate(value):
            require_device(f"{name}[{i}]", part)
    elif isinstance(value, numpy.ndarray):
        raise TypeError(f"{name} is a NumPy array, but this derivative runs on a GPU: pass cupy.asarray({name})")
    elif isinstance(value, cupy.ndarray) and value.size and value.device.id != cupy.cuda.runtime.getDevice():
        current = cupy.cuda.runtime.getDevice()
        raise ValueError(
            f"{name} is on GPU {value.device.id}, but the current one is {current}: use `with {name}.device`"
        )
