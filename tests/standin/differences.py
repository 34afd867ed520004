"""Where a function of CuPy's means something other than its namesake, as its source shows, the imitation raises."""

import functools
import sys

import numpy as np

from standin.arrays import unwrapped


def require_symmetry(a, s=None, axes=None, *others, **options):
    s, axes = (each if each is None else np.ravel(each) for each in (s, axes))
    axes = range(-(a.ndim if s is None else len(s)), 0) if axes is None else axes
    half = np.moveaxis(np.fft.ifftn(a, None if s is None else s[:-1], axes[:-1]), axes[-1], 0)
    n = 2 * (len(half) - 1) if s is None else s[-1]
    ends = half[[k for k in (0, n // 2)[: 2 - n % 2] if k < len(half)]]
    if np.any(abs(ends.imag) > 1e-5 * abs(half).max(initial=0)):
        raise RuntimeError("cuFFT's result is undefined for a spectrum that no real signal has")


def require_no_state(b, a, x, axis=-1, zi=None):
    if zi is not None:
        raise RuntimeError("CuPy's zi holds the latest inputs and outputs, and is not SciPy's")
    if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.ndim == b.ndim == 1):
        raise IndexError("CuPy's coefficients must be vectors")


def require_alike(a, b, *others, **options):
    if not np.can_cast(b.dtype, np.promote_types(a.dtype, "f")):
        raise RuntimeError("CuPy casts b to the dtype of a")
    if a.shape[:-2] != b.shape[:-2]:
        raise RuntimeError("CuPy broadcasts no stacks")


TRANSFORMS = {
    "irfft": lambda a, n=None, axis=-1, *others, **options: require_symmetry(a, n, axis),
    "irfft2": lambda a, s=None, axes=(-2, -1), *others, **options: require_symmetry(a, s, axes),
    "irfftn": require_symmetry,
}
CHECKS = {
    "cupy.fft": TRANSFORMS,
    "cupyx.scipy.fft": TRANSFORMS,
    "cupyx.scipy.signal": {"lfilter": require_no_state},
    "cupyx.scipy.linalg": {"solve_triangular": require_alike},
}


def checked(function, check):
    @functools.wraps(function)
    def call(*args, **kwargs):
        check(*unwrapped(args, []), **{key: unwrapped(value, []) for key, value in kwargs.items()})
        return function(*args, **kwargs)

    return call


def enforce():
    for module, checks in CHECKS.items():
        for name, check in checks.items():
            setattr(sys.modules[module], name, checked(getattr(sys.modules[module], name), check))
