"""Fourier transforms. CuPy's misread some lengths and axes, and cuFFT needs a spectrum that a real signal has."""

import functools
import importlib
from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.replacing import instead_of, of_cupyx
from s2sad.cuda.runtime.transfers import NotDifferentiable, on_device, plain_integers


def _irfft(a: Any, n: int, axis: int, norm: Any) -> Any:
    """NumPy ignores the imaginary parts that no real signal has. What cuFFT makes of them is undefined."""
    if a.dtype.kind == "c":
        a = a.copy()
        imaginary = cupy.moveaxis(a.imag, axis, 0)
        imaginary[:1] = 0
        if n % 2 == 0:
            imaginary[n // 2 : n // 2 + 1] = 0
    return cupy.fft.irfft(a, n, axis, norm)


def _lengths_and_axes(a: Any, s: Any, axes: Any, *, to_real: bool) -> tuple[list[int], list[int]]:
    s, axes = (each if each is None else numpy.ravel(plain_integers(each)).tolist() for each in (s, axes))
    axes = [range(a.ndim)[axis] for axis in (range(-(a.ndim if s is None else len(s)), 0) if axes is None else axes)]
    if s is None:
        s = [2 * (a.shape[axis] - 1) if to_real and k == len(axes) else -1 for k, axis in enumerate(axes, 1)]
    return [a.shape[axis] if n == -1 else n for n, axis in zip(s, axes, strict=True)], axes


def _complex_transform(a: Any, lengths: list[int], axes: list[int], norm: Any, *, inverse: bool) -> Any:
    """All axes at once only where CuPy has nothing to resize or to sort."""
    is_whole = all(n == a.shape[axis] for n, axis in zip(lengths, axes, strict=True))
    if is_whole and a.size and axes[1:] and axes == sorted(set(axes)):
        return (cupy.fft.ifftn if inverse else cupy.fft.fftn)(a, None, tuple(axes), norm)
    for n, axis in reversed([*zip(lengths, axes, strict=True)]):
        a = (cupy.fft.ifft if inverse else cupy.fft.fft)(a, n, axis, norm)
    return a


def _transform(kind: str, a: Any, s: Any = None, axes: Any = None, norm: Any = None) -> Any:
    a = on_device(a)
    if kind in ("hfft", "ihfft"):
        other_way = {"forward": "backward", "ortho": "ortho"}.get(norm, "forward")
        if kind == "hfft":
            return _transform("irfft", a.conj(), s, axes, other_way)
        return _transform("rfft", a, s, axes, other_way).conj()
    lengths, axes = _lengths_and_axes(a, s, axes, to_real=kind == "irfft")
    if kind == "rfft":
        a = cupy.fft.rfft(a, lengths[-1], axes[-1], norm)
    inner = slice(-1 if "r" in kind else None)
    a = _complex_transform(a, lengths[inner], axes[inner], norm, inverse=kind.startswith("i"))
    return _irfft(a, lengths[-1], axes[-1], norm) if kind == "irfft" else a


def _with_signature(kind: str, usual_axes: Any = None) -> Any:
    """NumPy calls the array `a`, and SciPy `x`. The transforms of one axis say `n` and `axis`."""

    def run(*args: Any, overwrite_x: Any = False, workers: Any = None, plan: None = None, **named: Any) -> Any:
        renamed = {"x": "a", "n": "s", "axis": "axes"}
        given = dict(zip(("a", "s", "axes", "norm"), args, strict=False))
        return _transform(kind, **{"axes": usual_axes} | given | {renamed.get(k, k): v for k, v in named.items()})

    return run


instead_of("numpy.fft.irfft", "scipy.fft.irfft")(_with_signature("irfft", -1))
instead_of("numpy.fft.hfft", "scipy.fft.hfft")(_with_signature("hfft", -1))
instead_of("numpy.fft.fft2", "scipy.fft.fft2")(_with_signature("fft", (-2, -1)))
instead_of("numpy.fft.ifft2", "scipy.fft.ifft2")(_with_signature("ifft", (-2, -1)))
instead_of("numpy.fft.rfft2", "scipy.fft.rfft2")(_with_signature("rfft", (-2, -1)))
instead_of("numpy.fft.irfft2", "scipy.fft.irfft2")(_with_signature("irfft", (-2, -1)))
instead_of("scipy.fft.hfft2")(_with_signature("hfft", (-2, -1)))
instead_of("scipy.fft.ihfft2")(_with_signature("ihfft", (-2, -1)))
instead_of("numpy.fft.fftn", "scipy.fft.fftn")(_with_signature("fft"))
instead_of("numpy.fft.ifftn", "scipy.fft.ifftn")(_with_signature("ifft"))
instead_of("numpy.fft.rfftn", "scipy.fft.rfftn")(_with_signature("rfft"))
instead_of("numpy.fft.irfftn", "scipy.fft.irfftn")(_with_signature("irfft"))
instead_of("scipy.fft.hfftn")(_with_signature("hfft"))
instead_of("scipy.fft.ihfftn")(_with_signature("ihfft"))


def _real_transform(
    name: str, x: Any, type: int = 2, *args: Any, orthogonalize: bool | None = None, workers: Any = None, **named: Any
) -> Any:
    """CuPy's are orthogonalised just when the norm is "ortho"."""
    if orthogonalize not in (None, (args[2] if args[2:] else named.get("norm")) == "ortho"):
        raise NotDifferentiable(f"CuPy's {name} has no argument 'orthogonalize'")
    return getattr(of_cupyx("fft"), name)(on_device(x), type, *args, **named)


instead_of("scipy.fft.dct")(functools.partial(_real_transform, "dct"))
instead_of("scipy.fft.dst")(functools.partial(_real_transform, "dst"))
instead_of("scipy.fft.idct")(functools.partial(_real_transform, "idct"))
instead_of("scipy.fft.idst")(functools.partial(_real_transform, "idst"))
instead_of("scipy.fft.dctn")(functools.partial(_real_transform, "dctn"))
instead_of("scipy.fft.dstn")(functools.partial(_real_transform, "dstn"))
instead_of("scipy.fft.idctn")(functools.partial(_real_transform, "idctn"))
instead_of("scipy.fft.idstn")(functools.partial(_real_transform, "idstn"))


def _tilts(j: Any, name: str, dln: float, offset: float, bias: float) -> tuple[Any, Any]:
    """The logarithms of the factors before and after the circular convolution of a Hankel transform."""
    tilt = bias * dln * (j - (len(j) - 1) / 2)
    return (-tilt, -tilt - bias * offset) if name == "fht" else (tilt + bias * offset, tilt)


@functools.lru_cache(16)
def _hankel_spectrum(name: str, n: int, dln: float, mu: float, offset: float, bias: float, place: Any) -> Any:
    """From SciPy's transform of an impulse."""
    before, after = _tilts(numpy.arange(n), name, dln, offset, bias)
    response = getattr(importlib.import_module("scipy.fft"), name)(numpy.eye(1, n)[0], dln, mu, offset, bias)
    return cupy.asarray(numpy.fft.rfft((response * numpy.exp(-after - before[0]))[::-1]))


def _hankel(name: str, a: Any, dln: Any, mu: Any, offset: Any = 0.0, bias: Any = 0.0) -> Any:
    """CuPy's computes its coefficients in each call, and waits twice to test them for a pole."""
    a, (dln, mu, offset, bias) = on_device(a), map(float, (dln, mu, offset, bias))
    n, place = a.shape[-1], (cupy.cuda.runtime.getDevice(), cupy.cuda.get_current_stream())
    before, after = _tilts(cupy.arange(n), name, dln, offset, bias)
    spectrum = cupy.fft.rfft(a * cupy.exp(before) if bias else a)
    spectrum *= _hankel_spectrum(name, n, dln, mu, offset, bias, place)
    found = _irfft(spectrum, n, -1, None)[..., ::-1]
    return found * cupy.exp(after) if bias else found


instead_of("scipy.fft.fht")(functools.partial(_hankel, "fht"))
instead_of("scipy.fft.ifht")(lambda A, *args, **named: _hankel("ifht", A, *args, **named))
