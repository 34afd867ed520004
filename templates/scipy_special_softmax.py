"""scipy.special: logsumexp and softmax."""

from typing import Any

import numpy as np
from scipy import special

from s2sad.registry import constant, general, helper, reduction
from s2sad.templates import Array, Axes
from s2sad.templates.broadcast import chain


@helper
def safe_shift(a: Array, axis: Axes, weights: Array = None) -> Array:
    """The largest exponent that has any weight, or 0 where that is not finite."""
    exponents = np.real(a) if weights is None else np.where(weights == 0, -np.inf, np.real(a))
    largest = np.max(1.0 * exponents, axis, keepdims=True, initial=-np.inf)
    return np.where(np.isfinite(largest), largest, 0)


# Each use divides the shift out again, so nothing depends on it.
constant(safe_shift)


def unweighted(b: Any = None, return_sign: Any = False, **others: Any) -> bool:
    return b is None and return_sign is False


@reduction(special.logsumexp, when=unweighted)
def logsumexp(a: Array, axis: Axes = None, b: None = None, keepdims: bool = False, return_sign: bool = False) -> Array:
    terms = np.exp(a - safe_shift(a, axis))
    return chain(terms, 1 / np.sum(terms, axis, keepdims=True))


@general(special.logsumexp, wrt=("a", "b"))
def weighted_logsumexp(
    a: Array,
    axis: Axes = None,
    b: Array = None,
    keepdims: bool = False,
    return_sign: bool = False,
    *,
    y: Any,
    da: Array = None,
    db: Array = None,
) -> Any:
    powers = np.exp(a - safe_shift(a, axis, b))
    terms = powers if b is None else chain(b, powers)
    scale = 1 / np.sum(terms, axis, keepdims=True)
    change = 0.0 if da is None else chain(da, chain(terms, scale))
    change = change if db is None else change + chain(db, powers * scale)
    relative = np.sum(change, axis, keepdims=keepdims)
    if not return_sign:
        return relative
    return np.real(relative), 1j * y[1] * np.imag(relative) if np.iscomplexobj(y[1]) else np.zeros_like(y[1])


def softmax_adjoint(x: Array, axis: Axes = None, *, y: Array, dy: Array) -> Array:
    return softmax(x, axis, y=np.conjugate(y), dx=dy)


@general(special.softmax, adjoint=softmax_adjoint)
def softmax(x: Array, axis: Axes = None, *, y: Array, dx: Array) -> Array:
    weighted = chain(y, dx)
    return weighted - y * np.sum(weighted, axis, keepdims=True)


def log_softmax_adjoint(x: Array, axis: Axes = None, *, y: Array, dy: Array) -> Array:
    return dy - chain(np.conjugate(np.exp(y)), np.sum(dy, axis, keepdims=True))


@general(special.log_softmax, adjoint=log_softmax_adjoint)
def log_softmax(x: Array, axis: Axes = None, *, y: Array, dx: Array) -> Array:
    return dx - np.sum(chain(np.exp(y), dx), axis, keepdims=True)
