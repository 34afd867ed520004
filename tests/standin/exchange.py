"""Taking arrays from other libraries through DLPack, and the events that tell when their memory is free again."""

import numpy as np

from standin.arrays import borrowed


def from_dlpack(array, *, device=None, copy=None):
    """As in CuPy, nothing is copied, and memory that its owner holds to be immutable can be written."""
    if isinstance(array, np.ndarray):
        raise TypeError("CPU arrays cannot be directly imported to CuPy.")
    return borrowed(np.from_dlpack(array, device=device, copy=copy))


class Event:
    """The device is behind the host: the first time that it is asked, it has not come this far."""

    asked = 0

    @property
    def done(self):
        self.asked += 1
        return self.asked > 1


class Stream:
    record = Event


def add_to(cupy):
    cupy.from_dlpack = from_dlpack
    cupy.cuda.get_current_stream = lambda: Stream
