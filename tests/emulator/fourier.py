"""cuFFT, by NumPy. Its constants are the library's own."""

import sys

import numpy as np

from emulator.memory import at

CUFFT_FORWARD, CUFFT_INVERSE = -1, 1
CUFFT_R2C, CUFFT_C2R, CUFFT_C2C, CUFFT_D2Z, CUFFT_Z2D, CUFFT_Z2Z = 0x2A, 0x2C, 0x29, 0x6A, 0x6C, 0x69
DTYPES = {CUFFT_R2C: "fF", CUFFT_C2R: "Ff", CUFFT_C2C: "FF", CUFFT_D2Z: "dD", CUFFT_Z2D: "Dd", CUFFT_Z2Z: "DD"}


def get_current_plan():
    return None


def _get_output_shape_and_dtype(a, fft_type, last_axis, last_size):
    (takes, gives), shape = DTYPES[fft_type], list(a.shape)
    shape[last_axis] = shape[last_axis] if takes == gives else last_size
    return shape, gives


class PlanNd:
    gpus = work_area = None

    def __init__(self, shape, *given):
        self.layouts, (self.fft_type, self.batch), self.last = given[:6], given[6:8], given[9:]
        self.shape, (self.takes, self.gives) = tuple(shape), DTYPES[self.fft_type]

    @classmethod
    def _create(cls, *args, **kwargs):
        return cls(*args, **kwargs)

    def get_output_array(self, a, order="C"):
        return sys.modules["cupy"].empty(*_get_output_shape_and_dtype(a, self.fft_type, *self.last), order)

    def _batches(self, array, embedding, step, distance):
        is_half = self.takes != self.gives and array.dtype.kind == "c"
        shape = (*self.shape[:-1], self.shape[-1] // 2 + 1 if is_half else self.shape[-1])
        if embedding is None:
            return at(array.data.ptr, array.dtype, (self.batch, *shape))
        steps = [distance, *(step * int(np.prod(embedding[k + 1 :])) for k in range(len(shape)))]
        return at(array.data.ptr, array.dtype, (self.batch, *shape), [each * array.itemsize for each in steps])

    def fft(self, a, out, direction):
        given, result = self._batches(a, *self.layouts[:3]), self._batches(out, *self.layouts[3:])
        axes = range(1, given.ndim)
        if out.dtype.kind == "f":
            result[...] = np.fft.irfftn(given, self.shape, axes, "forward")
            given[...] = np.nan  # cuFFT works in its input.
        elif a.dtype.kind == "f":
            result[...] = np.fft.rfftn(given, axes=axes)
        else:
            forward = direction == CUFFT_FORWARD
            result[...] = np.fft.fftn(given, axes=axes) if forward else np.fft.ifftn(given, axes=axes, norm="forward")


class Plan1d(PlanNd):
    def __init__(self, nx, fft_type, batch, devices=None):
        length = nx // 2 + 1 if DTYPES[fft_type][0].islower() else nx
        super().__init__((nx,), *(None, 1, 0) * 2, fft_type, batch, "C", -1, length)
