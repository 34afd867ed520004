"""The array type. Reductions and single elements are arrays without axes, and an element is a view."""

import collections
import ctypes
import functools
import operator
import sys
import types

import numpy as np
from numpy.lib.array_utils import byte_bounds

TRAFFIC = collections.Counter()
"""How often the host has waited for the device, sent it an array and run a kernel: "waits", "uploads", "launches"."""
SCALARS = (bool, int, float, complex, np.number, np.bool_)
IMPLICIT = (
    "Implicit conversion to a NumPy array is not allowed. Please use `.get()` to construct a NumPy array explicitly."
)


def as_if_compiled(method):
    """CuPy's methods must not look like Python functions that could be stepped through."""
    as_method = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(("PyInstanceMethod_New", ctypes.pythonapi))
    return as_method(functools.lru_cache(maxsize=0)(method))


class Memory:
    def __init__(self, array):
        self.array = array
        self.ptr, end = byte_bounds(array)
        self.size = end - self.ptr


class Pointer:
    def __init__(self, mem, ptr):
        self.mem, self.ptr = mem, ptr

    def __add__(self, offset):
        return Pointer(self.mem, self.ptr + operator.index(offset))

    def __sub__(self, offset):
        return self + -offset


def wrapped(result, sources=()):
    """Device arrays for NumPy's results. A view keeps the allocation of its source."""
    if isinstance(result, list | tuple):
        parts = [wrapped(part, sources) for part in result]
        return parts if isinstance(result, list) else tuple(parts)
    if not isinstance(result, np.ndarray | np.generic):
        return result
    array = np.asarray(result)
    if array.dtype.kind not in "biufc" or array.dtype.char in "gG":
        raise ValueError(f"Unsupported dtype {array.dtype}")
    for source in sources:
        if array is source._array:
            return source
        if array.base is not None and np.may_share_memory(array, source._memory.array):
            return _over(array, source._memory)
    array = array if array.flags.writeable and 0 not in array.strides else array.copy()
    return _over(array, Memory(array))


def borrowed(array):
    """An array over memory that another library owns."""
    return _over(array, Memory(array))


def _over(array, memory):
    if array.__array_interface__["data"][1]:
        interface = array.__array_interface__ | {"data": (array.ctypes.data, False)}
        array = np.asarray(types.SimpleNamespace(__array_interface__=interface, kept=memory))
    result = object.__new__(ndarray)
    result._array, result._memory = array, memory
    return result


def unwrapped(value, sources, host_arrays=False):
    if isinstance(value, ndarray):
        sources.append(value)
        return value._array
    if isinstance(value, list | tuple):
        parts = [unwrapped(part, sources, host_arrays) for part in value]
        return parts if isinstance(value, list) else tuple(parts)
    if isinstance(value, np.ndarray) and not host_arrays:
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    return value


def on_host_memory(function, args, kwargs):
    sources = []
    args, kwargs = unwrapped(args, sources), {key: unwrapped(value, sources) for key, value in kwargs.items()}
    with np.errstate(all="ignore"):
        return wrapped(function(*args, **kwargs), sources)


def require_operands(values):
    for value in values:
        if not isinstance(value, (ndarray, *SCALARS)):
            raise TypeError(f"Unsupported type {type(value)}")


def host_index(array, index):
    """Index arrays wrap around, only masks make the host wait, and one from the host is uploaded."""
    parts = list(index) if isinstance(index, tuple) else [index]
    for part in parts:
        if isinstance(part, slice) and any(isinstance(each, ndarray) for each in (part.start, part.stop, part.step)):
            raise TypeError("slice indices must be integers or None or have an __index__ method")
    advanced = [isinstance(part, ndarray | np.ndarray | list | tuple | bool | np.bool_) for part in parts]
    TRAFFIC["uploads"] += sum(isinstance(part, np.ndarray | list | tuple) for part in parts)
    parts = [unwrapped(part, [], host_arrays=True) for part in parts]
    parts = [np.array(p, None if np.size(p) else int) if a else p for p, a in zip(parts, advanced, strict=True)]
    used = [0 if p is None or p is ... else p.ndim if getattr(p, "dtype", 0) == bool else 1 for p in parts]  # noqa: E721
    axis = 0
    for k, part in enumerate(parts):
        if advanced[k] and part.dtype.kind in "iu" and axis < array.ndim and array.shape[axis]:
            parts[k] = np.asarray(part.astype(int) % array.shape[axis])
        TRAFFIC["waits"] += advanced[k] and part.dtype == bool
        axis += array.ndim - sum(used) if part is ... else used[k]
    return tuple(parts) + (...,) * (not any(part is ... for part in parts)), any(advanced)


class Flags:
    def __init__(self, flags):
        self.c_contiguous, self.f_contiguous, self.owndata = flags.c_contiguous, flags.f_contiguous, flags.owndata


class Flat:
    def __init__(self, base):
        self.base = base

    def __getitem__(self, index):
        return self.base.flatten()[index]

    def __setitem__(self, index, value):
        if not isinstance(index, int | slice):
            raise IndexError("unsupported iterator index")
        self.base._array.flat[index] = unwrapped(value, [])


class ndarray:
    __module__, __slots__, __hash__, __array_priority__ = "cupy", ("__weakref__", "_array", "_memory"), None, 100
    device = types.SimpleNamespace(id=0)

    def __new__(cls, *args):
        """As with CuPy's class, this shows that an instance is more than its attributes."""
        return object.__new__(cls)

    def __init__(self, shape, dtype, memptr, strides=None):
        self._memory = memory = memptr.mem
        interface = {"shape": (memory.size,), "typestr": "|u1", "data": (memory.ptr, False), "version": 3}
        buffer = np.asarray(types.SimpleNamespace(__array_interface__=interface, kept=memory))
        self._array = np.ndarray(shape, dtype, buffer, memptr.ptr - memory.ptr, strides)

    data = property(lambda self: Pointer(self._memory, self._array.ctypes.data))
    flags = property(lambda self: Flags(self._array.flags))
    base = property(
        lambda self: None if self._array is self._memory.array else wrapped(self._memory.array[...], [self])
    )

    def __array__(self, *args, **kwargs):
        raise TypeError(IMPLICIT)

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        twin = getattr(sys.modules["cupy"], ufunc.__name__, None)
        twin = twin or getattr(sys.modules["cupyx.scipy.special"], ufunc.__name__, None)
        args = [arg[()] if isinstance(arg, np.ndarray) else arg for arg in args]
        if "out" in kwargs:
            (kwargs["out"],) = kwargs["out"]
        return NotImplemented if twin is None else getattr(twin, method)(*args, **kwargs)

    def __array_function__(self, function, classes, args, kwargs):
        module = sys.modules.get(function.__module__.replace("numpy", "cupy"))
        twin = getattr(module, function.__name__, None)
        return NotImplemented if twin in (None, function) else twin(*args, **kwargs)

    def __len__(self):
        return len(self._array)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index):
        index, advanced = host_index(self._array, index)
        return wrapped(np.array(self._array[index]) if advanced else self._array[index], [self])

    def __setitem__(self, index, value):
        require_operands([value])
        index, advanced = host_index(self._array, index)
        value, place = unwrapped(value, []), self._array[index]
        if not advanced and getattr(value, "__array_interface__", 0) == place.__array_interface__:
            return
        if isinstance(value, np.ndarray) and np.shares_memory(value, self._array if advanced else place):
            raise RuntimeError("a copy between overlapping memory is undefined")
        if not advanced:
            place[...] = value
            return
        # The first of several writes to one place wins, where in NumPy the last does.
        positions = np.arange(self.size).reshape(self.shape)[index]
        values = np.empty(positions.shape, self.dtype)
        values[...] = value
        self._array.flat[positions.ravel()[::-1]] = values.ravel()[::-1]

    @property
    def flat(self):
        return Flat(self)

    def get(self, stream=None):
        TRAFFIC["waits"] += 1
        return self._array.copy(order="K")

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        """Other libraries see the memory as the host's, since their builds here know no other."""
        if copy:
            raise BufferError("CuPy makes no copy on the device for DLPack")
        return self._array.__dlpack__(max_version=max_version)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()

    def __copy__(self):
        return self.copy()

    def __deepcopy__(self, memo):
        return self.copy()

    def __repr__(self):
        return repr(self.get())

    def __format__(self, spec):
        return format(self.get(), spec)


def _add_members():
    def method(name, function):
        function.__name__ = name
        setattr(ndarray, name, as_if_compiled(function))

    def forwarded(name):
        def call(self, *args, **kwargs):
            if kwargs.keys() & {"where", "initial", "stable", "mode"}:
                raise TypeError(f"{name}() got an unexpected keyword argument")
            if name in ("reshape", "transpose") and unwrapped(args, found := []) and found:
                raise TypeError("'ndarray' object cannot be interpreted as an integer")
            return on_host_memory(getattr(np.ndarray, name), (self, *args), kwargs)

        return call

    def binary(name):
        def call(self, other):
            if isinstance(other, np.ndarray | list | tuple):
                raise TypeError(f"Unsupported type {type(other)}")
            return forwarded(name)(self, other) if isinstance(other, (ndarray, *SCALARS)) else NotImplemented

        return call

    arithmetic = (
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "matmul",
        "and",
        "or",
        "xor",
        "lshift",
        "rshift",
    )
    for stem in [*(p + n for n in arithmetic for p in ("", "r", "i")), "divmod", "lt", "le", "gt", "ge", "eq", "ne"]:
        method(f"__{stem}__", binary(f"__{stem}__"))
    for name in ("__neg__", "__pos__", "__abs__", "__invert__", *(n for n in dir(np.ndarray) if n[0] != "_")):
        member = getattr(np.ndarray, name, None)
        if callable(member):
            method(name, forwarded(name))
    for name in ("__bool__", "__int__", "__float__", "__complex__", "item", "tolist", "tobytes"):
        method(name, lambda self, *, name=name: getattr(self.get(), name)())
    for name in ("shape", "dtype", "ndim", "size", "strides", "itemsize", "nbytes", "T", "mT", "real", "imag"):
        setattr(ndarray, name, property(lambda self, name=name: wrapped(getattr(self._array, name), [self])))
    for name in (
        "__getitem__",
        "__setitem__",
        "__iter__",
        "__len__",
        "__array__",
        "__array_ufunc__",
        "__array_function__",
        "get",
        "__copy__",
    ):
        method(name, vars(ndarray)[name])


def restrict_to(real):
    _add_members()
    for name in [name for name in vars(ndarray) if not hasattr(real, name) and name not in ndarray.__slots__]:
        delattr(ndarray, name)
