"""Discrete Fourier transforms."""

import numpy as np

from s2sad.registry import linear
from s2sad.templates import Array

ADJOINT_NORM = {None: "forward", "backward": "forward", "forward": "backward", "ortho": "ortho"}


@linear(np.fft.fft2)
def fft2(a: Array, *, norm: str | None = None, dy: Array) -> Array:
    return np.fft.ifft2(dy, norm=ADJOINT_NORM[norm])


@linear(np.fft.ifft2)
def ifft2(a: Array, *, norm: str | None = None, dy: Array) -> Array:
    return np.fft.fft2(dy, norm=ADJOINT_NORM[norm])
