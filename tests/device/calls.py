"""The calls that derivatives make of the runtime's NumPy, repeated on awkward arrays and compared with NumPy's own."""

import contextlib
import functools
import warnings
from unittest import mock

import numpy as np
import on_device
from case import leaves
from helpers import cupy, sent

import s2sad
from s2sad.cuda.runtime.library import DeviceFunction
from s2sad.cuda.runtime.transfers import NotDifferentiable


def mapped(change, tree):
    if isinstance(tree, dict):
        return {key: mapped(change, part) for key, part in tree.items()}
    if isinstance(tree, list | tuple):
        return (list if isinstance(tree, list) else tuple)(mapped(change, part) for part in tree)
    return change(tree)


def flattened(tree):
    mapped((found := []).append, tree)
    return found


def on_host(leaf):
    return leaf.get() if isinstance(leaf, cupy.ndarray) else leaf.host if isinstance(leaf, DeviceFunction) else leaf


def outline(leaf):
    return (leaf.dtype.kind, leaf.ndim) if isinstance(leaf, np.ndarray) else float if isinstance(leaf, float) else leaf


def calls_made_by(*samples):
    """One of each outline: the function, and its arguments as they would be on the host."""
    found, call = {}, DeviceFunction.__call__

    def noting(function, /, *args, **kwargs):
        given = mapped(on_host, (args, kwargs))
        found.setdefault((function.path, repr(mapped(outline, given))), (function, given))
        return call(function, *args, **kwargs)

    with on_device._globals_sent(), mock.patch.object(DeviceFunction, "__call__", noting):
        for sample in (each for each in samples if leaves(each.args)):
            wrt = tuple(i for i, arg in enumerate(sample.args) if leaves(arg))
            with contextlib.suppress(s2sad.DifferentiationError):
                f = functools.partial(sample.call, sample.function)
                value, pullback = s2sad.vjp(f, *sent(sample.args), argnums=wrt, strict=True)
                pullback(value)
    return found


def with_first(*values):
    def change(a):
        a = a.copy()
        a.flat[1 : 1 + len(values)] = values
        return a

    return change


CHANGES = {
    "as it is": lambda a: a,
    "by columns": lambda a: a.copy("F"),
    "ties and zeros": lambda a: np.round(a),
    "negative": lambda a: -3 * a,
    "NaN": with_first(np.nan),
    "infinite": with_first(np.inf, -np.inf),
    "single": lambda a: a.astype(a.dtype.char.translate(str.maketrans("dD", "fF"))),
    "complex": lambda a: a + 1j * np.cos(3 * a),
    "empty": lambda a: a[:0] if a.ndim else a,
    "strided": lambda a: a,
}


def spread(a):
    """A view of the same numbers, whose last axis runs backwards through every other element."""
    is_array = isinstance(a, np.ndarray | cupy.ndarray) and a.ndim
    return a[..., ::-1].repeat(2, -1)[..., ::-2] if is_array and a.size else a


def sharing(results, given, xp):
    arrays = [
        [each for each in flattened(tree) if isinstance(each, xp.ndarray) and each.ndim] for tree in (results, given)
    ]
    return [xp.may_share_memory(result, argument) for result in arrays[0] for argument in arrays[1]]


def departure(function, given, change):
    """How the device's result, or what it leaves in its arguments, differs from the host's."""

    def changed(leaf):
        if not isinstance(leaf, np.ndarray):
            return leaf
        return np.array(CHANGES[change](leaf) if leaf.dtype.kind in "fc" else leaf, order="K")

    ours = mapped(changed, given)
    theirs = mapped(sent, ours)
    ours, theirs = (mapped(spread, each) if change == "strided" else each for each in (ours, theirs))
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="error"):
            want = function.host(*ours[0], **ours[1])
    except Exception:
        return None
    try:
        got = function(*theirs[0], **theirs[1])
    except NotDifferentiable as refusal:
        return f"refused: {refusal}"
    except Exception as error:
        return repr(error)
    if sharing(got, theirs, cupy) != sharing(want, ours, np):
        return "it shares memory otherwise"
    for a, b in zip(*(flattened(each) for each in (mapped(on_host, (got, theirs)), (want, ours))), strict=True):
        if isinstance(b, np.ndarray | np.generic) and b.dtype.kind in "biufc":
            a, tolerance = np.asarray(a), 1e-3 if change == "single" or b.dtype.char in "efF" else 1e-8
            if (a.dtype, a.shape) != (b.dtype, b.shape):
                return f"{a.dtype}{a.shape} in place of {b.dtype}{b.shape}"
            a, b = (np.where(np.isfinite(each), each, np.nan) for each in (a, b))
            least = tolerance * np.nanmax(abs(b), initial=0) + 1e-300
            if "empty" not in function.__name__ and not np.allclose(a, b, tolerance, least, equal_nan=True):
                return f"{a.ravel()[:6]} in place of {b.ravel()[:6]}"
    return None
