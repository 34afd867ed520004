"""Running a module's kernels, on the current device and stream."""

import contextlib
import math
from typing import Any

import cupy
import numpy

BLOCK, MOST_BLOCKS = 256, 1024
NVRTC_OPTIONS = ("--fmad=false",)
"""A value that two kernels compute must be the same in both, or a maximum would not be found among its candidates."""
NULL = numpy.uint64(0)


def fused_or_not(fused: Any, unfused: Any, *args: Any) -> Any:
    """The unfused code takes any shapes, and raises the user's own errors."""
    with contextlib.suppress(ValueError, IndexError):
        return fused(*args)
    return unfused(*args)


def stride_of_threads(threads: int, lengths: tuple[int, ...]) -> int:
    """A whole number of rows, if possible, so that a thread keeps its column and a sum down it stays in a register."""
    rows = (math.prod(lengths[k:]) for k in range(1, len(lengths)))
    return threads - threads % next((row for row in rows if row <= threads), 1)


class CudaKernel:
    """It is called with the length of each loop, and then a value for each of `kinds`. CuPy caches its machine code."""

    def __init__(self, source: str, name: str, loops: int, *kinds: str) -> None:
        self.kernel, self.loops = cupy.RawKernel(source, name, options=NVRTC_OPTIONS), loops
        parts = [kind.rstrip("]").partition("[") for kind in kinds]
        self.kinds = [(None if t == "index" else numpy.dtype(t), int(rank) if rank else None) for t, _, rank in parts]

    def __call__(self, *values: Any) -> None:
        lengths = tuple(map(int, values[: self.loops]))
        if not (count := math.prod(lengths)):
            return
        blocks = min(-(-count // BLOCK), MOST_BLOCKS)
        stride = stride_of_threads(blocks * BLOCK, lengths)
        arguments: list[Any] = [*map(numpy.int64, (count, stride, *lengths))]
        for value, (dtype, rank) in zip(values[self.loops :], self.kinds, strict=True):
            if dtype is None:
                arguments.append(numpy.int64(int(value)))
            elif rank is not None:
                if value.dtype != dtype or value.ndim != rank or any(each % dtype.itemsize for each in value.strides):
                    raise ValueError("an array is not as the kernel expects")
                arguments += [value, *(numpy.int64(each // dtype.itemsize) for each in value.strides)]
            elif isinstance(value, cupy.ndarray):
                arguments += [value.astype(dtype, copy=False), dtype.type(0)]
            else:
                arguments += [NULL, dtype.type(value)]
        self.kernel((blocks,), (BLOCK,), tuple(arguments))


class ElementKernel(CudaKernel):
    """It is called with its inputs alone, which it broadcasts. The rest of `kinds` are the results that it gives."""

    def __call__(self, *values: Any) -> Any:
        given = list(zip(values, self.kinds, strict=False))
        shape = numpy.broadcast_shapes(*(value.shape for value, (_, rank) in given if rank))
        results = [cupy.empty(shape, dtype) for dtype, _ in self.kinds[len(values) :]]
        spread = [cupy.broadcast_to(value, shape) if rank else value for value, (_, rank) in given]
        super().__call__(*shape, *spread, *results)
        return results
