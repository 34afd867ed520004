"""The exponential of a matrix as products, whose derivatives reuse the one number that a GPU's host must wait for."""

import math

import numpy as np

from s2sad.registry import constant, helper
from s2sad.templates import Array

TAYLOR = tuple(1 / math.factorial(k) for k in range(17))


@helper
def halvings(a: Array) -> int:
    """How many bring each norm below 1/2, where the series also holds the digits of three derivatives."""
    columns = np.sum(np.abs(a), -2)
    return max(math.frexp(float(np.max(np.where(np.isfinite(columns), columns, 0), initial=0.25)))[1] + 1, 0)


constant(halvings, example=lambda a: 1)


def series_without_identity(a: Array) -> Array:
    square = a @ a
    powers = a, square, square @ a, square @ square

    def four_terms(first: int) -> Array:
        return sum([TAYLOR[first + k] * power for k, power in enumerate(powers)])

    return four_terms(1) + powers[3] @ (four_terms(5) + powers[3] @ (four_terms(9) + powers[3] @ four_terms(13)))


def scaled_and_squared(A: Array) -> Array:
    """Each 1 of the diagonal is kept apart while its entry is near it, so slow and decayed modes keep their digits."""
    a = np.atleast_2d(A)
    if a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    count = halvings(a)
    rest = series_without_identity(a * 0.5**count)
    ones, identity = np.ones(a.shape[:-1], rest.dtype), np.eye(a.shape[-1], dtype=rest.dtype)
    for _ in range(count):
        rest = rest @ rest + (ones[..., None] + ones[..., None, :]) * rest
        joining = ones * (np.abs(np.diagonal(rest, 0, -2, -1)) > 0.5)
        rest, ones = rest + joining[..., None] * identity, ones - joining
    return rest + ones[..., None] * identity
