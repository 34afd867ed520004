"""NumPy's view of the emulated device's memory, for the libraries. Looking through it counts as no transfer."""

import ctypes
import sys

import numpy as np


def at(address, dtype, shape, strides=None):
    dtype = np.dtype(dtype)
    if 0 in np.atleast_1d(shape):
        return np.empty(shape, dtype)
    first = np.frombuffer((ctypes.c_char * dtype.itemsize).from_address(address), dtype)
    shape = tuple(np.atleast_1d(shape).astype(int))
    steps = strides or [dtype.itemsize * int(np.prod(shape[k + 1 :])) for k in range(len(shape))]
    return np.lib.stride_tricks.as_strided(first, shape, steps)


def matrix_at(address, dtype, rows, columns, leading):
    size = np.dtype(dtype).itemsize
    return at(address, dtype, (rows, columns), (size, size * leading))


def seen(array):
    return at(array.data.ptr, array.dtype, array.shape, array.strides)


def placed(values):
    """A device array, whose axes lie in the order of the host array's."""
    axes = np.argsort([-stride for stride in values.strides], kind="stable")
    array = sys.modules["cupy"].empty(values.transpose(axes).shape, values.dtype).transpose(*np.argsort(axes).tolist())
    seen(array)[...] = values
    return array
