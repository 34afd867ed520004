"""The guards where nothing is tied. tests/test_degenerate.py has the cases in which they act."""

import numpy as np

from s2sad.templates import degeneracy
from samples import sample
from samples.matrices import COLUMNS, SQUARE

UNTIED, AXIS = np.zeros((1, 3), bool), np.eye(3, 1)

sample(degeneracy.unmixed, lambda f, a: f(a, UNTIED, a, True), SQUARE)
sample(
    [degeneracy.unread, degeneracy.unread_vectors, degeneracy.zero_where_tied, degeneracy.zero_only_where_tied],
    lambda f, a: f(a, UNTIED, True),
    SQUARE,
)
sample(degeneracy.chain_matmul, None, SQUARE, COLUMNS)
sample(
    [degeneracy.of_any_basis, degeneracy.same_for_any_basis], lambda f, d: f(d, AXIS), COLUMNS[:, :1], complex_too=False
)
