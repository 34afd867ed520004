"""Also holds the matrices that the other samples of linear algebra share."""

import numpy as np
from checking import real

from s2sad.templates import matrices
from samples import sample


def signed(*shape, seed=0):
    return real(*shape, seed=seed) * np.random.default_rng([seed, 1, *shape]).choice([-1.0, 1.0], shape)


SHIFT = np.diag([3.0, 6.0, 9.0])
"""Keeps eigenvalues apart, and either triangle positive definite."""
SQUARE, OTHER, STACK = signed(3, 3) + SHIFT, signed(3, 3, seed=1) + SHIFT[::-1, ::-1], signed(2, 3, 3) + SHIFT
TALL, WIDE, VECTOR, COLUMNS = signed(5, 3), signed(2, 4), signed(3), signed(3, 2)


def unsigned(v):
    """Eigenvectors without their sign, but with the rest of their phase."""
    return v * v


sample(matrices.lower_half, None, STACK)
sample(matrices.reciprocal_except, lambda f, v: f(v, np.array([False, True, False])), VECTOR)
